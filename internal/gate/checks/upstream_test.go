//go:build upstream

package checks_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

const pinned = "843c6254ff69b567f772f6a5fd97675af3d04431"

// upstream returns the folder of a clone that has upstream's refs/pull.
func upstream(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("INFERSWEEP_UPSTREAM")
	if dir == "" {
		tb.Fatal("set INFERSWEEP_UPSTREAM to a clone of SemiAnalysisAI/InferenceX with refs/pull/*/head")
	}
	return dir
}

type realCase struct {
	ID, Base, Head, Date string
	PR                   int
	PassDate             bool `json:"pass_date"`
	Configs              []string
	Checks               map[string]struct {
		Status  review.Status
		Also    []review.Status
		At, Why string
	}
}

func realCases(tb testing.TB) []realCase {
	var index struct{ Cases []realCase }
	data, err := os.ReadFile(testbed.Shared(tb, "vectors", "review", "index.json"))
	if err == nil {
		err = json.Unmarshal(data, &index)
	}
	if err != nil || len(index.Cases) != 28 {
		tb.Fatalf("%d cases: %v", len(index.Cases), err)
	}
	return index.Cases
}

func TestRealCases(t *testing.T) {
	var labels, agreed int
	for _, tc := range realCases(t) {
		o := review.Options{Dir: upstream(t), BaseRef: tc.Base, HeadRef: tc.Head}
		if tc.PassDate {
			o.Date, _ = time.Parse(time.DateOnly, tc.Date)
		}
		r, err := checks.Review(t.Context(), o)
		if err != nil {
			t.Fatalf("%s: %v", tc.ID, err)
		}
		if got, want := slices.Sorted(slices.Values(r.Configs)), slices.Sorted(slices.Values(tc.Configs)); r.Date != tc.Date || !slices.Equal(got, want) {
			t.Errorf("%s: on %s, %q are affected; want %s and %q", tc.ID, r.Date, got, tc.Date, want)
		}
		for id, label := range tc.Checks {
			n, _ := strconv.Atoi(id)
			got, report := r.Check(n), t.Logf
			labels++
			if got.Status == label.Status || slices.Contains(label.Also, got.Status) {
				agreed++
				file, _, _ := strings.Cut(label.At, ":")
				if got.Status == label.Status && got.Status.Open() && file != "" && !slices.ContainsFunc(got.Evidence, func(f review.Finding) bool {
					return f.File == file || strings.Contains(strings.Join(f.Detail, " "), file)
				}) {
					t.Errorf("%s: the evidence of check %d does not name %s: %+v", tc.ID, n, label.At, got.Evidence)
				}
				continue
			}
			if label.Status.Open() && !got.Status.Open() || !label.Status.Open() && got.Status == review.Fail {
				report = t.Errorf
			}
			report("%s: check %d is %s (%s); the label is %s (%s %s)", tc.ID, n, got.Status, got.Reason, label.Status, label.At, label.Why)
		}
	}
	t.Logf("%d of %d labels agree", agreed, labels)
	if 100*agreed < 95*labels {
		t.Error("that is less than 95%")
	}
}

// BenchmarkBesideUpstream gives the CPU time of whole commands, git's included:
// all checks, and upstream's changelog gate alone. Each change is merged, so
// that upstream's scripts at its commit can read its catalog.
func BenchmarkBesideUpstream(b *testing.B) {
	repo, program := gittest.New(b), filepath.Join(b.TempDir(), "infersweep")
	objects := repo.Git("-C", upstream(b), "rev-parse", "--path-format=absolute", "--git-path", "objects")
	repo.Write(map[string]string{".git/objects/info/alternates": objects + "\n"})
	repo.Git("update-ref", "HEAD", pinned)
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, filepath.Join(testbed.Root(b), "cmd", "infersweep")).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	python, err := exec.LookPath(cmp.Or(os.Getenv("INFERSWEEP_PYTHON"), "python3"))
	if err != nil {
		b.Fatal(err)
	}
	cpu := func(want string, words ...string) float64 {
		cmd := exec.CommandContext(b.Context(), words[0], words[1:]...)
		cmd.Dir, cmd.Env = repo.Dir, append(os.Environ(), "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); !bytes.Contains(out, []byte(want)) { // a verdict of fail exits 1
			b.Fatalf("%v: %s", err, out)
		}
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() * 1000
	}
	heads := strings.Fields(repo.Git("rev-list", "--first-parent", "--max-count=11", pinned, "--", "perf-changelog.yaml"))
	var ours, theirs, ratios []float64
	for b.Loop() {
		for _, head := range heads {
			repo.Git("checkout", head, "--", "utils", "configs")
			refs := []string{"--base-ref", head + "^", "--head-ref", head}
			a := cpu("verdict: ", append([]string{program, "review"}, refs...)...)
			z := cpu("Validated", append([]string{python, "utils/validate_perf_changelog.py", "--changelog-file", "perf-changelog.yaml"}, refs...)...)
			ours, theirs, ratios = append(ours, a), append(theirs, z), append(ratios, z/a)
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "cpu-ms")
	b.ReportMetric(median(theirs), "upstream-cpu-ms")
	b.ReportMetric(median(ratios), "times-less")
	b.ReportMetric(slices.Min(ratios), "least-times-less")
}
