package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/infersweep/infersweep/internal/report/ingest"
)

// An Eval is a stored eval and the run that measured it. Its GatePassed is
// false if it failed its own gate, or is below the reader's floor.
type Eval struct {
	ID int64
	ingest.Scores
	Run Run
	// Floor is the least score that passes, or 0 if only the eval's own gate knew it,
	// or the project states none for a task that compares.
	Floor float64
}

// Evals returns the evals of the shown runs, oldest first: all, or those of
// some model keys.
func (r *Reader) Evals(ctx context.Context, models ...string) ([]Eval, error) {
	const shown = "JOIN runs r ON r.id = e.run_id WHERE r.shelf = $1"
	if len(models) == 0 {
		return r.evals(ctx, shown, r.shown())
	}
	var all []Eval
	for _, model := range models {
		evals, err := r.evals(ctx, shown+" AND e.model = $2", r.shown(), modelID(model))
		if err != nil {
			return nil, err
		}
		all = append(all, evals...)
	}
	slices.SortFunc(all, compareEvals)
	return all, nil
}

// RunEvals returns the evals of a run, whatever its standing.
func (r *Reader) RunEvals(ctx context.Context, runID int64) ([]Eval, error) {
	return r.evals(ctx, "WHERE e.run_id = $1", runID)
}

func (r *Reader) evals(ctx context.Context, where string, args ...any) ([]Eval, error) {
	evals, err := query(ctx, r.tx, func(rows *sql.Rows) (e Eval, err error) {
		err = rows.Scan(&e.ID, &e.Run.ID, jsonInto{&e.Scores})
		return e, err
	}, "SELECT e.id, e.run_id, e.body FROM evals e "+where, args...)
	for i := range evals {
		e := &evals[i]
		e.judge(r.Floors)
		if e.Run, err = r.Run(ctx, e.Run.ID); err != nil {
			return nil, err
		} else if e.Timestamp.IsZero() {
			e.Timestamp = e.Run.StartedAt
		}
	}
	slices.SortFunc(evals, compareEvals)
	return evals, err
}

func compareEvals(a, b Eval) int {
	if a.Run.ID != b.Run.ID {
		return cmp.Compare(a.Run.sortKey(), b.Run.sortKey())
	}
	return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Task, b.Task), cmp.Compare(a.GPUs, b.GPUs), cmp.Compare(a.Conc, b.Conc), cmp.Compare(a.ID, b.ID))
}

// Samples returns the questions of an eval, in order. It has none if they were
// not ingested; an eval that the store lacks is [ErrNotKept].
func (r *Reader) Samples(ctx context.Context, evalID int64) ([]ingest.Sample, error) {
	evals, err := r.evals(ctx, "WHERE e.id = $1", evalID)
	if len(evals) == 0 {
		return nil, cmp.Or(err, ErrNotKept)
	} else if !evals[0].HasSamples {
		return nil, nil
	}
	return fileJSON[[]ingest.Sample](ctx, r, evals[0].Run.ID, evalID)
}

// Reliability returns the counts of jobs of the shown runs, one for each run and
// accelerator, and those that name no run, oldest first. One of the latter that
// equals one of the former is taken to be the same run's.
func (r *Reader) Reliability(ctx context.Context) ([]ingest.JobCount, error) {
	byRun, err := query(ctx, r.tx, func(rows *sql.Rows) (counts []ingest.JobCount, err error) {
		var run Run
		if err := rows.Scan(jsonInto{&run}, jsonInto{&counts}); err != nil || run.EvalsOnly {
			return nil, err
		}
		for i := range counts {
			counts[i].Date, counts[i].DateAssumed = run.Date, run.DateAssumed
		}
		return ingest.SumByAccelerator(counts), nil
	}, "SELECT body, job_counts FROM runs WHERE shelf = $1 AND job_counts <> 'null'", r.shown())
	if err != nil {
		return nil, err
	}
	all, known := []ingest.JobCount{}, map[ingest.JobCount]int{}
	for _, c := range slices.Concat(byRun...) {
		all = append(all, c)
		known[c]++
	}
	loose, err := query(ctx, r.tx, scanJSON[ingest.JobCount], "SELECT body FROM job_counts")
	for _, c := range loose {
		known[c]--
		if known[c] < 0 {
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b ingest.JobCount) int {
		return cmp.Or(cmp.Compare(a.Date, b.Date), cmp.Compare(a.Hardware, b.Hardware), cmp.Compare(a.Total, b.Total), cmp.Compare(a.Succeeded, b.Succeeded))
	})
	return all, err
}
