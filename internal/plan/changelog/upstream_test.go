//go:build upstream

package changelog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

const pinned = "843c6254ff69b567f772f6a5fd97675af3d04431"

var commits = flag.Int("commits", 5, "how many of upstream's last changes to plan with its own script")

// upstream returns the folder of a clone that has upstream's refs/pull.
func upstream(tb testing.TB, commits ...string) string {
	tb.Helper()
	dir := os.Getenv("INFERSWEEP_UPSTREAM")
	if dir == "" {
		tb.Fatal("set INFERSWEEP_UPSTREAM to a clone of SemiAnalysisAI/InferenceX")
	}
	repo, err := git.Open(tb.Context(), dir)
	if err != nil {
		tb.Fatal(err)
	}
	defer repo.Close()
	for _, commit := range commits {
		if _, err := repo.Resolve(commit); errors.Is(err, git.ErrUnknownRef) {
			tb.Fatalf("the clone lacks %s: fetch refs/pull/*/head", commit)
		}
	}
	return dir
}

// checkout returns a scratch clone whose working tree has some paths of a commit.
func checkout(tb testing.TB, commit string, paths ...string) gittest.Repo {
	repo := gittest.New(tb)
	objects := repo.Git("-C", upstream(tb, commit), "rev-parse", "--path-format=absolute", "--git-path", "objects")
	repo.Write(map[string]string{".git/objects/info/alternates": objects + "\n"})
	repo.Git("update-ref", "HEAD", commit)
	repo.Git(append([]string{"checkout", commit, "--"}, paths...)...)
	return repo
}

func TestUpstreamsAnswersOnRealCommits(t *testing.T) {
	for _, v := range readVectors(t, "pairs.json").Cases {
		t.Run(v.Name, func(t *testing.T) {
			v.run(t, v.options(upstream(t, v.Base, v.Head), v.Base, v.Head))
		})
	}
}

func TestFivePullRequests(t *testing.T) {
	for _, tc := range []struct {
		pr         int
		base, head string
		faults     []string // each error, as "LINE RULE"
		says       string
		rows       string // 1k1k, 8k1k, agentic, evals
	}{
		{2201, "a9e8ce1d720d", "87a228c084b8", nil, "", "19 19 0 4"},
		{2201, "3e513b361a69", "20060f503bcd", []string{"4836 history-bytes", "4869 separator"}, "␣", "19 19 0 4"},
		{2238, "3e513b361a69", "9af6bf52ff63", []string{"4862 history-bytes"}, `byte 255901: the base has a line of 2 spaces ("␣␣")`, "0 4 0 4"},
		{2238, "3e513b361a69", "38d77d67b741", []string{"4862 history-bytes"}, "changelog fix", "0 4 0 4"},
		{2238, "4830e334fd4c", "c40bf6aac97f", nil, "", "0 4 0 4"},
		{2474, "e275f568f8ed", "6fc814e37262", []string{"5377 separator", "5382 bad-link"}, "InferenceX/pull/2474", "0 0 9 8"},
		{2474, "e275f568f8ed", "fbb2643dc32b", []string{"5377 separator"}, "", "0 0 9 8"},
		{2705, "e944302e8d37", "678bb8bc82d1", []string{"6290 history-bytes", "6299 separator"}, "␣␣", "0 0 8 1"},
		{2705, "de871da96f06", "5af5b42dfa4c", []string{"6301 entry-changed"}, "not at the end", "0 0 8 1"},
		{2640, "cbfb4a9d6e22", "2ea28826c000", nil, "", "0 19 0 4"},
	} {
		t.Run(fmt.Sprint(tc.pr, "-", tc.head), func(t *testing.T) {
			o := Options{Dir: upstream(t, tc.base, tc.head), BaseRef: tc.base, HeadRef: tc.head, PR: tc.pr}
			_, faults, err := Check(t.Context(), o)
			var got []string
			for _, f := range faults.Sorted() {
				if f.Severity == diag.Error {
					got = append(got, fmt.Sprint(f.Line, " ", f.Rule))
				}
			}
			if err != nil || !slices.Equal(got, tc.faults) || !strings.Contains(faults.Text(), tc.says) {
				t.Errorf("%v: want %q and %q, got\n%v", err, tc.faults, tc.says, faults)
			}

			repo := checkout(t, tc.head, FileName, "configs")
			o.Dir, o.HeadRef = repo.Dir, ""
			wantRows := func(plan *Plan, err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
				n := map[string]int{}
				for _, r := range plan.Throughput {
					n[r.Workload()]++
				}
				if got := fmt.Sprint(n["1k1k"], n["8k1k"], n["agentic"], len(plan.Evals)); got != tc.rows {
					t.Errorf("got rows %s, want %s", got, tc.rows)
				}
			}
			wantRows(MakePlan(t.Context(), o))
			edit, err := Fix(t.Context(), o)
			if err != nil {
				t.Fatal(err)
			}
			repo.Write(map[string]string{FileName: edit.Text})
			plan, faults, err := Check(t.Context(), o)
			wantRows(plan, cmp.Or(err, faults.Err()))
		})
	}
}

// script returns a run of one of upstream's scripts, which start "python3" themselves.
func script(tb testing.TB, repo gittest.Repo, name string, args ...string) *exec.Cmd {
	python, err := exec.LookPath(cmp.Or(os.Getenv("INFERSWEEP_PYTHON"), "python3"))
	if err != nil {
		tb.Fatal(err)
	}
	cmd := exec.CommandContext(tb.Context(), python, append([]string{"utils/" + name, "--changelog-file", FileName}, args...)...)
	cmd.Dir, cmd.Env = repo.Dir, append(os.Environ(), "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
	return cmd
}

func TestPlansEqualThoseOfUpstreamsScript(t *testing.T) {
	repo := checkout(t, pinned, "utils")
	for i, head := range strings.Fields(repo.Git("rev-list", "--first-parent", fmt.Sprint("--max-count=", *commits), pinned, "--", FileName)) {
		t.Run(head, func(t *testing.T) {
			repo.Git("checkout", head, "--", "configs")
			v := vector{Flags: [][]string{nil, {"--trim-conc"}, {"--all-evals"}, {"--evals-only"}}[i%4]}
			out, refused := script(t, repo, "process_changelog.py", append(v.Flags, "--base-ref", head+"^", "--head-ref", head)...).Output()
			plan, err := MakePlan(t.Context(), v.options(repo.Dir, head+"^", head))
			var want any
			switch {
			case refused != nil && err != nil:
			case err != nil || json.Unmarshal(out, &want) != nil:
				t.Errorf("upstream: %v; ours: %v", refused, err)
			default:
				wantPlan(t, want, plan)
			}
		})
	}
}

// BenchmarkBesideUpstream gives the CPU time of whole processes, children
// included, on a pull request with one entry and one changed config.
func BenchmarkBesideUpstream(b *testing.B) {
	repo, program := checkout(b, pinned, "utils", "configs"), filepath.Join(b.TempDir(), "infersweep")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, filepath.Join(testbed.Root(b), "cmd", "infersweep")).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	cpu := func(cmd *exec.Cmd, want string) time.Duration {
		if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte(want)) {
			b.Fatalf("%v: %s", err, out)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	refs := []string{"--base-ref", pinned + "^", "--head-ref", pinned}
	for _, tc := range []struct{ command, script, ours, theirs string }{
		{"check", "validate_perf_changelog.py", "is right", "Validated"},
		{"plan", "process_changelog.py", "recipe-fingerprint", "recipe-fingerprint"},
	} {
		b.Run(tc.command, func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				ours += cpu(exec.CommandContext(b.Context(), program, append([]string{"-C", repo.Dir, "changelog", tc.command}, refs...)...), tc.ours)
				theirs += cpu(script(b, repo, tc.script, refs...), tc.theirs)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "cpu-ms")
			b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "upstream-cpu-ms")
			b.ReportMetric(float64(theirs)/float64(ours), "times-less")
		})
	}
}
