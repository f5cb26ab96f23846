package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// shownOn returns the options of a run that is shown on the command's standard error.
func shownOn(cmd *cobra.Command, o sweep.Options) run.Options {
	return run.Options{Options: o, Program: invocation(cmd), View: terminalView{cmd}}
}

// terminalView is the command line's [run.View].
type terminalView struct{ cmd *cobra.Command }

func (t terminalView) Say(line string) { t.cmd.PrintErrln(diag.Printable(line)) }

func (t terminalView) Faults(faults diag.List, more string) {
	t.cmd.PrintErr(faults.Brief(mostAlike, more))
}

func mostSpendText(usd float64) string {
	return "This run spends at most " + spend.Dollars(usd) + " on hosted APIs, which is the sum of its recipes' max-spend."
}

func (t terminalView) Begin(s *sweep.Sweep, outline string) (observe func(sweep.Update), end func(), err error) {
	if most := s.MostSpend(); most > 0 {
		t.Say(mostSpendText(most))
	}
	var view *runView
	if outline != "" {
		t.cmd.PrintErrf("Run %d: %s\n", s.Folder.Run.ID, outline)
		view = newOpenEndedView(t.cmd.ErrOrStderr())
	} else {
		before, err := s.Report()
		if err != nil {
			return nil, nil, err
		}
		view = newRunView(t.cmd.ErrOrStderr(), before)
	}
	stop := context.AfterFunc(t.cmd.Context(), func() {
		view.say(fmt.Sprintf("Ending the jobs. Another Ctrl-C leaves at once; then end those on a cluster with: %s runs cancel %d", invocation(t.cmd), s.Folder.Run.ID))
	})
	return view.update, func() {
		stop()
		view.close()
	}, nil
}

// A runView shows a run as it goes: a line for each thing that has happened,
// and on a terminal a bar for each job at work and one for the whole.
type runView struct {
	mu            sync.Mutex
	w             io.Writer
	done, planned int
	// earlier has the points that were measured before a resume, and counted those told since.
	earlier, counted map[model.Fingerprint]bool

	bars  *mpb.Progress // nil unless on a terminal
	whole *mpb.Bar
	jobs  map[string]*jobBar
}

type jobBar struct {
	*mpb.Bar
	doing atomic.Value
}

func newRunView(w io.Writer, r sweep.Report) *runView {
	v := &runView{w: w, jobs: map[string]*jobBar{}, earlier: map[model.Fingerprint]bool{}, counted: map[model.Fingerprint]bool{}}
	for _, point := range r.Points {
		v.earlier[point.Fingerprint] = point.Verdict != model.Failed
	}
	if r.Evals != nil {
		for _, eval := range r.Evals.Records {
			v.earlier[eval.Fingerprint] = eval.Verdict != model.Failed
		}
	}
	for _, job := range r.Jobs {
		v.done, v.planned = v.done+job.Measured, v.planned+job.Planned
	}
	fmt.Fprintf(w, "Run %d%s: %s in %s\n", r.ID, simulatedTag(r.Simulated), diag.Count(v.planned, "point"), diag.Count(len(r.Jobs), "job"))
	return v.withBars(decor.CountersNoUnit("%d/%d, "))
}

// newOpenEndedView is for a run whose points are not known ahead.
func newOpenEndedView(w io.Writer) *runView {
	return (&runView{w: w, jobs: map[string]*jobBar{}}).withBars(decor.CurrentNoUnit("%d, "))
}

func (v *runView) withBars(count decor.Decorator) *runView {
	if isTerminal(v.w) {
		v.bars = mpb.New(mpb.WithOutput(underlying(v.w)), mpb.WithWidth(20))
		v.w = secret.NewWriter(v.bars)
		v.whole = v.bars.AddBar(0, mpb.BarPriority(1<<30), mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.Name("points", decor.WCSyncSpaceR)),
			mpb.AppendDecorators(count, decor.Elapsed(decor.ET_STYLE_GO)))
		v.whole.SetTotal(int64(v.planned), false)
		v.whole.SetCurrent(int64(v.done))
	}
	return v
}

// say adds a line. It may be called from any goroutine.
func (v *runView) say(line string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	fmt.Fprintln(v.w, line)
}

// count tells of a point. A job that is attached to again reports its earlier
// points too, and one that is tried again reports a failed point twice.
func (v *runView) count(point model.Fingerprint, line string) {
	if v.planned == 0 {
		v.done++
		fmt.Fprintf(v.w, "[%d] %s\n", v.done, line)
		return
	}
	if v.earlier[point] {
		return
	}
	if !v.counted[point] {
		v.counted[point] = true
		v.done = min(v.done+1, v.planned)
	}
	fmt.Fprintf(v.w, "[%*d/%d] %s\n", len(fmt.Sprint(v.planned)), v.done, v.planned, line)
}

func (v *runView) update(u sweep.Update) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, record := range u.Finished {
		v.count(record.Fingerprint, pointLine(record))
	}
	for _, record := range u.Evals {
		v.count(record.Fingerprint, evalLine(record))
	}
	switch status := u.Status; {
	case !u.Changed:
	case status.HeldAt != "":
		fmt.Fprintf(v.w, "%s: %s\n  It is held at %s on %s. Ctrl-C ends it.\n", u.Job, diag.Printable(status.Cause.Message), status.HeldAt, status.Node)
	case status.State == runfolder.StateFailed && u.Retrying:
		fmt.Fprintf(v.w, "%s: %s; starting it again\n", u.Job, diag.Printable(status.Cause.Message))
	case status.State == runfolder.StateFailed:
		fmt.Fprintf(v.w, "%s: failed: %s\n", u.Job, diag.Printable(status.Cause.Message))
	case u.WaitsFor != "":
		fmt.Fprintf(v.w, "%s: waiting for %s\n", u.Job, diag.Printable(u.WaitsFor))
	case u.Handle != "":
		fmt.Fprintf(v.w, "%s: queued as job %s\n", u.Job, u.Handle)
	case status.State == runfolder.StateBooting && v.bars == nil:
		fmt.Fprintf(v.w, "%s: booting\n", u.Job)
	}
	if v.bars != nil {
		v.whole.SetCurrent(int64(v.done))
		v.drawJob(u)
	}
}

func (v *runView) drawJob(u sweep.Update) {
	const mostBars, longestName = 12, 36
	bar, status := v.jobs[u.Job], u.Status
	if status.State.Final() || status.State == runfolder.StateQueued {
		if bar != nil {
			bar.Abort(true)
			delete(v.jobs, u.Job)
		}
		return
	}
	if bar == nil {
		if len(v.jobs) == mostBars {
			return
		}
		bar = &jobBar{}
		bar.doing.Store("")
		bar.Bar = v.bars.AddBar(0, mpb.PrependDecorators(decor.Name(fmt.Sprintf("%.*s", longestName, u.Job), decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return bar.doing.Load().(string) })))
		v.jobs[u.Job] = bar
	}
	doing, done, total := jobProgress(status)
	bar.doing.Store(doing)
	bar.SetTotal(int64(max(1, total)), false)
	bar.SetCurrent(int64(min(done, total)))
}

// jobProgress says what a job is doing, and how far it is: in requests or, where
// time ends the point, in seconds.
func jobProgress(s worker.Status) (doing string, done, total int) {
	switch {
	case s.Point == "":
		return string(s.State), s.Done, s.Total
	case s.WarmingUp:
		return s.Point + " warm-up", s.Done, s.Total
	case s.Total == 0 && s.LimitSeconds > 0:
		return fmt.Sprintf("%s %v of %v, %s", s.Point, time.Duration(s.Seconds)*time.Second, time.Duration(s.LimitSeconds)*time.Second,
			diag.Count(s.Done, "request")), s.Seconds, s.LimitSeconds
	}
	return s.Point, s.Done, s.Total
}

func (v *runView) close() {
	if v.bars == nil {
		return
	}
	for _, bar := range v.jobs {
		bar.Abort(true)
	}
	v.whole.Abort(true)
	v.bars.Wait()
}

func pointLine(r model.Point) string {
	line := fmt.Sprintf("%s %s%s: ", diag.Printable(seriesName(r)), r.Load(), simulatedTag(r.Simulated))
	if r.Verdict != model.Failed {
		first := figure(r, model.TotalThroughput, 1) + " tok/s/GPU"
		if r.Hosted() {
			first = figure(r, model.TokenCost, 1) + " $/M tok"
		}
		line += fmt.Sprintf("%s, %s tok/s/user", first, figure(r, model.MedianInteractivity, 1))
		if hits := cacheHits(r); hits != "-" {
			line += ", " + hits + " cached"
		}
		if good := goodShare(r); good != "-" {
			line += ", " + good + " good"
		}
		if r.Verdict == model.Valid {
			return line
		}
		line += ", "
	}
	return line + verdictWord(r.Check)
}
