// Package review holds what a review of a change is given and the report that it
// returns, and writes that report for a terminal and as a comment. Package checks
// makes the review.
//
// A check's status is that of its gravest finding, and the verdict is that of the
// gravest check. What code cannot decide is a question for a person, and never a pass.
package review

import (
	"slices"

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

// Compare is positive if s is graver than other, and negative if it is less grave.
func (s Status) Compare(other Status) int {
	order := []Status{NotApplicable, Note, Pass, Human, Fail}
	return slices.Index(order, s) - slices.Index(order, other)
}

// Worse returns the graver of two statuses.
func Worse(a, b Status) Status {
	if b.Compare(a) > 0 {
		return b
	}
	return a
}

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
	// Changes are the images, models and precisions that existing configs replace.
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
}

// AtSignOff is the place of a finding about the sign-off.
const AtSignOff = "sign-off"

// The rules that the bot tells from others.
const (
	RuleUnmergedRecipe = "unmerged-recipe"
	RuleEvalDrop       = "eval-drop"
	RuleSlower         = "slower"
	RuleLostPoints     = "lost-points"
	RuleNotSame        = "not-same"
)

// CheckFidelity is the number of the check that has [RuleNotSame].
const CheckFidelity = 23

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
	r.Decide()
	return true
}

// Decide sets the verdict from the checks.
func (r *Report) Decide() {
	r.Verdict = Pass
	for _, c := range r.Checks {
		r.Verdict = Worse(r.Verdict, c.Status)
	}
}
