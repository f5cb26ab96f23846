package eval

import (
	"strings"
	"testing"
)

func TestGateSaysWhatIsMissing(t *testing.T) {
	const good = `{"results": {"t": {"exact_match,a": 0.9}}}`
	withReplies := func(counts string) string {
		return `{"results": {"t": {"exact_match,a": 0.9}}, "n-samples": {"t": {"original": 100, "effective": 100}}, "infersweep": {"replies": {` + counts + `}}}`
	}
	type files = map[string]string
	for _, tc := range []struct {
		name  string
		files files
		want  string
	}{
		{"equal passes", files{"results.json": good}, ""},
		{"a group's heading needs no score", files{"results.json": `{"results": {"g": {"alias": "g"}, "t": {"exact_match,a": 1}}}`}, ""},
		{"low", files{"results.json": `{"results": {"t": {"exact_match,a": 0.8999}}}`}, "below the floor of 0.9"},
		{"NaN", files{"results.json": `{"results": {"t": {"exact_match,a": NaN}}}`}, "not a finite number"},
		{"infinite", files{"results.json": `{"results": {"t": {"exact_match,a": Infinity}}}`}, "not a finite number"},
		{"text beside a good score", files{"results.json": `{"results": {"t": {"exact_match,a": 1, "exact_match,b": "N/A"}}}`}, "exact_match,b is missing"},
		{"a percentage", files{"results.json": `{"results": {"t": {"exact_match,a": 12.5}}}`}, "above 1"},
		{"a declared filter is absent", files{"results.json": `{"results": {"t": {"exact_match,a": 1}}, "configs": {"t": {"filter_list": [{"name": "b"}]}}}`}, "exact_match,b is missing"},
		{"one task has no metric", files{"results.json": `{"results": {"t": {"exact_match,a": 1}, "u": {"acc,none": 0}}}`}, "u has no score whose name starts"},
		{"one file is hollow", files{"results.json": good, "results_2.json": `{}`}, "results_2.json holds no score"},
		{"no file", nil, "there is no results"},
		{"a limit without counts", files{"results.json": `{"results": {"t": {"exact_match,a": 1}}, "config": {"limit": 5}}`}, "ran with a limit"},
		{"a task that cut its own data to the limit", files{
			"results.json": `{"results": {"t": {"exact_match,a": 1}}, "n-samples": {"t": {"original": 5, "effective": 5}}, "infersweep": {"limit": 5}}`,
		}, "ran with a limit"},
		{"a few replies cut off", files{"results.json": withReplies(`"cut_off": 5`)}, ""},
		{"many replies cut off", files{"results.json": withReplies(`"cut_off": 6`)}, "6 of 100 replies were cut off"},
		{"many prompts cut", files{"results.json": withReplies(`"cut_prompts": 6`)}, "6 of 100 prompts were cut"},
		{"a later eval failed", files{"results.json": good, "unfinished.jsonl": ""}, "the last eval failed"},
		{"other data", files{"results.json": `{"results": {"t": {"exact_match,a": 1}}, "infersweep": {"other_data": true}}`}, "differ from the published"},
		{"a broken manifest", files{"results.json": good, "meta_env.json": `{"infmax_`}, "cannot be read"},
		{"one of three concurrencies", files{
			"results_conc1.json": good, "results_conc4.json": good,
			"meta_env.json": `{"eval_concs": [1, 2, 4], "completed_eval_concs": [1, 2, 4], "failed_eval_concs": []}`,
		}, "concurrency [2] is not among those with a results file"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, content := range tc.files {
				put(t, dir, name, content)
			}
			g, _, err := Rules{Floor: func(string) (float64, string) { return 0.9, "default" }}.JudgeFolder(dir, nil)
			if err != nil || g.Passed != (tc.want == "") || !g.Passed && !strings.Contains(g.Reasons[0].Message, tc.want) {
				t.Errorf("got %+v, %v; want %q", g, err, tc.want)
			}
		})
	}
}
