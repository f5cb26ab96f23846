package bot

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// The commands.
const (
	reuse    = "reuse-sweep-run"
	stage    = "stage-results"
	verify   = "verify"
	accept   = "accept"
	override = "override"
)

// A commandResult is what came of a command. It is decided once, with the permission that
// its writer had then, and holds while the command's line is in its note.
type commandResult struct {
	Command string `json:"command"`
	By      string `json:"by"`
	// Outcome names the answer's wording in the templates.
	Outcome string `json:"outcome"`
	// Allowed is set for a reuse command that is on record, though it may select no run yet.
	Allowed bool       `json:"allowed,omitempty"`
	Run     int64      `json:"run,omitempty"`
	Commit  git.Commit `json:"commit,omitempty"`
	// Held is how many of the plan's Points the run holds.
	Held       int                `json:"held,omitempty"`
	Points     int                `json:"points,omitempty"`
	Check      int                `json:"check,omitempty"`
	Settlement *review.Settlement `json:"settlement,omitempty"`
	Answered   bool               `json:"answered,omitempty"`
}

// mostAnswers bounds the answers on one pull request to someone who cannot
// write, who could else spend the bot's rate limit.
const mostAnswers = 10

// decideCommands returns the step that decides the new commands of some names.
func (l *reconciler) decideCommands(names ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, c := range l.commands(names...) {
			if l.record.Results[c.key] != nil || !l.byItsAuthor(c.in.Note) {
				continue
			}
			permission, err := l.permission(ctx, c.in.Author)
			if err != nil {
				return err
			}
			a := &commandResult{Command: c.name, By: c.in.Author, Answered: permission < forge.Write && l.commandsBy(c.in.Author) >= mostAnswers}
			if a.Outcome, err = l.decide(ctx, c, permission, a); err != nil {
				return err
			}
			l.record.Results[c.key] = a
			l.Log.Info("command", "pull", l.pull.Number, "command", c.name, "by", a.By, "outcome", a.Outcome)
		}
		return nil
	}
}

func (l *reconciler) commandsBy(login string) (n int) {
	for _, a := range l.record.Results {
		if a.By == login {
			n++
		}
	}
	return n
}

func (l *reconciler) decide(ctx context.Context, c command, permission forge.Permission, a *commandResult) (outcome string, err error) {
	id, wellFormed := c.runID()
	switch {
	case permission < forge.Write && (c.name != verify || !strings.EqualFold(a.By, l.pull.Author)):
		return "no-permission", nil
	case c.name == stage && wellFormed:
		return l.stage(ctx, id, a)
	case l.commit == "" || c.name != verify && !l.pull.Open && (c.name != reuse || l.findRun((*run).merges) != nil):
		return "closed", nil
	case c.name == verify:
		l.oldPlans = nil
		if permission >= forge.Write {
			l.record.Retry = c.key
		}
		a.Commit = l.commit
		return "verified", nil
	case c.name == accept || c.name == override:
		return l.settle(ctx, c, permission, a)
	case !wellFormed:
		return "usage", nil
	}
	r, outcome := l.choose(id)
	a.Allowed = true
	a.Run = id
	if r != nil {
		a.Run, a.Commit, a.Held, a.Points = r.Run, r.Commit, countReusable(l.plan, r), l.plan.total()
	}
	return outcome, nil
}

// runID returns 0 for a command that names no run.
func (c command) runID() (id int64, wellFormed bool) {
	id, err := strconv.ParseInt(c.args, 10, 64)
	return max(id, 0), c.args == "" || err == nil && id > 0
}

// named returns the run with an id, if it has ended with results and was no trial.
func (l *reconciler) named(id int64) (r *run, refusal string) {
	switch r = l.findRun(func(r *run) bool { return r.Run == id && !r.merges() }); {
	case r == nil:
		return nil, "unknown-run"
	case r.end == nil:
		return nil, "not-ended"
	case r.Scope.Partial():
		return nil, "trial"
	case len(r.reusable) == 0:
		return nil, "no-results"
	}
	return r, ""
}

// choose returns the run that a reuse command selects now.
func (l *reconciler) choose(id int64) (r *run, outcome string) {
	if id == 0 {
		if runs := l.evidence(); len(runs) > 0 && countReusable(l.plan, runs[0]) > 0 {
			return runs[0], "reused"
		}
		return nil, "no-run-yet"
	}
	if r, outcome = l.named(id); r == nil {
		return nil, outcome
	} else if countReusable(l.plan, l.evidence()...) == 0 {
		return nil, "out-of-date"
	}
	return r, "reused"
}

// refusals say, for Check 4, why a reuse command selects no run.
var refusals = map[string]string{
	"unknown-run": "it names no run of this pull request",
	"not-ended":   "the run has not ended",
	"trial":       "the run is a trial",
	"no-results":  "the run has no valid point",
	"no-run-yet":  "no full sweep has a point that holds for the head",
	"out-of-date": "none of the run's points holds for the head",
}

// reuse returns what the newest reuse command on record selects, or nil.
func (l *reconciler) reuse() *review.Reuse {
	for _, c := range slices.Backward(l.commands(reuse)) {
		if a := l.record.Results[c.key]; a != nil && a.Allowed {
			id, _ := c.runID()
			r, outcome := l.choose(id)
			if r == nil {
				return &review.Reuse{By: a.By, Refusal: refusals[outcome]}
			}
			return &review.Reuse{By: a.By, RunID: r.Run}
		}
	}
	return nil
}

func (l *reconciler) stage(ctx context.Context, id int64, a *commandResult) (outcome string, err error) {
	if !l.labels.full() {
		return "no-label", nil
	}
	if id == 0 {
		newest := l.findRun(func(r *run) bool { found, _ := l.named(r.Run); return found != nil })
		if newest == nil {
			return "nothing-to-stage", nil
		}
		id = newest.Run
	}
	r, refusal := l.named(id)
	a.Run = id
	if r == nil {
		return refusal, nil
	}
	folder := runfolder.Folder{Dir: l.queue.RunDir(id)}
	events, err := folder.Events()
	if standing, _ := runfolder.Status(events); err != nil || standing == runfolder.Official {
		return "official", err // by hand, which staging would undo
	}
	a.Commit, a.Held = r.Commit, len(r.reusable)
	_, err = l.Store.Decide(ctx, store.Decision{Dir: folder.Dir, Standing: runfolder.Staged})
	return "staged", err
}

// settle decides an /accept or an /override. It is about the findings that its
// writer could know: those of the commit that it names, or those in the comment.
func (l *reconciler) settle(ctx context.Context, c command, permission forge.Permission, a *commandResult) (outcome string, err error) {
	words := strings.Fields(c.args)
	if len(words) < 2 {
		return "usage", nil
	} else if a.Check, err = strconv.Atoi(strings.TrimSuffix(words[0], ":")); err != nil {
		return "usage", nil
	}
	if refusal, err := l.maySettle(ctx, c, permission); refusal != "" || err != nil {
		return refusal, err
	}
	check := l.report.Check(a.Check)
	switch {
	case check == nil || !check.Status.Open():
		return "not-open", nil
	case check.Status == review.Fail && c.name == accept:
		return "fails", nil
	}
	if seen := l.record.Shown[a.Check]; seen.Digest != check.Digest || c.in.At.Before(seen.Since) {
		if stands, err := l.standsForHead(ctx, l.commitOf(c.in)); !stands {
			return "findings-changed", err
		}
	}
	a.Commit = l.commit
	a.Settlement = &review.Settlement{Check: a.Check, Digest: check.Digest, Override: c.name == override, By: a.By, Reason: strings.Join(words[1:], " ")}
	l.report.Settle(*a.Settlement)
	return "settled", nil
}

func (l *reconciler) maySettle(ctx context.Context, c command, permission forge.Permission) (refusal string, err error) {
	switch {
	case c.name == accept && strings.EqualFold(c.in.Author, l.pull.Author):
		return "author", nil
	case permission == forge.Admin:
		return "", nil
	case c.name == override:
		return "not-admin", nil
	}
	if owns, err := l.ownership(ctx, c.in.Author); err != nil || !coversAll(owns) {
		return "not-owner", err
	}
	return "", nil
}
