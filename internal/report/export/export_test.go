package export_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/export"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

func curves(records ...model.Point) []store.Curve {
	var points []curve.Member
	for _, c := range curve.Group(records) {
		points = append(points, c.Points...)
	}
	return compare.PointSide("", points).Curves
}

func readBack(t *testing.T, rows [][]any) [][]string {
	t.Helper()
	var out strings.Builder
	if err := export.WriteCSV(&out, rows); err != nil {
		t.Fatal(err)
	}
	cells, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return cells
}

func TestTextStartsNoFormula(t *testing.T) {
	for value, want := range map[any]string{
		"=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", "\t=a": " '=a", "\r\n=a": "  '=a", "a;=b": "a;'=b", `a,"=b`: `a,"'=b`, "＝a": "'＝a",
		"dsr1-fp8": "dsr1-fp8", -1.5: "-1.5", 1e-7: "0.0000001", nil: "",
	} {
		if got := readBack(t, [][]any{{value, true}})[0][0]; got != want {
			t.Errorf("%q is written %q, want %q", value, got, want)
		}
	}
}

func TestRowsSayWhatIsMissingSuspectOrSimulated(t *testing.T) {
	cells := readBack(t, export.Points(answer.Scope{}, curves(
		reporttest.Record(4, 90, 200), reporttest.Record(8, 99, 999, reporttest.Suspect), reporttest.Record(16, 9, 9, reporttest.Failed),
		reporttest.Record(4, 9, 9, reporttest.On("tpu9"), func(r *model.Point) { r.Simulated = true }),
	), hardware.Default().With(hardware.Own{USDPerHour: map[string]float64{"b200": 3.6}})))
	got := map[string]string{}
	for _, row := range cells[1:] {
		for i, name := range cells[0] {
			got[name] += row[i] + "|"
		}
	}
	for name, want := range map[string]string{
		"verdict": "valid|suspect|valid|", "on_frontier": "true|false|true|", "simulated": "false|false|true|", "median_ttft": "|||", "kw": "1.71|1.71||",
		"std_intvty": "", // no such column, since the inverse of a deviation is no spread
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	if !strings.Contains(got["prices"], hardware.Default().AsOf) || !strings.Contains(got["prices"], "b200") {
		t.Errorf("the prices are named %q", got["prices"])
	}
}

func TestHTMLHoldsTheAnswerAsText(t *testing.T) {
	const label = `</script><script>alert(1)</script><!--`
	ranking, err := answer.Rank(answer.Subject{Model: label}, curves(reporttest.Record(4, 90, 200, func(r *model.Point) { r.Label = label })), answer.Question{}, hardware.Default())
	var out strings.Builder
	if err != nil || export.WriteHTML(&out, export.Report{Ranking: ranking}) != nil {
		t.Fatal("no file", err)
	}
	if page := out.String(); strings.Count(page, "</script") != 2 || strings.Contains(page, "<script>") || !strings.Contains(page, "is the only curve ranked") {
		t.Errorf("a name became markup, or the answer is missing")
	}
	var back struct {
		Ranking struct{ Ranked []struct{ Label string } }
	}
	data := regexp.MustCompile(`(?s)id="exported">(.*?)</script>`).FindStringSubmatch(out.String())
	if err := json.Unmarshal([]byte(data[1]), &back); err != nil || back.Ranking.Ranked[0].Label != label {
		t.Errorf("read back %+v; error: %v", back, err)
	}
}

func TestTheChartOpensOnTheWinner(t *testing.T) {
	trt := func(r *model.Point) { r.Framework, r.ConfigKey = "trt", "trt" }
	run := reporttest.Run(t, 1, "2026-08-03T10:00:00Z",
		reporttest.Record(64, 10, 9000), reporttest.Record(4, 90, 100), reporttest.Record(64, 10, 300, trt), reporttest.Record(4, 90, 200, trt))
	s, err := store.OpenOrCreate(t.Context(), filepath.Join(t.TempDir(), "results.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var report export.Report
	_, ingestErr := s.Ingest(t.Context(), run.Dir, "")
	err = s.Read(t.Context(), func(r *store.Reader) (err error) {
		report, err = export.NewReport(t.Context(), r, answer.Scope{}, answer.Question{By: "throughput", Interactivity: 90}, hardware.Default())
		return err
	})
	if err != nil || ingestErr != nil || len(report.Chart.Curves) != 2 {
		t.Fatal(err, ingestErr, report.Chart.Curves)
	}
	for _, c := range report.Chart.Curves {
		if fastest := c.Points[0]; fastest.OnEnvelope != (c.Framework == "trt") {
			t.Errorf("%s at %g tok/s/user is on the envelope: %v", c.Name, fastest.X, fastest.OnEnvelope)
		}
	}
}

func TestRowsHoldTheQuestionAndCallNoUndrawnPointBeaten(t *testing.T) {
	method := func(version int) reporttest.Edit { return func(r *model.Point) { r.MethodVersion = version } }
	points := curves(reporttest.Record(4, 0, 200, method(1)), reporttest.Record(4, 9, 9, reporttest.On("h200"), method(2)))
	row := export.Objects(export.Points(answer.Scope{Precisions: []string{"fp8"}}, points, hardware.Default()))[0]
	if row["on_frontier"] != nil || row["asked"] != "The latest results, of only: precision fp8." || !strings.Contains(fmt.Sprint(row["warnings"]), "method of measuring changed") {
		t.Errorf("got %v", row)
	}
}

func TestARateIsNoConcurrency(t *testing.T) {
	rows := export.Objects(export.Points(answer.Scope{}, curves(reporttest.AtRate(2.5, 0, reporttest.NotSustained)), hardware.Default()))
	var got []any
	for _, name := range []string{"conc", "on_frontier", "request_rate", "request_goodput", "sustained", "within_limits", "limits"} {
		got = append(got, rows[0][name])
	}
	if want := "[<nil> <nil> 2.5 0 false false 90% within TTFT 500 ms]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
