package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/testbed"
)

// planted is a recipe whose point is one request. Its effects are far larger than
// what a busy machine adds.
func planted(env string, args ...string) string {
	return fmt.Sprintf("env: {%s}\nargs: [--ttft=60ms, --tpot=15ms, --boot-noise=2%%, %s]\nbench: {num-prompts: 1, num-warmups: 0}\n", env, strings.Join(args, ", "))
}

const onePoint = "tp: 1, conc-list: [1]"

type experimentReport struct {
	sweep.Report
	Experiment experiment.Summary
}

func decode[T any](p *project, text string) (v T) {
	p.Helper()
	p.check(json.Unmarshal([]byte(text), &v))
	return v
}

func printed[T any](p *project, args ...string) T {
	p.Helper()
	return decode[T](p, p.run(0, append(args, "--format", "json")...).stdout.String())
}

// page returns what the API gives of a run.
func (p *project) page(id any) string {
	p.Helper()
	_, url := p.serve("serve")
	response, err := http.Get(fmt.Sprint(url, "/api/v1/runs/", id))
	p.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.check(err)
	return string(body)
}

func TestVariantsAlternateAndTheWinnerIsSaved(t *testing.T) {
	parallel(t)
	p := newProject(t)
	recipe := "# mine\nlabel: own\n" + planted("", "'--effect=KERNEL=slow:-60%'")
	p.add("key", onePoint, recipe)
	run := p.start("infersweep", "run", "--vary", "env.KERNEL=slow,fast", "--vary", "arg.max-batch=4,0", "--repeat", "3", "--interactivity", "1")
	p.await("two boots", func() bool { return len(p.results()) >= 2 })
	run.interrupt()
	p.contains(p.wait(run, 1).stderr.String(), "run --resume")
	before := p.results()

	p.write("recipes/key.yaml", "args: [--fault=exit-at-boot]") // a resume goes by the run's folder
	r := printed[experimentReport](p, "run", "--resume", "latest")
	var order []string
	for _, job := range r.Jobs {
		order = append(order, strings.NewReplacer("KERNEL_", "", "_max-batch_", "").Replace(job.Name[5:]))
	}
	if got := strings.Join(order, " "); got != "slow4 slow0 fast4 fast0 slow4 fast4 slow4 fast4" {
		t.Errorf("the boots were %s", got)
	}
	for path, text := range before {
		if p.read(path) != text {
			t.Errorf("%s was measured again", path)
		}
	}
	const winner = "env.KERNEL=fast arg.max-batch=4"
	s := r.Experiment
	if s.Variants[1].State != experiment.Infeasible || s.Variants[3].Cause == nil || s.Winner == nil || s.Winner.Variant != winner || s.Comparisons[0].Entries[1].Effect.Change < 0.5 {
		t.Fatalf("got %+v", s)
	}
	page := decode[struct {
		Points     []struct{ Name string }
		Experiment experiment.Summary
	}](p, p.page(r.ID))
	if len(page.Points) != 2 || !strings.Contains(page.Points[0].Name, winner) || page.Experiment.Conclusion != s.Conclusion {
		t.Errorf("the API gives %+v", page)
	}
	p.contains(p.run(0, "runs", "show").stdout.String(), "key · own "+winner, "Infeasible: env.KERNEL=slow arg.max-batch=0", "Winner for", "simulated")
	// An experiment never becomes official.
	p.contains(p.run(1, "runs", "publish", "latest").stderr.String(), "is an experiment")
	p.contains(newProject(t).run(1, "runs", "stage", fmt.Sprint(r.ID), "--db", filepath.Join(p.dir, ".infersweep/results.db")).stderr.String(), "is an experiment")
	p.contains(p.run(1, "ingest", r.Dir, "--standing", "official").stderr.String(), "is an experiment")

	p.contains(p.run(1, "results", "best", "--save").stderr.String(), "was not saved", "--fault (unset → exit-at-boot)")
	p.write("recipes/key.yaml", recipe)
	p.run(0, "results", "best", "--variant", "env.KERNEL=slow arg.max-batch=4", "--save", "slow.yaml")
	p.contains(p.read(filepath.Join(p.dir, "slow.yaml")), "KERNEL: slow")
	p.run(0, "results", "best", "--save")
	p.contains(p.read(filepath.Join(p.dir, "recipes/key.yaml")), "# mine")
	p.contains(p.read(filepath.Join(p.dir, "recipes/key.yaml.~1~")), recipe)
	p.contains(p.run(0, "run", "--dry-run").stdout.String(), "KERNEL=fast ", "--max-batch 4")
}

func TestASearchMeasuresOnlyItsFinalistsInFull(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", onePoint, planted("", "'--effect=A=1:-60%'", "'--effect=B=2:-60%'"))
	s := printed[experimentReport](p, "run", "--vary", "env.A=1,2", "--vary", "env.B=1,2", "--budget", "1h", "--repeat", "2").Experiment
	if s.Winner == nil || s.Winner.Variant != "env.A=2 env.B=1" || s.Variants[1].State != experiment.Screened {
		t.Errorf("got %+v", s)
	}
	p.contains(p.run(1, "run", "--vary", "arg.max-batch=0,-1").stderr.String(), "no variant could be measured")
}

func TestExplainNamesTheFirstBadImage(t *testing.T) {
	parallel(t)
	p := newProject(t)
	measure := func(image, env string) string {
		p.configs = ""
		p.add("key", onePoint, planted("IMAGE: '${image}', "+env, "'--effect=IMAGE=v3:-60%'", "'--effect=IMAGE=v4:-60%'"))
		p.write("configs/test-master.yaml", strings.Replace(p.configs, "image: none", "image: "+image, 1))
		return fmt.Sprint(p.report(0, "run").ID)
	}
	good, again, bad := measure("v1", ""), measure("v1", ""), measure("v4", "HARMLESS: 1")
	if r := printed[explain.Report](p, "explain", good, again); r.Verdict != "noise" || r.Boots != 0 || r.Causes == nil {
		t.Errorf("two runs of one launch gave %+v", r)
	}
	p.contains(p.run(0, "explain", good, bad, "--dry-run", "--format", "markdown").stdout.String(), "| image | v1 | v4 |", "| HARMLESS | unset | 1 |")
	if r := printed[explain.Report](p, "explain", good, bad, "--budget", "1ms"); r.Verdict != "undecided" || !r.OutOfBudget || r.Boots != 1 {
		t.Errorf("no budget gave %+v", r)
	}

	booted := len(p.results())
	run := p.start("infersweep", "explain", good, bad, "--images", "v2", "v3", "--min-effect", "25")
	p.await("two boots", func() bool { return len(p.results()) >= booted+2 })
	run.interrupt()
	p.contains(p.wait(run, 1).stdout.String(), "cut short")
	r := printed[explain.Report](p, "run", "--resume", "latest")
	if r.Verdict != "explained" || len(r.Causes) != 1 || r.Causes[0].Name != "image" || r.Causes[0].Bisection.FirstBad != "v3" {
		t.Fatalf("got %+v", r)
	}
	// Its boots are no points, and its run is labelled all the same.
	_, url := p.serve("serve")
	if runs := p.get(url + "/api/v1/runs"); strings.Count(runs, `"simulated":true`) != 5 {
		t.Errorf("not all five runs are simulated in %s", runs)
	}
	if page := decode[struct{ Explanation explain.Report }](p, p.page(bad)); page.Explanation.Summary != r.Summary {
		t.Errorf("the bad run's page has %+v", page)
	}
	if points := p.report(0, "runs", "show", fmt.Sprint(r.Run)).Points; len(points) > 0 {
		t.Errorf("the reruns lie on a curve: %+v", points)
	}
}

func TestExplainRerunsAScriptAsItWas(t *testing.T) {
	parallel(t)
	p := newProject(t, testbed.Podman(t), "HF_HUB_CACHE="+t.TempDir())
	p.upstreamConfig("vllm", onePoint)
	p.write("infersweep.yaml", "pools: {box: {executor: local, gpus-per-node: 1, container: podman, fetch: false}}")
	var ids []string
	for _, throughput := range []string{"1000", "700"} {
		p.write(script, rawFile+`raw 1 100 800 | sed 's/"total_token_throughput": 1000/"total_token_throughput": `+throughput+`/' > $RESULT_FILENAME.json`)
		ids = append(ids, fmt.Sprint(p.report(0, "run").ID))
	}
	p.write(script, "exit 1")
	r := printed[explain.Report](p, "explain", ids[0], ids[1])
	if len(r.Causes) != 1 || r.Causes[0].Name != "script" || r.Causes[0].Effect.String() != "-30.0% (-30.0 to -30.0)" {
		t.Errorf("got %+v", r)
	}
}

func TestACommandBecomesARunAndARunAScript(t *testing.T) {
	parallel(t)
	testbed.Program(t, "curl")
	p := newProject(t)
	p.run(0, "init", "--from", "MODE='a b' infersweep sim --model m --tp 2 --ttft 5ms --tpot 2ms", "--isl", "40")
	point := p.report(0, "run", "--conc", "2").Points[0]
	script := p.run(0, "runs", "show", "--repro", "--port", fmt.Sprint(testbed.FreePort(t))).stdout.String()
	p.contains(script, "MODE='a b' infersweep sim ", "--tp 2")

	elsewhere := newProject(t, "no_proxy=127.0.0.1")
	elsewhere.write("repro.sh", strings.Replace(script, "--ignore-eos", "--ignore-eos --format json >out.json", 1))
	elsewhere.wait(elsewhere.start("sh", "repro.sh"), 0)
	again := decode[map[string]any](p, p.read(filepath.Join(elsewhere.dir, "out.json")))
	for _, key := range []string{"completed", "total_input_tokens", "total_output_tokens"} {
		if want, _ := point.Metric(key); again[key] != want {
			t.Errorf("%s is %v, and was %v", key, again[key], want)
		}
	}
}

func TestRepeatsStayOnOneNodeOfACluster(t *testing.T) {
	parallel(t)
	p := newSlurmProject(t, testbed.Slurm(t), "")
	p.add("key", onePoint, planted(""))
	r := printed[experimentReport](p, "run", "--vary", "tp=1,16", "--repeat", "2")
	if v := r.Experiment.Variants[1]; v.State != experiment.Infeasible || len(r.Jobs) != 2 {
		t.Fatalf("a variant that no node holds is %+v, with jobs %+v", v, r.Jobs)
	}
	pinned := func(job string) bool { return strings.Contains(job, `"node": "`+r.Jobs[0].Node+`"`) }
	if jobs := slices.Collect(maps.Values(p.files("0002-*/job.json"))); r.Jobs[1].Node != r.Jobs[0].Node || !slices.ContainsFunc(jobs, pinned) {
		t.Errorf("the boots ran as %+v", r.Jobs)
	}
}
