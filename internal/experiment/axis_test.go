package experiment

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func mustParse(t *testing.T, texts ...string) []Axis {
	t.Helper()
	axes, err := ParseAxes(texts)
	if err != nil {
		t.Fatal(err)
	}
	return axes
}

func TestAxesAreRead(t *testing.T) {
	for text, want := range map[string]Axis{
		"tp=1, 2":                            {"tp", []string{"1", "2"}},
		"dp_attn=true,false":                 {"dp-attn", []string{"true", "false"}},
		"arg.--max-num-seqs=8,":              {"arg.max-num-seqs", []string{"8", "unset"}},
		"arg.kv-cache-dtype=false,fp8":       {"arg.kv-cache-dtype", []string{"unset", "fp8"}},
		"arg.api-key=unset,${secrets.K}":     {"arg.api-key", []string{"unset", "${secrets.K}"}},
		"isl=1k,2,000":                       {"isl", []string{"1024", "2000"}},
		"arg.enable_x=True,False":            {"arg.enable_x", []string{"true", "false"}},
		"arg.compile=on,OFF,":                {"arg.compile", []string{"true", "false", "unset"}},
		"arg.enable-x=1,0":                   {"arg.enable-x", []string{"true", "false"}},
		"arg.seed=1,0":                       {"arg.seed", []string{"1", "0"}},
		"arg.-fa=on,off":                     {"arg.-fa", []string{"on", "off"}},
		"arg.mode=off,auto":                  {"arg.mode", []string{"off", "auto"}},
		"env.A=True,off":                     {"env.A", []string{"True", "off"}},
		"arg.-ub=64":                         {"arg.-ub", []string{"64"}},
		`arg.config={"a":1,"b":[2,3]},"x,y"`: {"arg.config", []string{`{"a":1,"b":[2,3]}`, `"x,y"`}},
		"env.A=k=v,é":                        {"env.A", []string{"k=v", "é"}},
	} {
		if diff := cmp.Diff([]Axis{want}, mustParse(t, text)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestBadAxesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"tp": "write NAME=A,B", "tp=0,1": "not a whole number", "tp=2,2": "twice", "tp=1 tp=2": "names tp twice", "image=a,": "empty",
		"arg.n=64,064": "twice", "arg.n=0.9,0.90": "twice", "arg.x=true,On": "twice", "arg.model=/a": "--vary model=", "arg.model_path=/a": "--vary model=",
		"env.CUDA_VISIBLE_DEVICES=0,1": "its GPUs", "env.ZE_AFFINITY_MASK=0": "its GPUs",
		"imge=a": "write image", "threads=1": "arg.FLAG", "env.A-B=1": "not the name of a variable", "arg.=1": "not the name of a flag",
		"arg.x={1,2": "do not match", "env.HF_TOKEN=hunter2": "secret", "arg.api-key=hunter2": "secret", "env.A=a\x1bb": "control",
		"env.PGPASSWORD=a,hunter2": "${secrets.PGPASSWORD}", "env.URL=redis://:hunter2@a,b": "secret", `arg.c={"api_key":"hunter2"}`: "secret",
		"image=https://u:hunter2@a/b": "secret", "arg.hf-token=hunter2,hunter2": "${secrets.HF_TOKEN}",
		"env.A=1,2,3,4,5,6,7,8,9,10,11 env.B=1,2,3,4,5,6,7,8,9,10 env.C=1,2,3,4,5,6,7,8,9,10": "more than 1024",
	} {
		_, err := ParseAxes(strings.Split(text, " "))
		if err == nil {
			t.Errorf("%q was taken", text)
		} else if said := err.Error() + diag.Fix(err); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("%q: %s, want %q", text, said, want)
		}
	}
}

func TestAVariantReachesTheLaunch(t *testing.T) {
	config := sweeptest.Config{Framework: "vllm", Recipe: `
env: {KEPT: 1, GONE: 1}
args: [--enforce-eager, --block-size=16, {if: conc > 1, args: [[--max-num-seqs, 3]]}]`}
	axes := mustParse(t, "tp=2", "model=other", "osl=20", "env.GONE=unset", `env.NEW="${conc}, x"`,
		"arg.enforce-eager=false", "arg.block-size=32", "arg.max-num-seqs=9", "arg.enable-prefix-caching=true")
	job := config.Job(t, Variants(axes)[0])
	p := job.Launch.Processes[0]
	const want = "KEPT=1 NEW='${conc}, x' VLLM_ENGINE_READY_TIMEOUT_S=86400 vllm serve other --host '${host}' --port '${port}' --tensor-parallel-size 2 --max-model-len 376 " +
		"--enable-prompt-tokens-details --block-size=32 --max-num-seqs 9 --enable-prefix-caching --no-enforce-eager"
	if got := shell.Line(p.Env, p.Command); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if id := job.Points[0].Identity; id.GPUs != 2 || id.OSL != 20 || !strings.HasPrefix(id.Label, "tp=2 model=other ") {
		t.Errorf("its point is %+v", id)
	}
}

func TestAnOnOffFlagIsLaunchedAsItsLabelSays(t *testing.T) {
	for _, tc := range []struct{ framework, recipe, name, whenTrue, whenFalse string }{
		{"vllm", "", "enable-prefix-caching", "--enable-prefix-caching", "--no-enable-prefix-caching"},
		{"vllm", "", "enable_prefix_caching", "--enable_prefix_caching", "--no-enable-prefix-caching"},
		{"vllm", "", "no-enable-prefix-caching", "--no-enable-prefix-caching", "--enable-prefix-caching"},
		{"vllm", "args: [--no-async-scheduling]", "async-scheduling", "--async-scheduling", "--no-async-scheduling"},
		{"vllm", "args: [--disable-log-stats]", "disable-log-stats", "--disable-log-stats", ""},
		{"vllm", "", "compilation-config.use_inductor", "--compilation-config.use_inductor true", "--compilation-config.use_inductor false"},
		{"sglang", "", "disable-radix-cache", "--disable-radix-cache", ""},
		{"sglang", "", "enable-flashinfer-allreduce-fusion", "--enable-flashinfer-allreduce-fusion", "--enforce-disable-flashinfer-allreduce-fusion"},
		{"atom", "", "enable_prefix_caching", "--enable_prefix_caching", "--no-enable_prefix_caching"},
		{"atom", "", "enable-chunked-prefill", "--enable-chunked-prefill", "--no-enable_chunked_prefill"},
		{"llama.cpp", "", "cache-prompt", "--cache-prompt", "--no-cache-prompt"},
		{"llama.cpp", "args: [-nocb]", "-cb", "-cb", "--no-cont-batching"},
		{"llama.cpp", "", "flash-attn", "--flash-attn on", "--flash-attn off"},
		{"llama.cpp", "", "no-host", "--no-host", ""},
		{"trt", "args: [--enable_chunked_prefill]", "enable_chunked_prefill", "--enable_chunked_prefill", ""},
	} {
		preset, _ := recipe.LookupPreset(tc.framework)
		for i, v := range Variants(mustParse(t, "arg."+tc.name+"=true,false")) {
			command := sweeptest.Config{Framework: tc.framework, Recipe: tc.recipe}.Job(t, v).Launch.Processes[0].Command
			others := preset.Without(command, v.Override.Flags())
			if got, want := strings.Join(command[len(others):], " "), []string{tc.whenTrue, tc.whenFalse}[i]; got != want {
				t.Errorf("%s, %s: got %q, want %q, in %v", tc.framework, v.Label, got, want, command)
			}
		}
	}
}

func TestAVariantThatCannotDoWhatItSaysIsRefused(t *testing.T) {
	for _, tc := range []struct{ item, recipe, vary, rule string }{
		{"tp: 1", "engine: [vllm, serve, '${port}']", "arg.enable-prefix-caching=false", "cannot-vary"},
		{"tp: 1", "", "arg.enforce-eager=true arg.no-enforce-eager=true", "cannot-vary"},
		{"tp: 2, ep: 2", "", "arg.enable-expert-parallel=false", "unused-setting"},
		{"tp: 2", "", "arg.tp=4", "unknown-flag"},
		{"tp: 2", "", "arg.tensor_parallel_size=1", "unused-setting"},
	} {
		config := sweeptest.Config{Framework: "vllm", Item: tc.item + ", conc-list: [4]", Recipe: tc.recipe}
		plan := config.Plans(t, Variants(mustParse(t, strings.Fields(tc.vary)...))...)[0]
		if len(plan.Jobs) > 0 || !strings.Contains(plan.Faults.Text(), "["+tc.rule+"]") {
			t.Errorf("%s gave %d jobs, and:\n%s", tc.vary, len(plan.Jobs), plan.Faults.Text())
		}
	}
}

func TestAVariantWithTheCacheOffExpectsNoHits(t *testing.T) {
	for _, tc := range []struct{ framework, args, vary string }{
		{"vllm", "--no-enable-prefix-caching", "arg.enable_prefix_caching=True,False"},
		{"sglang", "", "arg.disable-radix-cache=off,on"},
		{"llama.cpp", "", "arg.cache-prompt=true,false"},
	} {
		config := sweeptest.Config{Framework: tc.framework, Recipe: "bench: {shared-prefix: 0.6}\nargs: [" + tc.args + "]"}
		for i, v := range Variants(mustParse(t, tc.vary)) {
			if load := config.Job(t, v).Points[0].Workload.(*workload.Fixed); load.CacheOff != (i == 1) || load.Prompts.SharedPrefix != 0.6 {
				t.Errorf("%s, %s: got %+v", tc.framework, v.Label, load)
			}
		}
	}
}

func FuzzParseAxes(f *testing.F) {
	for _, seed := range []string{"tp=1,2", `arg.a={"b":[1,2]},"c\"d"`, "env.A=,x", "prefill.tp=4", "conc=3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		axes, err := ParseAxes([]string{text})
		if err != nil {
			return
		}
		if diff := cmp.Diff(axes, mustParse(t, Request{Axes: axes}.Flags()[1])); diff != "" {
			t.Errorf("%q is not written as it is read: %s", text, diff)
		}
		if len(Variants(axes)) != len(axes[0].Values) {
			t.Errorf("%q lost a variant", text)
		}
	})
}
