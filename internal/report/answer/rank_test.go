package answer_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

type (
	question = answer.Question
	asker    = func(question) answer.Ranking
)

func TestEachOrderHasItsOwnWinner(t *testing.T) {
	ranker(t, func(ask asker) {
		for by, want := range map[string]struct {
			order []string
			value float64
		}{
			"cost":              {[]string{"h200", "b200"}, 0.5},
			"throughput":        {[]string{"b200", "h200"}, 1000},
			"energy":            {[]string{"b200", "h200"}, 1},
			"throughput-per-mw": {[]string{"b200", "h200"}, 1e6},
			"measured-energy":   {[]string{"h200", "b200"}, 0.2},
		} {
			r := ask(question{By: by, Interactivity: 50})
			equal(t, by, order(r), want.order)
			equal(t, by, r.Ranked[0].Value, want.value)
		}
	}, record(4, 50, 1000, figure("joules_per_total_token", 0.7)), record(4, 50, 500, on("h200"), figure("joules_per_total_token", 0.2)))
}

func TestCostBetweenClosePointsFollowsFromThroughput(t *testing.T) {
	ranker(t, func(ask asker) {
		e := ask(question{Interactivity: 40}).Ranked[0]
		equal(t, "figures", []float64{e.Throughput, e.Cost, e.Energy}, []float64{400, 2.5, 2.5})
		equal(t, "interval, as ratios", []float64{math.Log(e.Value / e.Interval[0]), math.Log(e.Interval[1] / e.Value)}, []float64{e.Noise, e.Noise})
		equal(t, "neighbours", []any{e.Basis, e.Slower.Conc, e.Point.Conc}, []any{metric.Interpolated, 64, 4})
		e = ask(question{Interactivity: 40, Measured: true}).Ranked[0]
		equal(t, "measured only", []any{e.Basis, e.Throughput, e.Interactivity}, []any{metric.AtPoint, 200.0, 50.0})
		equal(t, "no limit", ask(question{}).Ranked[0].Throughput, 800)
		for limit, want := range map[float64]float64{5: 50, 2.5: 40, 0.5: 0} {
			equal(t, "fastest within a cost", ask(question{MaxCost: limit}).Ranked[0].FastestWithinCost, want)
		}
		equal(t, "fastest as measured", ask(question{MaxCost: 2.5, Measured: true}).Ranked[0].FastestWithinCost, 30)
	}, record(64, 30, 800), record(4, 50, 200))
}

func TestAGuessOverAWideGapNeverWins(t *testing.T) {
	ranker(t, func(ask asker) {
		r := ask(question{Interactivity: 30, MaxCost: 2.5})
		equal(t, "order", order(r), []string{"mi355x", "b200"})
		e := r.Ranked[1]
		equal(t, "the gap's faster point", []any{e.Basis, e.Throughput, e.Interactivity, e.FastestWithinCost}, []any{metric.AtPoint, 200.0, 50.0, 10.0})
		equal(t, "it may yet be ahead", []bool{e.Contender, r.Ranked[0].Lead.BeyondNoise}, []bool{true, false})
		equal(t, "at a wide gap", []bool{r.Ranked[0].AtWideGap(), e.AtWideGap()}, []bool{false, true})
		equal(t, "advice", r.Settle, "To settle it, measure B200 SGLang FP8 at 30 tok/s/user, since it has no point between 10.0 and 50.0: try TP8, at a concurrency of about 16.")
	}, record(64, 10, 800), record(4, 50, 200), record(4, 30, 300, on("mi355x")))
	r := rankUpstreams(question{Interactivity: 30}, record(64, 10, 800), record(4, 50, 200), record(4, 30, 900, on("mi355x")))
	equal(t, "no gap hides more than its slower point", []any{r.Ranked[0].Lead.BeyondNoise, r.Settle}, []any{true, ""})
	r = rankUpstreams(question{Interactivity: 30}, record(64, 10, 800), record(4, 50, 200), record(4, 30, 300, on("mi355x")))
	equal(t, "the doubt is called a gap, and not noise", r.Verdict,
		"MI355X SGLang FP8 leads B200 SGLang FP8 by 50.0%, which is too close to call: the second has no point near 30 tok/s/user, and may be ahead there.")
}

func TestOneBootOfOursClaimsOnlyALargeLead(t *testing.T) {
	boot := func(chip string, n int, throughput float64) model.Point {
		return record(4, 50, throughput, on(chip), func(p *model.Point) {
			p.ConfigKey, p.MethodVersion = fmt.Sprint(chip, n), 2
			p.Trial = &model.Trial{Kind: model.TrialFull, Of: model.Fingerprint(chip)}
		})
	}
	for name, tc := range map[string]struct {
		boots           []model.Point
		verdict, settle string
	}{
		"one of each":    {[]model.Point{boot("b200", 1, 1000), boot("mi355x", 1, 750)}, "33.3%, which one boot cannot tell from noise", "--repeat 3"},
		"one, far apart": {[]model.Point{boot("b200", 1, 1130), boot("mi355x", 1, 500)}, "126.0%, which is far beyond the usual noise between boots", ""},
		"two that agree": {
			[]model.Point{boot("b200", 1, 1000), boot("b200", 2, 1001), boot("mi355x", 1, 500), boot("mi355x", 2, 501)}, "beyond the noise", "",
		},
		"two that differ": {
			[]model.Point{boot("b200", 1, 1000), boot("b200", 2, 800), boot("mi355x", 1, 500), boot("mi355x", 2, 501)}, "too close to call", "--repeat 3",
		},
	} {
		ranker(t, func(ask asker) {
			r := ask(question{Interactivity: 50})
			if !strings.Contains(r.Verdict, tc.verdict) || !strings.Contains(r.Settle, tc.settle) || r.Ranked[0].Lead.BeyondNoise != (r.Settle == "") {
				t.Errorf("%s: %s %s", name, r.Verdict, r.Settle)
			}
		}, tc.boots...)
	}
	// One replica of the first serves 8,000 tokens a second, and of the second 6,400.
	ranker(t, func(ask asker) {
		equal(t, "a replica that another boot may save", ask(question{Interactivity: 50, Demand: 7200}).Verdict,
			"B200 SGLang FP8 leads MI355X SGLang FP8 by 100.0%, which one boot cannot tell from noise.")
	}, boot("b200", 1, 1000), boot("mi355x", 1, 800))
}

func TestWhatIsDoubtfulNeverWins(t *testing.T) {
	ranker(t, func(ask asker) {
		r := ask(question{Interactivity: 50})
		equal(t, "ranked", order(r), []string{"b200", "mi355x"})
		equal(t, "throughput", r.Ranked[0].Throughput, 100)
		equal(t, "left out", leftOut(r), map[string]string{
			"h200": "no_valid_points", "b200": "simulated", "b300": "above_range", "tpu9": "no_price", "mi300x": "no_figure",
		})
		equal(t, "measured", order(ask(question{Interactivity: 50, Measured: true})), []string{"b200", "mi355x"})
		equal(t, "no price is needed", order(ask(question{Interactivity: 50, By: "throughput"})), []string{"tpu9", "b200", "mi355x"})
		r = ask(question{Simulated: true})
		if len(r.Ranked) != 1 || !r.Ranked[0].Simulated || !strings.Contains(r.Notes[0], "simulated") {
			t.Errorf("the simulated ranking is %+v, with %q", r.Ranked, r.Notes)
		}
	},
		record(4, 50, 100), record(8, 50, 9000, reporttest.Suspect), record(16, 50, 9000, reporttest.Failed), record(4, 50, 9000, simulated),
		record(4, 50, 9000, on("h200"), reporttest.Suspect), record(4, 50, 9000, on("h100"), reporttest.Failed),
		record(4, 49, 9000, on("b300")), record(4, 51, 90, on("mi355x")), record(4, 50, 9000, on("tpu9")), record(4, 0, 9000, on("mi300x")))
}

func TestACurveThatIsFasterThanAskedIsRankedAsMeasured(t *testing.T) {
	ranker(t, func(ask asker) {
		r := ask(question{Interactivity: 50, By: "throughput", Demand: 16000})
		equal(t, "order", order(r), []string{"mi355x", "b200", "h100", "h200"})
		e := r.Ranked[0]
		equal(t, "winner", []any{e.Basis, e.Interactivity, e.Throughput, e.Capacity.GPUs}, []any{metric.AtPoint, 70.0, 2000.0, int64(8)})
		if !strings.Contains(strings.Join(r.Notes, " "), "MI355X SGLang FP8 is ranked as measured at 70.0") {
			t.Errorf("the notes are %q", r.Notes)
		}
		equal(t, "all are faster", order(ask(question{Interactivity: 5, By: "throughput"})), []string{"mi355x", "b200", "h100", "h200"})
	}, record(4, 50, 1000), record(8, 70, 2000, on("mi355x")), record(4, 90, 500, on("mi355x")), record(4, 60, 990, on("h100")), record(4, 60, 900, on("h200")))
}

// It is one over the p90 time per token.
func TestInteractivityAtP90IsTheSlowTail(t *testing.T) {
	raw := ordered.Object{}
	for key, v := range map[string]float64{"total_token_throughput": 800, "mean_tpot_ms": 10, "median_tpot_ms": 10, "std_tpot_ms": 0.5, "p90_tpot_ms": 12.5} {
		raw.Set(key, v)
	}
	ranker(t, func(ask asker) {
		e := ask(question{Percentile: "p90"}).Ranked[0]
		equal(t, "p90, and a noise that owes nothing to std_intvty", []float64{e.Interactivity, e.Noise}, []float64{80, 0.03 / math.Sqrt2})
		equal(t, "a limit of 90 at p90", leftOut(ask(question{Percentile: "p90", Interactivity: 90})), map[string]string{"b200": "above_range"})
	}, must(resultjson.FromRaw(record(4, 1, 1).Identity, raw)))
}

func TestWithNoPricesTheUsualOrderIsThroughput(t *testing.T) {
	ranker(t, func(ask asker) {
		r := ask(question{})
		equal(t, "ranking", []any{r.Question.By, order(r), r.Ranked[0].Cost}, []any{"throughput", []string{"tpu9", "tpu8"}, 0.0})
		equal(t, "asked for cost", leftOut(ask(question{By: "cost"})), map[string]string{"tpu8": "no_price", "tpu9": "no_price"})
	}, record(4, 50, 100, on("tpu8")), record(4, 50, 200, on("tpu9")))
}

func TestLimitsTakeTheirPercentile(t *testing.T) {
	ranker(t, func(ask asker) {
		equal(t, "within 1 s", ask(question{MaxTTFT: 1}).Ranked[0].Point.Conc, 4)
		equal(t, "within 3 s", ask(question{MaxTTFT: 3}).Ranked[0].Point.Conc, 64)
		equal(t, "within 0.1 s", leftOut(ask(question{MaxTTFT: 0.1})), map[string]string{"b200": "over_ttft"})
		equal(t, "p90", ask(question{Percentile: "p90"}).Ranked[0].Interactivity, 40)
		equal(t, "a TTFT that is unknown", leftOut(ask(question{Percentile: "p90", MaxTTFT: 99})), map[string]string{"b200": "no_figure"})
	}, record(4, 50, 200, figure("median_ttft", 0.5), figure("p90_intvty", 40)), record(64, 10, 1000, figure("median_ttft", 3)))
}

func TestWithNoSpeedAskedAStricterPercentileSavesNoGPUs(t *testing.T) {
	ranker(t, func(ask asker) {
		for _, percentile := range []string{"median", "p99"} {
			e := ask(question{Percentile: percentile, Users: 640, Megawatts: 0.08}).Ranked[0]
			equal(t, percentile, []int64{e.Capacity.GPUs, e.Fleet.Users}, []int64{80, 640})
		}
	}, record(64, 50, 800, figure("output_tput_per_gpu", 400), figure("p99_intvty", 25)))
}

func TestALeadMustBeBeyondTheNoise(t *testing.T) {
	wide := func(r *model.Point) { r.Intervals = map[string]model.Interval{"tput_per_gpu": {800, 1200}} }
	for name, tc := range map[string]struct {
		second model.Point
		beyond bool
	}{
		"2% ahead":                       {record(4, 50, 980, on("mi355x")), false},
		"5% ahead":                       {record(4, 50, 950, on("mi355x")), true},
		"5% ahead of a wide interval":    {record(4, 50, 950, on("mi355x"), wide), false},
		"twice as good as a wide one is": {record(4, 50, 500, on("mi355x"), wide), true},
	} {
		r := rankUpstreams(question{Interactivity: 50}, record(4, 50, 1000), tc.second)
		equal(t, name, []bool{r.Ranked[0].Lead.BeyondNoise, r.Ranked[0].Contender, r.Ranked[1].Contender, strings.Contains(r.Verdict, "too close")},
			[]bool{tc.beyond, true, !tc.beyond, !tc.beyond})
	}
}

func TestDemandIsMetByWholeReplicas(t *testing.T) {
	ranker(t, func(ask asker) {
		capacity := func(replicas int64) *answer.Capacity {
			gpus := float64(8 * replicas)
			return &answer.Capacity{Replicas: replicas, GPUs: 8 * replicas, USDPerMonth: gpus * 3.6 * 730, KW: gpus}
		}
		for name, tc := range map[string]struct {
			q    question
			want *answer.Capacity
		}{
			"no demand":          {question{}, nil},
			"exactly two":        {question{Demand: 3200}, capacity(2)},
			"one token more":     {question{Demand: 3201}, capacity(3)},
			"output tokens":      {question{Demand: 3200, Tokens: "output"}, capacity(4)},
			"users":              {question{Users: 80}, capacity(5)},
			"the larger of both": {question{Users: 80, Demand: 1}, capacity(5)},
		} {
			tc.q.Interactivity = 50
			equal(t, name, ask(tc.q).Ranked[0].Capacity, tc.want)
		}
		e := ask(question{Interactivity: 40, Demand: 8400}).Ranked[0]
		equal(t, "between points, and at the faster", []*answer.Capacity{e.Capacity, e.PointCapacity}, []*answer.Capacity{capacity(3), capacity(6)})
	}, record(4, 50, 200, figure("output_tput_per_gpu", 100)), record(64, 30, 800, figure("output_tput_per_gpu", 400)))
}

func TestAUserIsChargedTheSpeedAskedFor(t *testing.T) {
	ranker(t, func(ask asker) {
		e := ask(question{Interactivity: 20, Users: 320, Megawatts: 0.02}).Ranked[0]
		equal(t, "GPUs for the users", e.Capacity.GPUs, 16)
		equal(t, "20 kW, at 8 a replica", []int64{e.Fleet.Replicas, e.Fleet.GPUs, e.Fleet.Users}, []int64{2, 16, 320})
		r := ask(question{Megawatts: 0.007})
		if r.Ranked[0].Fleet.GPUs != 0 || !strings.Contains(strings.Join(r.Notes, " "), "does not power one replica") {
			t.Errorf("7 kW buy %+v, with %q", r.Ranked[0].Fleet, r.Notes)
		}
	}, record(64, 50, 800, figure("output_tput_per_gpu", 400)))
}

// Of the four requests in flight, two and a half receive tokens at any time.
func TestUsersAreCountedByTheirTokensAndThatIsExplained(t *testing.T) {
	ranker(t, func(ask asker) {
		const why = "needs 40 replicas, and not the 25 that its concurrency of 4 suggests: 100 users at 80.0 tok/s each take 8,000 output tok/s, and a replica gives 200."
		r := ask(question{Users: 100})
		equal(t, strings.Join(r.Notes, " "), []any{r.Ranked[0].Capacity.Replicas, strings.Contains(strings.Join(r.Notes, " "), why)}, []any{int64(40), true})
		for _, q := range []question{{Users: 100, Interactivity: 50}, {Users: 100, Demand: 1e6}, {Demand: 1e6}} {
			equal(t, fmt.Sprint(q), strings.Contains(strings.Join(ask(q).Notes, " "), "suggests"), false)
		}
	}, record(4, 80, 50, figure("output_tput_per_gpu", 25)))
}

func TestADemandIsRankedByItsBill(t *testing.T) {
	tp := func(n int) reporttest.Edit {
		return func(p *model.Point) { p.Topology = model.OneServer(model.Parallelism{TP: n}) }
	}
	ranker(t, func(ask asker) {
		for demand, want := range map[float64][]any{
			500:   {"b200", 2, 2 * 3.6 * 730, "mi355x"},
			3000:  {"mi355x", 4, 4 * 3.6 * 730, "b200"},
			16000: {"b200", 8, 16 * 3.6 * 730, "mi355x"},
		} {
			r := ask(question{Interactivity: 50, Demand: demand})
			first := r.Ranked[0]
			equal(t, fmt.Sprint(demand), []any{first.Hardware, first.Point.GPUs, first.RankValue, r.Ranked[1].Hardware}, want)
		}
		r := ask(question{Interactivity: 50, Demand: 5000})
		equal(t, "a tie", r.Verdict, "B200 SGLang FP8 has the same bill as MI355X SGLang FP8, and is first by its cost for each token.")
		if r := ask(question{Interactivity: 50, Demand: 600}); r.Ranked[0].Lead.BeyondNoise || r.Ranked[0].RankInterval[1] != 2*r.Ranked[0].RankValue {
			t.Errorf("a replica that is just enough gives %v: %s", r.Ranked[0].RankInterval, r.Verdict)
		}
		equal(t, "half of 1k/1k is output", ask(question{Interactivity: 50, Users: 160}).Ranked[0].Capacity.GPUs, 16)
	}, record(64, 50, 1000), record(8, 50, 300, tp(2)), record(16, 50, 800, tp(4), on("mi355x")))
}

// 4 prefill and 32 decode GPUs give 3,200 output tokens a second. That is 100 for
// each decode GPU, and less than the 95 of an engine that is not disaggregated.
// Upstream divides by the decode GPUs alone, which flatters a disaggregated point.
func TestOutputIsRankedOverAllGPUs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agg_bmk.json")
	const common = `"infmax_model_prefix": "dsr1", "framework": "sglang", "precision": "fp8", "isl": 1024, "osl": 1024, "conc": 64, "median_intvty": 50`
	write(t, path, `[{"hw": "b200", `+common+`, "disagg": true, "is_multinode": true, "prefill_tp": 4, "prefill_num_workers": 1, "num_prefill_gpu": 4,
		"decode_tp": 32, "decode_num_workers": 1, "num_decode_gpu": 32, "tput_per_gpu": 177.7777777777778, "input_tput_per_gpu": 800, "output_tput_per_gpu": 100},
		{"hw": "mi355x", `+common+`, "tp": 8, "tput_per_gpu": 190, "input_tput_per_gpu": 95, "output_tput_per_gpu": 95}]`)
	read(t, "", []string{path}, func(r *store.Reader) {
		got := must(answer.Best(t.Context(), r, answer.Scope{}, question{By: "throughput", Tokens: "output", Users: 64}, prices()))
		equal(t, "order", order(got), []string{"mi355x", "b200"})
		e := got.Ranked[1]
		equal(t, "output", []float64{e.Throughput, e.Values["outputTputPerGpu"], float64(e.Capacity.GPUs)}, []float64{3200.0 / 36, 100, 36})
	})
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestAWinnerHasTheEvalOfItsOwnLaunch(t *testing.T) {
	dir := t.TempDir()
	const config = `"hw": "b200", "model_prefix": "dsr1", "framework": "sglang", "precision": "fp8", "isl": 1024, "osl": 1024, "conc": 4`
	eval := func(more string) string {
		return `{` + config + `, "task": "gsm8k", "em_strict_se": 0.01, ` + more + `}`
	}
	write(t, filepath.Join(dir, "19000000001/results_bmk/agg_bmk.json"), `[{`+config+`, "tp": 8, "tput_per_gpu": 100, "median_intvty": 50}]`)
	write(t, filepath.Join(dir, "19000000001/eval_results_all/agg_eval_all.json"), "["+eval(`"tp": 8, "em_strict": 0.86`)+"]")
	write(t, filepath.Join(dir, "19000000002/eval_results_all/agg_eval_all.json"), "["+eval(`"tp": 4, "em_strict": 0.9`)+","+
		eval(`"tp": 8, "em_strict": 1, "spec_decoding": "mtp"`)+","+strings.Replace(eval(`"tp": 4, "em_strict": 0.84, "limited": true, "gate_passed": false`), "gsm8k", "gpqa", 1)+"]")
	read(t, "", []string{dir}, func(r *store.Reader) {
		got := must(answer.Best(t.Context(), r, answer.Scope{}, question{}, prices()))
		var scores []any
		for _, e := range got.Ranked[0].Evals {
			scores = append(scores, e.Task, e.Score.Score, e.StdErr, e.SameLaunch)
		}
		equal(t, "evals", scores, []any{"gpqa", 0.84, 0.01, false, "gsm8k", 0.86, 0.01, true})
		if !strings.Contains(strings.Join(got.Notes, " "), "has not passed an eval") {
			t.Errorf("the notes do not name the failed gate: %q", got.Notes)
		}
	})
}

func TestALaunchThatFailedItsEvalIsNotRanked(t *testing.T) {
	dir := reporttest.Files(t, map[string]any{"agg.json": []reporttest.Row{
		reporttest.Point(4, 900), reporttest.Eval(4, 0.2, reporttest.Row{"gate_passed": false}), reporttest.Point(4, 100, reporttest.Row{"hw": "h200"}),
	}})
	read(t, "", []string{dir}, func(r *store.Reader) {
		got := must(answer.Best(t.Context(), r, answer.Scope{}, question{}, prices()))
		equal(t, "the winner and the loser", []string{got.Ranked[0].Hardware, got.LeftOut[0].Reason.Code}, []string{"h200", "failed_eval"})
	})
}

func TestEveryScoreIsHeldAgainstItsFloor(t *testing.T) {
	type row = reporttest.Row
	strict := floors.Table{Models: map[string]map[string]float64{"DSR1": {"gsm8k": 0.91}}}
	for name, tc := range map[string]struct {
		eval   row
		floors floors.Table
		winner string
	}{
		"no right answer":                {reporttest.Eval(4, 0), floors.Table{}, "h200"},
		"another topology of the config": {reporttest.Eval(4, 0, row{"tp": 4}), floors.Table{}, "h200"},
		"a part of the task, all wrong":  {reporttest.Eval(4, 0, row{"limited": true}), floors.Table{}, "h200"},
		"above the usual floor":          {reporttest.Eval(4, 0.9), floors.Table{}, "b200"},
		"below the model's floor":        {reporttest.Eval(4, 0.9), strict, "h200"},
		"a floor raised since its gate":  {reporttest.Eval(4, 0.9, row{"gate_passed": true}), strict, "h200"},
		"a floor that only its gate had": {reporttest.Eval(4, 0.4, row{"gate_passed": true}), floors.Table{}, "b200"},
	} {
		dir := reporttest.Files(t, map[string]any{"agg.json": []row{reporttest.Point(4, 900), tc.eval, reporttest.Point(4, 100, row{"hw": "h200"})}})
		read(t, "", []string{dir}, func(r *store.Reader) {
			r.Floors = tc.floors
			equal(t, name, must(answer.Best(t.Context(), r, answer.Scope{}, question{}, prices())).Ranked[0].Hardware, tc.winner)
		})
	}
}

func TestBadQuestionsAreRefused(t *testing.T) {
	for _, q := range []question{{By: "x"}, {Tokens: "x"}, {Tier: "x"}, {Percentile: "p1"}, {Interactivity: -1}, {Demand: math.NaN()}, {Users: math.Inf(1)}, {Megawatts: 1e11}} {
		if _, err := answer.Rank(answer.Subject{}, nil, q, prices()); !errors.As(err, new(answer.QuestionError)) {
			t.Errorf("%+v: got %v", q, err)
		}
	}
}

func TestFleetsEqualUpstreams(t *testing.T) {
	var v struct {
		Fleet []struct{ Input, Result map[string]float64 }
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/metrics.json"), &v); err != nil || len(v.Fleet) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, tc := range v.Fleet {
		in := tc.Input
		table := hardware.Default().With(hardware.Own{USDPerHour: map[string]float64{"x1": in["costPerGpuHour"]}, KW: map[string]float64{"x1": in["powerKwPerGpu"]}})
		p := curve.Row{Key: curve.Key{Hardware: "x1"}, Metrics: map[string]float64{"tput_per_gpu": in["tputPerGpu"], "output_tput_per_gpu": in["outputTputPerGpu"]}}.Member()
		var got map[string]float64
		if f := answer.NewFleet(in["mw"], 1, metric.FiguresOf(p, table), hardware.Tiers[0], in["interactivity"]); f != nil && f.GPUs > 0 {
			got = map[string]float64{"gpus": float64(f.GPUs), "fleetTokPerSec": f.TokensPerSecond, "concurrentUsers": float64(f.Users), "costPerHour": f.USDPerHour, "costPerMonth": f.USDPerMonth}
		}
		equal(t, "fleet", got, tc.Result)
	}
}
