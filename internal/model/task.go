package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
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
	// ModelWritten is set when a language model wrote the task's prompts and expected answers.
	ModelWritten bool      `json:"model_written,omitempty"`
	Fidelity     *Fidelity `json:"fidelity,omitempty"`
	// ServerFaults are replies that no model's mistake explains.
	ServerFaults []Reason `json:"server_faults,omitempty"`
	// Misses explain the other cases that did not pass.
	Misses []Reason `json:"misses,omitempty"`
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
	Protocol ordered.Object `json:"protocol,omitempty"`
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

// NamedScores picks the scores that upstream has names for.
func (t TaskResult) NamedScores() (strict, flexible, accuracy Score) {
	if len(t.Filters) == 0 {
		if accuracy = t.Score("acc"); accuracy.Value == nil {
			strict = t.Score(t.Metric)
		}
	}
	for _, f := range t.Filters {
		if strings.Contains(f, "strict") || strings.Contains(f, "resolved") {
			strict = t.Score(t.Metric + "," + f)
		} else if strings.Contains(f, "flex") || strings.Contains(f, "extract") {
			flexible = t.Score(t.Metric + "," + f)
		}
	}
	return strict, flexible, accuracy
}

// MainScore returns the score that stands for the task: the strict one, else
// the accuracy, else the first.
func (t TaskResult) MainScore() Score {
	strict, _, accuracy := t.NamedScores()
	switch {
	case strict.Value != nil, strict.Name != "" && len(t.Filters) > 0: // a lenient score must not stand in for a broken strict one
		return strict
	case accuracy.Value != nil:
		return accuracy
	case len(t.Scores) > 0:
		return t.Scores[0]
	}
	return Score{}
}

// mostCutShare is the share of a task's questions that a limit may spoil before
// the score measures the limit and not the model.
const mostCutShare = 0.05

// Doubts returns the reasons why the task's scores cannot stand for the whole task.
func (t TaskResult) Doubts() []Reason {
	var reasons []Reason
	if t.Limited {
		message := fmt.Sprintf("%s was limited to %d of %d questions", t.Task, t.Asked, t.Questions)
		if t.Asked >= t.Questions {
			message = t.Task + " ran with a limit"
		}
		reasons = append(reasons, Reason{Code: "limited", Message: message, Fix: "run it without a limit"})
	}
	if t.OtherData {
		reasons = append(reasons, Reason{
			Code: "other-data", Message: t.Task + " ran on questions that differ from the published data set",
			Fix: "use the published test.jsonl and train.jsonl, whole and in order",
		})
	}
	many, _ := t.cuts()
	return append(reasons, many...)
}

// Failures returns the reasons why the task fails the gate, whatever its floor.
func (t TaskResult) Failures() []Reason {
	reasons := slices.Clone(t.ServerFaults)
	if f := t.Fidelity; f != nil && f.Verdict != FidelitySame {
		reason := *cmp.Or(f.Reason, &Reason{Code: string(f.Verdict)})
		reason.Message = t.Task + ": " + f.String()
		reasons = append(reasons, reason)
	}
	return reasons
}

// Finding says in one line what the scores do not, or is "".
func (t TaskResult) Finding() string {
	switch {
	case t.Fidelity != nil:
		return t.Fidelity.String()
	case len(t.ServerFaults) > 0:
		return fmt.Sprintf("faults of the server in %d of %d cases; %s", len(t.ServerFaults), t.Asked, t.ServerFaults[0].Message)
	}
	return ""
}

// OnlyRecorded reports whether the task has no score because nothing was compared.
func (t TaskResult) OnlyRecorded() bool { return t.Fidelity != nil && len(t.Scores) == 0 }

// Notes tells of the prompts and replies that were cut, where they are too few for a doubt.
func (t TaskResult) Notes() []Reason {
	_, few := t.cuts()
	return few
}

func (t TaskResult) cuts() (many, few []Reason) {
	if t.Replies == nil {
		return nil, nil
	}
	add := func(count int, code, what, fix string) {
		reason := Reason{Code: code, Message: fmt.Sprintf("%s: %d of %d %s", t.Task, count, t.Asked, what), Fix: fix}
		if float64(count) > mostCutShare*float64(t.Asked) {
			many = append(many, reason)
		} else if count > 0 {
			few = append(few, reason)
		}
	}
	add(t.Replies.CutOff, "cut-off", "replies were cut off by the token limit or the context",
		"raise --max-tokens (in a recipe, eval.max-tokens and eval.context), and give the engine a context that holds it")
	add(t.Replies.Filtered, "filtered", "replies were stopped by a content filter",
		"turn the server's content filter off, or ask the engine behind it")
	add(t.Replies.CutPrompts, "cut-prompts", "prompts were cut by the server, which counted fewer tokens than they have words",
		"give the engine a context that holds a prompt of 2,000 tokens and the reply")
	return many, few
}

// MuchWasCut reports whether limits spoiled so many prompts or replies that the
// score measures the limits and not the model.
func (t TaskResult) MuchWasCut() bool {
	many, _ := t.cuts()
	return many != nil
}
