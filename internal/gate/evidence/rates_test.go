package evidence_test

import (
	"errors"
	"os"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

// overload marks the rates of a run from this one up as not sustained.
func overload(t *testing.T, run review.Run, from float64) {
	t.Helper()
	s, err := sweep.Open(run.Dir)
	if err != nil {
		t.Fatal(err)
	}
	points, err := s.Folder.Points()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range points {
		if p.Rate < from || !p.Sustained() {
			continue
		}
		p.Mark(model.Suspect, model.Reason{Code: model.NotSustained})
		dir := runfolder.PointDir(s.Folder.JobDir(p.Job), p.Folder)
		if err := errors.Join(os.Remove(runfolder.RecordPath(dir)), runfolder.WritePoint(dir, p)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEachRateOfTheHeadsRecipeIsWantedOnce(t *testing.T) {
	testbed.Slow(t)
	const recipe = "recipes/c.yaml"
	rates := func(bench string) files { return files{recipe: "engine: sim\nbench: {" + bench + "}\n"} }
	repo := sample.Commits(t, files{recipe: "engine: sim\n", sample.Master: sample.Config("c", sample.Fixed)}, bump)
	closed := runFolder(t, repo, map[int]model.Verdict{4: model.Valid, 32: model.Valid})
	repo.Commit("rates", rates("request-rate: [1, 2, 4]"))
	expect(t, load(t, repo, "", closed), "", missing, missing, missing, missing) // the last is the eval
	jobs := review.Run{Commit: "rates", Jobs: []review.Job{{Name: "canary / a", Conclusion: "success"}, {Name: "single-node 8k1k / a", Conclusion: "success"}}}
	expect(t, load(t, repo, "", jobs), "", missing, missing, missing, missing)

	run := runFolder(t, repo, map[int]model.Verdict{0: model.Valid})
	overload(t, run, 2)
	expect(t, load(t, repo, "", run), "", valid, valid, valid, missing)
	repo.Commit("another", rates("request-rate: [1, 3, 4]"))
	expect(t, load(t, repo, "", run), "", valid, missing, valid, missing)
	overload(t, run, 1)
	expect(t, load(t, repo, "", run), model.NotSustained, doubtful, missing, doubtful, missing)
	repo.Commit("limits", rates("request-rate: [1], goodput: {ttft: 5}"))
	expect(t, load(t, repo, "", run), "its workload is not the head's", stale, missing)
}
