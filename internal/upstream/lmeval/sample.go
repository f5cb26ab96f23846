package lmeval

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model"
)

// A Sample is one question of a task, as graded under one filter.
type Sample struct {
	DocID  int
	Filter string
	// Question is the document's field of that name, if it has one.
	Question, Target string
	// Prompt is all that was sent, as lm-eval records it.
	Prompt, PromptHash string
	Reply, Extracted   string
	// Score is the value of the task's first metric: 1 is right and 0 wrong.
	Score float64
}

// SamplesName returns the name of the file that holds a task's samples.
func SamplesName(t model.TaskResult) string {
	return filepath.Base("samples_" + t.Task + strings.TrimPrefix(t.File, "results") + "l")
}

// EachSample reads the samples of a task whose results file is in dir.
func EachSample(t model.TaskResult, dir string, visit func(Sample) error) error {
	path := filepath.Join(dir, SamplesName(t))
	file, err := os.Open(path)
	if err != nil {
		return diag.WithFix(err, "keep the samples file beside the results; lm-eval writes one only with --log_samples")
	}
	defer file.Close()
	return textfile.EachLine(path, file, func(line []byte) error {
		s, err := parseSample(line, t.Metric)
		if err != nil {
			return err
		}
		return visit(s)
	})
}

func parseSample(line []byte, metric string) (Sample, error) {
	var fields map[string]any
	if err := json.Unmarshal(line, &fields); err != nil {
		return Sample{}, err
	}
	id, hasID := fields["doc_id"].(float64)
	score, hasScore := fields[metric].(float64)
	if !hasID || !hasScore {
		return Sample{}, fmt.Errorf("a sample needs the numbers doc_id and %q", metric)
	}
	text := func(path ...string) string {
		var v any = fields
		for _, key := range path {
			object, _ := v.(map[string]any)
			v = object[key]
		}
		return firstText(v)
	}
	return Sample{
		DocID: int(id), Filter: text("filter"), Question: text("doc", "question"), Target: text("target"),
		Prompt: text("arguments", "gen_args_0", "arg_0"), PromptHash: text("prompt_hash"),
		Reply: text("resps"), Extracted: text("filtered_resps"), Score: score,
	}, nil
}

// firstText unwraps the lists that lm-eval puts around a text.
func firstText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case []any:
		if len(v) == 0 {
			return ""
		}
		return firstText(v[0])
	}
	return fmt.Sprint(v)
}
