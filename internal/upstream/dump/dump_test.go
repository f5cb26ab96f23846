package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func decode(t *testing.T, text string) Row {
	t.Helper()
	row, err := Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return row
}

// with returns a row of one server, whose keys the given ones replace.
func with(t *testing.T, keys string) Row {
	return decode(t, `{"hw": "b200", "infmax_model_prefix": "dsr1", "isl": 8, "osl": 8, "tp": 4, "conc": 2, "tput_per_gpu": 100, `+keys+`}`)
}

func result(t *testing.T, row Row) Result {
	t.Helper()
	r, err := row.Result("bmk/agg_dsr1_8k1k_conc2_b200-nv_1.json")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSplitGivesEachObjectAndItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"[\n{\"a\":1},\n\n{}]":                `2 {"a":1}; 4 {}; `,
		"{\"a\":1}\n{}":                       `1 {"a":1}; 2 {}; `,
		`{"a":NaN,"b":-Infinity,"c":"a NaN"}`: `1 {"a":null,"b":null,"c":"a NaN"}; `,
		"[{},\n{]":                            "fault at 2",
		"{}\n\nnonsense":                      "fault at 3",
		"{}\n{\n\"a\": 1,\n}\n":               "fault at 4",
		"{}\n{\"a\": 1\n{}":                   "fault at 2",
		" ":                                   "fault at 0",
	} {
		items, line, err := Split([]byte(text))
		got := ""
		for _, item := range items {
			got += fmt.Sprintf("%d %s; ", item.Line, item.RawMessage)
		}
		if err != nil {
			got = fmt.Sprint("fault at ", line)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestKeysSayWhatARowIs(t *testing.T) {
	for text, want := range map[string]Kind{
		`{"hw": "b200"}`:                        KindResult,
		`{"hardware": "b200", "n_success": 1}`:  KindReliability,
		`{"b200": {"n_success": 1}}`:            KindRunStats,
		`{"benchmarks": []}`:                    KindUnofficialRun,
		`{"entries": [], "base_ref": "a"}`:      KindChangelog,
		`{"databaseId": 1, "createdAt": "day"}`: KindListedRun,
		`{"name": "a package"}`:                 KindUnknown,
	} {
		if got := decode(t, text).Kind(); got != want {
			t.Errorf("%s is of kind %d, want %d", text, got, want)
		}
	}
}

func TestAnOldRowTakesWhatItLacksFromItsFilesName(t *testing.T) {
	p := result(t, with(t, `"isl": null, "conc": "16", "mtp": "on", "framework": "dynamo-trt", "median_ttft": "0.5", "power_valid": true`)).Point
	if got, want := fmt.Sprintln(p.Sequence(), p.Node, p.Conc, p.SpecDecoding, p.Disagg), "8k/1k b200-nv_1 16 mtp true\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if diff := cmp.Diff(model.Metrics{"tput_per_gpu": 100, "median_ttft": 0.5, "power_valid": 1}, p.Metrics); diff != "" {
		t.Errorf("Metrics (-want +got):\n%s", diff)
	}
}

func TestGPUsAreCountedOnce(t *testing.T) {
	const api = `"hw": null, "hardware": "b200", "model": "dsr1", "metrics": {"tput_per_gpu": 1}, `
	for keys, want := range map[string]string{
		`"ep": 4`: "4: TP4 EP4",
		api + `"prefill_tp": 8, "prefill_ep": 8, "num_prefill_gpu": 64`:                                                  "8: TP8 EP8",
		api + `"is_multinode": true, "prefill_tp": 2, "prefill_num_workers": 1, "decode_tp": 2, "decode_num_workers": 1`: "2: 1×TP2",
		`"is_multinode": true, "prefill_tp": 2, "prefill_num_workers": 2, "decode_tp": 8, "decode_num_workers": 1`:       "12: prefill 2×TP2 + decode 1×TP8",
	} {
		p := result(t, with(t, keys)).Point
		if got := fmt.Sprintf("%d: %s", p.GPUs, p.Describe()); got != want {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestABadRowSaysWhatIsWrong(t *testing.T) {
	for keys, want := range map[string]string{
		`"hw": "unknown"`:             "names no hardware",
		`"infmax_model_prefix": null`: "names no model",
		`"conc": 1.5`:                 "conc is 1.5, not a count",
		`"conc": null`:                "has no conc",
		`"isl": null`:                 "has no isl and osl",
		`"tp": null`:                  "how many GPUs",
		`"tput_per_gpu": "fast"`:      `tput_per_gpu is "fast", not a number`,
		`"verdict": "good"`:           `verdict "good"`,
	} {
		if _, err := with(t, keys).Result("a.json"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

const replayKeys = `"scenario_type": "agentic-coding", "kv_offloading": "dram", "client": "infersweep", "replay": {"method_version": 3},
	"num_requests_total": 10, "num_requests_successful": 9, "server_metrics": {"cache": {"gpu_cache_hit_rate": 0.5}},
	"request_metrics": {"latency": {"itl": {"p50": 0.01, "p75": 0.02}, "full_response_itl": {"p50": 0.02, "p90": 0.05}}}`

func TestAReplaysFiguresAreFlattened(t *testing.T) {
	r := result(t, with(t, replayKeys))
	// The time over the whole response replaces the other at every percentile.
	want := model.Metrics{
		"tput_per_gpu": 100, "server_gpu_cache_hit_rate": 0.5, "median_full_response_itl": 0.02, "p90_full_response_itl": 0.05,
		"median_itl": 0.02, "p90_itl": 0.05, "median_intvty": 50, "p90_intvty": 20,
	}
	if diff := cmp.Diff(want, r.Point.Metrics); diff != "" {
		t.Errorf("Metrics (-want +got):\n%s", diff)
	}
	got := fmt.Sprintln(r.Point.Sequence(), r.Offloads, r.Point.Label, r.Point.MethodVersion, r.Succeeded, r.Requests)
	if want := "agentic-traces true infersweep 3 9 10\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if p := result(t, with(t, replayKeys+`, "num_requests_successful": 0`)).Point; p.Verdict != model.Failed {
		t.Errorf("a replay in which no request succeeded is %q", p.Verdict)
	}
}

func TestOurReplayReadsAsItsRowDoes(t *testing.T) {
	row := with(t, replayKeys)
	var record resultjson.Record
	if err := json.Unmarshal(encode(row), &record); err != nil {
		t.Fatal(err)
	}
	want, err := row.Result("a.json")
	if diff := cmp.Diff(want, ResultOf(record.Point)); err != nil || diff != "" {
		t.Errorf("error: %v; (-row +point):\n%s", err, diff)
	}
	if _, derived := record.Metrics["p90_intvty"]; derived {
		t.Error("the caller's point was changed")
	}
}

func TestAnEvalOfPartOfATaskIsSuspect(t *testing.T) {
	e, err := with(t, `"task": "GSM8K", "em_strict": 0.9, "limited": true, "gate_passed": false`).Eval("a.json")
	if err != nil || e.Task != "gsm8k" || e.Verdict != model.Suspect || *e.GatePassed || !maps.Equal(e.Scores, map[string]float64{"em_strict": 0.9}) {
		t.Errorf("got %s %s %v, error %v", e.Task, e.Verdict, e.Scores, err)
	}
	for _, keys := range []string{`"task": "t"`, `"task": "t", "score": 1, "verdict": "failed"`} {
		if _, err := with(t, keys).Eval("a.json"); err == nil || !strings.Contains(err.Error(), "no score") {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestOnlyUpstreamsOwnRunsAreOfficial(t *testing.T) {
	const page = "https://github.com/SemiAnalysisAI/InferenceX/actions/runs/77"
	for keys, want := range map[string]Origin{
		`"run_url": "` + page + `/attempts/2"`:            {RunID: "77", URL: page, Attempt: 2, Official: true},
		`"run_url": "` + page + `", "standing": "staged"`: {RunID: "77", URL: page},
		`"run_url": "https://example.com/runs/5"`:         {RunID: "5", URL: "https://example.com/runs/5"},
		`"date": "2026-01-01", "date_assumed": true`:      {Date: "2026-01-01", DateAssumed: true},
	} {
		if got, named := decode(t, `{"hardware": "b200", `+keys+`}`).Origin(); !named || got != want {
			t.Errorf("%s: got %+v, want %+v", keys, got, want)
		}
	}
	if _, named := with(t, `"date": "2026-01-01"`).Origin(); named {
		t.Error("the row of an artifact names a run")
	}
}

func TestMoreSuccessesThanJobsAreRefused(t *testing.T) {
	got, faults := decode(t, `{"h200": {"n_success": 3, "total": 2}, "b200-nv": {"n_success": 1, "total": "2"}}`).RunStats()
	if want := []Jobs{{Label: "b200-nv", Succeeded: 1, Total: 2}}; !slices.Equal(got, want) || len(faults) != 1 {
		t.Errorf("got %v and %v, want %v and one fault", got, faults, want)
	}
}

func TestAChangelogReadsAsItWasWritten(t *testing.T) {
	want := []ChangelogEntry{{BaseRef: "a", HeadRef: "b", ConfigKeys: []string{"k*"}, Description: "one\ntwo", PRLink: new("https://example.com/1"), AppendOnly: true}}
	got, err := ParseChangelog(encode(ChangelogRow(want)))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error: %v; (-want +got):\n%s", err, diff)
	}
	if got := decode(t, `{"entries": {"pr-link": "to be added", "config-keys": "k"}}`).Changelog(); got[0].PRLink != nil || got[0].ConfigKeys[0] != "k" {
		t.Errorf("got %+v, want one key and no link", got)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte("[{\"a\": NaN},\n1]"))
	f.Add([]byte("{}\n{"))
	f.Fuzz(func(t *testing.T, data []byte) {
		items, _, _ := Split(data)
		for _, item := range items {
			if !json.Valid(item.RawMessage) || item.Line < 1 || item.Line > 1+bytes.Count(data, []byte("\n")) {
				t.Errorf("%q at line %d", item.RawMessage, item.Line)
			}
		}
	})
}
