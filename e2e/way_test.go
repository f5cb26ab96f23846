package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// serve starts a command that listens, and returns its URL. It is interrupted
// when the test ends.
func (p *project) serve(args ...string) (*call, string) {
	p.Helper()
	c := p.start("infersweep", append(args, "--listen", "127.0.0.1:0")...)
	p.Cleanup(func() {
		c.interrupt()
		p.wait(c, 0)
	})
	p.await("a URL", func() bool { return strings.Contains(c.stdout.String(), "http://") || c.ended() })
	_, address, ok := strings.Cut(c.stdout.String(), "http://")
	if !ok {
		p.Fatalf("%v ended:\n%s", args, &c.stderr)
	}
	return c, "http://" + strings.TrimSpace(address)
}

func (p *project) get(url string) string {
	p.Helper()
	response, err := http.Get(url)
	p.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		p.Fatalf("GET %s: status %d, %v: %s", url, response.StatusCode, err, body)
	}
	return string(body)
}

func TestDemoGoesTheWholeWay(t *testing.T) {
	parallel(t)
	p := newProject(t)
	demo, url := p.serve("demo", "--dir", ".")
	p.contains(demo.stdout.String(), "tokens/s a GPU (simulated)", "■ simwide sim FP8 (simulated)", "4. The cheapest set-up")
	p.contains(p.get(url+"/inference"), "<script")
	p.run(0, "validate")

	runs, err := runfolder.List(filepath.Join(p.dir, runfolder.RunsDir))
	p.check(err)
	if len(runs) != 3 {
		t.Fatalf("want the sweep, the regression and its explanation, and got %v", runs)
	}
	r, regressed := p.report(0, "runs", "show", filepath.Base(runs[0])), p.report(0, "runs", "show", filepath.Base(runs[1]))
	// A busy machine may make points suspect, or use up the explanation's budget.
	if r.Suspect+regressed.Suspect == 0 {
		p.contains(demo.stdout.String(), ": limit: ", "MTP (simulated): regression", "$/M tok", "Made-up prices")
	}
	if !strings.Contains(demo.stdout.String(), "The budget ran out") {
		p.contains(demo.stdout.String(), "Explained. KERNEL (unset → new)")
	}
	if recipe := p.read(filepath.Join(p.dir, "recipes", "demo-fp8-simfast-sim-mtp.yaml")); strings.Contains(recipe, "env:") {
		t.Errorf("the regression was left in the recipe:\n%s", recipe)
	}

	var records resultjson.Records
	p.check(runfolder.ReadJSON(filepath.Join(r.Dir, runfolder.AggregateFile), &records))
	if len(records) != 18 {
		t.Fatalf("the aggregate has %d points", len(records))
	}
	for i, record := range records {
		if !record.Simulated || record.Launch == nil {
			t.Errorf("point %d is not labelled, or has no launch: %+v", i, record)
		}
		records[i].Verdict = model.Valid // a busy machine may make some suspect
	}
	// The frontiers cross if no one curve holds the best of all points.
	var all []curve.Member
	fixed := slices.DeleteFunc(slices.Clone(records), func(r model.Point) bool { return r.Kind == model.Replay })
	for _, c := range curve.Group(fixed) {
		all = append(all, c.Points...)
	}
	leaders := map[string]bool{}
	for _, i := range curve.Frontier(all, model.MedianInteractivity, model.TotalThroughput) {
		leaders[all[i].Name()] = true
	}
	if len(leaders) < 2 {
		t.Errorf("the best points are all of %v", leaders)
	}
	// The agentic curve ends with more sessions than the cache holds.
	fits, _ := r.Points[len(r.Points)-2].Metric("measured_cache_hit_rate")
	if overflows, _ := r.Points[len(r.Points)-1].Metric("measured_cache_hit_rate"); fits < 0.8 || overflows > fits-0.1 {
		t.Errorf("the hit rate goes from %v to %v", fits, overflows)
	}

	elsewhere := newProject(t)
	elsewhere.run(0, "ingest", runs[0], runs[1], runs[2], "--db", "rebuilt.db")
	_, rebuilt := elsewhere.serve("serve", "--db", "rebuilt.db")
	for _, route := range []string{"/api/v1/benchmarks?model=demo", "/api/v1/availability"} {
		if first, second := p.get(url+route), p.get(rebuilt+route); first != second || !strings.Contains(first, `"simulated":true`) {
			t.Errorf("%s differs, or is not labelled:\n%s\n%s", route, first, second)
		}
	}
}

func TestLlamaServerGoesTheWholeWay(t *testing.T) {
	testbed.Slow(t)
	testbed.Program(t, "llama-server")
	p := newProject(t)
	p.run(0, "init", "--engine", "llama.cpp", "--model", testbed.TinyModel(t))
	if warnings := p.run(0, "validate").stderr.String(); warnings != "" {
		t.Errorf("init's project has warnings:\n%s", warnings)
	}
	r := p.report(0, "run")
	p.states(r, "done 3")
	for _, point := range r.Points {
		// The lengths are from 80% to 100% of the row's, although this model splits every word.
		in, _ := point.Metric("mean_input_tokens")
		out, _ := point.Metric("mean_output_tokens")
		if in < 102 || in > 129 || out < 25 || out > 32 || point.Simulated || point.EngineVersion == "" {
			t.Errorf("%v tokens in and %v out: %+v", in, out, point)
		}
	}
	_, url := p.serve("serve")
	var rows []struct{ Framework string }
	p.check(json.Unmarshal([]byte(p.get(url+"/api/v1/benchmarks?model=tiny")), &rows))
	if len(rows) != 3 || rows[0].Framework != "llama.cpp" {
		t.Errorf("the API has %+v", rows)
	}
}

func TestRowsThatDifferInOneSettingKeepTheirOwnFiles(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("infersweep.yaml", "pools: {box: {executor: local, pack: true, gpus-per-node: 8}}")
	const recipe = "engine: [infersweep, sim, '--listen=127.0.0.1:${port}', '--tp=${tp}', --ttft=5ms, --tpot=2ms]\nbench: {tokenizer: none, num-prompts: 4}\n"
	p.add("attention", "tp: 2, conc-list: [1]}, {tp: 2, dp-attn: true, conc-list: [1]", recipe+"env: {DP: '${dp_attn}'}")
	const workers = "conc-list: [1], prefill: {num-worker: %d, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}"
	p.add("workers", fmt.Sprintf(workers+"}, {"+workers, 1, 2),
		recipe+`roles: {router: {command: [test-router, "${host}:${port}"], args: [{each: decode, args: ["http://${host}:${port}"]}]}}`)
	r := p.report(0, "run")
	p.states(r, "done 1, done 1, done 1, done 1")
	fingerprints := map[string]bool{}
	for _, point := range r.Points {
		fingerprints[string(point.Fingerprint)] = true
	}
	if len(p.results()) != 4 || len(fingerprints) != 4 {
		t.Errorf("%d records with %d fingerprints", len(p.results()), len(fingerprints))
	}
}
