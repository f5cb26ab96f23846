package evidence_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/gate/evidence"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

type files = map[string]string

const tag = "v1-20260202"

var (
	day = time.Date(2026, 2, 2, 0, 0, 0, 0, time.UTC)
	// bump plans the concurrencies 4 and 32, and an eval at 32.
	bump = files{sample.Master: sample.Config("c", sample.Fixed, "v1-20260101", tag), changelog.FileName: sample.Entry("c")}
	both = map[int]float64{4: 80, 32: 500}
)

func load(t *testing.T, repo gittest.Repo, db string, runs ...review.Run) *evidence.Evidence {
	t.Helper()
	e, err := evidence.Load(t.Context(), sample.Open(t, repo, "HEAD"), runs, db, day)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// expect asks for the grades of the plan's points and evals, and a text in the first one's reason.
func expect(t *testing.T, e *evidence.Evidence, why string, want ...evidence.Grade) {
	t.Helper()
	var got []evidence.Grade
	for _, m := range e.Matches {
		got = append(got, m.Grade)
	}
	if !slices.Equal(got, want) || !strings.Contains(e.Matches[0].Why, why) {
		t.Errorf("got the grades %v (%s), want %v (%s)", got, e.Matches[0].Why, want, why)
	}
}

const (
	missing  = evidence.Missing
	stale    = evidence.Stale
	failed   = evidence.Failed
	doubtful = evidence.Doubtful
	valid    = evidence.Valid
)

func TestArtifactsCountWhileTheHeadLaunchesTheSame(t *testing.T) {
	testbed.Slow(t)
	const launcher = "runners/launch_h200-a.sh"
	repo := sample.Commits(t, nil, bump)
	whole := review.Run{ID: 5, Commit: "head", Dir: sample.Artifacts(t, tag, 91, both)}
	part := review.Run{ID: 6, Commit: "head", Dir: sample.Artifacts(t, tag, 91, map[int]float64{4: 80})}

	expect(t, load(t, repo, "", part), "", valid, missing, valid)
	e := load(t, repo, "", part, whole)
	expect(t, e, "", valid, valid, valid)
	if e.Matches[0].Run.ID != 6 || e.Matches[1].Run.ID != 5 || e.Results.Measured != 2 {
		t.Errorf("the first run that has a point must give it: %+v", e.Results)
	}
	if diff := cmp.Diff([]evidence.Score{{Task: "gsm8k", Name: "score", Value: 0.91}}, e.Matches[2].Scores()); diff != "" {
		t.Error(diff)
	}

	expect(t, load(t, repo, "", review.Run{Commit: "base", Dir: whole.Dir}), "its config has changed", stale, stale, stale)
	expect(t, load(t, repo, "", review.Run{Commit: "nope", Dir: whole.Dir}), "lacks the run's commit", doubtful, doubtful, doubtful)
	repo.Commit("comment", files{launcher: "# why\nsrun bash \"$SCRIPT\"\n"})
	expect(t, load(t, repo, "", whole), "", valid, valid, valid)
	repo.Commit("launcher", files{launcher: "srun -N2 bash \"$SCRIPT\"\n"})
	e = load(t, repo, "", whole)
	expect(t, e, launcher, stale, stale, stale)
	if len(e.Points()) != 0 || len(e.Results.Evals) != 0 {
		t.Errorf("results that are out of date are shown: %+v", e.Results)
	}
}

func TestJobsCountOnlyIfAllOfTheirFamilySucceeded(t *testing.T) {
	repo := sample.Commits(t, nil, bump)
	run := review.Run{Commit: "head", Jobs: []review.Job{
		{Name: "canary / a", Conclusion: "success"}, {Name: "eval / a", Conclusion: "success"}, {Name: "single-node 8k1k / a", Conclusion: "skipped"},
	}}
	expect(t, load(t, repo, "", run), "no run has a result", missing, missing, valid)
	run.Jobs[2].Conclusion = "success"
	expect(t, load(t, repo, "", run), "", valid, valid, valid)
}

func TestWhatIsNoRun(t *testing.T) {
	c := sample.Open(t, sample.Commits(t, nil, bump), "HEAD")
	for want, runs := range map[string][]review.Run{
		"no run to read": nil,
		"no run folder":  {{Dir: t.TempDir()}},
		"which commit":   {{Dir: sample.Artifacts(t, tag, 91, both)}},
	} {
		if _, err := evidence.Load(t.Context(), c, runs, "", day); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEvalsArePairedWithTheOfficialOnes(t *testing.T) {
	testbed.Slow(t)
	repo, db := sample.Commits(t, nil, bump), filepath.Join(t.TempDir(), "results.db")
	official := sample.Artifacts(t, "v1-20260101", 90, map[int]float64{4: 100, 32: 500})
	if _, err := store.IngestPaths(t.Context(), db, []string{official}, ingest.Given{RunID: 1, Date: day.AddDate(0, -1, 0)}, runfolder.Official); err != nil {
		t.Fatal(err)
	}
	// With n flips, all one way, p is 2/2^n.
	for right, want := range map[int]string{84: "drop 6 0 0.03125", 85: "noise 5 0 0.0625", 96: "gain 0 6 0.03125"} {
		results := load(t, repo, db, review.Run{ID: 5, Commit: "head", Dir: sample.Artifacts(t, tag, right, both)}).Results
		eval := results.Evals[0]
		if got := fmt.Sprintf("%s %d %d %.4g", eval.Verdict, eval.Paired.Lost, eval.Paired.Gained, eval.Paired.P); got != want {
			t.Errorf("%d right: got %s, want %s", right, got, want)
		}
		if got := fmt.Sprintf("%.2f", results.Speed.Curves[0].Pairs[0].Throughput.Change); got != "-0.20" {
			t.Errorf("80 against 100 is a change of %s", got)
		}
	}
}

// runFolder plans the throughput rows of HEAD, and writes a result with a verdict for each concurrency.
func runFolder(t *testing.T, repo gittest.Repo, verdicts map[int]model.Verdict) review.Run {
	t.Helper()
	t.Chdir(repo.Dir)
	c := sample.Open(t, repo, "HEAD")
	in := sweep.Inputs{Catalog: c.Head.Catalog(), Rows: c.Plan.Throughput, Book: c.Head.Recipes(), Pools: &sweep.Pools{}}
	plan := sweep.NewPlans(t.Context(), in, []sweep.Variant{{}})[0]
	s, err := sweep.Create(t.TempDir(), runfolder.Run{Commit: string(c.Head.Commit)}, plan)
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range s.Jobs() {
		for _, spec := range job.Points {
			point := model.Point{Identity: spec.Identity, Metrics: model.Metrics{model.TotalThroughput: 100}}
			point.Verdict = verdicts[point.Conc]
			dir := runfolder.PointDir(s.Folder.JobDir(job.Name), spec.Name)
			if err := os.MkdirAll(dir, 0o755); err != nil {
				t.Fatal(err)
			}
			if err := runfolder.WritePoint(dir, point); err != nil {
				t.Fatal(err)
			}
		}
	}
	return review.Run{Dir: s.Folder.Dir}
}

func TestARunFolderCountsByWhatItsJobsLaunched(t *testing.T) {
	testbed.Slow(t)
	const recipe = "recipes/c.yaml"
	repo := sample.Commits(t, files{recipe: "engine: sim\n", sample.Master: sample.Config("c", sample.Fixed)}, bump)
	run := runFolder(t, repo, map[int]model.Verdict{4: model.Valid, 32: model.Valid})
	expect(t, load(t, repo, "", run), "", valid, valid, missing)
	expect(t, load(t, repo, "", runFolder(t, repo, map[int]model.Verdict{4: model.Failed, 32: model.Suspect})), "it failed", failed, doubtful, missing)

	repo.Commit("launcher", files{"runners/launch_h200-a.sh": "srun -N2\n"})
	expect(t, load(t, repo, "", run), "", valid, valid, missing)
	repo.Commit("one-point", files{recipe: "engine: sim\nargs: [{if: conc == 4, args: [--weight-time=1ms]}]\n"})
	expect(t, load(t, repo, "", run), "its launch is not the head's", stale, valid, missing)
	repo.Commit("image", files{sample.Master: sample.Config("c", sample.Fixed, "v1-20260101", "v2")})
	expect(t, load(t, repo, "", run), "another image", stale, stale, stale)
}

func TestARunFolderCountsOnlyWithTheFilesThatItRead(t *testing.T) {
	testbed.Slow(t)
	const one, two = `{"prompt": "one"}`, `{"prompt": "two"}`
	for _, setting := range []string{"bench: {dataset-path: f.jsonl, tokenizer: none}", "env: {CONFIG: f.jsonl}"} {
		repo := sample.Commits(t, files{"recipes/c.yaml": "engine: sim\n" + setting, "f.jsonl": one, sample.Master: sample.Config("c", sample.Fixed)}, bump)
		verdicts := map[int]model.Verdict{4: model.Valid, 32: model.Valid}
		first := runFolder(t, repo, verdicts)
		expect(t, load(t, repo, "", first), "", valid, valid, missing)

		if err := os.WriteFile("f.jsonl", []byte(two), 0o644); err != nil {
			t.Fatal(err)
		}
		uncommitted := runFolder(t, repo, verdicts)
		expect(t, load(t, repo, "", uncommitted), "`f.jsonl` has changed", stale, stale, missing)

		repo.Commit("edit", files{"f.jsonl": two})
		expect(t, load(t, repo, "", first), "`f.jsonl` has changed", stale, stale, missing)
		both := load(t, repo, "", first, uncommitted)
		expect(t, both, "", valid, valid, missing)
		if want := []int64{both.Runs[1].ID}; !slices.Equal(both.Results.Runs, want) {
			t.Errorf("the results are said to come from %v, want %v", both.Results.Runs, want)
		}
	}
}
