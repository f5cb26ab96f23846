package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

type storedCurve struct {
	id  int64
	key curve.Key
}

func curveID(key curve.Key) int64 {
	identity, _ := json.Marshal(key.Unnamed())
	return hashID("%s", identity)
}

// curves returns those that a condition on c chooses, in the order of [curve.Key.Compare].
func (r *Reader) curves(ctx context.Context, where string, args ...any) ([]storedCurve, error) {
	stored, err := query(ctx, r.tx, func(rows *sql.Rows) (c storedCurve, err error) {
		err = rows.Scan(&c.id, jsonInto{&c.key})
		return c, err
	}, "SELECT c.id, c.identity FROM curves c "+where, args...)
	slices.SortFunc(stored, compareCurves)
	return stored, err
}

func compareCurves(a, b storedCurve) int {
	return cmp.Or(a.key.Compare(b.key), cmp.Compare(a.id, b.id))
}

func (r *Reader) modelCurves(ctx context.Context, models []string) (all []storedCurve, err error) {
	for _, model := range slices.Sorted(slices.Values(models)) {
		stored, err := r.curves(ctx, "WHERE c.model = $1", modelID(model))
		if err != nil {
			return nil, err
		}
		all = append(all, stored...)
	}
	return all, nil
}

func (r *Reader) curvesOf(ctx context.Context, runID int64) ([]storedCurve, error) {
	return r.curves(ctx, "JOIN curve_runs cr ON cr.curve_id = c.id WHERE cr.run_id = $1", runID)
}

// RunKeys returns the keys of the curves that a run measured.
func (r *Reader) RunKeys(ctx context.Context, runID int64) (keys []curve.Key, err error) {
	stored, err := r.curvesOf(ctx, runID)
	for _, c := range stored {
		keys = append(keys, c.key)
	}
	return keys, err
}

// An Availability is a day on which a shown run measured a curve.
type Availability struct {
	curve.Key
	Date string `json:"date"`

	sortKey string // of that day's last run
}

// CompareTime orders by when the curve was last measured on the day.
func (a Availability) CompareTime(other Availability) int {
	return cmp.Compare(a.sortKey, other.sortKey)
}

// lastOfDays returns the last sort key of each day among the shown rows of
// curve_runs with this value in a column, newest first. It steps through the
// index a day at a time, so its cost is that of its answer.
func (r *Reader) lastOfDays(ctx context.Context, column string, value int64) ([]string, error) {
	last := "SELECT sort_key FROM curve_runs WHERE " + column + " = $1 AND shelf = $2"
	keys, err := query(ctx, r.tx, scanValue[string], `WITH RECURSIVE days (last) AS (
			SELECT (`+last+` ORDER BY sort_key DESC LIMIT 1)
			UNION ALL
			SELECT (`+last+` AND sort_key < substr(days.last, 1, 8) ORDER BY sort_key DESC LIMIT 1) FROM days WHERE days.last IS NOT NULL)
		SELECT days.last FROM days WHERE days.last IS NOT NULL`, value, r.shown())
	slices.SortFunc(keys, func(a, b string) int { return cmp.Compare(b, a) })
	return keys, err
}

// Availability lists every such day, oldest first.
func (r *Reader) Availability(ctx context.Context) ([]Availability, error) {
	stored, err := r.curves(ctx, "")
	if err != nil {
		return nil, err
	}
	all := []Availability{}
	for _, c := range stored {
		keys, err := r.lastOfDays(ctx, "curve_id", c.id)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			all = append(all, Availability{c.key, dayOf(key), key})
		}
	}
	slices.SortStableFunc(all, Availability.CompareTime)
	return all, nil
}

// Curves lists each shown curve once, with the last day on which it was
// measured, the newest first.
func (r *Reader) Curves(ctx context.Context) ([]Availability, error) {
	all, err := query(ctx, r.tx, func(rows *sql.Rows) (a Availability, err error) {
		err = rows.Scan(jsonInto{&a.Key}, &a.sortKey)
		return a, err
	}, `SELECT c.identity, COALESCE((SELECT sort_key FROM curve_runs WHERE curve_id = c.id AND shelf = $1 ORDER BY sort_key DESC LIMIT 1), '')
		FROM curves c ORDER BY c.id`, r.shown())
	all = slices.DeleteFunc(all, func(a Availability) bool { return a.sortKey == "" })
	for i := range all {
		all[i].Date = dayOf(all[i].sortKey)
	}
	slices.SortStableFunc(all, func(a, b Availability) int {
		if a.sortKey != b.sortKey {
			return b.CompareTime(a)
		}
		return a.Compare(b.Key)
	})
	return all, err
}

// Dates returns the days on which shown runs measured these models at a
// workload, newest first.
func (r *Reader) Dates(ctx context.Context, models []string, sequence string) ([]string, error) {
	dates := []string{}
	for _, model := range models {
		keys, err := r.lastOfDays(ctx, "chart", chartID(model, sequence))
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			dates = append(dates, dayOf(key))
		}
	}
	slices.SortFunc(dates, func(a, b string) int { return cmp.Compare(b, a) })
	return slices.Compact(dates), nil
}

// HasModel reports whether any run has measured the model with this key.
func (r *Reader) HasModel(ctx context.Context, key string) (has bool, err error) {
	err = r.tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM curves WHERE model = $1) OR EXISTS (SELECT 1 FROM evals WHERE model = $1)", modelID(key)).Scan(&has)
	return has, err
}

// Keys lists all curves, whatever their standing.
func (r *Reader) Keys(ctx context.Context) ([]curve.Key, error) {
	stored, err := r.curves(ctx, "")
	var keys []curve.Key
	for _, c := range stored {
		keys = append(keys, c.key)
	}
	return keys, err
}

// Accelerators lists the accelerators of all curves, whatever their standing, in order.
func (r *Reader) Accelerators(ctx context.Context) ([]string, error) {
	stored, err := r.curves(ctx, "")
	var names []string
	for _, c := range stored {
		names = append(names, c.key.Hardware)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// RoleAccelerators lists those that points name for their prefill or decode workers.
// It searches every point.
func (r *Reader) RoleAccelerators(ctx context.Context) ([]string, error) {
	topologies, err := query(ctx, r.tx, scanJSON[resultjson.APITopology], `SELECT body FROM points WHERE body LIKE '%_hw":%'`)
	var names []string
	for _, t := range topologies {
		names = append(names, t.PrefillKeys.Hardware, t.DecodeKeys.Hardware)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
