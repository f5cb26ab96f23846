package evidence_test

import (
	"errors"
	"os"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/search"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

func TestAnAdaptiveRunCountsOnlyByPolicy(t *testing.T) {
	testbed.Slow(t)
	for _, accepts := range []bool{false, true} {
		base := files{"recipes/c.yaml": "engine: sim\n", sample.Master: sample.Config("c", sample.Fixed)}
		if accepts {
			base["infersweep.yaml"] = "review: {accept-adaptive: true}\n"
		}
		repo := sample.Commits(t, base, bump)
		run := runFolder(t, repo, map[int]model.Verdict{4: model.Valid, 32: model.Valid})
		skipAs := func(code string) {
			s, err := sweep.Open(run.Dir)
			if err != nil {
				t.Fatal(err)
			}
			job := s.Jobs()[0]
			s.Folder.Run.Mode = runfolder.AdaptiveFrontier
			s.Folder.Run.Skipped = []runfolder.SkippedPoint{runfolder.Skip(job.Points[1].Identity, model.Reason{Code: code})}
			if err := errors.Join(s.Folder.SaveRun(), os.RemoveAll(runfolder.PointDir(s.Folder.JobDir(job.Name), job.Points[1].Name))); err != nil {
				t.Fatal(err)
			}
		}
		skipAs(search.CodeDominated)
		if !accepts {
			expect(t, load(t, repo, "", run), "accept-adaptive", stale, stale, missing)
			continue
		}
		expect(t, load(t, repo, "", run), "", valid, valid, missing)
		skipAs(search.CodeUndecided)
		expect(t, load(t, repo, "", run), "", valid, missing, missing)
		skipAs(search.CodeDominated)
		repo.Commit("faster", files{"recipes/c.yaml": "engine: sim\nargs: [--weight-time=1ms]\n"})
		expect(t, load(t, repo, "", run), "its launch is not the head's", stale, missing, missing)
	}
}
