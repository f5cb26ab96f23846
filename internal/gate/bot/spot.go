package bot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// SpotChecks says when the official curves are checked against the main branch.
type SpotChecks struct {
	// Every is the period of the schedule, and 0 for none. A day's period begins at midnight UTC.
	Every time.Duration
	// Pushes asks for a check after each push to the main branch that merged no pull request.
	Pushes bool
	// Budget is the GPU time of one check, and 0 for no limit.
	Budget  time.Duration
	Checker SpotChecker
}

// A SpotChecker knows the files of a spot check.
type SpotChecker interface {
	// Official returns what a check compares with, or nil if there are no official curves.
	Official(ctx context.Context, s *store.Store, runsDir string) ([]byte, error)
	// Drops returns those that the run was the first to confirm.
	Drops(runDir string) ([]Drop, error)
}

// A Drop is a curve that has become slower, or whose probe now fails.
type Drop struct {
	Curve, Probe string
	Boots        int
	// Change is the probe's, or "" with a Failure. CurveChange is "" unless the whole curve was measured.
	Change, CurveChange, Failure string
	// Explain is the command that finds the cause, or "".
	Explain string
}

// spotRecord is what the journal holds of spot checks, in the folder of [All].
type spotRecord struct {
	// Main was the tip of the main branch at the time Seen. Pushed is set while a push awaits its check.
	Main   git.Commit `json:"main"`
	Seen   time.Time  `json:"seen"`
	Pushed bool       `json:"pushed,omitempty"`
	// Last is when the last check was asked for. Open is its request, until it is reported.
	Last time.Time         `json:"last,omitzero"`
	Open *runqueue.Request `json:"open,omitempty"`
}

const (
	spotFile = "spot.json"
	// spotPriority is below that of any pull request.
	spotPriority = -1 << 20
)

// reconcileSpotChecks reports the check that has ended, and asks for the next if one is due.
func (b *Bot) reconcileSpotChecks(ctx context.Context) error {
	unlock, err := b.journal.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	var r spotRecord
	if err := read(b.journal.path(All, spotFile), &r); err != nil {
		return err
	}
	for _, step := range []func(context.Context, *spotRecord) error{b.reportSpotCheck, b.noticePushes, b.requestSpotCheck} {
		before := digest(r)
		if err := step(ctx, &r); err != nil {
			return err
		}
		if digest(r) == before {
			continue
		}
		if err := b.journal.write(All, spotFile, r); err != nil {
			return err
		}
	}
	if r.Open == nil {
		return nil
	}
	return b.queue.Put(*r.Open, spotPriority, false)
}

func (b *Bot) noticePushes(ctx context.Context, r *spotRecord) error {
	if b.SpotChecks.Every == 0 && !b.SpotChecks.Pushes {
		r.Main, r.Seen, r.Pushed = "", time.Time{}, false
		return nil
	}
	now := b.Forge.Now()
	authorization, err := b.Forge.GitAuthorization(ctx)
	if err != nil {
		return err
	}
	if err := b.mirror.write(func() error { return b.mirror.fetch(ctx, b.about, authorization) }); err != nil {
		return err
	}
	main, err := b.mirror.commit(ctx, "rev-parse", "--verify", mainRef)
	if err != nil || main == r.Main {
		return err
	}
	if b.SpotChecks.Pushes && r.Main != "" {
		merged, err := b.Forge.ClosedPulls(ctx, r.Seen.Add(-clockSkew))
		if err != nil {
			return err
		}
		r.Pushed = r.Pushed || !b.onlyMerges(ctx, r.Main, main, merged)
	}
	r.Main, r.Seen = main, now
	return nil
}

// onlyMerges reports whether merges of pull requests lead from one commit to another.
// Where that cannot be told, they do not.
func (b *Bot) onlyMerges(ctx context.Context, from, to git.Commit, merged []forge.Pull) bool {
	for to != from {
		i := slices.IndexFunc(merged, func(p forge.Pull) bool { return p.Merge == to })
		if i < 0 {
			return false
		}
		before, err := b.mirror.before(ctx, merged[i])
		if err != nil {
			return false
		}
		to, merged = before, slices.Delete(merged, i, i+1)
	}
	return true
}

// requestSpotCheck waits for a merge that is being published, whose reviewed change
// would pass for a drop.
func (b *Bot) requestSpotCheck(ctx context.Context, r *spotRecord) error {
	now, every := b.Forge.Now(), b.SpotChecks.Every
	due := r.Pushed || every > 0 && now.Truncate(every).After(r.Last)
	if !due || r.Open != nil || b.queue.Publishing() {
		return nil
	}
	official, err := b.SpotChecks.Checker.Official(ctx, b.Store, b.queue.Runs)
	if err != nil {
		return err
	}
	r.Last, r.Pushed = now, false
	if official == nil {
		b.Log.Info("no spot check, since there are no official curves")
		return nil
	}
	r.Open = &runqueue.Request{
		Change: runqueue.Change{Commit: r.Main, Settings: r.Main}, Run: runfolder.NewID(time.Now()), Pull: All, Local: true,
		SpotCheck: &runqueue.SpotCheck{Budget: b.SpotChecks.Budget},
	}
	task := b.queue.Task(*r.Open)
	return errors.Join(os.MkdirAll(task.Dir, 0o755), os.WriteFile(task.OfficialPath(), official, 0o644))
}

// A spotPage is what the templates "spot-title" and "spot" are given.
type spotPage struct {
	Run       int64
	Commit    git.Commit
	Drops     []Drop
	More      int
	Dashboard string
}

// reportSpotCheck opens one issue for all new drops of a check that has ended.
func (b *Bot) reportSpotCheck(ctx context.Context, r *spotRecord) error {
	const mostDrops = 20
	if r.Open == nil {
		return nil
	}
	end, err := b.journal.ending(*r.Open)
	if end == nil {
		return err
	}
	drops, err := b.SpotChecks.Checker.Drops(b.queue.RunDir(r.Open.Run))
	if err != nil {
		return err
	}
	if len(drops) > 0 {
		shown := drops[:min(len(drops), mostDrops)]
		title, text, err := b.Templates.spot(spotPage{r.Open.Run, r.Open.Commit, shown, len(drops) - len(shown), b.Dashboard})
		if err != nil {
			return err
		}
		marker := fmt.Sprintf("<!-- %s spot-check=%d -->", b.Name, r.Open.Run)
		address, err := b.Forge.EnsureIssue(ctx, b.self, r.Last.Add(-clockSkew), title, marker, secret.Hide(text))
		if err != nil {
			return err
		}
		b.Log.Info("drop reported", "run", r.Open.Run, "issue", address)
	}
	r.Open = nil
	return nil
}
