package changelog

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

const (
	master  = "configs/lab-master.yaml"
	runners = "configs/runners.yaml"
)

type files = map[string]string

func config(key, image, concs string) string {
	return fmt.Sprintf(`%s:
  image: %s
  model: example/m1
  model-prefix: m1
  runner: cluster:lab
  precision: fp8
  framework: vllm
  multinode: false
  scenarios:
    fixed-seq-len:
    - {isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [%s]}]}
    agentic-coding:
    - dram-utilization: 0.5
      search-space: [{tp: 4, kv-offloading: dram, kv-offload-backend: {name: native}, conc-list: [2]}]
`, key, image, concs)
}

var (
	configA, configB = config("m1-a", "a:1", "16, 4"), config("m1-b", "b:1", "8")
	first            = entry("gone", prefix+"1")
)

func project() files {
	return files{
		FileName: first, master: configA + configB,
		runners: "labels: {cluster:lab: [n1]}\nhardware: {cluster:lab: {available-cpu-dram-mib: 100000, gpus-per-node: 8}}\n",
	}
}

// changed returns a repository whose working tree differs from its tag "base".
func changed(t *testing.T, base, head files) Options {
	repo, all := gittest.New(t), project()
	maps.Copy(all, base)
	repo.Commit("base", all)
	repo.Write(head)
	return Options{Dir: repo.Dir, BaseRef: "base", PR: 7}
}

func adding(fields string) string {
	return join(first, "- config-keys:"+fields+"\n  description: [x]\n  pr-link: "+prefix+"7\n")
}

func summary(faults diag.List) (lines []string) {
	for _, f := range faults.Sorted() {
		lines = append(lines, fmt.Sprintf("%s:%d %s", filepath.Base(f.File), f.Line, f.Rule))
	}
	return lines
}

func TestCheck(t *testing.T) {
	testbed.Slow(t)
	bumped := config("m1-a", "a:2", "16, 4")
	later := files{runners: "labels: {cluster:lab: [n1]}\nclusters: {lab: {available-cpu-dram-mib: 100000, gpus-per-node: 8}}\n"}
	for _, tc := range []struct {
		name       string
		base, head files
		want       []string
		says       string
		rows       int
	}{
		{
			name: "a right entry", head: files{FileName: adding(" [m1-a]"), master: bumped + configB}, rows: 5,
		}, {
			name: "every bad key is named in one pass",
			head: files{FileName: adding("\n    - m1-c\n    - m1-b\n    - m1-a m1-b\n    - m1-?"), master: configA},
			want: []string{"perf-changelog.yaml:8 unknown-key", "perf-changelog.yaml:9 unknown-key", "perf-changelog.yaml:10 unknown-key", "perf-changelog.yaml:11 unknown-key"},
			says: `"m1-b" is removed by this change`,
		}, {
			name: "a broken entry hides no fault of the next",
			head: files{FileName: adding(" [m1-a") + "\n" + entry("m1-x", prefix+"7")},
			want: []string{"perf-changelog.yaml:7 bad-yaml", "perf-changelog.yaml:12 unknown-key"},
		}, {
			name: "a repeated field names both lines",
			head: files{FileName: adding(" [m1-a]\n  description: [y]")},
			want: []string{"perf-changelog.yaml:9 bad-yaml"}, says: "already on line 8",
		}, {
			name: "an entry over the neighbour of the changed config",
			head: files{FileName: adding(" [m1-b]"), master: bumped + configB},
			want: []string{"lab-master.yaml:1 unlisted-config", "perf-changelog.yaml:7 unchanged-config"}, says: "from a:1 to a:2", rows: 3,
		}, {
			name: "a changed scenario that the entry leaves out",
			head: files{FileName: adding(" [m1-a]\n  scenario-type: [fixed-seq-len]"), master: bumped + configB},
			want: []string{"lab-master.yaml:1 unlisted-config"}, says: "agentic-coding of m1-a", rows: 3,
		}, {
			name: "a changed anchor reaches the config that uses it",
			base: files{master: config("m1-a", "&image a:1", "4") + config("m1-b", "*image", "8")},
			head: files{FileName: adding(" [m1-a]"), master: config("m1-a", "&image a:2", "4") + config("m1-b", "*image", "8")},
			want: []string{"lab-master.yaml:15 unlisted-config"}, rows: 3,
		}, {
			name: "a runner's memory reaches the configs that offload",
			head: files{FileName: adding(" [m1-a]"), runners: strings.Replace(project()[runners], "100000", "200000", 1)},
			want: []string{"lab-master.yaml:15 unlisted-config"}, says: "memory", rows: 5,
		}, {
			name: "a config's own recipe hides a changed pattern",
			base: files{"recipes/m1-*.yaml": "args: [a]", "recipes/m1-b.yaml": "args: [b]"},
			head: files{FileName: adding(" [m1-a]"), "recipes/m1-*.yaml": "args: [c]", "recipes/m1-b.yaml": "# why\nargs: [b]"}, rows: 5,
		}, {
			name: "an appended point runs alone",
			head: files{FileName: adding(" [m1-a]\n  append-only: true"), master: config("m1-a", "a:1", "16, 4, 64") + configB}, rows: 1,
		}, {
			name: "an appended point may not replace another",
			head: files{FileName: adding(" [m1-a]\n  append-only: true"), master: config("m1-a", "a:1", "16, 64") + configB},
			want: []string{"lab-master.yaml:1 append-only-changed"}, says: "concurrency 4",
		}, {
			name: "a change that only restores the base's last newline",
			base: files{FileName: strings.TrimSuffix(first, "\n")}, head: files{FileName: first},
			want: []string{"perf-changelog.yaml:5 base-no-final-newline"},
		}, {
			name: "the first entry of a project",
			base: files{FileName: "", "infersweep.yaml": "repository: https://example.com/lab/bench"},
			head: files{FileName: entry("m1-a", "https://example.com/other/bench/pull/7"), master: bumped + configB},
			want: []string{"perf-changelog.yaml:5 bad-link"}, says: "write https://example.com/lab/bench/pulls/7", rows: 5,
		}, {
			name: "a link in Gitea's form, after links in GitHub's",
			head: files{FileName: join(first, entry("m1-a", "https://example.com/lab/bench/pulls/7")), master: bumped + configB}, rows: 5,
		}, {
			name: "bytes that are not UTF-8",
			head: files{FileName: adding(" [m1-a] # \xE9")}, want: []string{"perf-changelog.yaml:7 bad-character"},
		}, {
			name: "retired configs plan nothing", head: files{FileName: adding(" [m1-b]\n  retired: true"), master: configA},
		}, {
			name: "a retired config must be gone",
			head: files{FileName: adding(" [m1-a]\n  retired-keys: [m1-b]"), master: bumped + configB},
			want: []string{"perf-changelog.yaml:8 not-retired"},
		}, {
			name: "a later dialect only warns of an unknown field", base: later,
			head: files{FileName: adding(" [m1-a]\n  no-evals: true\n  shiny: 1"), master: bumped + configB},
			want: []string{"perf-changelog.yaml:9 unknown-field"}, rows: 3,
		}, {
			name: "a later dialect still needs the required fields", base: later,
			head: files{FileName: strings.Replace(adding(" [m1-a]"), "description: [", "descripton: [", 1)},
			want: []string{"perf-changelog.yaml:8 bad-entry"},
		}, {
			name: "a later dialect may keep an entry in a file of its own", base: later,
			head: files{"perf-changelog/7.yaml": "config-keys: [m1-a]\ndescription:\n- x\n", master: bumped + configB}, rows: 5,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			plan, faults, err := Check(t.Context(), changed(t, tc.base, tc.head))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, summary(faults)); diff != "" || !strings.Contains(faults.Text(), tc.says) {
				t.Errorf("want %q in\n%v\n(-want +got):\n%s", tc.says, faults, diff)
			}
			if got := len(plan.Rows()); got != tc.rows {
				t.Errorf("got %d rows, want %d", got, tc.rows)
			}
		})
	}
}

func TestPlanIsTheSameHoweverTheFileIsSaved(t *testing.T) {
	testbed.Slow(t)
	text := adding(" [m1-a]")
	var want []byte
	for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), "\uFEFF" + text, strings.TrimSpace(text), strings.ReplaceAll(text, "\n", " \n\n")} {
		plan, err := MakePlan(t.Context(), changed(t, nil, files{FileName: saved}))
		if err != nil {
			t.Fatal(err)
		}
		got, _ := plan.MarshalJSON()
		if want == nil {
			want = got
		}
		if string(got) != string(want) || len(plan.Rows()) != 5 {
			t.Errorf("%q gives another plan: %s", saved, got)
		}
	}
}

func TestBaseAndHeadMayDifferInLayout(t *testing.T) {
	repo, before, after := gittest.New(t), files{}, files{}
	for name, text := range project() {
		before["lab/"+name], after["lab/inferencex-e2e/"+name] = text, text
	}
	repo.Commit("base", before)
	repo.Git("rm", "-rq", "lab")
	after["lab/inferencex-e2e/"+FileName] = adding(" [m1-b]")
	repo.Commit("head", after)
	plan, err := MakePlan(t.Context(), Options{Dir: filepath.Join(repo.Dir, "lab"), BaseRef: "base", HeadRef: "head"})
	if err != nil || len(plan.Rows()) != 3 || plan.Warnings != nil {
		t.Errorf("got %+v, %v, want the 3 rows of m1-b", plan, err)
	}
}

func TestFixDoesNotUndoWhatHasLanded(t *testing.T) {
	reverted, mine := entry("reverted", prefix+"2"), entry("m1-a", prefix+"7")
	landed := strings.Replace(first, "pull/1", "pull/11", 1)
	got, err := fixed(landed, join(first, reverted), join(first, reverted, mine))
	if want := join(landed, mine); got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestPrefixOfRepository(t *testing.T) {
	const gitea = "https://example.com/lab/bench/pulls/"
	for address, want := range map[string]string{
		"https://example.com/lab/bench/pull":          prefix,
		"git@github.example.com:lab/bench":            "https://github.example.com/lab/bench/pull/",
		"lab/bench":                                   "https://github.com/lab/bench/pull/",
		"git@example.com:lab/bench.git":               gitea,
		"ssh://git@example.com:2222/lab/bench":        gitea,
		"https://me:secret@example.com/lab/bench.git": gitea,
		"file:///srv/bench":                           "",
		"../bench":                                    "",
		"":                                            "",
	} {
		if got := prefixOfRepository(address); got != want {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}

func TestValidateJudgesFormAlone(t *testing.T) {
	text := join(entry("gone", "XXX"), "- config-keys: []\n  descripton: [x]\n  pr-link: XXX\r\n")
	want := []string{"perf-changelog.yaml:7 bad-entry", "perf-changelog.yaml:8 bad-entry", "perf-changelog.yaml:9 bad-character"}
	if diff := cmp.Diff(want, summary(Validate(fstest.MapFS{FileName: {Data: []byte(text)}}))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if faults := Validate(os.DirFS(t.TempDir())); faults != nil {
		t.Errorf("a project with no changelog: %v", faults)
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	schema, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	decode := func(data []byte) (v any) {
		if err := json.Unmarshal(data, &v); err != nil {
			t.Fatal(err)
		}
		return v
	}
	data, _ := json.Marshal(schema)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("changelog.json", decode(data)); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("changelog.json")
	for more, right := range map[string]bool{
		``: true, `, "scenario-type": ["agentic-coding"], "no-evals": true`: true,
		`, "scenario-type": ["agentic"]`: false, `, "retired-keys": []`: false,
		`, "eval-min-prefill-ep": 0`: false, `, "eval-only": true`: false, `, "all-evals": "yes"`: false,
	} {
		text := `{"config-keys": ["a"], "description": ["b"], "pr-link": "XXX"` + more + "}"
		bySchema := compiled.Validate(decode([]byte("["+text+"]"))) == nil
		if byReader := (&block{text: "- " + text + "\n"}).faults(false).Err() == nil; bySchema != right || byReader != right {
			t.Errorf("%s: the schema says %v and the reader %v, want %v", text, bySchema, byReader, right)
		}
	}
}
