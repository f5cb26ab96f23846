package review

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// findings collects what one check sees.
type findings struct {
	list []*Finding
	// outcome and reason stand when no finding is graver.
	outcome Status
	reason  string
}

// skip says that there is nothing to judge, and why.
func (f *findings) skip(format string, args ...any) {
	f.outcome, f.reason = NotApplicable, fmt.Sprintf(format, args...)
}

// judged says what holds if nothing is found against it.
func (f *findings) judged(format string, args ...any) {
	f.outcome, f.reason = Pass, fmt.Sprintf(format, args...)
}

func (f *findings) add(status Status, at diag.Place, rule, message string) *Finding {
	at.Column = 0
	n := &Finding{Status: status, Rule: rule, At: at.String(), File: at.File, Line: at.Line, Source: clip(strings.TrimSpace(at.Source), 200), Message: message}
	f.list = append(f.list, n)
	return n
}

func (f *findings) fail(at diag.Place, rule, message, fix string) *Finding {
	n := f.add(Fail, at, rule, message)
	n.Fix = fix
	return n
}

func (f *findings) ask(at diag.Place, rule, message, question string) *Finding {
	n := f.add(Human, at, rule, message)
	n.Question = question
	return n
}

func (f *findings) pass(at diag.Place, rule, message string) *Finding {
	return f.add(Pass, at, rule, message)
}

func (f *findings) note(at diag.Place, rule, message string) *Finding {
	return f.add(Note, at, rule, message)
}

// of names a config that the finding bears on. A stray script has none.
func (n *Finding) of(key string) *Finding {
	if key != "" && !slices.Contains(n.Configs, key) {
		n.Configs = append(n.Configs, key)
	}
	return n
}

// in places a finding in something that is no file.
func (n *Finding) in(where string) *Finding {
	n.At = where
	return n
}

var nowhere diag.Place

// kind is what a finding shares with the same fault at another commit.
func (n *Finding) kind() string {
	return strings.Join([]string{n.Rule, n.File, n.Source, n.Message}, "\x00")
}

// check merges the findings that several lanes share, and gives their outcome.
func (f *findings) check(id int, name string) Check {
	c := Check{ID: id, Name: name, Status: f.outcome, Reason: f.reason, Evidence: []Finding{}}
	seen := map[string]int{}
	for _, n := range f.list {
		key := n.kind() + n.At
		if i, ok := seen[key]; ok {
			for _, config := range n.Configs {
				c.Evidence[i].of(config)
			}
			continue
		}
		seen[key], c.Evidence = len(c.Evidence), append(c.Evidence, *n)
	}
	slices.SortStableFunc(c.Evidence, func(a, b Finding) int { return cmp.Compare(b.Status.rank(), a.Status.rank()) })
	var open []string
	for i := range c.Evidence {
		n := &c.Evidence[i]
		slices.Sort(n.Configs)
		n.ID = fmt.Sprintf("%d-%s", id, digest(n.kind(), string(n.Status), n.basis, strings.Join(n.Configs, " "))[:12])
		if n.Status != Note {
			c.Status = worse(c.Status, n.Status)
		}
		if n.Status.Open() {
			open = append(open, n.ID)
		}
	}
	if len(open) > 0 {
		slices.Sort(open)
		c.Digest, c.Reason = digest(open...)[:32], c.Evidence[0].Message
	}
	return c
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// q encloses text from the change, or a name, for a message.
func q(text string) string {
	return "`" + strings.ReplaceAll(clip(cmp.Or(text, `""`), 200), "`", "'") + "`"
}

// list joins the first few of texts, each enclosed.
func list(texts []string) string {
	const most = 8
	var parts []string
	for _, text := range texts[:min(len(texts), most)] {
		parts = append(parts, q(text))
	}
	if len(texts) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(texts)-most)
	}
	return strings.Join(parts, ", ")
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
