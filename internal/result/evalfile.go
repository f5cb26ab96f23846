package result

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
	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/base/secret"
)

// A Score is one metric of a task under one filter.
type Score struct {
	// Name is lm-eval's key, such as "exact_match,strict-match".
	Name string `json:"name"`
	// Value is nil if the file holds anything but a finite number.
	Value  *float64 `json:"value,omitempty"`
	StdErr *float64 `json:"stderr,omitempty"`
}

// String gives the score as "96.82% ±0.48%".
func (s Score) String() string {
	switch {
	case s.Value == nil:
		return "N/A"
	case s.StdErr == nil:
		return fmt.Sprintf("%.2f%%", 100**s.Value)
	}
	return fmt.Sprintf("%.2f%% ±%.2f%%", 100**s.Value, 100**s.StdErr)
}

// ReplyCounts tells apart the ways to miss that a score lumps together. A reply
// may be in several counts.
type ReplyCounts struct {
	CutOff int `json:"cut_off"` // ended by the token limit
	Empty  int `json:"empty"`   // no text to grade
	// Filtered counts the replies that a content filter stopped.
	Filtered int `json:"filtered,omitempty"`
	// CutPrompts counts the prompts in which the server found fewer tokens than they have words.
	CutPrompts int `json:"cut_prompts,omitempty"`
	// Unextractable counts, by filter, the replies with text but no answer in it.
	Unextractable map[string]int `json:"unextractable"`
	// EqualInValue counts strict misses that name the right number, as 29.00 for 29.
	EqualInValue  int `json:"equal_in_value"`
	Reasoning     int `json:"reasoning"`      // with reasoning, apart or in a <think> block
	ReasoningOnly int `json:"reasoning_only"` // with reasoning and no content
	// PromptTokens is the server's count over all prompts. The prompts are
	// fixed, so it moves only with the chat template or the tokenizer.
	PromptTokens     int `json:"prompt_tokens,omitempty"`
	CompletionTokens int `json:"completion_tokens,omitempty"`
}

// EvalNotes is what we add to lm-eval's results file, under the key "infersweep".
type EvalNotes struct {
	Simulated bool `json:"simulated,omitempty"`
	// Limit is the one that an external task was given, which it may not record.
	Limit int `json:"limit,omitempty"`
	// OtherData is set when the questions were not the published data set.
	OtherData bool         `json:"other_data,omitempty"`
	Replies   *ReplyCounts `json:"replies,omitempty"`
}

// A TaskResult is one task of a results file.
type TaskResult struct {
	Task   string  `json:"task"`
	Model  string  `json:"model,omitempty"`
	Scores []Score `json:"scores"`
	// Metric and Filters are the task's first metric and its filters, as declared.
	Metric  string   `json:"metric"`
	Filters []string `json:"filters,omitempty"`
	// Asked is how many of the task's Questions were scored. Zero is unknown.
	Asked     int  `json:"asked,omitempty"`
	Questions int  `json:"questions,omitempty"`
	Limited   bool `json:"limited,omitempty"`
	// Protocol holds the generation settings and the number of examples.
	Protocol pyjson.Object `json:"protocol,omitempty"`
	// Hash is lm-eval's task hash: equal hashes mean the same prompts.
	Hash string `json:"task_hash,omitempty"`
	EvalNotes
	// File is the name of the results file.
	File string `json:"file"`
}

// Score returns the score with this name. One that is missing has no value.
func (t TaskResult) Score(name string) Score {
	if i := slices.IndexFunc(t.Scores, func(s Score) bool { return s.Name == name }); i >= 0 {
		return t.Scores[i]
	}
	return Score{Name: name}
}

// An EvalFile is a results file in the shape that lm-evaluation-harness writes.
type EvalFile struct {
	Path  string
	Tasks []TaskResult

	marked   bool // it has lm_eval_version
	date     float64
	modified int64
}

// evalDocument is the part of a results file that is read.
type evalDocument struct {
	Version   json.RawMessage `json:"lm_eval_version"`
	ModelName string          `json:"model_name"`
	Date      any             `json:"date"`
	Results   pyjson.Object   `json:"results"`
	Configs   map[string]struct {
		Metrics    []struct{ Metric string } `json:"metric_list"`
		Filters    []struct{ Name string }   `json:"filter_list"`
		Metadata   struct{ Model string }    `json:"metadata"`
		Generation pyjson.Object             `json:"generation_kwargs"`
		Examples   *float64                  `json:"num_fewshot"`
	} `json:"configs"`
	Samples map[string]struct{ Original, Effective float64 } `json:"n-samples"`
	Hashes  map[string]string                                `json:"task_hashes"`
	Config  struct{ Limit any }                              `json:"config"`
	Notes   EvalNotes                                        `json:"infersweep"`
}

var stringOrNotFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// readPythonJSON reads a file in which Python may have written NaN or Infinity.
// They become null.
func readPythonJSON(path string, v any) error {
	data, err := readFile(path)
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

// ReadEvalFile reads one results file.
func ReadEvalFile(path string) (EvalFile, error) {
	var doc evalDocument
	if err := readPythonJSON(path, &doc); err != nil {
		return EvalFile{}, err
	}
	file := EvalFile{Path: path, marked: doc.Version != nil}
	file.date, _ = doc.Date.(float64)
	if info, err := os.Stat(path); err == nil {
		file.modified = info.ModTime().UnixNano()
	}
	for _, m := range doc.Results {
		metrics, ok := m.Value.(pyjson.Object)
		if !ok {
			return EvalFile{}, fmt.Errorf("%s: results.%q is not an object of metrics", path, m.Key)
		}
		task := doc.task(m.Key, metrics)
		task.File = filepath.Base(path)
		file.Tasks = append(file.Tasks, task)
	}
	return file, nil
}

func (d evalDocument) task(name string, metrics pyjson.Object) TaskResult {
	config, n := d.Configs[name], d.Samples[name]
	t := TaskResult{
		Task: name, Model: cmp.Or(d.ModelName, config.Metadata.Model), Metric: "exact_match", Scores: []Score{},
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
			t.Scores = append(t.Scores, Score{m.Key, number(m.Key), number(metric + "_stderr" + m.Key[len(metric):])})
		}
	}
	return t
}

// HideCredentials returns a request's settings with [secret.Mark] in place of each credential.
func HideCredentials(settings pyjson.Object) pyjson.Object {
	data, _ := settings.MarshalJSON() // settings are plain data
	hiddenData := secret.HideJSON(data)
	if bytes.Equal(data, hiddenData) {
		return settings
	}
	var hidden pyjson.Object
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

// EvalFiles lists the files of dir that are named results*.json.
func EvalFiles(dir string) ([]string, error) { return jsonFiles(dir, "results") }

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

// NewestEvalFile returns the last of files by the date in them, and failing
// that by the time of their writing. files must not be empty.
func NewestEvalFile(files []EvalFile) EvalFile {
	return slices.MaxFunc(files, func(a, b EvalFile) int {
		return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(a.modified, b.modified), strings.Compare(a.Path, b.Path))
	})
}
