package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
)

var (
	errNoPull = errors.New("the forge has no such pull request")
	// errAhead is temporary: a forge may name a head before it serves it.
	errAhead = errors.New("the forge does not serve its commits yet")
)

// A reconciler holds the state of one call of reconcile. It reads the head once, so
// all that it says is about one commit.
type reconciler struct {
	*Bot
	pull   forge.Pull
	labels labelOptions
	record *record
	// savedDigest is the digest of the record on disk.
	savedDigest string
	deliveries  []delivery
	// own are the bot's notes, and notes are people's commands and sign-offs, both oldest first.
	own   []forge.Note
	notes []parsedNote
	// runs are the requests of the record, newest first.
	runs []*run

	// main is the tip of the main branch. The change runs from base to commit,
	// which is the head or, after the merge, the merge.
	main, base, commit git.Commit
	// plan is the change's full one, whatever the labels leave out.
	plan *plan
	// labelled is the plan that the labels ask for, or nil.
	labelled *plan
	// skipped and unapproved keep the labels from starting a sweep.
	skipped, unapproved bool
	// conflicts is set if the head does not merge into the main branch.
	conflicts bool
	// commented is set once this look has written the status comment.
	commented bool
	owners    *owners
	signOff   *reviewerSignOff
	report    *review.Report

	permissions map[string]forge.Permission
	oldPlans    map[planKey]*plan
}

// reconcile brings all that the bot does for a pull request in line with its state.
func (b *Bot) reconcile(ctx context.Context, number int) error {
	if b.self == "" {
		if err := b.Connect(ctx); err != nil {
			return err
		}
	}
	unlock, err := b.journal.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	p, err := b.Forge.Pull(ctx, number)
	if forge.Missing(err) {
		b.hideFromDashboard(number)
		return errors.Join(errNoPull, b.journal.setDone(number, true))
	} else if err != nil {
		return err
	}
	l := &reconciler{Bot: b, pull: p, labels: readLabels(p.Labels), permissions: map[string]forge.Permission{}, oldPlans: b.plans[number]}
	if !p.Open || !l.onMain() {
		b.hideFromDashboard(number)
		defer delete(b.plans, number)
	}
	if err = l.reconcile(ctx); err != nil && p.Open && l.onMain() && ctx.Err() == nil && !limited(err) && !errors.Is(err, errAhead) {
		l.reportNoVerdict(ctx)
	}
	return err
}

func (l *reconciler) onMain() bool { return l.pull.Branch == l.about.DefaultBranch }

func (l *reconciler) reconcile(ctx context.Context) error {
	number := l.pull.Number
	head, err := l.journal.header()
	if err != nil {
		return err
	} else if err := l.readJournal(); err != nil {
		return err
	}
	var steps []func(context.Context) error
	switch known := len(l.record.Heads) > 0; {
	case l.onMain() && l.pull.Open:
		steps = append(steps, l.readNotes, l.readChange, l.decideCommands(verify), l.readPlan, l.decideCommands(reuse, stage), l.updateSweep, l.readSignOff, l.judge, l.decideCommands(accept, override), l.announce)
	case l.onMain() && l.pull.Merge != "" && (known || head.covers(l.pull)):
		steps = append(steps, l.readNotes, l.readChange, l.decideCommands(verify), l.readPlan, l.decideCommands(reuse, stage, accept, override), l.publishMerge, l.announce)
	case known:
		steps = append(steps, l.cancelSweeps, l.readNotes, l.decideCommands(verify, reuse, stage, accept, override), l.announce)
	default:
		return l.journal.setDone(number, true)
	}
	if err := l.journal.setDone(number, false); err != nil {
		return err
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		} else if err := l.save(); err != nil {
			return err
		}
	}
	if l.active() != nil {
		l.again[number] = true
		return nil
	}
	return l.journal.setDone(number, (!l.pull.Open || !l.onMain()) && !l.awaitsPool())
}

func (l *reconciler) readJournal() (err error) {
	if l.record, err = l.journal.record(l.pull.Number); err != nil {
		return err
	} else if l.deliveries, err = l.journal.deliveries(l.pull.Number); err != nil {
		return err
	}
	l.savedDigest = digest(l.record)
	return l.readRuns()
}

func (l *reconciler) save() error {
	now := digest(l.record)
	if now == l.savedDigest {
		return nil
	}
	l.savedDigest = now
	return l.journal.write(l.pull.Number, recordFile, l.record)
}

// readChange fetches the commits. The main branch is never older than the head,
// or its own commits would count as the change's.
func (l *reconciler) readChange(ctx context.Context) (err error) {
	p := l.pull
	l.commit = cmp.Or(p.Merge, p.Head)
	here := func() bool { return l.mirror.has(ctx, p.Head) && (p.Merge == "" || l.mirror.has(ctx, p.Merge)) }
	known := slices.Contains(l.record.Heads, p.Head)
	if !l.fetched || !known || p.Merge != "" {
		authorization, err := l.Forge.GitAuthorization(ctx)
		if err != nil {
			return err
		}
		if err := l.mirror.write(func() error { return l.mirror.fetch(ctx, l.about, authorization, p.Number) }); err != nil {
			return err
		}
		l.fetched = true
		if !here() {
			return errAhead
		}
	}
	if !known {
		if err := l.mirror.keep(ctx, p.Head); err != nil {
			return err
		}
		l.record.Heads = append(l.record.Heads, p.Head)
	}
	if l.main, err = l.mirror.commit(ctx, "rev-parse", "--verify", mainRef); err != nil {
		return err
	}
	if p.Merge != "" {
		l.base, err = l.mirror.before(ctx, p)
		return err
	}
	l.base, err = l.mirror.mergeBase(ctx, l.main, p.Head)
	if err != nil {
		return err
	}
	l.conflicts, err = l.mirror.conflicts(ctx, l.base, l.main, p.Head)
	if err != nil {
		return err
	}
	l.owners, err = l.readOwners(ctx)
	return err
}

// judge runs the checks, and settles those that people have decided.
func (l *reconciler) judge(ctx context.Context) (err error) {
	var unread error
	o := review.Options{
		Dir: string(l.mirror), BaseRef: string(l.main), HeadRef: string(l.commit), PR: l.pull.Number, Date: l.Forge.Now().UTC(),
		AllEvals: l.labels.scope.AllEvals, Description: l.pull.Title + "\n\n" + l.pull.Body, Recipes: l.Recipes, Store: l.StoreAt,
		Forge: &review.Forge{Author: l.pull.Author, Reuse: l.reuse()},
	}
	for _, r := range l.evidence() {
		o.Runs = append(o.Runs, review.Run{Dir: l.queue.RunDir(r.Run)})
	}
	if s := l.signOff; s.stands() {
		o.SignOff = &review.SignOff{Signer: s.By, Text: s.text}
		if l.owners != nil {
			o.Forge.Owners = func(path string) review.Ownership { return s.owns[path] }
		}
	}
	o.Forge.Linked = func(repository string, number int) (review.Linked, error) {
		merged, diff, err := l.Forge.Linked(ctx, repository, number)
		if err != nil && !forge.Denied(err) {
			unread = err // which is no question for a person
		}
		return review.Linked{Merged: merged, Diff: diff}, err
	}
	if l.report, err = checks.Review(ctx, o); err != nil {
		return err
	}
	for _, c := range l.commands(accept, override) {
		if a := l.record.Results[c.key]; a != nil && a.Settlement != nil {
			l.report.Settle(*a.Settlement)
		}
	}
	return unread
}

func (l *reconciler) permission(ctx context.Context, login string) (p forge.Permission, err error) {
	p, known := l.permissions[strings.ToLower(login)]
	if !known {
		p, err = l.Forge.Permission(ctx, login)
		l.permissions[strings.ToLower(login)] = p
	}
	return p, err
}
