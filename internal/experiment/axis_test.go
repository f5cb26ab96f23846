package experiment

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/experiment/experimenttest"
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
		"imge=a": "write image", "threads=1": "arg.FLAG", "env.A-B=1": "not the name of a variable", "arg.=1": "not the name of a flag",
		"arg.x={1,2": "do not match", "env.HF_TOKEN=hunter2": "secret", "arg.api-key=hunter2": "secret", "env.A=a\x1bb": "control",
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
	config := experimenttest.Config{Framework: "vllm", Recipe: `
env: {KEPT: 1, GONE: 1}
args: [--enforce-eager, --block-size=16, {if: conc > 1, args: [[--max-num-seqs, 3]]}]`}
	axes := mustParse(t, "tp=2", "model=other", "osl=20", "env.GONE=unset", `env.NEW="${conc}, x"`,
		"arg.enforce-eager=false", "arg.block-size=32", "arg.max-num-seqs=9", "arg.enable-prefix-caching=true")
	job := config.Job(t, Variants(axes)[0])
	p := job.Launch.Processes[0]
	const want = "KEPT=1 NEW='${conc}, x' vllm serve other --host '${host}' --port '${port}' --tensor-parallel-size 2 --max-model-len 376 " +
		"--enable-prompt-tokens-details --block-size=32 --max-num-seqs 9 --enable-prefix-caching"
	if got := shell.Line(p.Env, p.Command); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if id := job.Points[0].Identity; id.GPUs != 2 || id.OSL != 20 || !strings.HasPrefix(id.Label, "tp=2 model=other ") {
		t.Errorf("its point is %+v", id)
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
