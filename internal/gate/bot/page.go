package bot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/report/server"
)

// A page is what the templates "headline", "status" and "next" are given.
type page struct {
	Open bool
	Head git.Commit
	Step step
	// Label is the sweep label that is on, or the one to add.
	Label   string
	Plan    *planPage
	Configs []string
	Changes []change
	Owners  []ownerGroup
	SignOff *reviewerSignOff
	// Refusals are the checks that refuse the sign-off.
	Refusals []int
	Run      *runPage
	// Losses say where the head's results are worse than earlier ones.
	Losses []string
	// Unreviewed counts the points of a merge's run that were measured after the merge.
	Unreviewed int
	// A merge now would publish Reused points of earlier runs, and measure the Rest.
	Reused, Rest int
	// Edited links the commands that do not count, since their writer is not known.
	Edited []string
	// Checklist is the sign-off to fill in.
	Checklist string
}

type planPage struct {
	Rows                                  map[string]int
	Evals, Boots, EstimatedBoots, Refused int
	GPUHours                              float64
	Simulated                             bool
	Faults                                diag.List
}

// A change is a new image, model or precision of some configs.
type change struct {
	Field, From, To string
	Configs         []string
}

type runPage struct {
	server.PullRun
	Commit git.Commit
	Trial  bool
	// Dashboard is the address of the pages, once they have the ended run.
	Dashboard string
	// Progress is the address at which to follow a run that has not ended.
	Progress string
}

// mostListed bounds each list, so that the comment fits the forge's limit.
const mostListed = 5

func few[T any](all []T) []T { return all[:min(len(all), mostListed)] }

func (l *reconciler) page(ctx context.Context) page {
	p := page{Open: l.report != nil, Head: l.pull.Head, Label: recommendedLabel, Run: l.runPage(), SignOff: l.signOff, Owners: few(l.owners.groups())}
	if n := l.plan; n != nil && !n.Empty() {
		p.Plan = &planPage{n.Rows, n.Evals, n.boots, n.estimated, n.Refused, n.gpuHours, n.simulated, few(n.Faults)}
		p.Reused = countReusable(n, l.publishable()...)
		p.Rest = max(n.total()-n.Refused-p.Reused, 0)
	}
	if !p.Open {
		p.Step = l.last()
		if newest := l.findRun((*run).merges); newest != nil {
			p.Unreviewed = l.measuredAfterMerge(newest)
		}
		return p
	}
	now := l.state()
	p.Step, p.Refusals = now.next(), now.refusals()
	p.Configs, p.Losses = l.report.Configs, few(losses(l.report))
	if l.labels.full() {
		p.Label = l.labels.names[0]
	}
	for _, c := range l.report.Changes {
		if i := slices.IndexFunc(p.Changes, func(o change) bool { return o.Field == c.Field && o.From == c.From && o.To == c.To }); i >= 0 {
			p.Changes[i].Configs = append(p.Changes[i].Configs, c.Config)
		} else {
			p.Changes = append(p.Changes, change{c.Field, c.From, c.To, []string{c.Config}})
		}
	}
	for _, c := range l.commands(reuse, stage, verify, accept, override) {
		if l.record.Results[c.key] == nil {
			p.Edited = append(p.Edited, c.in.URL)
		}
	}
	p.Changes, p.Edited = few(p.Changes), few(slices.Compact(p.Edited))
	if p.Step.Kind == stepSign.Kind || p.Step.Kind == stepSignAgain.Kind {
		p.Checklist = l.checklist(ctx)
	}
	return p
}

// checklist returns the main branch's, or the least that signs.
func (l *reconciler) checklist(ctx context.Context) string {
	text, _ := checks.Template(ctx, string(l.mirror), string(l.main)) // the review has just read it
	if !strings.Contains(text, signOffPhrase) {
		text = signOffPhrase + ", I have reviewed this change.\n" + text
	}
	return text
}

func (l *reconciler) runPage() *runPage {
	if len(l.runs) == 0 {
		return nil
	}
	r := l.runs[0]
	p := &runPage{Commit: r.Commit, Trial: r.Scope.Partial()}
	p.PullRun = server.PullRun{ID: r.Run, Ended: r.end != nil, Stored: r.kept, Problems: []string{}, Measured: len(r.reusable), Planned: r.Points, Simulated: r.Simulated}
	started := true
	if r.end == nil {
		p.Measured, started = l.measured(r)
		p.Stored = started && !r.Fork
		p.Progress = l.progressURL(p.PullRun)
	} else if r.kept {
		p.Dashboard = l.Dashboard
	}
	p.OutOfDate = l.report != nil && r.Plan != l.plan.id() && (l.labelled == nil || r.Plan != l.labelled.id())
	switch {
	case r.end != nil && p.Measured == p.Planned:
		p.State = "done"
	case r.Cancelled:
		p.State = "cancelled"
	case r.end != nil:
		p.State, p.Problems = "failed", append(p.Problems, few(l.shortfallOf(r).problems)...)
	case started:
		p.State = "running"
	default:
		p.State = "queued"
	}
	if r.Refusal != "" {
		p.Problems = append(p.Problems, r.Refusal)
	}
	return p
}

// progressURL returns the run's own page if the store has it, and else the list of pull requests.
func (b *Bot) progressURL(r server.PullRun) string {
	switch {
	case b.Dashboard == "":
		return ""
	case r.Stored:
		return fmt.Sprint(b.Dashboard, "/runs/", r.ID)
	}
	return b.Dashboard + "/pulls"
}

// Pulls returns the open pull requests, by number.
func (b *Bot) Pulls() server.OpenPulls {
	b.mu.Lock()
	defer b.mu.Unlock()
	pulls := slices.SortedFunc(maps.Values(b.open), func(x, y server.Pull) int { return cmp.Compare(x.Number, y.Number) })
	return server.OpenPulls{Pulls: pulls, Notice: b.notice}
}

func (b *Bot) hideFromDashboard(number int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.open, number)
}

// showOnDashboard puts the pull request on the dashboard.
func (l *reconciler) showOnDashboard(p page, next string) {
	pull := l.pull
	row := server.Pull{
		Number: pull.Number, Title: pull.Title, URL: pull.URL, Author: pull.Author, Head: string(pull.Head), Draft: pull.Draft, Fork: pull.Fork,
		UpdatedAt: pull.UpdatedAt, Status: p.Step.Status, Move: p.Step.Move, Next: next, Who: []string{}, Blockers: []server.Blocker{}, Losses: hideSecrets(p.Losses),
	}
	switch row.Move {
	case "author":
		row.Who = append(row.Who, pull.Author)
	case "owner":
		for _, group := range p.Owners {
			row.Who = append(row.Who, group.Owners...)
		}
		slices.Sort(row.Who)
		row.Who = slices.Compact(row.Who)
	}
	if p.Open {
		for _, c := range l.report.Checks {
			if c.Status == review.Fail || c.Status == review.Human {
				row.Blockers = append(row.Blockers, server.Blocker{Check: c.ID, Name: c.Name, Status: string(c.Status), Reason: c.Reason})
			}
		}
	}
	if p.Plan != nil {
		row.Evals = p.Plan.Evals
		for _, n := range p.Plan.Rows {
			row.Rows += n
		}
	}
	if p.Run != nil {
		row.Run = new(p.Run.PullRun)
		row.Run.Problems = hideSecrets(p.Run.Problems)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[pull.Number] = row
}

// hideSecrets never returns nil.
func hideSecrets(texts []string) []string {
	hidden := make([]string, len(texts))
	for i, text := range texts {
		hidden[i] = secret.Hide(text)
	}
	return hidden
}
