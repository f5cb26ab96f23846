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
	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A page is what the templates "status" and "next" are given.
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
	Run     *runPage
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
	// Problems say why it lacks points.
	Problems []string
	// Dashboard is the address of the pages, if the run is on them.
	Dashboard string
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
		return p
	}
	p.Step, p.Configs = l.next(), l.report.Configs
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
	if p.Step.Kind == stepSign {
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
	p.PullRun = server.PullRun{ID: r.Run, Ended: r.kept, Measured: len(r.reusable), Planned: r.Points, Simulated: r.Simulated}
	started := true
	if r.end == nil {
		p.Measured, started = l.measured(r)
	} else if r.kept {
		p.Dashboard = l.Dashboard
	}
	switch {
	case r.end != nil && p.Measured == p.Planned:
		p.State = "done"
	case r.Cancelled:
		p.State = "cancelled"
	case r.end != nil:
		p.State, p.Problems = "failed", few(l.problems(r))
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

// problems returns why an ended run lacks points, as far as its folder says.
func (l *reconciler) problems(r *run) (all []string) {
	if r.end.Problem != "" {
		all = append(all, r.end.Problem)
	}
	folder, causes := runfolder.Folder{Dir: l.queue.RunDir(r.Run)}, map[string]*model.Reason{}
	events, _ := folder.Events()
	for _, e := range events {
		if e.Job != "" && e.State != "" {
			causes[e.Job] = e.Cause
		}
	}
	points, _ := folder.Points()
	for _, p := range points {
		if len(p.Reasons) > 0 && p.Verdict != model.Valid && causes[p.Job] == nil {
			all = append(all, fmt.Sprintf("%s/%s is %s: %s", p.Job, p.Folder, p.Verdict, p.Reasons[0].Message))
		}
	}
	for _, job := range slices.Sorted(maps.Keys(causes)) {
		if cause := causes[job]; cause != nil {
			all = append(all, job+": "+cause.Message)
		}
	}
	return all
}

// Pulls returns the open pull requests, by number.
func (b *Bot) Pulls() []server.Pull {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.open), func(x, y server.Pull) int { return cmp.Compare(x.Number, y.Number) })
}

func (b *Bot) hideFromDashboard(number int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.open, number)
}

// showOnDashboard puts the pull request on the dashboard.
func (l *reconciler) showOnDashboard(p page, state, next string) {
	pull := l.pull
	row := server.Pull{
		Number: pull.Number, Title: pull.Title, URL: pull.URL, Author: pull.Author, Head: string(pull.Head), Draft: pull.Draft, Fork: pull.Fork,
		UpdatedAt: pull.UpdatedAt, Status: state, Move: p.Step.Move, Next: next, Who: []string{}, Blockers: []server.Blocker{},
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
		row.Run = &p.Run.PullRun
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[pull.Number] = row
}
