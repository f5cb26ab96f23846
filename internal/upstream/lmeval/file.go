// Package lmeval reads and writes evals in the formats of lm-evaluation-harness and
// of upstream's collect_eval_results.py.
package lmeval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An File is a results file in the shape that lm-evaluation-harness writes.
type File struct {
	Path  string
	Tasks []model.TaskResult

	marked   bool // it has lm_eval_version
	date     float64
	modified int64
}

// evalDocument is the part of a results file that is read.
type evalDocument struct {
	Version   json.RawMessage `json:"lm_eval_version"`
	ModelName string          `json:"model_name"`
	Date      any             `json:"date"`
	Results   ordered.Object  `json:"results"`
	Configs   map[string]struct {
		Metrics    []struct{ Metric string } `json:"metric_list"`
		Filters    []struct{ Name string }   `json:"filter_list"`
		Metadata   struct{ Model string }    `json:"metadata"`
		Generation ordered.Object            `json:"generation_kwargs"`
		Examples   *float64                  `json:"num_fewshot"`
	} `json:"configs"`
	Samples map[string]struct{ Original, Effective float64 } `json:"n-samples"`
	Hashes  map[string]string                                `json:"task_hashes"`
	Config  struct{ Limit any }                              `json:"config"`
	Notes   model.EvalNotes                                  `json:"infersweep"`
}

var stringOrNotFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// readPythonJSON reads a file in which Python may have written NaN or Infinity.
// They become null.
func readPythonJSON(path string, v any) error {
	data, err := runfolder.ReadFile(path)
	if err != nil {
		return err
	}
	data = stringOrNotFinite.ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
	if err = json.Unmarshal(data, v); err == nil {
		return nil
	}
	at := diag.Place{File: path}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at.Line = 1 + bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n"))
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the file"), wrong.Value)
	}
	return fmt.Errorf("%s: %w", at, err)
}

// ReadFile reads one results file.
func ReadFile(path string) (File, error) {
	var doc evalDocument
	if err := readPythonJSON(path, &doc); err != nil {
		return File{}, err
	}
	file := File{Path: path, marked: doc.Version != nil}
	file.date, _ = doc.Date.(float64)
	if info, err := os.Stat(path); err == nil {
		file.modified = info.ModTime().UnixNano()
	}
	for _, m := range doc.Results {
		metrics, ok := m.Value.(ordered.Object)
		if !ok {
			return File{}, fmt.Errorf("%s: results.%q is not an object of metrics", path, m.Key)
		}
		task := doc.task(m.Key, metrics)
		task.File = filepath.Base(path)
		file.Tasks = append(file.Tasks, task)
	}
	return file, nil
}

func (d evalDocument) task(name string, metrics ordered.Object) model.TaskResult {
	config, n := d.Configs[name], d.Samples[name]
	t := model.TaskResult{
		Task: name, Model: cmp.Or(d.ModelName, config.Metadata.Model), Metric: "exact_match", Scores: []model.Score{},
		Asked: int(n.Effective), Questions: int(n.Original), Protocol: HideCredentials(config.Generation),
		Hash: d.Hashes[name], EvalNotes: d.Notes,
	}
	// A task that cuts its own data to the limit reports that part as the whole.
	cutToLimit := d.Notes.Limit > 0 && t.Questions == d.Notes.Limit
	t.Limited = t.Asked < t.Questions || cutToLimit || t.Questions == 0 && (d.Config.Limit != nil || d.Notes.Limit > 0)
	if len(config.Metrics) > 0 {
		t.Metric = config.Metrics[0].Metric
	}
	if config.Examples != nil {
		t.Protocol.Set("num_fewshot", int64(*config.Examples))
	}
	for _, f := range config.Filters {
		t.Filters = append(t.Filters, f.Name)
	}
	number := func(key string) *float64 {
		if v, ok := metrics.Number(key); ok {
			return &v
		}
		return nil
	}
	for _, m := range metrics {
		metric, _, filtered := strings.Cut(m.Key, ",")
		// Beside its scores, a task has labels: alias, and in newer files name and sample_len.
		isScore := filtered || number(m.Key) != nil && m.Key != "sample_len"
		if isScore && !strings.Contains(m.Key, "stderr") {
			t.Scores = append(t.Scores, model.Score{Name: m.Key, Value: number(m.Key), StdErr: number(metric + "_stderr" + m.Key[len(metric):])})
		}
	}
	return t
}

// HideCredentials returns a request's settings with [secret.Mark] in place of each credential.
func HideCredentials(settings ordered.Object) ordered.Object {
	data, _ := settings.MarshalJSON() // settings are plain data
	hiddenData := secret.HideJSON(data)
	if bytes.Equal(data, hiddenData) {
		return settings
	}
	var hidden ordered.Object
	_ = hidden.UnmarshalJSON(hiddenData) // only strings were changed
	return hidden
}

var concSuffix = regexp.MustCompile(`_conc(\d+)(?:_\d+)?\.json$`)

// BatchConc returns the concurrency in the name of a results file of upstream's
// batched evals, or 0.
func BatchConc(path string) int {
	match := concSuffix.FindStringSubmatch(path)
	if match == nil {
		return 0
	}
	conc, _ := strconv.Atoi(match[1])
	return conc
}

// Files lists the files of dir that are named results*.json.
func Files(dir string) ([]string, error) { return jsonFiles(dir, "results") }

func jsonFiles(dir, prefix string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, e := range entries {
		if name := e.Name(); !e.IsDir() && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, ".json") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// Newest returns the last of files by the date in them, and failing
// that by the time of their writing. files must not be empty.
func Newest(files []File) File {
	return slices.MaxFunc(files, func(a, b File) int {
		return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(a.modified, b.modified), strings.Compare(a.Path, b.Path))
	})
}
