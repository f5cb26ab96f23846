//go:build upstream

package recipe

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/testbed"
)

// everyProcess returns each distinct process that a preset launches, over all
// the settings that it supports, for an engine of this version.
func everyProcess(t *testing.T, engine, version string) (all []model.Process) {
	t.Helper()
	items := []string{"tp: 1", "tp: 8", "tp: 1, pp: 2", "tp: 4, pp: 2", "tp: 8, dcp-size: 2", "tp: 4, pcp-size: 2", "tp: 8, ep: 4", "tp: 8, ep: 8", "tp: 8, ep: 8, dp-attn: true"}
	for _, worker := range []string{"tp: 4, ep: 1, dp-attn: false", "tp: 16, ep: 1, dp-attn: false", "tp: 16, ep: 16, dp-attn: true"} {
		for _, decoders := range []string{"0", "2"} {
			items = append(items, "prefill: {num-worker: 2, "+worker+"}, decode: {num-worker: "+decoders+", "+worker+"}")
		}
	}
	add := func(row matrix.Row, recipe string) {
		row.Image = "engine:" + version
		r, faults := resolveText(row, recipe)
		if faults.Err() != nil { // the preset does not support it
			return
		}
		for _, p := range r.Launch.Processes {
			p = Filled(p, madeUpValues(p))
			if !slices.ContainsFunc(all, func(other model.Process) bool { return slices.Equal(other.Command, p.Command) }) {
				all = append(all, p)
			}
		}
	}
	for _, item := range items {
		for _, speculation := range []string{"none", "mtp"} {
			item := item + ", spec-decoding: " + speculation
			for _, row := range variations(oneRow(t, engine, item+", conc-list: [8]"), agenticRow(t, engine, item)) {
				add(row, "")
				add(row, "bench: {shared-prefix: 0.5}")
			}
		}
	}
	if preset, _ := LookupPreset(engine); preset.CPU != nil {
		add(oneRow(t, engine, "tp: 1, conc-list: [8]"), strings.ReplaceAll(preset.CPU.Recipe, "THREADS", "2"))
	}
	return all
}

// variations returns the rows with each kind of eval, model, transfer and offload.
func variations(fixed, agentic matrix.Row) []matrix.Row {
	rows := []matrix.Row{fixed, agentic}
	vary := func(row matrix.Row, change func(*matrix.Row)) {
		change(&row)
		rows = append(rows, row)
	}
	vary(fixed, func(r *matrix.Row) { r.EvalOnly = true })
	vary(agentic, func(r *matrix.Row) { r.EvalOnly = true })
	vary(fixed, func(r *matrix.Row) { r.Model = "m.gguf" })
	for _, transfer := range []string{"mooncake", "mori"} {
		vary(fixed, func(r *matrix.Row) { r.KVP2PTransfer = transfer })
	}
	for _, backend := range []string{"native", "vllm-simple", "hicache"} {
		vary(agentic, func(r *matrix.Row) {
			r.KVOffloading, r.KVOffloadBackend, r.TotalCPUDRAMGB = "dram", &catalog.Component{Name: backend}, 1000
		})
	}
	return rows
}

// programsIn returns the paths in a variable, which are written as in PATH.
func programsIn(t *testing.T, variable string) []string {
	t.Helper()
	paths := filepath.SplitList(os.Getenv(variable))
	if len(paths) == 0 {
		t.Skip(variable + " is not set")
	}
	return paths
}

// Each variable names the Python interpreters that have the package: that of the
// preset's image, and the newest.
func TestRealParsersTakeEveryLaunch(t *testing.T) {
	for _, tc := range []struct {
		pkg, engine, role, variable string
	}{
		{"vllm", "vllm", model.RoleWorker, "INFERSWEEP_VLLM_PYTHON"},
		{"sglang", "sglang", model.RoleWorker, "INFERSWEEP_SGLANG_PYTHON"},
		{"vllm-router", "vllm", model.RoleRouter, "INFERSWEEP_VLLM_ROUTER_PYTHON"},
		{"sglang-router", "sglang", model.RoleRouter, "INFERSWEEP_SGLANG_ROUTER_PYTHON"},
	} {
		t.Run(tc.pkg, func(t *testing.T) {
			for _, python := range programsIn(t, tc.variable) {
				checkParser(t, python, tc.pkg, tc.engine, tc.role)
			}
		})
	}
}

// Dynamo's workers parse their own flags, and give the rest to the engine's parser.
func TestRealParsersOfDynamoTakeEveryLaunch(t *testing.T) {
	dir := testbed.EnginesDir(t)
	t.Setenv("DYNAMO_PACKAGES", must(filepath.Glob(filepath.Join(dir, "dynamo/lib/*/site-packages")))[0])
	for _, tc := range []struct{ engine, module, environment string }{
		{"dynamo-vllm", "dynamo.vllm", "vllm"}, {"dynamo-sglang", "dynamo.sglang", "sglang"}, {"dynamo-trt", "dynamo.trtllm", "dynamo"},
	} {
		t.Run(tc.engine, func(t *testing.T) {
			var launches [][]string
			for _, p := range everyProcess(t, tc.engine, "0.1") {
				if p.IsWorker() {
					launches = append(launches, p.Command[slices.Index(p.Command, tc.module)+1:])
				}
			}
			python := filepath.Join(dir, tc.environment, "bin/python")
			answer := askParser(t, python, tc.module, append(launches, append(slices.Clone(launches[0]), trialFlag)))
			for i, refusal := range answer.Errors {
				if isTrial := i == len(launches); (refusal != "") != isTrial {
					t.Errorf("launch %d of %d, %q: %q", i, len(launches), launches[i%len(launches)], refusal)
				}
			}
			t.Logf("%d launches", len(launches))
		})
	}
}

func runPython(t *testing.T, python string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Env = append(cmd.Environ(), "HF_HUB_OFFLINE=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1", "VLLM_TARGET_DEVICE=cpu", "SGLANG_USE_CPU_ENGINE=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", python, err, out)
	}
	return strings.TrimSpace(string(out))
}

// A parserAnswer has the refusal of each launch, or "", and the parser's flags.
type parserAnswer struct {
	Errors, Flags []string
	Switches      map[string][]string
}

func askParser(t *testing.T, python, pkg string, launches [][]string) (answer parserAnswer) {
	t.Helper()
	in, out := filepath.Join(t.TempDir(), "launches.json"), filepath.Join(t.TempDir(), "answer.json")
	if err := os.WriteFile(in, must(json.Marshal(launches)), 0o644); err != nil {
		t.Fatal(err)
	}
	runPython(t, python, "testdata/parsers.py", pkg, in, out)
	if err := json.Unmarshal(must(os.ReadFile(out)), &answer); err != nil || len(answer.Errors) != len(launches) || len(launches) == 0 {
		t.Fatalf("%d answers to %d launches: %v", len(answer.Errors), len(launches), err)
	}
	return answer
}

func checkParser(t *testing.T, python, pkg, engine, role string) {
	t.Helper()
	release := runPython(t, python, "-c", "import sys, importlib.metadata as m; print(m.version(sys.argv[1]))", pkg)
	preset, _ := LookupPreset(engine)
	var launches [][]string
	for _, p := range everyProcess(t, engine, release) {
		if (p.Role == model.RoleRouter) == (role == model.RoleRouter) {
			launches = append(launches, p.Command[len(preset.flagQuery.programs[role]):])
		}
	}
	answer := askParser(t, python, pkg, launches)
	for i, refusal := range answer.Errors {
		if refusal != "" {
			t.Errorf("%s %s refuses %q: %s", pkg, release, launches[i], refusal)
		}
	}
	checkSwitches(t, preset, release, answer.Switches, answer.Flags)
	t.Logf("%s %s: %d launches, %d on/off flags", pkg, release, len(launches), len(answer.Switches))
}

// checkSwitches holds what the preset says of on/off flags against the parser.
// switches has the opposites of each such flag, and flags all that the parser has.
func checkSwitches(t *testing.T, preset Preset, release string, switches map[string][]string, flags []string) {
	t.Helper()
	for flag, opposites := range switches {
		off := preset.Switched(flag, false, func(o model.Opposite) bool { return parseVersion(release).since(o.Since) })
		switch {
		case len(opposites) > 0 && (len(off) != 1 || !slices.Contains(opposites, off[0])):
			t.Errorf("%s %s: %s is turned off by %q, and the preset passes %q", preset.Name, release, flag, opposites, off)
		case len(off) > 0 && !slices.Contains(flags, off[0]):
			t.Errorf("%s %s has no %s to turn %s off", preset.Name, release, off[0], flag)
		}
	}
}

// llama-server stops at the first argument that it refuses, which should be the trial's last.
func TestRealParsersOfLlamaServerTakeEveryLaunch(t *testing.T) {
	for _, program := range programsIn(t, "INFERSWEEP_LLAMA_SERVER") {
		processes := everyProcess(t, "llama.cpp", "")
		for _, p := range processes {
			out, _ := exec.CommandContext(t.Context(), program, append(p.Command[1:], trialFlag)...).CombinedOutput()
			if !strings.Contains(string(out), "invalid argument: "+trialFlag) {
				t.Errorf("%s refuses %q: %s", program, p.Command, out)
			}
		}
		help := string(must(exec.CommandContext(t.Context(), program, "--help").Output()))
		flags, switches := ListedFlags(help), map[string][]string{}
		for _, flag := range flags {
			if off := "--no-" + strings.TrimPrefix(flag, "--"); slices.Contains(flags, off) && regexp.MustCompile(flag+`,.*`+off+`\s`).MatchString(help) {
				switches[flag] = []string{off}
			}
		}
		preset, _ := LookupPreset("llama.cpp")
		checkSwitches(t, preset, "", switches, flags)
		t.Logf("%s: %d launches, %d on/off flags", program, len(processes), len(switches))
	}
}
