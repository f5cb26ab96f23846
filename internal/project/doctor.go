package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// The states of a [Finding]. What is absent is needed only for some work, and
// a problem stops work that this project asks for.
const (
	Present = "ok"
	Absent  = "absent"
	Problem = "problem"
)

// A Finding is one thing that the machine or the project has or lacks.
type Finding struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Found  string `json:"found"`
	Fix    string `json:"fix,omitempty"`
}

func judge(name string, err error, lacking, found string) Finding {
	if err != nil {
		return Finding{name, lacking, err.Error(), diag.Fix(err)}
	}
	return Finding{name, Present, found, ""}
}

// Doctor looks at this machine and at the project, if the working folder is one.
// It starts no engine, changes no file of the project, and downloads only each model's config.json.
func Doctor(ctx context.Context) []Finding {
	machine := executor.ThisMachine(ctx)
	const streams = 4096
	findings := []Finding{
		programs("git", "install git; changelog, review and the bot need it", "git"),
		gpus("GPUs", machine),
		programs("containers", "install one of them to run engines from their images", container.Docker, container.Podman, container.Apptainer),
	}
	for _, kind := range kinds.All {
		if client := kind.Client; client != nil {
			findings = append(findings, programs(client.Title, client.Fix, client.Program))
		}
	}
	findings = append(findings, judge("connections", load.CheckStreams(streams), Absent, fmt.Sprintf("room for %d streams", streams)), hubCache())
	if err := exists(os.DirFS(".")); err != nil {
		return append(findings, engines(ctx), judge("project", err, Absent, ""))
	}
	return append(findings, projectFindings(ctx, machine)...)
}

// programs looks for any of these on the PATH.
func programs(name, fix string, candidates ...string) Finding {
	var found []string
	for _, program := range candidates {
		if path, err := exec.LookPath(program); err == nil {
			found = append(found, path)
		}
	}
	if found == nil {
		return Finding{name, Absent, "not on the PATH: " + strings.Join(candidates, ", "), fix}
	}
	return Finding{name, Present, strings.Join(found, ", "), ""}
}

func gpus(name string, m executor.Machine) Finding {
	switch {
	case m.Err != nil:
		return Finding{name, Problem, m.Err.Error(), cmp.Or(diag.Fix(m.Err), "repair the GPU driver")}
	case len(m.Devices) == 0:
		return Finding{name, Absent, "nvidia-smi and amd-smi show none", "install the driver; llama.cpp, the CPU builds of vLLM and SGLang, sim and remote endpoints need no GPU here"}
	}
	found := fmt.Sprintf("%d × %s", len(m.Devices), m.Name)
	if m.Driver != "" {
		found += ", driver " + m.Driver
	}
	return Finding{name, Present, found, ""}
}

// engines looks for the engines that run without a container.
func engines(ctx context.Context) Finding {
	var found, fixes []string
	for _, name := range recipe.Engines() {
		p, _ := recipe.LookupPreset(name)
		release, installed := place{}.findEngine(ctx, p)
		switch {
		case p.Simulated:
		case installed:
			found = append(found, strings.TrimSpace(name+" "+release))
		default:
			fixes = append(fixes, "for "+name+", "+p.Install)
		}
	}
	if found == nil {
		return Finding{"engines", Absent, "none is installed", strings.Join(fixes, "; ")}
	}
	return Finding{"engines", Present, strings.Join(found, ", "), ""}
}

func hubCache() Finding {
	dir, err := hub.CacheDir()
	if os.Getenv("HF_TOKEN") != "" {
		dir += "; HF_TOKEN is set"
	}
	return judge("Hub cache", err, Absent, dir)
}

func projectFindings(ctx context.Context, machine executor.Machine) []Finding {
	faults, configs, err := Validate(catalog.Files{})
	if n := len(errorsOf(faults)); err == nil && n > 0 {
		first := errorsOf(faults)[0]
		err = diag.WithFix(fmt.Errorf("%s, first at %s: %s", diag.Count(n, "fault"), first.Place, first.Message), "see them all with: infersweep validate")
	}
	findings := []Finding{judge("project", err, Problem, diag.Count(configs, "config"))}
	if err != nil {
		return findings
	}
	p, err := Open()
	var plan *sweep.Plan
	if err == nil {
		plan, err = p.Plan(ctx, Request{}, machine)
	}
	if err == nil {
		err = plan.CheckModels(ctx)
	}
	if err != nil {
		return append(findings, judge("sweep", err, Problem, ""))
	}
	return slices.Concat(findings, poolFindings(ctx, p.Settings.Pools), sweepFindings(plan), runtimeFindings(ctx, p.Settings.Pools), []Finding{storeFinding(ctx, p.Settings.Store)})
}

func errorsOf(faults diag.List) diag.List {
	return slices.DeleteFunc(faults.Sorted(), func(f diag.Fault) bool { return f.Severity != diag.Error })
}

// sweepFindings gives the first of each kind of fault that would refuse a job.
func sweepFindings(plan *sweep.Plan) []Finding {
	faults := errorsOf(plan.Faults)
	if len(faults) == 0 {
		runnable, _ := plan.Points()
		return []Finding{{"sweep", Present, fmt.Sprintf("%s in %s can start", diag.Count(runnable, "point"), diag.Count(len(plan.Jobs), "job")), ""}}
	}
	var findings []Finding
	count := map[string]int{}
	for _, f := range faults {
		count[f.Rule]++
	}
	for _, f := range faults {
		if n := count[f.Rule]; n > 1 {
			findings = append(findings, Finding{"sweep", Problem, fmt.Sprintf("%s (and %d like it: see run --dry-run)", f.Message, n-1), f.Fix})
		} else if n == 1 {
			findings = append(findings, Finding{"sweep", Problem, f.Message, f.Fix})
		}
		count[f.Rule] = 0
	}
	return findings
}

// poolFindings looks at the pools that share no disk with this machine.
func poolFindings(ctx context.Context, pools []executor.Pool) (findings []Finding) {
	for _, pool := range pools {
		if kinds.Of(pool).SameDisk {
			continue
		}
		name := "pool " + pool.Name
		found, err := kinds.Describe(ctx, pool, executor.Machine{})
		size := diag.Count(found.Nodes, "machine")
		if found.Nodes == executor.UnknownNodes {
			size = "it answers"
		}
		findings = append(findings, judge(name, err, Problem, size))
		if err != nil {
			continue
		}
		if found.UnknownGPUs != nil {
			findings = append(findings, judge(name, found.UnknownGPUs, Absent, ""))
		} else if len(found.Missing) == 0 || found.Machine.Err == nil {
			findings = append(findings, gpus(name, found.Machine))
		}
		for _, missing := range found.Missing {
			findings = append(findings, judge(name, missing, Problem, ""))
		}
		if pool.Container.Runtime == "" && len(found.Runtimes) > 0 {
			findings = append(findings, judge(name, place{pool: pool}.tryRuntime(ctx, found.Runtimes[0]), Absent, found.Runtimes[0]+" answers"))
		}
	}
	return findings
}

// runtimeFindings tries the container runtimes of the pools whose machines can be asked.
func runtimeFindings(ctx context.Context, pools []executor.Pool) (findings []Finding) {
	triedHere := map[string]bool{}
	for _, pool := range pools {
		runtime, there := pool.Container.Runtime, place{pool: pool}
		if runtime == "" || !there.canRun() || there.isHere() && triedHere[runtime] {
			continue
		}
		triedHere[runtime] = triedHere[runtime] || there.isHere()
		err := there.tryRuntime(ctx, runtime)
		if err != nil {
			err = diag.WithFix(err, "%s, or choose another container for pool %q", diag.Fix(err), pool.Name)
		}
		findings = append(findings, judge(runtime, err, Problem, "it answers"))
	}
	return findings
}

// tryRuntime finds out whether a container runtime works. A client may be installed without its engine.
func (p place) tryRuntime(ctx context.Context, runtime string) error {
	word := "info"
	if runtime == container.Apptainer || runtime == container.Enroot {
		word = "version"
	}
	_, err := p.run(ctx, runtime, word)
	if err == nil {
		return nil
	}
	return diag.WithFix(fmt.Errorf("%s does not work: %w", runtime, err), "make `%s %s` work for this user", runtime, word)
}

func storeFinding(ctx context.Context, location string) Finding {
	if _, err := os.Stat(location); err != nil && !strings.Contains(location, "://") {
		return Finding{"store", Present, location + ", which the first run will make", ""}
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	s, err := store.Open(ctx, location)
	if err == nil {
		err = s.Close()
	}
	return judge("store", err, Problem, store.Name(location))
}
