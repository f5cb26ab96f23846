package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A fake writes what the loop does with it in a log.
type fake struct {
	Workload // the loop calls no other method

	name   string
	traits Traits
	log    *[]string
	err    error
	takes  time.Duration
}

func (f *fake) note(what string) { *f.log = append(*f.log, what+" "+f.name) }

func (f *fake) Traits() Traits { return f.traits }

func (f *fake) Prepare(_ context.Context, o Options) (Plan, error) {
	if o.Letters && f.traits.CountsWords {
		f.note("spell")
	} else {
		f.note("plan")
	}
	return f, f.err
}

func (f *fake) Run(ctx context.Context, _ Target) (Measurement, error) {
	f.note("run")
	select {
	case <-time.After(f.takes):
		return nil, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (f *fake) Close() { f.note("close") }

func fakes(log *[]string, traits ...Traits) (all []Workload) {
	for i, t := range traits {
		all = append(all, &fake{name: fmt.Sprint(i), traits: t, log: log})
	}
	return all
}

// A listDriver measures its points in order, and stops at an error.
type listDriver struct {
	left    []Workload
	target  Target
	results []Result
}

func (d *listDriver) Next() (w Workload, err error) {
	if len(d.left) > 0 {
		w, d.left = d.left[0], d.left[1:]
	}
	return w, nil
}

func (d *listDriver) Start(context.Context) (Target, error) { return d.target, nil }

func (d *listDriver) Finish(_ context.Context, r Result) error {
	d.results = append(d.results, r)
	return r.Err
}

func TestPlansAreBuiltAheadAndEachIsClosed(t *testing.T) {
	words, large := Traits{CountsWords: true}, Traits{LargePlan: true}
	for _, tc := range []struct {
		name     string
		traits   []Traits
		letters  bool
		measured int
		want     string
	}{
		{"small plans all wait", []Traits{{}, {}}, false, 2, "plan 0, plan 1, run 0, close 0, run 1, close 1"},
		{"a large plan waits alone", []Traits{large, large}, false, 2, "plan 0, run 0, close 0, plan 1, run 1, close 1"},
		{"letters replace only words", []Traits{words, {}}, true, 2, "plan 0, plan 1, close 0, spell 0, run 0, close 0, run 1, close 1"},
		{"a plan that never runs", []Traits{{}, {}}, false, 1, "plan 0, plan 1, run 0, close 0, close 1"},
	} {
		var log []string
		var loop Loop
		all := fakes(&log, tc.traits...)
		loop.PlanAhead(t.Context(), all, nil)
		if tc.letters {
			loop.UseLetters()
		}
		err := loop.Run(t.Context(), &listDriver{left: all[:tc.measured]})
		loop.Close()
		if got := strings.Join(log, ", "); got != tc.want || err != nil {
			t.Errorf("%s: got %s, %v", tc.name, got, err)
		}
	}
}

func TestPlanningAheadIsBoundedAndStopsAtAnError(t *testing.T) {
	var log []string
	var loop Loop
	all := fakes(&log, make([]Traits, mostAhead+5)...)
	loop.PlanAhead(t.Context(), all, nil)
	loop.building.Wait()
	if len(log) != mostAhead {
		t.Errorf("%d plans wait", len(log))
	}
	loop.Close()

	broken, failedAt := errors.New("no tokenizer"), 0
	all[2].(*fake).err = broken
	loop.PlanAhead(t.Context(), all, func(i int, _ error) { failedAt = i })
	d := &listDriver{left: all}
	err := loop.Run(t.Context(), d)
	loop.Close()
	if failedAt != 2 || !errors.Is(err, broken) || len(d.results) != 3 {
		t.Errorf("point %d failed, and the loop ended with %v after %d", failedAt, err, len(d.results))
	}
}

func TestEachPointHasTheLimitToItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, overdue := fakes(new([]string), Traits{}, Traits{}, Traits{}), errors.New("overdue")
		for i, minutes := range []time.Duration{50, 50, 70} {
			all[i].(*fake).takes = minutes * time.Minute
		}
		d := &listDriver{left: all, target: Target{Limit: time.Hour, Overdue: overdue}}
		err := new(Loop).Run(t.Context(), d)
		if !errors.Is(err, overdue) || len(d.results) != 3 || d.results[1].Running != 50*time.Minute || d.results[2].Running != time.Hour {
			t.Errorf("got %+v, %v", d.results, err)
		}
	})
}
