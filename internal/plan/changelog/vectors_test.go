package changelog

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

// A vector is a change, and upstream's answers to it.
type vector struct {
	Name, Base, Head, Main string
	PR                     int
	Flags                  []string
	Catalog                string
	Edit                   *struct{ File, Old, New string }

	Gate, Merge, Plan, Stdout string
	Op, Verdict, Result       string
}

func readVectors(t testing.TB, name string) (file struct{ Cases, Merge []vector }) {
	t.Helper()
	if err := json.Unmarshal([]byte(readText(t, testbed.Shared(t, "vectors", "changelog", name))), &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("no cases in %s: %v", name, err)
	}
	return file
}

func readText(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func catalogFiles(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	for _, name := range []string{"amd-master.yaml", "nvidia-master.yaml", "runners.yaml"} {
		files["configs/"+name] = readText(t, filepath.Join(dir, name))
	}
	return files
}

// errorRules returns the rules of the errors in a list of faults.
func errorRules(t *testing.T, err error) (rules []string) {
	t.Helper()
	faults, ok := errors.AsType[diag.List](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	for _, f := range faults {
		if f.Severity == diag.Error {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func wantVerdict(t *testing.T, what, want string, err error) {
	t.Helper()
	if rules := errorRules(t, err); want == "pass" && err != nil || want != "pass" && !slices.Contains(rules, want) {
		t.Errorf("%s: want %s, got\n%v", what, want, err)
	}
}

func (v vector) options(dir, base, head string) Options {
	return Options{
		Dir: dir, BaseRef: base, HeadRef: head, PR: v.PR, NoPlaceholder: v.PR == 0,
		TrimConc:  slices.Contains(v.Flags, "--trim-conc"),
		AllEvals:  slices.Contains(v.Flags, "--all-evals"),
		EvalsOnly: slices.Contains(v.Flags, "--evals-only"),
	}
}

// run compares Check and MakePlan with upstream's answers.
func (v vector) run(t *testing.T, o Options) {
	_, faults, err := Check(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if v.Merge != "pass" {
		wantVerdict(t, "check", v.Merge, faults.Err())
	}
	// The merge rules have a more exact name for each deleted line.
	if v.Merge == "pass" || v.Gate != "pass" && v.Gate != ruleDeletedLine {
		wantVerdict(t, "check", v.Gate, faults.Err())
	}
	plan, err := MakePlan(t.Context(), o)
	wantVerdict(t, "plan", v.Plan, err)
	if err != nil || v.Stdout == "" {
		return
	}
	f, err := os.Open(testbed.Shared(t, "vectors", "changelog", v.Stdout))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var want any
	if z, err := gzip.NewReader(f); err != nil || json.NewDecoder(z).Decode(&want) != nil {
		t.Fatalf("cannot read %s", v.Stdout)
	}
	wantPlan(t, want, plan)
}

func wantPlan(t *testing.T, want any, plan *Plan) {
	t.Helper()
	var got any
	if data, err := plan.MarshalJSON(); err != nil || json.Unmarshal(data, &got) != nil {
		t.Fatalf("%v: the plan is not JSON: %s", err, data)
	}
	if !reflect.DeepEqual(want, got) {
		t.Errorf("plan (-upstream +ours):\n%s", gocmp.Diff(want, got))
	}
}

func TestUpstreamsAnswersOnSmallChanges(t *testing.T) {
	testbed.Slow(t)
	// Where we differ on purpose, as docs/changelog.md lists.
	ours := map[string]func(*vector){
		"base-no-final-newline": func(v *vector) { v.Gate, v.Merge, v.Plan = "pass", "pass", "pass" },
		"link-correction":       func(v *vector) { v.Gate, v.Plan = "pass", "pass" },
		"link-zero-on-main":     func(v *vector) { v.Merge = ruleBadLink },
		"duplicate-field":       func(v *vector) { v.Plan = ruleBadYAML },
		"old-entry-extended":    func(v *vector) { v.Gate, v.Plan = ruleDeletedLine, ruleDeletedLine },
	}
	for _, v := range readVectors(t, "small.json").Cases {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			if differ := ours[v.Name]; differ != nil {
				differ(&v)
			}
			dir := "vectors/changelog/catalog"
			if v.Catalog != "" {
				dir = v.Catalog + "/configs"
			}
			repo, files := gittest.New(t), catalogFiles(t, testbed.Shared(t, dir))
			files[FileName] = v.Base
			repo.Commit("base", files)
			files[FileName] = v.Head
			if v.Edit != nil {
				files["configs/"+v.Edit.File] = strings.Replace(files["configs/"+v.Edit.File], v.Edit.Old, v.Edit.New, 1)
			}
			repo.Commit("head", files)
			v.run(t, v.options(repo.Dir, "base", "head"))
		})
	}
}

func TestUpstreamsMergePreparation(t *testing.T) {
	testbed.Slow(t)
	for _, v := range readVectors(t, "small.json").Merge {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			switch v.Name { // upstream refuses these, and we repair them
			case "wrong-link":
				v.Verdict, v.Result = "pass", strings.Replace(v.Head, "pull/0", "pull/7", 1)
			case "spaces-stripped":
				v.Verdict, v.Result = "pass", v.Base+v.Head[len(v.Base)-len("  \n"):]
			case "all-already-on-main":
				v.Verdict, v.Result = "pass", v.Main
			}
			repo := gittest.New(t)
			repo.Commit("base", map[string]string{FileName: v.Base})
			repo.Commit("landed", map[string]string{FileName: cmp.Or(v.Main, v.Base)})
			repo.Git("checkout", "--quiet", "base")
			repo.Commit("head", map[string]string{FileName: v.Head})
			repo.Try("merge", "--no-commit", "landed")
			edit, err := Fix(t.Context(), v.options(repo.Dir, "landed", ""))
			wantVerdict(t, "fix", v.Verdict, cmp.Or(err, edit.Faults.Err()))
			if diff := gocmp.Diff(v.Result, edit.Text); diff != "" {
				t.Errorf("(-upstream +ours):\n%s", diff)
			}
		})
	}
}

func TestUpstreamsOwnFileHasNoFault(t *testing.T) {
	project := os.DirFS(testbed.Shared(t, "data", "inferencex"))
	if faults := Validate(project); faults != nil {
		t.Error(faults)
	}
	if f, err := readFile(project, FileName); err != nil || len(f.blocks) != 772 {
		t.Errorf("%v: want 772 entries", err)
	}
}
