package answer_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

var atRate = reporttest.AtRate

func onFourGPUs(r *model.Point) { r.Topology = model.OneServer(model.Parallelism{TP: 4}) }

func readRun(t *testing.T, records []model.Point, do func(*store.Reader)) {
	t.Helper()
	read(t, "", []string{reporttest.Run(t, 1, "2026-08-03T10:00:00Z", records...).Dir}, do)
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestRankingByRate(t *testing.T) {
	h200 := on("h200")
	ranker(t, func(ask func(answer.Question) answer.Ranking) {
		r := ask(answer.Question{})
		equal(t, "order", order(r), []string{"h200", "b200"})
		first := r.Ranked[0]
		// Four GPUs at $0.90 an hour serve 8 requests a second.
		equal(t, "figures", []float64{first.Value, first.Point.Rate, first.MissedRate, first.RequestCost}, []float64{2, 8, 16, 0.125})
		equal(t, "a rival that missed at the winner's rate is no contender", r.Ranked[1].Contender, false)
		equal(t, "left out", leftOut(r), map[string]string{"mi355x": "not_sustained"})

		r = ask(answer.Question{MaxTTFT: 0.3})
		equal(t, "a stricter limit", []float64{r.Ranked[0].Point.Rate, r.Ranked[0].MissedRate}, []float64{4, 8})
		r = ask(answer.Question{By: "throughput"})
		equal(t, "no order takes a point that missed", []float64{r.Ranked[0].Point.Rate, r.Ranked[1].Point.Rate}, []float64{8, 8})
		equal(t, "over a limit", leftOut(ask(answer.Question{MaxLatency: 1}))["b200"], "over_limits")
	},
		atRate(4, 1), atRate(8, 0.95), atRate(16, 0.5),
		atRate(4, 1, h200, onFourGPUs), atRate(8, 1, h200, onFourGPUs), atRate(16, 1, h200, onFourGPUs, reporttest.NotSustained),
		atRate(64, 1, on("mi355x"), reporttest.NotSustained))
}

func TestARateThatWasNotMeasuredLeavesDoubt(t *testing.T) {
	h200, searched := on("h200"), figure(model.MissedRate, 4.2)
	for _, tc := range []struct {
		rival []model.Point
		want  string
	}{
		{[]model.Point{atRate(2, 1, h200)}, "H200 SGLang FP8 was not measured above 2 req/s"},
		{[]model.Point{atRate(4, 1, h200), atRate(12, 0, h200)}, "was not measured between 4"},
		{[]model.Point{atRate(4, 1, h200, searched)}, "leads H200 SGLang FP8 by 100.0%"},
	} {
		r := rankUpstreams(answer.Question{}, append(tc.rival, atRate(8, 1))...)
		says(t, r.Verdict, tc.want)
		says(t, strings.Join(r.Notes, " "), "B200 SGLang FP8 missed at no rate above 8 req/s")
	}
}

func TestRankingEmbeddings(t *testing.T) {
	embed := reporttest.Embeddings
	readRun(t, []model.Point{embed(1, 0.01, 10), embed(64, 0.5, 100), embed(8, 0.05, 40, on("h200"))}, func(r *store.Reader) {
		ask := func(q answer.Question) (answer.Ranking, error) {
			return answer.Best(t.Context(), r, answer.Scope{}, q, prices())
		}
		equal(t, "by texts", order(must(ask(answer.Question{}))), []string{"b200", "h200"})
		equal(t, "within 100 ms", order(must(ask(answer.Question{MaxLatency: 0.1}))), []string{"h200", "b200"})
		equal(t, "by cost", order(must(ask(answer.Question{By: "cost"}))), []string{"h200", "b200"})
		for _, q := range []answer.Question{{Interactivity: 50}, {MaxTTFT: 1}, {Users: 10}, {By: "rate"}} {
			if _, err := ask(q); !errors.As(err, new(answer.QuestionError)) {
				t.Errorf("%+v was not refused: %v", q, err)
			}
			q.Adapt = true
			equal(t, "adapted", order(must(ask(q))), []string{"b200", "h200"})
		}
		chart := must(answer.Draw(t.Context(), r, answer.Scope{}, answer.ChartQuestion{XMode: "ttft"}, prices()))
		equal(t, "axes", []string{chart.XMetric, chart.YMetric}, []string{model.MedianE2EL, model.ItemThroughput})
	})
}

func TestChoosingAWorkload(t *testing.T) {
	named := reporttest.Named
	strict := func(r *model.Point) { r.Traffic.Limits.TTFTMS = 200 }
	records := []model.Point{
		record(4, 90, 200), atRate(1, 1), reporttest.Embeddings(1, 1, 1), record(4, 90, 200, named("chats", "aa")), record(4, 90, 200, named("chats", "bb")),
		record(4, 90, 200, named("log", "cc")), atRate(1, 1, named("log", "cc")), atRate(1, 1, named("log", "cc"), strict), atRate(1, 1, named("Azure", "dd")),
	}
	readRun(t, records, func(r *store.Reader) {
		for _, tc := range []struct{ typed, by, want string }{
			{"1k1k", "", "1k/1k"},
			{"1k1k", "rate", "1k/1k@rate-ttft500"},
			{"1K/1K@rate", "", "1k/1k@rate-ttft500"},
			{"embeddings", "", "embeddings-512"},
			{"azure", "", "Azure-dd@rate-ttft500"},
			{"chats-bb", "", "chats-bb"},
			{"log@rate-ttft200", "", "log-cc@rate-ttft200"},
			{"chats", "", `"chats" fits 2 workloads of DeepSeek-R1-0528`},
			{"log", "rate", `"log" fits 2 workloads of DeepSeek-R1-0528`},
			{"chats", "rate", "no results of DeepSeek-R1-0528 chats are by rate"},
		} {
			ranking, err := answer.Best(t.Context(), r, answer.Scope{Sequence: tc.typed}, answer.Question{By: tc.by}, prices())
			got := ranking.Sequence
			if err != nil {
				got = err.Error()
			}
			equal(t, tc.typed+" "+tc.by, got, tc.want)
		}
		equal(t, "an export of 1k/1k", len(must(answer.Scope{Sequence: "1k1k"}.Curves(t.Context(), r))), 1)
		equal(t, "an export of a name", len(must(answer.Scope{Sequence: "log"}.Curves(t.Context(), r))), 3)
	})
}

func TestTheChartAndTheTrendOfRates(t *testing.T) {
	records := []model.Point{atRate(2, 1), atRate(4, 0.5), atRate(8, 0, reporttest.NotSustained), atRate(3, 1, onFourGPUs)}
	readRun(t, records, func(r *store.Reader) {
		chart := must(answer.Draw(t.Context(), r, answer.Scope{}, answer.ChartQuestion{}, prices()))
		var got []string
		for _, p := range chart.Curves[0].Points {
			got = append(got, fmt.Sprint(p.X, " ", p.Y, " ", p.Status, p.Lacks))
		}
		equal(t, "goodput", got, []string{"3 3 within_limits", "2 2 within_limits", "4 2 over_limits", "8 0 not_sustained"})
		equal(t, "a line joins one deployment", chart.Curves[0].Line, []answer.Stretch{{Curve: chart.Curves[0].ID, Path: [][2]float64{{2, 2}, {4, 2}}}})

		chart = must(answer.Draw(t.Context(), r, answer.Scope{}, answer.ChartQuestion{Metric: "ttft", XMode: "rate-per-gpu"}, prices()))
		first := chart.Curves[0].Points[0]
		equal(t, "latency", []float64{first.X, first.Y, chart.YLimit}, []float64{0.75, 0.15, 0.5})

		trend := must(answer.Trends(t.Context(), r, answer.Scope{}, answer.TrendQuestion{Interactivity: 35}, prices()))
		equal(t, "trend", []float64{trend.Interactivity, trend.Lines[0].Steps[0].Value}, []float64{0, 0.75})
	})
}
