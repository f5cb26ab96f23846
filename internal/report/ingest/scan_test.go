package ingest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestResultsReadTheSameHoweverTheyWereSaved(t *testing.T) {
	rows := []row{point(4, 200), point(8, 350)}
	text := string(reporttest.Bytes(t, rows))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	check(t, err)
	artifact := files{"results_bmk/agg_bmk.json": text}
	summary := func(b *Batch) string {
		if len(b.Runs) != 1 || len(b.Refused) > 0 {
			return fmt.Sprintf("%d runs, and %v", len(b.Runs), b.Refused)
		}
		return fmt.Sprint(b.Runs[0].ID, string(encode(b.Runs[0].Points)))
	}
	want := summary(scanFiles(t, artifact))
	for name, content := range map[string]files{
		"BOM and CRLF":   {"a.json": "\uFEFF\r\n" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n\r\n"},
		"UTF-16":         {"a.json": utf16},
		"gzip":           {"a.json.gz": gzipped([]byte(text))},
		"a row a line":   {"a.json": string(encode(rows[0])) + "\n\n" + string(encode(rows[1]))},
		"a row a file":   {"bmk_a/a.json": rows[0], "bmk_b/b.JSON": rows[1], "notes.txt": "", "package.json": "{}"},
		"Python's NaN":   {"a.json": strings.ReplaceAll(text, `"conc"`, `"std_ttft": NaN, "p99_ttft": -Infinity, "conc"`)},
		"zip":            {"a.zip": zipOf(t, files{"agg_bmk.json": text, "__MACOSX/._agg_bmk.json": "\x00"})},
		"a zip each":     {"bmk_a.zip": zipOf(t, files{"a.json": rows[0]}), "bmk_b.zip": zipOf(t, files{"b.json": rows[1]})},
		"tar.gz":         {"a.tar.gz": tarOf(t, artifact)},
		"zips in a tar":  {"a.tgz": tarOf(t, files{"results_bmk.zip": zipOf(t, files{"agg_bmk.json": text})})},
		"unofficial-run": {"a.json": row{"benchmarks": rows, "evaluations": []row{}}},
	} {
		if diff := cmp.Diff(want, summary(scanFiles(t, content))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestRunsAreToldApart(t *testing.T) {
	fromAPI := func(url string) row {
		return row{
			"hardware": "h200", "model": "dsr1", "isl": 1024, "osl": 1024, "conc": 4, "prefill_tp": 8, "prefill_ep": 8, "num_prefill_gpu": 64,
			"metrics": row{"tput_per_gpu": 9}, "date": "2026-05-13", "run_url": url,
		}
	}
	b := scanFiles(t, files{
		"18300000001/bmk_a/agg_dsr1_8k1k_conc4_b200-nv_1.json": point(4, 200, row{"isl": nil, "osl": nil}),
		"list.json": []row{{"databaseId": 18300000001, "createdAt": "2025-10-07T23:00:00Z"}},
		"api.json":  []row{fromAPI("https://github.com/SemiAnalysisAI/InferenceX/actions/runs/77/attempts/2")},
		"one.tgz":   tarOf(t, files{"results_bmk/agg_bmk.json": point(4, 1)}),
		"two.tgz":   tarOf(t, files{"results_bmk/agg_bmk.json": point(4, 2)}),
	})
	if len(b.Runs) != 4 || len(b.Refused) > 0 {
		t.Fatalf("got %d runs and %v, want 4", len(b.Runs), b.Refused)
	}
	var got []string
	for _, run := range b.Runs[:2] {
		p := run.Points[0]
		got = append(got, fmt.Sprintln(run.ID, run.Attempt, run.StartedAt.Format(time.DateOnly), run.Standing, p.Sequence(), p.GPUs, p.Node))
	}
	if want := []string{"77 2 2026-05-13 official 1k/1k 8 \n", "18300000001 1 2025-10-07 unofficial 8k/1k 8 b200-nv_1\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOurReplaysNeverShareACurveWithAIPerfs(t *testing.T) {
	replayed := func(client, label any) row {
		return point(4, 200, row{"scenario_type": "agentic-coding", "isl": nil, "osl": nil, "client": client, "label": label})
	}
	for _, tc := range []struct {
		a, b row
		same bool
	}{
		{replayed(nil, nil), replayed("aiperf", nil), true},
		{replayed(nil, nil), replayed("infersweep", nil), false},
		{replayed("aiperf", "tuned"), replayed("infersweep", "tuned"), false},
		{replayed("infersweep", "replay 0a1b2c"), replayed("infersweep", "replay ffffff"), false},
	} {
		inFolder := Folder{Dir: reporttest.Files(t, files{
			runfolder.RunFile: runfolder.Run{FormatVersion: 1, ID: 1, StartedAt: time.Now()}, "jobs/j/a/result.json": tc.a, "jobs/j/b/result.json": tc.b,
		})}
		ours, err := inFolder.Read()
		check(t, err)
		for _, run := range []*Run{ours, scanFiles(t, files{"agg_bmk.json": []row{tc.a, tc.b}}).Runs[0]} {
			if a, b := run.Points[0].Curve(), run.Points[1].Curve(); (a == b) != tc.same || a.Sequence() != "agentic-traces" {
				t.Errorf("the curves are %+v and %+v; want them equal: %v", a, b, tc.same)
			}
		}
	}
}

func TestSamplesAreJudgedByTheStrictFilter(t *testing.T) {
	b := scanFiles(t, reporttest.EvalFolder("eval_dsr1", 32))
	data, err := b.Runs[0].Evals[0].Samples.Read()
	check(t, err)
	var samples []Sample
	check(t, json.Unmarshal(data, &samples))
	want := Sample{
		DocID: 1, Prompt: "Q: <b>2 + 2", Question: "<b>2 + 2", Target: "4", Response: "It is 4", Extracted: "4",
		Metrics: map[string]float64{"exact_match,strict-match": 0, "exact_match,flexible-extract": 1},
	}
	if diff := cmp.Diff(want, samples[1]); diff != "" || len(samples) != 3 || !samples[0].Passed {
		t.Errorf("got %+v (-want +got):\n%s", samples, diff)
	}
}

func TestLongFilesAreThinnedEvenly(t *testing.T) {
	var requests strings.Builder
	for i := range maxRequests + 1 {
		fmt.Fprintf(&requests, "{\"n\":%d}\n", i)
	}
	dir := reporttest.Files(t, files{"requests": requests.String(), "log": strings.Repeat("early line\n", 30_000) + "last\n"})
	data, err := readRequests(filepath.Join(dir, "requests"))
	check(t, err)
	var kept Requests
	check(t, json.Unmarshal(data, &kept))
	if kept.Total != maxRequests+1 || len(kept.Requests) != maxRequests/2+1 || string(kept.Requests[3]) != `{"n":6}` {
		t.Errorf("kept %d of %d requests", len(kept.Requests), kept.Total)
	}
	log, err := readLogTail(filepath.Join(dir, "log"))
	if err != nil || len(log) > MaxLogSize+100 || !strings.HasSuffix(string(log), "line\nlast\n") || !strings.Contains(string(log[:80]), "]\nearly line\n") {
		t.Errorf("kept %d bytes of the log; error: %v", len(log), err)
	}
}

// A worker that is declared as both roles, or that shares its GPUs between kinds of
// parallelism, must not halve or multiply the throughput for each GPU.
func TestEachGPUIsCountedOnce(t *testing.T) {
	oneWorker := row{"hw": nil, "hardware": "b200", "model": "dsr1", "is_multinode": true, "disagg": false, "metrics": row{"tput_per_gpu": 200}}
	for _, role := range []string{"prefill", "decode"} {
		oneWorker[role+"_tp"], oneWorker[role+"_num_workers"], oneWorker["num_"+role+"_gpu"] = 2, 1, 2
	}
	for _, tc := range []struct {
		changes     row
		gpus        int
		parallelism string
	}{
		{oneWorker, 2, "1×TP2"},
		{row{"tp": 4, "ep": 4, "dp_attention": "true"}, 4, "TP4 EP4 DPA"},
		{row{"tp": 8, "dcp_size": 8}, 8, "TP8 DCP8"},
		{row{"tp": 1, "pcp_size": 8}, 8, "TP1 PCP8"},
		{row{"tp": 72, "framework": "dynamo-sglang", "disagg": nil}, 72, "72 GPUs for both roles"},
	} {
		p := scanFiles(t, files{"agg_bmk.json": point(4, 200, tc.changes)}).Runs[0].Points[0]
		if p.GPUs != tc.gpus || p.DescribeTopology() != tc.parallelism {
			t.Errorf("got %d GPUs as %s, want %d as %s", p.GPUs, p.DescribeTopology(), tc.gpus, tc.parallelism)
		}
	}
}

// The real API rows count TP × EP GPUs on one server, and call its evals disaggregated.
func TestUpstreamsFaultsAreMended(t *testing.T) {
	testbed.Slow(t)
	b := scan(t, testbed.Shared(t, "data/results/api"))
	points, evals := 0, 0
	for _, run := range b.Runs {
		points, evals = points+len(run.Points), evals+len(run.Evals)
		for _, p := range run.Points {
			if !p.Multinode && !p.Disagg && p.GPUs != p.TP {
				t.Fatalf("%d GPUs for %s", p.GPUs, p.DescribeTopology())
			}
		}
		for _, e := range run.Evals {
			if !e.Multinode && e.Disagg {
				t.Fatalf("one server is disaggregated: %+v", e)
			}
		}
	}
	if points != 1858 || evals != 1004 || len(b.Refused) > 0 {
		t.Errorf("got %d points, %d evals and %v", points, evals, b.Refused)
	}
}

func FuzzRows(f *testing.F) {
	for _, seed := range []any{
		[]row{point(4, 200)}, reporttest.Eval(4, 0.9), reporttest.Changelog(), row{"b200": row{"n_success": 1, "total": 2}},
		point(4, 1, row{"scenario_type": "agentic", "request_metrics": row{"latency": row{"itl": row{"p90": 0}}}, "prefill_tp": 2, "decode_num_workers": 1}),
		row{"hardware": "h200", "model": "m", "date": "2026-01-01", "run_url": "https://example.com/runs/1", "n_success": 1, "total": 1},
	} {
		f.Add(encode(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, run := range scanFiles(t, files{"agg_1k1k.json": data}).Runs {
			for _, p := range run.Points {
				if _, err := json.Marshal(p); err != nil || p.GPUs <= 0 || p.Conc <= 0 {
					t.Errorf("a point of %d GPUs at %d; error: %v", p.GPUs, p.Conc, err)
				}
			}
			if run.ID < 1 || run.ID > runfolder.MaxRunID {
				t.Errorf("a run with the id %d", run.ID)
			}
		}
	})
}

func FuzzPower(f *testing.F) {
	f.Add([]byte("time_unix,node,index,power_w\n1.5,n1,0,300\n2,n1,0,N/A\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if out, err := readPower(filepath.Join(reporttest.Files(t, files{runfolder.GPUSamplesFile: data}), runfolder.GPUSamplesFile)); err == nil && !json.Valid(out) {
			t.Errorf("got %q", out)
		}
	})
}
