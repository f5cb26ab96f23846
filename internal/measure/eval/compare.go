package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// significance is the two-sided p-value below which a change is beyond chance.
const significance = 0.05

// A Change is the verdict of a comparison.
type Change string

// The changes.
const (
	Drop  Change = "drop"
	Gain  Change = "gain"
	Noise Change = "noise"
	// Undecided is only for fidelity.
	Undecided Change = "undecided"
)

// A Comparison pairs two results of one task, question by question.
type Comparison struct {
	// Eval names the config and concurrency, where runs are compared.
	Eval string `json:"eval,omitempty"`
	Task string `json:"task"`
	// Verdict is a drop if any filter's is, else a gain if any filter's is.
	Verdict Change   `json:"verdict"`
	Filters []Paired `json:"filters"`
	// Unlike lists how the protocols differ, which may explain a change.
	Unlike    []string `json:"unlike"`
	Simulated bool     `json:"simulated,omitempty"`
	// Fidelity stands in the place of Filters for that task. The base is its reference.
	Fidelity *model.Fidelity `json:"fidelity,omitempty"`
}

// Paired is the comparison under one filter, over the questions that both
// sides asked.
type Paired struct {
	Filter    string  `json:"filter"`
	Questions int     `json:"questions"`
	Base      float64 `json:"base"`
	Head      float64 `json:"head"`
	// Lost went from right to wrong, and Gained the other way.
	Lost   []Flip `json:"lost"`
	Gained []Flip `json:"gained"`
	// P is the two-sided p-value of McNemar's exact test.
	P       float64 `json:"p"`
	Verdict Change  `json:"verdict"`
}

// A Flip is a question that only one side got right, with the extracted answers.
type Flip struct {
	DocID    int    `json:"doc_id"`
	Question string `json:"question,omitempty"`
	Expected string `json:"expected"`
	Base     string `json:"base"`
	Head     string `json:"head"`
}

// A side is one task's result and the folder of its samples.
type side struct {
	model.TaskResult
	dir string
}

// samples reads the samples by filter and question, and lists the filters in order.
func (s side) samples() (byFilter map[string]map[int]lmeval.Sample, order []string, err error) {
	byFilter = map[string]map[int]lmeval.Sample{}
	err = lmeval.EachSample(s.TaskResult, s.dir, func(sample lmeval.Sample) error {
		if byFilter[sample.Filter] == nil {
			byFilter[sample.Filter], order = map[int]lmeval.Sample{}, append(order, sample.Filter)
		}
		if _, again := byFilter[sample.Filter][sample.DocID]; again {
			return fmt.Errorf("question %d appears twice", sample.DocID)
		}
		if sample.Score != 0 && sample.Score != 1 {
			return fmt.Errorf("the score is %v, and only right (1) and wrong (0) can be paired", sample.Score)
		}
		sample.Prompt, sample.Reply = "", ""
		byFilter[sample.Filter][sample.DocID] = sample
		return nil
	})
	for _, name := range order {
		if n := len(byFilter[name]); err == nil && n < s.Asked {
			err = fmt.Errorf("%s in %s holds %d of the %d questions that were scored", lmeval.SamplesName(s.TaskResult), s.dir, n, s.Asked)
		}
	}
	return byFilter, order, err
}

func compare(base, head side) (Comparison, error) {
	c := Comparison{Task: base.Task, Verdict: Noise, Unlike: unlike(base.TaskResult, head.TaskResult), Simulated: base.Simulated || head.Simulated}
	if base.Fidelity != nil {
		return compareRecordings(c, base.dir, head.dir)
	}
	before, order, err := base.samples()
	if err != nil {
		return c, err
	}
	after, _, err := head.samples()
	if err != nil {
		return c, err
	}
	reworded, replaced := 0, 0
	for _, name := range order {
		p, otherPrompts, otherQuestions := pair(before[name], after[name])
		p.Filter, replaced = name, max(replaced, otherQuestions)
		if p.Questions == 0 {
			continue
		}
		c.Filters, reworded = append(c.Filters, p), max(reworded, otherPrompts)
		if p.Verdict == Drop || c.Verdict == Noise {
			c.Verdict = p.Verdict
		}
	}
	if len(c.Filters) == 0 {
		return c, fmt.Errorf("the two results of %q have no question in common under any filter", c.Task)
	}
	if replaced > 0 {
		c.Unlike = append(c.Unlike, "left out for another text or answer: "+diag.Count(replaced, "question"))
	}
	if reworded > 0 {
		c.Unlike = append(c.Unlike, "prompts: they differ for "+diag.Count(reworded, "question"))
	}
	return c, nil
}

func pair(before, after map[int]lmeval.Sample) (p Paired, otherPrompts, otherQuestions int) {
	p = Paired{Lost: []Flip{}, Gained: []Flip{}, Verdict: Noise}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		a := before[id]
		b, asked := after[id]
		if !asked {
			continue
		}
		if a.Question != b.Question || a.Target != b.Target {
			otherQuestions++
			continue
		}
		p.Questions++
		p.Base, p.Head = p.Base+a.Score, p.Head+b.Score
		otherPrompts += count(a.PromptHash != b.PromptHash)
		expected := a.Target
		if i := strings.LastIndex(expected, marker); i >= 0 {
			expected = expected[i+len(marker):]
		}
		if flip := (Flip{id, a.Question, expected, a.Extracted, b.Extracted}); a.Score > b.Score {
			p.Lost = append(p.Lost, flip)
		} else if a.Score < b.Score {
			p.Gained = append(p.Gained, flip)
		}
	}
	p.Base, p.Head = p.Base/float64(p.Questions), p.Head/float64(p.Questions)
	p.P = stats.McNemar(len(p.Lost), len(p.Gained))
	if p.P < significance && p.Head < p.Base {
		p.Verdict = Drop
	} else if p.P < significance {
		p.Verdict = Gain
	}
	return p, otherPrompts, otherQuestions
}

// unlike lists the differences of protocol between two results.
func unlike(base, head model.TaskResult) []string {
	found := []string{}
	differ := func(what string, a, b any) {
		if x, y := show(a), show(b); x != y {
			found = append(found, fmt.Sprintf("%s: %s, then %s", what, x, y))
		}
	}
	differ("model", base.Model, head.Model)
	differ("questions asked", base.Asked, head.Asked)
	differ("published data", !base.OtherData, !head.OtherData)
	differ("simulated", base.Simulated, head.Simulated)
	var keys []string
	before, after := protocolOf(base.Protocol), protocolOf(head.Protocol)
	for _, m := range slices.Concat(before, after) {
		if !slices.Contains(keys, m.Key) {
			keys = append(keys, m.Key)
			a, _ := before.Get(m.Key)
			b, _ := after.Get(m.Key)
			differ(m.Key, a, b)
		}
	}
	if a, b := base.Replies, head.Replies; a != nil && b != nil {
		differ("most replies have reasoning", 2*a.Reasoning > base.Asked, 2*b.Reasoning > head.Asked)
		if len(base.Doubts())+len(head.Doubts()) > 0 {
			differ("replies cut off", a.CutOff, b.CutOff)
			differ("replies stopped by a content filter", a.Filtered, b.Filtered)
		}
		if base.Hash == head.Hash && a.PromptTokens > 0 && b.PromptTokens > 0 {
			differ("tokens in the same prompts (chat template or tokenizer)", a.PromptTokens, b.PromptTokens)
		}
	}
	return found
}

// show writes a setting so that equal ones look equal: 0 and 0.0 are the same.
func show(v any) string {
	if n, ok := ordered.Number(v); ok {
		return fmt.Sprintf("%.12g", n)
	}
	if v == nil {
		return "not set"
	}
	text, _ := lmeval.Encode(ordered.Sorted(v)) // it was read from JSON
	return string(text)
}
