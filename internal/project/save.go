package project

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// Saved is what [Project.Save] did.
type Saved struct {
	File string `json:"file"`
	// Changed is false if the file launched the winner already. Backup has what it held before.
	Changed bool   `json:"changed"`
	Backup  string `json:"backup,omitempty"`
	// Fields belong in the config, which is at Config and is left as it is.
	Fields []experiment.Setting `json:"config_fields"`
	Config string               `json:"config"`
}

// A winner is a point as its run planned it.
type winner struct {
	job      worker.Job
	point    worker.PointSpec
	settings []experiment.Setting
}

// variantsOf returns the variants of a run. A run that varies nothing has one.
func variantsOf(s *sweep.Sweep) ([]experiment.Variant, error) {
	design, designErr := experiment.ReadDesign(s.Folder.Dir)
	search, searchErr := adaptive.ReadDesign(s.Folder.Dir)
	switch {
	case design != nil:
		return design.Variants, nil
	case search != nil:
		return search.Variants(), nil
	}
	return []experiment.Variant{{Jobs: s.Jobs()}}, cmp.Or(designErr, searchErr)
}

func findWinner(e answer.Entry) (winner, error) {
	at := e.Point
	unknown := diag.WithFix(fmt.Errorf("the winner is of run %d, whose launch this project has no record of", at.RunID), "save from a run of `infersweep run` here, which --run names")
	s, err := OpenRun(fmt.Sprint(at.RunID))
	if err != nil {
		return winner{}, unknown
	}
	variants, err := variantsOf(s)
	if err != nil {
		return winner{}, err
	}
	points, err := s.Folder.Points()
	for _, p := range points {
		if drawn := curve.NewMember(p); drawn.Unnamed() != e.Unnamed() || drawn.ConfigKey != at.ConfigKey || drawn.Load() != at.Load() || drawn.DescribeTopology() != at.Parallelism {
			continue
		}
		fingerprint := cmp.Or(p.Trial, &model.Trial{Of: p.Fingerprint}).Of
		for _, v := range variants {
			for _, job := range v.Jobs {
				if i := slices.IndexFunc(job.Points, func(q worker.PointSpec) bool { return q.Identity.Fingerprint == fingerprint }); i >= 0 {
					return winner{job, job.Points[i], v.Settings}, checkEvals(s.Folder.Dir, v.Name)
				}
			}
		}
	}
	return winner{}, cmp.Or(err, unknown)
}

// checkEvals refuses a variant that failed its experiment's evals. A ranking knows only
// of the evals that left a score.
func checkEvals(runDir, variant string) error {
	summary, err := experiment.ReadSummary(runDir)
	if summary == nil {
		return err
	}
	for _, v := range summary.Variants {
		if v.Name == variant && v.Evals != nil && !v.Evals.Passed {
			return diag.WithFix(fmt.Errorf("%s was not saved, since it failed its evals", cmp.Or(variant, "the winner")), "`infersweep runs show` says why; choose another with --variant")
		}
	}
	return nil
}

// Save writes the recipe that launches a ranked point: the config's own, with the
// variant's flags and variables in it. It goes to name or, if that is empty, takes
// the place of the config's. Nothing is written unless it resolves to the very
// launch that was measured.
func (p *Project) Save(ctx context.Context, e answer.Entry, name string) (Saved, error) {
	w, err := findWinner(e)
	if err != nil {
		return Saved{}, err
	}
	key, launch := w.point.Identity.ConfigKey, w.job.Launch
	if launch.Script != nil || launch.SRT != nil {
		return Saved{}, diag.WithFix(fmt.Errorf("%s is launched by upstream's own files, and not by a recipe", key), "`infersweep runs show %d --repro` has the launch", e.Point.RunID)
	}
	own, text := p.Book.File(key), []byte("engine: "+launch.Engine+"\n")
	if own != "" {
		if text, err = os.ReadFile(own); err != nil {
			return Saved{}, err
		}
	}
	if o := experiment.NewVariant(w.settings).Override; len(o.Flags())+len(o.Env) > 0 {
		preset, _ := recipe.LookupPreset(launch.Engine)
		if text, err = experiment.Rewrite(text, o, preset, launch.Processes[0]); err != nil {
			return Saved{}, fmt.Errorf("rewrite %s: %w", own, err)
		}
	}
	saved := Saved{File: name, Fields: slices.DeleteFunc(append([]experiment.Setting{}, w.settings...), func(s experiment.Setting) bool { return !s.IsField() })}
	if saved.Config, err = p.checkWinner(ctx, w, saved.Fields, text); err != nil {
		return Saved{}, err
	}
	if name == "" {
		// A pattern's recipe launches other configs too, so it is left alone.
		saved.File = path.Join(recipe.Dir, key+".yaml")
		if stem, _ := textfile.CutYAML(own); stem == path.Join(recipe.Dir, key) {
			saved.File = own
		}
	}
	return saved, saved.replace(text)
}

// checkWinner returns the place of the winner's config, if a recipe gives its launch.
func (p *Project) checkWinner(ctx context.Context, w winner, fields []experiment.Setting, text []byte) (string, error) {
	id, with, faults := w.point.Identity, *p, diag.List{}
	with.Book = p.Book.With(id.ConfigKey, text, &faults)
	r := Request{Keys: []string{id.ConfigKey}}
	if replay, ok := w.point.Workload.(*workload.Replay); ok {
		r.Replays.Trace = replay.Trace
	}
	plans, err := with.Plans(ctx, r, executor.ThisMachine(ctx), []sweep.Variant{experiment.NewVariant(fields)})
	if err := cmp.Or(faults.Err(), err); err != nil {
		return "", err
	}
	why := "its config no longer has that point"
	for _, job := range plans[0].Jobs {
		if !slices.ContainsFunc(job.Points, func(q worker.PointSpec) bool {
			return q.Identity.RecipeFingerprint == id.RecipeFingerprint && q.Identity.Load() == id.Load()
		}) {
			continue
		}
		if why = explain.Unlike(w.job.Launch, job.Launch); why == "" {
			return job.Place().String(), nil
		}
		why = "the recipe would launch it with " + why
	}
	return "", diag.WithFix(fmt.Errorf("the winner was not saved: %s", why), "undo the edits of %s since the run, or run the experiment again", id.ConfigKey)
}

// replace keeps what the file held under a numbered name, as `cp --backup=numbered` does.
func (s *Saved) replace(text []byte) error {
	old, err := os.ReadFile(s.File)
	if s.Changed = err != nil || !bytes.Equal(old, text); !s.Changed {
		return nil
	}
	for n := 1; err == nil && s.Backup == ""; n++ {
		backup := file{fmt.Sprintf("%s.~%d~", s.File, n), old}
		if _, statErr := os.Lstat(backup.path); statErr != nil {
			s.Backup, err = backup.path, backup.write()
		}
	}
	if err != nil && (s.Backup != "" || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	return file{s.File, text}.write()
}
