package checks_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

func TestEvidenceOfUpstreamsWorkflow(t *testing.T) {
	testbed.Slow(t)
	const tag, launcher = "v1-20260202", "runners/launch_h200-a.sh"
	repo := sample.Commits(t, files{"utils/evals/thresholds.yaml": "default: {gsm8k: 0.9}\n"}, bump)
	whole := review.Run{ID: 5, Commit: "head", Dir: sample.Artifacts(t, tag, 91, map[int]float64{4: 80, 32: 500})}
	with := func(runs ...review.Run) *review.Report {
		return judge(t, repo, review.Options{BaseRef: "trunk", HeadRef: "HEAD", Runs: runs})
	}
	repo.Git("branch", "trunk", "base")

	r := with(whole)
	expect(t, r, 1, pass)
	expect(t, r, 2, pass, "0.9100", "0.9")
	expect(t, r, 14, pass, "thin-frontier", "2 points")

	part := review.Run{ID: 6, Commit: "head", Dir: sample.Artifacts(t, tag, 89, map[int]float64{4: 80})}
	r = with(part)
	expect(t, r, 1, fail, "missing", "conc 32")
	expect(t, r, 2, fail, "low-score", "0.8900")

	// A green run with no jobs proves nothing, and an older one with every point does.
	empty := review.Run{ID: 7, Commit: "head", Jobs: []review.Job{{Name: "collect-results", Conclusion: "success"}, {Name: "single-node 8k1k / a", Conclusion: "skipped"}}}
	expect(t, with(empty), 1, fail, "0 of 2")
	expect(t, with(empty, whole), 1, pass)
	empty.Jobs = []review.Job{{Name: "canary / a", Conclusion: "success"}, {Name: "single-node 8k1k / a", Conclusion: "success"}, {Name: "eval / a", Conclusion: "success"}}
	expect(t, with(empty), 1, pass)
	expect(t, with(empty), 2, fail, "no-score")

	db := filepath.Join(t.TempDir(), "results.db")
	official := sample.Artifacts(t, "v1-20260101", 99, map[int]float64{4: 100, 8: 200, 32: 500})
	if _, err := store.IngestPaths(t.Context(), db, []string{official}, ingest.Given{RunID: 1, Date: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}, runfolder.Official); err != nil {
		t.Fatal(err)
	}
	r = judge(t, repo, review.Options{Runs: []review.Run{whole}, Store: db})
	expect(t, r, 18, pass, "slower", "-20.0%")
	expect(t, r, 18, pass, "lost-points", "conc 8")
	expect(t, r, 18, pass, "eval-drop")
	// Eight flips, all one way, have the chance 2/2^8.
	for _, want := range []string{"| 100.0 | 80.0 | -20.0% |", "| 99.00% | 91.00% | a drop beyond chance: 8 lost and 0 gained of 100 questions, p 0.0078 |", "| image | lmsysorg/sglang:v1-20260101 | lmsysorg/sglang:" + tag} {
		if !strings.Contains(r.Markdown(), want) {
			t.Errorf("the comment lacks %q:\n%s", want, r.Markdown())
		}
	}

	// A rebase over the base's own edit of a shared file voids nothing.
	repo.Git("checkout", "-q", "trunk")
	repo.Commit("moved", files{launcher: "srun -N1 bash \"$SCRIPT\"\n"})
	repo.Git("checkout", "-q", "--detach")
	repo.Git("cherry-pick", "head")
	expect(t, with(whole), 1, pass, "base-moved", launcher)
	repo.Commit("shared", files{launcher: "srun -N2 bash \"$SCRIPT\"\n"})
	expect(t, with(whole), 1, fail, "stale", launcher)

	repo.Git("checkout", "-q", "head")
	repo.Commit("flag", files{sample.FixedScript: sample.Serve + " --kv-cache-dtype fp8\n" + sample.Client + "\n"})
	r = with(whole)
	expect(t, r, 1, fail, "3 results out of date", sample.FixedScript, "conc 4")
	expect(t, r, 2, fail, "stale")
	if r.Results.Measured != 0 || !strings.Contains(r.Markdown(), "| --kv-cache-dtype | not set | fp8 | c |") {
		t.Errorf("stale points are shown, or the flag is not:\n%s", r.Markdown())
	}
}
