package checks

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// A finding is a [review.Finding] while its check runs.
type finding struct {
	review.Finding
	// basis is what else a person's decision on the finding rests on, such as a patch's text.
	basis string
}

// findings collects what one check sees.
type findings struct {
	list []*finding
	// outcome and reason stand when no finding is graver.
	outcome review.Status
	reason  string
}

// skip says that there is nothing to judge, and why.
func (f *findings) skip(format string, args ...any) {
	f.outcome, f.reason = review.NotApplicable, fmt.Sprintf(format, args...)
}

// passByDefault says what holds if nothing is found against it.
func (f *findings) passByDefault(format string, args ...any) {
	f.outcome, f.reason = review.Pass, fmt.Sprintf(format, args...)
}

func (f *findings) add(status review.Status, at diag.Place, rule, message string) *finding {
	at.Column = 0
	n := &finding{Finding: review.Finding{Status: status, Rule: rule, At: at.String(), File: at.File, Line: at.Line, Source: review.Clip(strings.TrimSpace(at.Source), 200), Message: message}}
	f.list = append(f.list, n)
	return n
}

func (f *findings) fail(at diag.Place, rule, message, fix string) *finding {
	n := f.add(review.Fail, at, rule, message)
	n.Fix = fix
	return n
}

func (f *findings) ask(at diag.Place, rule, message, question string) *finding {
	n := f.add(review.Human, at, rule, message)
	n.Question = question
	return n
}

func (f *findings) pass(at diag.Place, rule, message string) *finding {
	return f.add(review.Pass, at, rule, message)
}

func (f *findings) note(at diag.Place, rule, message string) *finding {
	return f.add(review.Note, at, rule, message)
}

// forConfig names a config that the finding bears on. A script that no config uses has no key.
func (n *finding) forConfig(key string) *finding {
	if key != "" && !slices.Contains(n.Configs, key) {
		n.Configs = append(n.Configs, key)
	}
	return n
}

// placeIn places a finding in something that is no file.
func (n *finding) placeIn(where string) *finding {
	n.At = where
	return n
}

var nowhere diag.Place

// kind is what a finding shares with the same fault at another commit.
func (n *finding) kind() string {
	return strings.Join([]string{n.Rule, n.File, n.Source, n.Message}, "\x00")
}

// check merges the findings that several items share, and gives their outcome.
func (f *findings) check(id int, name string) review.Check {
	var merged []*finding
	seen := map[string]*finding{}
	for _, n := range f.list {
		key := n.kind() + n.At
		if seen[key] == nil {
			seen[key] = n
			merged = append(merged, n)
		}
		for _, config := range n.Configs {
			seen[key].forConfig(config)
		}
	}
	slices.SortStableFunc(merged, func(a, b *finding) int { return b.Status.Compare(a.Status) })
	c := review.Check{ID: id, Name: name, Status: f.outcome, Reason: f.reason, Evidence: []review.Finding{}}
	var open []string
	for _, n := range merged {
		slices.Sort(n.Configs)
		n.ID = fmt.Sprintf("%d-%s", id, digest(n.kind(), string(n.Status), n.basis, strings.Join(n.Configs, " "))[:12])
		c.Evidence = append(c.Evidence, n.Finding)
		if n.Status != review.Note {
			c.Status = review.Worse(c.Status, n.Status)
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

// askIfUnread asks a question if an item's launches are not all known, and reports whether it did.
func (f *findings) askIfUnread(item *change.Item, question string) bool {
	fault := item.Unread()
	if fault == nil {
		return false
	}
	n := f.ask(fault.Place, "unread-launch", fault.Message, question).forConfig(item.Key)
	if item.Config == nil {
		return true
	}
	var missing []string
	for _, other := range item.Side.Items(item.Config) {
		if !other.HasFile() {
			missing = append(missing, other.File+other.Selector)
		}
	}
	n.basis = strings.Join(missing, " ")
	return true
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
