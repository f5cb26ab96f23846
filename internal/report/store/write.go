package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// A writer is one transaction. After a fault its calls do nothing.
type writer struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	// dataNames has the name of each named workload, by its digest. It is read when first needed.
	dataNames map[string]string
	// changed counts the rows that were written or removed.
	changed int64
	err     error
}

func newWriter(ctx context.Context, tx *sql.Tx) *writer {
	return &writer{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}
}

var errNoChange = errors.New("nothing changed")

// write commits what do wrote, unless that is nothing. Writers take turns, and
// each sees what the last one committed.
func (s *Store) write(ctx context.Context, do func(*writer) error) error {
	err := s.transact(ctx, nil, func(tx *sql.Tx) error {
		w := newWriter(ctx, tx)
		w.exec("UPDATE writes SET count = count + 1")
		if w.err != nil {
			return w.err
		}
		w.changed = 0
		switch err := do(w); {
		case w.err != nil:
			return w.err
		case err == nil && w.changed == 0:
			return errNoChange
		default:
			return err
		}
	})
	if errors.Is(err, errNoChange) {
		return nil
	}
	return err
}

func (w *writer) exec(text string, args ...any) {
	if w.err == nil && w.statements[text] == nil {
		w.statements[text], w.err = w.tx.PrepareContext(w.ctx, text)
	}
	if w.err != nil {
		return
	}
	var done sql.Result
	if done, w.err = w.statements[text].ExecContext(w.ctx, args...); w.err == nil {
		n, _ := done.RowsAffected()
		w.changed += n
	}
}

func (w *writer) encode(v any) string {
	var data []byte
	if w.err == nil {
		data, w.err = json.Marshal(v)
	}
	return string(data)
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// saveRun writes a run's body, and copies its time and visibility to its curves.
func (w *writer) saveRun(r Run) {
	w.exec(`UPDATE runs SET sort_key = $2, shelf = $3, body = $4 WHERE id = $1 AND body <> $4`,
		r.ID, r.sortKey(), visibilityOf(r.Standing), w.encode(runBody{r, r.origin}))
	w.exec("UPDATE curve_runs SET sort_key = $2, shelf = $3 WHERE run_id = $1 AND (sort_key <> $2 OR shelf <> $3)", r.ID, r.sortKey(), visibilityOf(r.Standing))
}

// storedName returns data under the name by which the store first knew its content, so
// that all curves of that content are one workload.
func (w *writer) storedName(data model.Data) model.Data {
	if data == (model.Data{}) {
		return data
	}
	if w.dataNames == nil {
		keys, err := (&Reader{tx: w.tx}).Keys(w.ctx)
		w.fail(err)
		w.dataNames = map[string]string{}
		for _, key := range keys {
			w.dataNames[key.Data.Digest] = key.Data.Name
		}
	}
	data.Name = cmp.Or(w.dataNames[data.Digest], data.Name)
	w.dataNames[data.Digest] = data.Name
	return data
}

// putCurve makes sure that a curve is listed, and returns its id.
func (w *writer) putCurve(key curve.Key) int64 {
	id := curveID(key)
	w.exec("INSERT INTO curves VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", id, modelID(key.Model), w.encode(key))
	return id
}

// index counts the run's points, and lists it on the curves that it has any to draw on.
func (w *writer) index(run *Run) {
	counts, drawn := map[model.Verdict]int{}, map[int64]curve.Key{}
	_, err := query(w.ctx, w.tx, func(rows *sql.Rows) (id int64, err error) {
		var key curve.Key
		var verdict model.Verdict
		var n int
		err = rows.Scan(&id, jsonInto{&key}, &verdict, &n)
		counts[verdict] += n
		if verdict != model.Failed && !run.EvalsOnly {
			drawn[id] = key
		}
		return id, err
	}, `SELECT c.id, c.identity, p.verdict, p.n FROM (SELECT curve_id, verdict, COUNT(*) AS n FROM points WHERE run_id = $1 GROUP BY curve_id, verdict) p
		JOIN curves c ON c.id = p.curve_id`, run.ID)
	w.fail(err)
	run.setCounts(counts)
	w.listRows(run.ID)
	w.exec("DELETE FROM curve_runs WHERE run_id = $1", run.ID)
	for _, id := range slices.Sorted(maps.Keys(drawn)) {
		// The visibility is set when the run is saved.
		w.exec("INSERT INTO curve_runs VALUES ($1, $2, $3, $4, $5)", id, unofficialRuns, run.sortKey(), run.ID, chartID(drawn[id].Model, drawn[id].Sequence()))
	}
}
