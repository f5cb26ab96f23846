package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// TimeFormat is how lm-eval writes a time in a file's name.
const TimeFormat = "2006-01-02T15-04-05.000000"

// writeFiles writes the samples and then the results, and returns the path of the latter.
func (s *session) writeFiles() (string, error) {
	stamp := time.Now().Format(TimeFormat)
	generation := s.generation()
	var taskHash string
	err := runfolder.WriteFile(filepath.Join(s.Dir, "samples_"+GSM8K+"_"+stamp+".jsonl"), func(w io.Writer) (err error) {
		taskHash, err = s.writeSamples(w, generation)
		return err
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.Dir, "results_"+stamp+".json")
	return path, runfolder.WriteJSON(path, s.results(generation, taskHash))
}

// generation returns the generation settings under lm-eval's names.
func (s *session) generation() ordered.Object {
	sampling := lmeval.HideCredentials(s.sampling())
	stop, _ := sampling.Get("stop")
	return append(ordered.Object{{Key: "until", Value: stop}, {Key: "do_sample", Value: false}}, sampling.Without("stop")...)
}

// writeSamples writes a line for each filter and question, byte for byte as
// lm-eval does, and returns the task's hash.
func (s *session) writeSamples(w io.Writer, generation ordered.Object) (string, error) {
	settings, err := lmeval.Encode(generation)
	if err != nil {
		return "", err
	}
	taskHash := sha256.New()
	var prompt, escaped []byte
	for f, filter := range filters {
		for id, a := range s.answers {
			prompt = s.data.appendPrompt(prompt[:0], id)
			escaped = appendEscaped(escaped[:0], prompt)
			doc := s.data.test[id]
			question, target := quote(doc.Question), quote(doc.Answer)
			docHash := hashOf([]byte("{\n  \"question\": " + question + ",\n  \"answer\": " + target + "\n}"))
			promptHash, targetHash := hashOf(prompt), hashOf([]byte(doc.Answer))
			fmt.Fprint(taskHash, docHash+promptHash+targetHash)
			verdict := "0.0"
			if a.grades[f].right {
				verdict = "1.0"
			}
			_, err := fmt.Fprintf(w, `{"doc_id": %d, "doc": {"question": %s, "answer": %s}, "target": %s, `+
				`"arguments": {"gen_args_0": {"arg_0": ["%s"], "arg_1": %s}}, "resps": [[%s]], "filtered_resps": [%s], `+
				`"filter": %q, "metrics": [%q], "doc_hash": %q, "prompt_hash": %q, "target_hash": %q, %q: %s}`+"\n",
				id, question, target, target, escaped, settings, quote(a.Text), quote(a.grades[f].extracted),
				filter.name, metric, docHash, promptHash, targetHash, metric, verdict)
			if err != nil {
				return "", err
			}
		}
	}
	return hex.EncodeToString(taskHash.Sum(nil)), nil
}

// appendEscaped appends one line of JSON as the inside of a JSON string. Such
// a line has no control characters.
func appendEscaped(to, line []byte) []byte {
	for _, b := range line {
		if b == '"' || b == '\\' {
			to = append(to, '\\')
		}
		to = append(to, b)
	}
	return to
}

func (s *session) results(generation ordered.Object, taskHash string) any {
	type object = map[string]any
	var limit any
	if s.Limit > 0 {
		limit = s.Limit
	}
	var filterList []object
	for _, f := range filters {
		filterList = append(filterList, object{"name": f.name})
	}
	return object{
		"results": object{GSM8K: s.scores()},
		"configs": object{GSM8K: object{
			"task": GSM8K, "num_fewshot": shots, "generation_kwargs": generation,
			"metric_list": []object{{"metric": metric, "aggregation": "mean", "higher_is_better": true}},
			"filter_list": filterList,
			"metadata":    object{"version": 3, "model": s.Model, "num_concurrent": s.Conc},
		}},
		"versions":         object{GSM8K: 3},
		"n-shot":           object{GSM8K: shots},
		"higher_is_better": object{GSM8K: object{metric: true}},
		"n-samples":        object{GSM8K: object{"original": len(s.data.test), "effective": len(s.answers)}},
		"config":           object{"limit": limit, "gen_kwargs": generation.Without("until", "do_sample"), "fewshot_seed": seed},
		"date":             float64(s.started.UnixMicro()) / 1e6,
		"task_hashes":      object{GSM8K: taskHash},
		"model_name":       s.Model,
		"lm_eval_version":  "infersweep",
		"infersweep":       s.notes(),
	}
}

// scores returns each filter's mean verdict and its standard error.
func (s *session) scores() ordered.Object {
	scores := ordered.Object{{Key: "alias", Value: GSM8K}}
	n := float64(len(s.answers))
	for f, filter := range filters {
		right := 0.0
		for _, a := range s.answers {
			right += float64(count(a.grades[f].right))
		}
		p := right / n
		var stderr any = "N/A"
		if n > 1 {
			stderr = math.Sqrt(p * (1 - p) / (n - 1))
		}
		scores.Set(metric+","+filter.name, p)
		scores.Set(metric+"_stderr,"+filter.name, stderr)
	}
	return scores
}

func (s *session) notes() model.EvalNotes {
	c := &model.ReplyCounts{Unextractable: map[string]int{}}
	notes := model.EvalNotes{OtherData: !s.data.Published(), Replies: c}
	for id, a := range s.answers {
		empty := strings.TrimSpace(a.Text) == ""
		notes.Simulated = notes.Simulated || a.Simulated
		c.CutOff += count(a.CutOff)
		c.Filtered += count(a.Filtered)
		c.CutPrompts += count(a.PromptTokens > 0 && a.PromptTokens < s.data.promptWords(id))
		c.Empty += count(empty)
		c.EqualInValue += count(!a.grades[0].right && s.data.test[id].equalInValue(a.grades))
		c.Reasoning += count(a.Reasoning)
		c.ReasoningOnly += count(a.ReasoningOnly)
		c.PromptTokens += a.PromptTokens
		c.CompletionTokens += a.CompletionTokens
		for f, filter := range filters {
			c.Unextractable[filter.name] += count(!empty && a.grades[f].extracted == noAnswer)
		}
	}
	return notes
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
