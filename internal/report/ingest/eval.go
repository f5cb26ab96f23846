package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// An Eval is the scores of one task, for one config at one concurrency.
type Eval struct {
	Version RowVersion `json:"-"`
	Scores
	// Job is empty outside a run folder.
	Job string `json:"-"`
	// Samples gives a JSON array of [Sample], if HasSamples is set.
	Samples File `json:"-"`
}

// Scores are an eval as it is stored.
type Scores struct {
	// Key is that of the config's curve. Its lengths may be unknown.
	curve.Key
	resultjson.APITopology
	Task    string             `json:"task"`
	Conc    int                `json:"conc"`
	Metrics map[string]float64 `json:"metrics"`
	// Timestamp is zero where it is the run's start.
	Timestamp time.Time `json:"timestamp,omitzero"`

	// The keys from here on are ours.

	Image     string `json:"image,omitempty"`
	ConfigKey string `json:"config_key,omitempty"`
	// Verdict is never failed, and is suspect if anything but the whole published task was asked.
	Verdict    model.Verdict  `json:"verdict"`
	Reasons    []model.Reason `json:"reasons,omitempty"`
	GatePassed *bool          `json:"gate_passed,omitempty"`
	HasSamples bool           `json:"has_samples"`
	// Finding is what the task says besides its score, such as the verdict of fidelity.
	Finding string `json:"finding,omitempty"`
	// ModelWritten is set if a language model wrote the questions.
	ModelWritten bool `json:"model_written,omitempty"`
}

// Member returns the point that the eval stands beside, with no figures.
func (s Scores) Member() curve.Member {
	return curve.Row{Key: s.Key, APITopology: s.APITopology, Conc: s.Conc}.Member()
}

// Compares reports whether the task is judged against a reference, and not against right answers.
func (s Scores) Compares() bool { return s.Task == model.FidelityTask && s.ModelWritten }

// DescribeTopology gives the topology in a few words.
func (s Scores) DescribeTopology() string { return s.Topology(s.Disagg).Describe() }

// Score returns the score that stands for the eval: the strict one, if it has one.
func (s Scores) Score() float64 {
	if v, ok := s.Metrics["em_strict"]; ok {
		return v
	}
	return s.Metrics["score"]
}

// StdErr returns the standard error of [Scores.Score], if the row states it.
func (s Scores) StdErr() (stdErr float64, stated bool) {
	key := "score_se"
	if _, strict := s.Metrics["em_strict"]; strict {
		key = "em_strict_se"
	}
	stdErr, stated = s.Metrics[key]
	return stdErr, stated
}

// readEval reads an eval's row from the file with this name.
func readEval(row dump.Row, name string) (Eval, error) {
	in, err := row.Eval(name)
	if err != nil {
		return Eval{}, err
	}
	m := curve.NewMember(model.Point{Identity: in.Identity, Check: in.Check})
	e := Eval{Scores: Scores{
		Key: m.Key, APITopology: m.Row().APITopology, Task: in.Task, Conc: m.Conc, Metrics: in.Scores,
		Image: m.Image, ConfigKey: m.ConfigKey, Verdict: in.Verdict, Reasons: in.Reasons, GatePassed: in.GatePassed,
		Finding: in.Finding, ModelWritten: in.ModelWritten,
	}}
	if at, err := ParseTime(in.Timestamp); err == nil {
		e.Timestamp = at
	}
	e.Version.Key = digest(encode([]any{e.Key, e.APITopology, e.Task, e.Conc, e.ConfigKey}))
	return e, nil
}

// versioned is [Measurement.versioned] for an eval.
func (e Eval) versioned(file RowVersion) Eval {
	file.Key, file.Value = e.Version.Key, e.Score()
	e.Version = file.withDigest(e)
	if e.HasSamples { // so that a copy with samples counts as the larger
		e.Version.Size += runfolder.MaxFileSize
	}
	return e
}

// readEvalFolder reads a folder that holds meta_env.json, and is called name.
// Each fault stands for one eval.
func readEvalFolder(dir, name string) (evals []Eval, faults []error) {
	rows, faults, err := lmeval.Collect(dir)
	if err != nil {
		return nil, append(faults, err)
	}
	for _, row := range rows {
		e, err := evalWithSamples(row, name)
		if err != nil {
			faults = append(faults, err)
		} else {
			evals = append(evals, e)
		}
	}
	return evals, faults
}

func evalWithSamples(collected any, name string) (Eval, error) {
	row, err := dump.Decode(encode(collected))
	if err != nil {
		return Eval{}, err
	}
	path, _ := row["source"].(string)
	row["source"] = filepath.Base(path)
	e, err := readEval(row, name)
	if err != nil {
		return Eval{}, err
	}
	file, err := lmeval.ReadFile(path)
	for _, task := range file.Tasks {
		dir := filepath.Dir(path)
		if info, err := os.Lstat(filepath.Join(dir, lmeval.SamplesName(task))); err == nil && info.Mode().IsRegular() && task.Task == row["task"] {
			e.HasSamples, e.Samples = true, File{Stamp: fileStamp(info), Read: func() ([]byte, error) { return readSamples(dir, task) }}
		}
	}
	return e, err
}

// A Sample is one question of an eval, under the names of upstream's API.
type Sample struct {
	DocID    int     `json:"docId"`
	Prompt   string  `json:"prompt"`
	Target   string  `json:"target"`
	Response string  `json:"response"`
	Passed   bool    `json:"passed"`
	Score    float64 `json:"score"`
	// Metrics holds the score under each filter.
	Metrics map[string]float64 `json:"metrics"`

	// The keys from here on are ours.

	Question  string `json:"question,omitempty"`
	Extracted string `json:"extracted"`
}

// readSamples joins the lines of each question. The filter of the task's main
// score says whether it passed.
func readSamples(dir string, task model.TaskResult) ([]byte, error) {
	_, main, _ := strings.Cut(task.MainScore().Name, ",")
	byDoc, size := map[int]*Sample{}, 0
	err := lmeval.EachSample(task, dir, func(in lmeval.Sample) error {
		s, seen := byDoc[in.DocID]
		if !seen {
			s = &Sample{DocID: in.DocID, Prompt: in.Prompt, Target: in.Target, Response: in.Reply, Question: in.Question, Metrics: map[string]float64{}}
			byDoc[in.DocID] = s
			size += len(in.Prompt) + len(in.Target) + len(in.Reply) + len(in.Question)
			if size > maxSamplesSize {
				return fmt.Errorf("the samples hold more than %d MiB of text", maxSamplesSize>>20)
			}
		}
		if !seen || in.Filter == main {
			s.Passed, s.Score, s.Extracted = in.Score >= 1, in.Score, in.Extracted
		}
		s.Metrics[strings.TrimSuffix(task.Metric+","+in.Filter, ",")] = in.Score
		return nil
	})
	return encode(slices.SortedFunc(maps.Values(byDoc), func(a, b *Sample) int { return cmp.Compare(a.DocID, b.DocID) })), err
}
