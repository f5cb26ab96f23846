package review

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// A Status is the outcome of a finding, a check or a review.
type Status string

// The statuses, from the least grave. Only a finding can be a Note, which
// changes no status, and only a check can be NotApplicable.
const (
	NotApplicable Status = "n/a"
	Note          Status = "note"
	Pass          Status = "pass"
	Human         Status = "human"
	Fail          Status = "fail"
)

func (s Status) rank() int { return slices.Index([]Status{NotApplicable, Note, Pass, Human, Fail}, s) }

// Open reports whether s waits for a repair or an answer.
func (s Status) Open() bool { return s == Human || s == Fail }

// A Report is the outcome of a review.
type Report struct {
	Verdict Status  `json:"verdict"` // Pass, Human or Fail
	Checks  []Check `json:"checks"`  // in order of ID

	Base      git.Commit `json:"base,omitempty"`
	MergeBase git.Commit `json:"merge_base,omitempty"`
	Head      git.Commit `json:"head,omitempty"` // "" for the working tree
	Date      string     `json:"date"`
	// Configs are the keys of the affected configs, in catalog order.
	Configs []string `json:"configs"`
	// Files are the paths that the change touches, from the top of the repository.
	Files []string `json:"files"`
	// Changes are the images, models and precisions that old configs exchange.
	Changes []Change `json:"changes,omitempty"`
	// Results are what the runs measured of the head. They are nil with no run.
	Results *Results `json:"results,omitempty"`
	// Plan is what the new entries ask for. It is never nil, and is whole
	// unless Check 20 fails.
	Plan *changelog.Plan `json:"-"`
}

// A Change is a new value in a field that labels a config's curves.
type Change struct {
	Config string `json:"config"`
	Field  string `json:"field"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// A Check is the outcome of one check.
type Check struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Reason is the first open finding's message, or else what was judged.
	Reason string `json:"reason"`
	// Evidence holds the findings, the gravest first. It is never nil.
	Evidence []Finding `json:"evidence"`
	// Digest covers the open findings, and is "" if there are none.
	Digest string `json:"digest,omitempty"`
	// Settled is the decision by which a check with open findings passes.
	Settled *Settlement `json:"settled,omitempty"`
}

// A Finding is one thing that a check saw. In its texts, backticks enclose
// names and values.
type Finding struct {
	// ID is the same in every review that finds this thing, wherever in its file
	// it has moved to.
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Rule is a stable name that programs may match on, such as "engine-patch".
	Rule string `json:"rule"`
	// At is the place as people write it: "FILE:LINE", "run ID" or "sign-off".
	At     string `json:"at"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Source string `json:"source,omitempty"`

	Message  string `json:"message"`
	Fix      string `json:"fix,omitempty"`
	Question string `json:"question,omitempty"`
	// Detail holds lines to show as they are, such as the hunks of a diff.
	Detail []string `json:"detail,omitempty"`
	// Configs are those that it bears on.
	Configs []string `json:"configs,omitempty"`
	// Inherited is set on an open finding that the merge base has too.
	Inherited bool `json:"inherited,omitempty"`

	// basis is what else a decision on the finding rests on, such as a patch's text.
	basis string
}

// A Settlement is a person's decision on a check.
type Settlement struct {
	Check int `json:"check"`
	// Digest is the check's when the decision was made.
	Digest string `json:"digest"`
	// Override settles a failure too. Without it, only questions are settled.
	Override bool   `json:"override"`
	By       string `json:"by"`
	Reason   string `json:"reason"`
}

// Check returns the check with this ID, or nil.
func (r *Report) Check(id int) *Check {
	if i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.ID == id }); i >= 0 {
		return &r.Checks[i]
	}
	return nil
}

// Settle makes a check pass by a person's decision, whose permission is the
// caller's to know. It reports false, and changes nothing, if the decision has
// lapsed because the check's open findings are no longer the same.
func (r *Report) Settle(s Settlement) bool {
	c := r.Check(s.Check)
	if c == nil || !c.Status.Open() || c.Digest != s.Digest || c.Status == Fail && !s.Override {
		return false
	}
	c.Status, c.Settled = Pass, &s
	r.decide()
	return true
}

func (r *Report) decide() {
	r.Verdict = Pass
	for _, c := range r.Checks {
		r.Verdict = worse(r.Verdict, c.Status)
	}
}

func worse(a, b Status) Status {
	if b.rank() > a.rank() {
		return b
	}
	return a
}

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
