package compare_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

var record = reporttest.Record

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-12), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func sweep(scale float64, edits ...reporttest.Edit) []model.Point {
	return []model.Point{record(4, 90, 200*scale, edits...), record(16, 50, 500*scale, edits...), record(64, 20, 900*scale, edits...)}
}

func between(before, after []model.Point) compare.Report {
	return compare.Sides(compare.RecordSide("before", before), compare.RecordSide("after", after))
}

func TestTheRuleOnItsVectors(t *testing.T) {
	var v struct {
		Cases []struct {
			Name     string
			Points   [][3]float64
			Median   float64 `json:"median_change"`
			Verdict  compare.Verdict
			Outliers []int
		}
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/regression.json"), &v); err != nil || len(v.Cases) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, tc := range v.Cases {
		var before, after []model.Point
		for i, p := range tc.Points {
			// A concurrency may come twice, on two topologies.
			own := func(r *model.Point) { r.TP, r.GPUs = i+1, i+1 }
			before, after = append(before, record(int(p[0]), 50, p[1], own)), append(after, record(int(p[0]), 50, p[2], own))
		}
		c := between(before, after).Curves[0]
		var outliers []int
		for i, p := range c.Pairs {
			if p.Outlier {
				outliers = append(outliers, i)
			}
		}
		equal(t, tc.Name, []any{c.Verdict, *c.MedianChange}, []any{tc.Verdict, tc.Median})
		equal(t, tc.Name, outliers, tc.Outliers)
	}
}

func TestWhatMayVote(t *testing.T) {
	simulated := func(r *model.Point) { r.Simulated = true }
	for name, tc := range map[string]struct {
		before, after []model.Point
		want          compare.Verdict
		says          string
	}{
		"exactly 3% down":       {sweep(1), sweep(0.97), compare.Regression, "median -3.0% over 3 points"},
		"2.9% down":             {sweep(1), sweep(0.971), compare.NoChange, "no change in 1 curve"},
		"latency is not judged": {sweep(1, reporttest.Figure("median_ttft", 1)), sweep(1, reporttest.Figure("median_ttft", 9)), compare.NoChange, "+800.0%"},
		"suspect points":        {sweep(1), sweep(0.5, reporttest.Suspect), compare.TooFewPoints, "Suspect, and not judged: base TP8 conc 4, 16, 64"},
		"a suspect baseline":    {sweep(2, reporttest.Suspect), sweep(1), compare.TooFewPoints, "New: base TP8 conc 4, 16, 64"},
		"failed points":         {sweep(1), sweep(0.5, reporttest.Failed), compare.NotMeasured, "In after, 3 points failed"},
		"a shorter curve":       {sweep(1), sweep(1)[:2], compare.TooFewPoints, "Lost: base TP8 conc 64"},
		"another topology":      {sweep(1), sweep(0.5, func(r *model.Point) { r.EP = 8 }), compare.TooFewPoints, "New: base TP8 EP8"},
		"simulated and real":    {sweep(1), sweep(0.5, simulated), compare.NoBaseline, "Differs in simulated: false → true"},
		"another accelerator":   {sweep(1), sweep(0.5, reporttest.On("h200")), compare.NoBaseline, "Differs in hardware: b200 → h200"},
	} {
		if r := between(tc.before, tc.after); r.Verdict != tc.want || !strings.Contains(r.Markdown(), tc.says) {
			t.Errorf("%s: got %s, want %s and %q in:\n%s", name, r.Verdict, tc.want, tc.says, r.Markdown())
		}
	}
}

func TestTwoConfigsOfOneRowEachMeetTheirOwn(t *testing.T) {
	named := func(key string) reporttest.Edit { return func(r *model.Point) { r.ConfigKey = key } }
	c := between(append(sweep(1, named("a")), sweep(2, named("b"))...), sweep(2, named("b"))).Curves[0]
	equal(t, "b against b", []any{c.Verdict, len(c.Lost), c.Lost[0].ConfigKey}, []any{compare.NoChange, 3, "a"})
}

func TestWhatDiffersIsNamed(t *testing.T) {
	launch := func(image, node, flag, port string) reporttest.Edit {
		return func(r *model.Point) {
			r.Image, r.Node = image, node
			r.Launch = &model.Launch{Processes: []model.Process{{Command: []string{"serve", "--port", port, "--kv-dtype=" + flag}, Env: map[string]string{"CUDA_VISIBLE_DEVICES": port}}}}
		}
	}
	if r := between(sweep(1, launch("a", "n1", "fp8", "1")), sweep(1, launch("a", "n1", "fp8", "2"))); !r.LikeForLike {
		t.Errorf("a port is no difference: %+v", r.Curves[0].Differences)
	}
	r := between(sweep(1, launch("a", "n1", "fp8", "1")), sweep(1, launch("b", "n2", "auto", "2")))
	equal(t, "differences", r.Curves[0].Differences, []compare.Difference{
		{What: "image", Before: "a", After: "b", Points: 3}, {What: "arg --kv-dtype", Before: "fp8", After: "auto", Points: 3}, {What: "node", Before: "n1", After: "n2", Points: 3},
	})
	if r.LikeForLike || !strings.Contains(r.Summary(), "not like for like") {
		t.Errorf("the summary is %q", r.Summary())
	}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	const name = "<img src=x>|[a](https://x.test) @team #1 `b`\n# c"
	text := between(sweep(1), sweep(1, func(r *model.Point) { r.Image, r.ConfigKey = name, name })).Markdown()
	for _, live := range []string{"<img", "[a]", "https://", "@team", " #1", " `b", "\n# c"} {
		if strings.Contains(text, live) {
			t.Errorf("%q is live in:\n%s", live, text)
		}
	}
}

func TestARunMeetsTheLatestEarlierOfficialPoints(t *testing.T) {
	s := must(store.OpenOrCreate(t.Context(), filepath.Join(t.TempDir(), "results.db")))
	defer s.Close()
	add := func(id int64, day string, standing runfolder.Standing, records ...model.Point) string {
		dir := reporttest.Stand(t, reporttest.Run(t, id, day+"T10:00:00Z", records...), standing).Dir
		must(s.Ingest(t.Context(), dir, ""))
		return dir
	}
	add(1, "2026-08-01", runfolder.Official, append(sweep(1), sweep(1, reporttest.On("h200"))...)...)
	add(2, "2026-08-02", runfolder.Official, sweep(2)[:1]...)
	add(3, "2026-08-03", runfolder.Unofficial, sweep(0.1)...)
	dir := add(4, "2026-08-04", runfolder.Unofficial, append(sweep(0.9), sweep(1, reporttest.On("h200"), reporttest.Failed)...)...)
	add(5, "2026-08-05", runfolder.Official, sweep(0.1)...)
	add(6, "2026-08-06", runfolder.Staged, sweep(0.1)...)
	add(7, "2026-08-07", runfolder.Withdrawn, sweep(0.01)...)
	must(0, s.Read(t.Context(), func(r *store.Reader) error {
		for _, side := range []compare.Side{must(compare.RunSide(t.Context(), r, 4)), must(compare.FileSide(t.Context(), dir))} {
			report := must(compare.WithHistory(t.Context(), r, side))
			var baselines []int64
			for _, p := range report.Curves[0].Pairs {
				baselines = append(baselines, p.BaselineRun)
			}
			equal(t, side.Name, []any{report.Verdict, baselines}, []any{compare.Regression, []int64{2, 1, 1}})
			equal(t, "the curve that failed", []any{report.Curves[1].Verdict, len(report.Curves[1].Lost)}, []any{compare.NotMeasured, 3})
		}
		equal(t, "newest", must(compare.NewestSide(t.Context(), r, 0)).Name, "run 6 of 2026-08-06")
		undated := must(compare.WithHistory(t.Context(), r, compare.RecordSide("records", sweep(0.1))))
		equal(t, "records come last", []any{undated.Verdict, undated.Curves[0].Pairs[0].BaselineRun}, []any{compare.NoChange, int64(5)})
		return nil
	}))
}

func TestFilesReadAlikeHoweverSaved(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "agg_bmk.json")
		must(0, os.WriteFile(path, []byte(text), 0o644))
		return path
	}
	var rows []string
	for _, r := range sweep(1) {
		rows = append(rows, string(must(resultjson.Record{Point: r}.MarshalJSON())))
	}
	clean := must(compare.FileSide(t.Context(), file("["+strings.Join(rows, ",")+"]")))
	slices.Reverse(rows)
	r := compare.Sides(clean, must(compare.FileSide(t.Context(), file("\uFEFF[\r\n"+strings.Join(rows, ",\r\n\r\n")+"]\r\n"))))
	if c := r.Curves[0]; !r.LikeForLike || len(c.Pairs) != 3 || math.Abs(*c.MedianChange) > 0 || c.Pairs[0].BaselineDate != "" {
		t.Errorf("got %+v", r)
	}
	for _, text := range []string{"[" + rows[0], "[" + rows[0] + `, {"hw": "b200", "tput_per_gpu": "fast", "conc": 1}]`, `{"a": 1}`} {
		if _, err := compare.FileSide(t.Context(), file(text)); err == nil || !strings.Contains(err.Error(), "agg_bmk.json") {
			t.Errorf("%.20s: got %v, want an error that names the file", text, err)
		}
	}
}

func TestAPointThatASearchSkippedIsNotLost(t *testing.T) {
	s := must(store.OpenOrCreate(t.Context(), filepath.Join(t.TempDir(), "results.db")))
	defer s.Close()
	launched := func(flag string) reporttest.Edit {
		return func(r *model.Point) {
			r.MethodVersion, r.Launch = 1, &model.Launch{Processes: []model.Process{{Command: []string{"serve", flag}}}}
			r.Fingerprint = must(model.NewFingerprint(flag, r.Conc))
		}
	}
	grid := reporttest.Run(t, 1, "2026-08-01T10:00:00Z", sweep(1, launched("--old"))...)
	must(s.Ingest(t.Context(), reporttest.Stand(t, grid, runfolder.Official).Dir, ""))
	points := sweep(1, launched("--new"))
	adaptive := reporttest.Run(t, 2, "2026-08-02T10:00:00Z", points[0])
	adaptive.Run.Mode, adaptive.Run.Skipped = runfolder.AdaptiveGoal, []runfolder.SkippedPoint{runfolder.Skip(points[1].Identity, model.Reason{})}
	must(0, adaptive.SaveRun())
	must(s.Ingest(t.Context(), adaptive.Dir, ""))
	must(0, s.Read(t.Context(), func(r *store.Reader) error {
		var lost []int
		for _, row := range must(compare.WithHistory(t.Context(), r, must(compare.RunSide(t.Context(), r, 2)))).Curves[0].Lost {
			lost = append(lost, row.Conc)
		}
		equal(t, "lost, of 16 that was skipped and 64 that was not", lost, []int{64})
		return nil
	}))
}
