package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

type (
	row   = reporttest.Row
	files = map[string]any
)

var point = reporttest.Point

func read[T any](t *testing.T, s *Store, do func(*Reader) (T, error)) (v T) {
	t.Helper()
	check(t, s.Read(t.Context(), func(r *Reader) (err error) {
		v, err = do(r)
		return err
	}))
	return v
}

// An upload is one call of ingest.
type upload struct {
	id      int64
	attempt int
	started string
	files   files
}

func (u upload) into(t *testing.T, location string) Report {
	t.Helper()
	date, err := ingest.ParseTime(u.started)
	check(t, err)
	r, err := IngestPaths(t.Context(), location, []string{reporttest.Files(t, u.files)}, ingest.Given{RunID: u.id, Attempt: u.attempt, Date: date}, runfolder.Official)
	check(t, err)
	if r.RowsRead != r.RowsStored+r.RowsRefused {
		t.Errorf("the counts do not add up: %+v", r)
	}
	return r
}

// contentsOf returns all that the store answers.
func contentsOf(t *testing.T, s *Store) string {
	return read(t, s, func(r *Reader) (string, error) {
		ctx := t.Context()
		counts, err := r.Reliability(ctx)
		check(t, err)
		runs, err := r.Runs(ctx, 0, 1000)
		all := []any{counts}
		for _, run := range runs {
			points, err1 := r.RunPoints(ctx, run.ID)
			evals, err2 := r.RunEvals(ctx, run.ID)
			changelog, err3 := r.Changelog(ctx, run.ID)
			keys, err4 := r.RunKeys(ctx, run.ID)
			for _, p := range points {
				all = append(all, p.ID, ingest.Measurement{Member: p.Member, Extras: p.Extras})
			}
			all = append(all, run, evals, changelog, keys, fmt.Sprint(err1, err2, err3, err4))
		}
		return string(reporttest.Bytes(t, all)), err
	})
}

// The newest run and attempt win, however often and in whatever order they are ingested.
func testPiecesInAnyOrderGiveTheSameStore(t *testing.T, db backend) {
	testbed.Slow(t)
	stats := func(ok int) row { return row{"b200": row{"n_success": ok, "total": 3}} }
	uploads := []upload{
		{9, 1, tuesday, files{"results_bmk/agg_bmk.json": []row{point(4, 200), point(8, 340), point(16, 500), point(4, 90, row{"hw": "h200"})}}},
		{5, 1, tuesdayPM, files{"bmk_a/a.json": point(4, 1), "bmk_b/b.json": point(64, 1), "run-stats/run_stats.json": stats(2)}},
		{5, 2, tuesdayPM, files{"results_bmk/agg_bmk.json": []row{point(4, 210)}, "run-stats/run_stats.json": stats(3)}},
		{5, 2, tuesdayPM, files{"bmk_c/c.json": point(8, 350), "changelog-metadata/changelog_metadata.json": reporttest.Changelog()}},
		{5, 2, tuesdayPM, files{"eval_results_all/agg_eval_all.json": []row{reporttest.Eval(32, 2.0/3), reporttest.Eval(64, 0.95)}}},
		{5, 2, tuesdayPM, reporttest.EvalFolder("eval_dsr1", 32)},
	}
	var first string
	random := rand.New(rand.NewPCG(1, 2))
	for range 4 {
		location := db(t)
		s := openAt(t, location)
		for _, u := range uploads {
			u.into(t, location)
		}
		once := contentsOf(t, s)
		for _, u := range slices.Backward(uploads) {
			if change := u.into(t, location).Runs[0].Change; change != Unchanged && change != Superseded {
				t.Errorf("a second ingest says %s", change)
			}
		}
		if first == "" {
			first = once
		}
		if diff := cmp.Diff(first, once) + cmp.Diff(first, contentsOf(t, s)); diff != "" {
			t.Fatalf("another order gives another store:\n%s", diff)
		}
		wantPoints(t, s, Query{}, "b200 run5 4", "b200 run5 8", "h200 run9 4")
		evals := read(t, s, func(r *Reader) ([]Eval, error) { return r.Evals(t.Context()) })
		if len(evals) != 2 || len(read(t, s, func(r *Reader) ([]ingest.Sample, error) { return r.Samples(t.Context(), evals[0].ID) })) != 3 {
			t.Errorf("got %+v, want an eval at each concurrency, the first with 3 samples", evals)
		}
		random.Shuffle(len(uploads), func(i, j int) { uploads[i], uploads[j] = uploads[j], uploads[i] })
	}
}

// No row is dropped in silence, not even one that names an unknown model or runner.
func testRowsAreStoredOrRefusedWithAReason(t *testing.T, db backend) {
	location := db(t)
	r := upload{1, 1, monday, files{
		"agg_bmk.json": []any{
			point(4, 200), point(4, 200), point(4, 300), point(8, 0), point(16, 1, row{"conc": nil}), "text",
			point(4, 9, row{"hw": "l40s-lab", "infmax_model_prefix": "tinyllama"}),
		},
		"agg_eval_all.json": []row{reporttest.Eval(4, 0.1, row{"verdict": "failed"}), reporttest.Eval(8, 0, row{"em_strict": nil, "score": nil})},
		"cut.json":          "[\n{\"hw\": ",
	}}.into(t, location)
	var got []string
	for _, refusal := range r.Refused {
		got = append(got, refusal.Code)
		if refusal.Path == "" || refusal.Line == 0 || refusal.Reason == "" {
			t.Errorf("%+v lacks a place or a reason", refusal)
		}
	}
	if want := []string{"bad-row", "bad-row", "bad-row", "bad-row", "bad-file", "conflict"}; !slices.Equal(got, want) || r.RowsRead != 10 {
		t.Errorf("of %d rows, got the refusals %v, want 10 and %v", r.RowsRead, got, want)
	}
	if run := r.Runs[0]; run.Valid != 2 || run.Failed != 1 || run.Evals != 0 {
		t.Errorf("got %+v, want 2 valid points, 1 failed and no eval", run)
	}
	if !read(t, openAt(t, location), func(r *Reader) (bool, error) { return r.HasModel(t.Context(), "tinyllama") }) {
		t.Error("the unknown model is gone")
	}
}

// A run replaces its curves, unless its changelog says append-only or evals-only.
func testChangelogEntriesDecideWhatARunReplaces(t *testing.T, db backend) {
	location := db(t)
	run := func(id int64, entry row, points ...row) {
		upload{id, 1, monday, files{"agg_bmk.json": points, "changelog_metadata.json": reporttest.Changelog(entry)}}.into(t, location)
	}
	s := openAt(t, location)
	run(1, nil, point(4, 200), point(8, 300))
	run(2, row{"evals-only": true}, point(64, 1))
	wantPoints(t, s, Query{}, "b200 run1 4", "b200 run1 8")
	run(3, row{"append-only": true}, point(8, 310), point(16, 400))
	wantPoints(t, s, Query{}, "b200 run1 4", "b200 run3 8", "b200 run3 16")
	run(4, row{"append-only": true}, point(32, 500, row{"image": "engine:2"}))
	wantPoints(t, s, Query{}, "b200 run4 32")
}

func testNamesStayText(t *testing.T, db backend) {
	location := db(t)
	names := []string{`x'); drop table points; --`, `<script>alert("1")</script>`, "nul\x00 $1 %s \\ ünï"}
	content := files{"changelog_metadata.json": reporttest.Changelog(row{"description": names, "pr-link": "javascript:alert(1)"})}
	for i, name := range names {
		content[fmt.Sprint(i, ".json")] = point(4, 200, row{"infmax_model_prefix": name, "framework": name, "label": name, name: 7})
	}
	upload{1, 1, monday, content}.into(t, location)
	s := openAt(t, location)
	for _, name := range names {
		curves := read(t, s, func(r *Reader) ([]Curve, error) { return r.Latest(t.Context(), Query{Models: []string{name}}) })
		if len(curves) != 1 || curves[0].Framework != name || curves[0].Label != name || curves[0].Points[0].Metrics[name] != 7 {
			t.Errorf("%q came back as %+v", name, curves)
		}
	}
	if entries := read(t, s, func(r *Reader) ([]dump.ChangelogEntry, error) { return r.Changelog(t.Context(), 1) }); entries[0].PRLink != nil {
		t.Errorf("a script is kept as a link: %s", *entries[0].PRLink)
	}
}

func testDaysAreListedOncePerCurve(t *testing.T, db backend) {
	s := db.store(t)
	for id, started := range []string{monday, tuesday, tuesdayPM} {
		mustIngest(t, s, reporttest.Run(t, int64(1+id), started, record(4, 90, 200)), "")
	}
	days := read(t, s, func(r *Reader) ([]Availability, error) { return r.Availability(t.Context()) })
	curves := read(t, s, func(r *Reader) ([]Availability, error) { return r.Curves(t.Context()) })
	dates := read(t, s, func(r *Reader) ([]string, error) { return r.Dates(t.Context(), []string{"dsr1"}, "1k/1k") })
	if len(days) != 2 || len(curves) != 1 || curves[0] != days[1] || !slices.Equal(dates, []string{"2026-08-04", "2026-08-03"}) {
		t.Errorf("got the days %v, the curves %v and the dates %v", days, curves, dates)
	}
	timelines := read(t, s, func(r *Reader) ([][]Curve, error) { return r.Timelines(t.Context(), Query{Models: []string{"dsr1"}}) })
	if counts := read(t, s, func(r *Reader) (RunCounts, error) { return r.CountRuns(t.Context()) }); len(timelines[0]) != 3 || counts != (RunCounts{Unofficial: 3}) {
		t.Errorf("got %d steps and %+v, want 3 of each", len(timelines[0]), counts)
	}
}

func testRealArchivesGiveTheExpectedCounts(t *testing.T, db backend) {
	testbed.Slow(t)
	var vectors struct {
		Archives []struct {
			Archive string
			Read    int `json:"rows_read"`
			Points  int `json:"points_with_mtp_field_in_key"`
		}
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/normalise.json"), &vectors); err != nil || len(vectors.Archives) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, want := range vectors.Archives {
		r, err := IngestPaths(t.Context(), db(t), []string{testbed.Shared(t, "data/results", want.Archive)}, ingest.Given{}, "")
		check(t, err)
		points, rows, days := 0, 0, map[string]bool{}
		for _, run := range r.Runs {
			points, days[run.Date] = points+run.Valid, true
			rows += run.Rows
		}
		// The nightly runs also have two run_stats.json, of 7 accelerators each.
		nightly := len(r.Runs) > 1
		if nightly {
			rows -= 14
		}
		if points != want.Points || rows != want.Read || r.RowsRefused > 0 || nightly && len(days) < 11 {
			t.Errorf("%s: %d points of %d rows on the days %v, with %v; want %+v", want.Archive, points, rows, slices.Sorted(maps.Keys(days)), r.Refused, want)
		}
	}
}
