package recipe

import (
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestEachParsersRefusalIsUnderstood(t *testing.T) {
	for _, tc := range []struct{ framework, item, recipe, output, want string }{
		{"vllm", "", "args: [--bad_one.key=1]", "usage: vllm [-h] --host\nvllm: error: unrecognized arguments: " + trialFlag + ` --bad-one {"key": 1}`, "take --bad_one:"},
		{"sglang", "", "args: [--enable=1]", "sglang serve: error: ambiguous option: --enable=1 could match --enable-a, --enable-b", "take --enable:"},
		{"sglang", ", dp-attn: true", "", "sglang serve: error: --enable-dp-attention was removed in SGLang 1.0", "take --enable-dp-attention:"},
		{"llama.cpp", "", "args: [-zz]", "error: invalid argument: -zz", "take -zz:"},
		{"trt", "", "args: [--bad_one]", "Error: No such option '--bad_one'.", "take --bad_one:"},
		{"atom", "", "args: [--hidden]", "error: unrecognized arguments: " + trialFlag, ""},
	} {
		r, _ := resolveText(oneRow(t, tc.framework, "tp: 1, conc-list: [8]"+tc.item), tc.recipe)
		check, ok := FlagCheckOf(r.Launch, r.Launch.Processes[0])
		if !ok || strings.Contains(strings.Join(check.Trial.Command, " "), "${") {
			t.Fatalf("%s has the trial %q", tc.framework, check.Trial.Command)
		}
		complete, err := check.Judge(check.Doubts(nil), nil, tc.output)
		if tc.want == "" && (err != nil || !complete) || tc.want != "" && (err == nil || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%s: got %v, want %q", tc.output, err, tc.want)
		}
	}
}

func TestFlagsAreReadFromHelp(t *testing.T) {
	const help = "usage: serve [--in-usage]\n----- common -----\n-t,    --threads N   how many\n  \x1b[1m--a\x1b[0m, --no-a\n  --b / --no-b\n                --in-prose\n"
	if got, want := ListedFlags(help), []string{"--a", "--b", "--no-a", "--no-b", "--threads", "-t"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzListedFlags(f *testing.F) {
	f.Add("  -a, --b=C\n\x1b[0m--d")
	f.Fuzz(func(t *testing.T, help string) {
		for _, flag := range ListedFlags(help) {
			if !model.IsFlag(flag) || strings.ContainsAny(flag, " \n=") {
				t.Errorf("%q is no flag", flag)
			}
		}
	})
}
