package runqueue

import (
	"io/fs"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// A keyMaker gives points their keys, in a project with these files.
type keyMaker struct {
	files   fs.FS
	recipes *recipe.Book
	digests map[string]string
}

func newKeyMaker(files fs.FS) keyMaker {
	return keyMaker{files, recipe.Load(files, new(diag.List)), map[string]string{}} // the plan has the faults
}

// of returns a point's [sweep.ReuseKey], with the files that it leaves out and a review
// compares: the launch file's own helpers, and traces. Otherwise a point that the review
// calls out of date would never be measured again, and the merge would publish it.
func (k keyMaker) of(job worker.Job, point worker.PointSpec) (string, error) {
	key, err := sweep.ReuseKey(job, point, k.files)
	if err != nil {
		return "", err
	}
	helpers, _ := k.recipes.Helpers(job.Recipe)
	more := map[string]string{}
	for _, name := range slices.Concat(helpers, worker.FilesRead(k.files, job.Launch, point.Workload, point.Identity.ModelPath)) {
		if point.Inputs[name] != "" {
			continue
		}
		if k.digests[name] == "" {
			k.digests[name], err = sweep.InputDigest(k.files, name)
			if err != nil {
				return "", err
			}
		}
		more[name] = k.digests[name]
	}
	if len(more) == 0 {
		return key, nil
	}
	return digest(key, more), nil
}
