package change_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

func script(text string) files { return files{sample.FixedScript: text + "\n"} }

func multiNode(edits ...string) files {
	return files{sample.Master: sample.Config("c", sample.MultiNode), sample.SRTRecipe: strings.NewReplacer(edits...).Replace(sample.SRT)}
}

func TestEveryKindOfLaunchFileGivesSettingsWithTheirPlace(t *testing.T) {
	for _, tc := range []struct {
		name          string
		files         files
		setting, want string
	}{
		{"a variable of the row", script(sample.Serve), "tp", "--tp 8 at " + sample.FixedScript + ":1"},
		{"an exported variable", script("export MY_FLAG=1\n" + sample.Serve), "my-flag", "MY_FLAG=1 at " + sample.FixedScript + ":1"},
		{"a key of a JSON value", script(sample.Serve + ` --config '{"Top_K": 4}'`), "config.top-k", "Top_K: 4 at " + sample.FixedScript + ":1"},
		{"a key of a written file", script("cat > a.yaml <<E\nouter:\n  inner: 3\nE"), "outer.inner", "inner: 3 at " + sample.FixedScript + ":3"},
		{"a key of srt-slurm's recipe", multiNode(), "decode.tp-size", "tp-size: 8 at " + sample.SRTRecipe + ":7"},
		{"a setting of the catalog", multiNode(), "config-file", "CONFIG_FILE=recipes/r.yaml at " + sample.Master + ":13"},
		{"an argument of our recipe is not expanded", files{recipe: "args:\n  - --fast\n  - [--note, '$HOME; x']\n"}, "note", "--note $HOME; x at " + recipe + ":3"},
		{"a variable of our recipe", files{recipe: "env:\n  MY_FLAG: '1'\n"}, "my-flag", "MY_FLAG=1 at " + recipe + ":2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			item := audit(t, tc.files).Items[0]
			if fault := item.Unread(); fault != nil {
				t.Fatal(fault.Message)
			}
			s := item.Launches()[0].First(tc.setting)
			if got := fmt.Sprintf("%s at %s:%d", s, s.At.File, s.At.Line); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestWhyALaunchIsUnread(t *testing.T) {
	for want, all := range map[string]files{
		"does not exist":            {sample.Master: sample.Config("c", sample.MTP)},
		"in another repository":     {sample.Master: sample.Config("c", sample.MultiNode)},
		"the launch cannot be read": script("if ("),
		"nope":                      {recipe: "args: ['${nope}']\n"},
	} {
		if fault := audit(t, all).Items[0].Unread(); fault == nil || !strings.Contains(fault.Message, want) {
			t.Errorf("got %v, want %q", fault, want)
		}
	}
}

func TestSpeculation(t *testing.T) {
	for line, want := range map[string]bool{
		sample.Serve: false,
		sample.Serve + " --speculative-algorithm EAGLE":                     true,
		sample.Serve + " --speculative-algorithm NONE":                      false,
		sample.Serve + " # --speculative-algorithm EAGLE":                   false,
		`vllm serve m --speculative-config '{"method": "mtp"}'`:             true,
		`[ $CONC = 32 ] && A="--speculative-algo EAGLE"; sglang serve m $A`: true,
	} {
		if got := audit(t, script(line)).Items[0].Speculative(); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

func TestACommandOfAHelperIsPlacedAtItsCall(t *testing.T) {
	for file, all := range map[string]files{
		sample.FixedScript + ":2": script(sample.Serve + "\nbash benchmarks/helper.sh"),
		sample.SRTRecipe + ":3":   multiNode("backend:", "setup_script: helper.sh\nbackend:"),
	} {
		all[helper] = "patch a\n"
		l := audit(t, all).Items[0].Launches()[0]
		i := slices.IndexFunc(l.Commands, func(c shellscan.Command) bool { return c.Words[0].Text == "patch" })
		if i < 0 {
			t.Fatalf("%s: the helper was not read", file)
		}
		if got := l.CallPlace(l.Commands[i]).String(); got != file {
			t.Errorf("got %s, want %s", got, file)
		}
	}
}

func TestDifferences(t *testing.T) {
	testbed.Slow(t)
	vllm := func(args string) files {
		return files{sample.Master: sample.Config("c", sample.Fixed, "framework: sglang", "framework: vllm"), sample.FixedScript: "vllm serve m " + args}
	}
	type changes = []change.FieldChange
	for _, tc := range []struct {
		name       string
		base, head files
		want       changes
	}{
		{"spelling, order and ports make none", vllm("-tp 2 --max_num_seqs=4 --port 1"), vllm("--port 2 --max-num-seqs 4 --tensor-parallel-size 2"), nil},
		{"a short flag's value", vllm("-tp 2"), vllm("-tp 4"), changes{{"--tensor-parallel-size", "2", "4"}}},
		{"a flag turned off", vllm("--enable-prefix-caching"), vllm("--no-enable-prefix-caching"), changes{{"--enable-prefix-caching", "set", "off"}}},
		{"either of two values", nil, script("[ -f x ] && N=1 || N=2\nexport N\n" + sample.Serve), changes{{"N", "", "1 or 2"}}},
		{"the client's flags make none", nil, script(sample.Serve + "\n" + sample.Client + " --seed 1"), nil},
		{"a key of srt-slurm's recipe", multiNode(), multiNode("EAGLE", "NEXTN"), changes{{"backend.sglang-config.decode.speculative-algorithm", "EAGLE", "NEXTN"}}},
		{"our recipe", files{recipe: "args: [--page-size=2]"}, files{recipe: "args: [--page-size=4]"}, changes{{"--page-size", "2", "4"}}},
		{"a model is listed once", nil, files{sample.Master: sample.Config("c", sample.Fixed, "org/model", "org/new")}, changes{{"model", "org/model", "org/new"}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c := open(t, tc.base, tc.head)
			got := append(changes(nil), c.Differences(c.Configs[0])...)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestSamePoints(t *testing.T) {
	testbed.Slow(t)
	const before = "args: [--page-size=2, --fast]\n"
	for after, want := range map[string]bool{
		"args: [--fast, [--page-size, '2']]\n":      true,
		"args: [--page-size=4, --fast]\n":           false,
		before + "env: {A: '1'}\n":                  false,
		before + "bench: {use-chat-template: true}": false,
		before + "label: other\n":                   false,
		"args: ['${nope}']\n":                       false,
	} {
		t.Run(after, func(t *testing.T) {
			t.Parallel()
			c := open(t, files{recipe: before}, files{recipe: after})
			if got := c.SamePoints(c.Items); got != want {
				t.Errorf("got %t", got)
			}
		})
	}
}

func TestAnEditInAnotherBranchReadsAlike(t *testing.T) {
	for tp, want := range map[int]bool{4: true, 8: false} {
		c := open(t, script(sample.Serve), script(fmt.Sprintf("if [ $TP = %d ]; then touch a; fi\n%s", tp, sample.Serve)))
		if got := change.ReadsAlike(c.Before().Items[0], c.Items[0]); got != want {
			t.Errorf("with a branch for tp %d: got %t", tp, got)
		}
	}
}
