package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
)

// A LossError refuses to make a run official, since it was launched in another way
// than some official points that it has no valid point for.
type LossError struct {
	ID int64
	// Lost are all the valid points that would go if the run replaced its curves.
	Lost []Entry
	// Differences say how the run differs from those points.
	Differences []string
}

func (e *LossError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "run %d differs from the official curve in %s, and has no valid point for %s of it, which would be lost: ",
		e.ID, strings.Join(e.Differences, " and "), diag.Count(len(e.Lost), "point"))
	last := ""
	for _, p := range e.Lost {
		group := strings.Join(strings.Fields(fmt.Sprintf("%s, %s %s", p.Curve().FullName(), p.ConfigKey, p.DescribeTopology())), " ")
		switch {
		case group == last:
			fmt.Fprintf(&text, ", %s", p.Load().Cell())
		case last == "":
			fmt.Fprintf(&text, "%s %s", group, p.Load())
		default:
			fmt.Fprintf(&text, "; %s %s", group, p.Load())
		}
		last = group
	}
	return text.String()
}

// lostIfReplaced returns the valid points of before that a run has no valid point for.
func lostIfReplaced(before, measured Curve) []Entry {
	again := remeasured(before.Points, measured.Points)
	return slices.DeleteFunc(slices.Clone(before.Points), func(p Entry) bool {
		now, found := again[p.ID]
		return p.suspect() || p.Added() || found && !now.suspect()
	})
}

// checkLoss returns a [LossError] if a run of ours with these points would take
// valid points off the official curves. Those that excused accepts do not count.
func (r *Reader) checkLoss(ctx context.Context, run Run, points []Entry, excused func(Entry) bool) error {
	if run.Replace || run.EvalsOnly {
		return nil
	}
	byCurve := map[curve.Key][]Entry{}
	for _, p := range points {
		if p.Verdict != model.Failed {
			byCurve[p.Curve()] = append(byCurve[p.Curve()], p)
		}
	}
	loss := &LossError{ID: run.ID}
	for _, key := range slices.SortedFunc(maps.Keys(byCurve), curve.Key.Compare) {
		measured := Curve{Key: key, Run: run, Points: byCurve[key]}
		if !measured.ours() {
			continue
		}
		before, err := r.officialBefore(ctx, key, run)
		if err != nil {
			return err
		}
		if outdated := slices.DeleteFunc(merge(before, measured).outdated, excused); len(outdated) > 0 {
			loss.Differences = append(loss.Differences, differences(before, measured, outdated)...)
		}
		loss.Lost = append(loss.Lost, lostIfReplaced(before, measured)...)
	}
	if loss.Differences != nil {
		loss.Differences = slices.Compact(slices.Sorted(slices.Values(loss.Differences)))
		return refusal{diag.WithFix(loss, "measure those points too, or let them go by adding --replace to `infersweep ingest` or `infersweep runs publish %d`", run.ID)}
	}
	return nil
}

// officialBefore returns the official curve that a run would follow, without the
// run's own points, which it has there if it is being given a later date.
func (r *Reader) officialBefore(ctx context.Context, key curve.Key, run Run) (Curve, error) {
	c := storedCurve{curveID(key), key}
	runs, err := r.runsWithin(ctx, c, span{visibility: officialRuns, before: run.sortKey()}, 2)
	runs = slices.DeleteFunc(runs, func(other Run) bool { return other.ID == run.ID })
	if err != nil || len(runs) == 0 {
		return Curve{}, err
	}
	before, err := r.curveAfter(ctx, c, officialRuns, runs[0])
	before.Points = slices.DeleteFunc(before.Points, func(p Entry) bool { return p.Run.ID == run.ID })
	return before, err
}

// asStored returns the points of a run that was read from files, as the store would give them.
func asStored(run Run, points []ingest.Measurement) []Entry {
	stored := make([]Entry, len(points))
	for i, p := range points {
		stored[i] = Entry{rowID(run.ID, p.Version.Key), p.Member, p.Extras, run}
	}
	return stored
}
