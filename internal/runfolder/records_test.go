package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

// Released versions wrote these paths, and their run folders must still open.
func TestTheLayoutOfARunFolder(t *testing.T) {
	run := RunDir(filepath.Join("project", RunsDir), 7)
	job := JobDir(run, "j")
	point := PointDir(job, "p")
	for dir, paths := range map[string]map[string]func(string) string{
		"project/.infersweep/runs/7": {
			"run.json": RunPath, "events.jsonl": EventsPath, "agg_bmk.json": AggregatePath, "agg_eval_all.json": EvalAggregatePath,
			"changelog_metadata.json": ChangelogPath, "request.json": RequestPath, "origins.json": OriginsPath, "checkout": ScriptsDir,
			"design.json": DesignPath, "experiment.json": ExperimentPath, "question.json": QuestionPath, "explanation.json": ExplanationPath,
			"lock": LockPath, "cancel": CancelPath,
		},
		job:   {"job.json": JobPath, "status.json": StatusPath, "image.json": ImagePath, "worker.log": WorkerLogPath, "engine.log": EngineLogPath, "server.log": ServerLogPath},
		point: {"raw.json": RawPath, "result.json": RecordPath, "requests.jsonl": RequestsPath, "gpu_samples.csv": GPUSamplesPath, "meta_env.json": EvalMetaPath, "eval.json": EvalRecordPath},
	} {
		for name, path := range paths {
			if got := path(dir); got != dir+"/"+name {
				t.Errorf("got %s, want %s/%s", got, dir, name)
			}
		}
	}
	if point != "project/.infersweep/runs/7/jobs/j/p" || RunDirOf(job) != run || ProjectOf(run) != "project" {
		t.Errorf("%s is in the run %s of the project %s", point, RunDirOf(job), ProjectOf(run))
	}
}

func TestRecordsAreReadBackWithTheirPlaces(t *testing.T) {
	f := newFolder(t)
	place, evalPlace := model.Place{Job: "a", Folder: "conc4"}, model.Place{Job: "b", Folder: "eval"}
	dir, evalDir := f.DirOf(place), f.DirOf(evalPlace)
	if p, err := ReadPoint(dir); p != nil || err != nil {
		t.Errorf("before it is written: got %v, %v", p, err)
	}
	point := model.Point{Identity: model.Identity{Conc: 4}, Metrics: model.Metrics{model.TotalThroughput: 12.5}}
	err := errors.Join(os.MkdirAll(dir, 0o755), os.MkdirAll(evalDir, 0o755), WritePoint(dir, point), WriteEval(evalDir, model.Eval{Seconds: 3}))
	if err != nil {
		t.Fatal(err)
	}
	points, err := f.Points()
	if err != nil || len(points) != 1 || points[0].Place != place || points[0].Metrics[model.TotalThroughput] != 12.5 {
		t.Errorf("got the points %+v, %v", points, err)
	}
	evals, err := f.Evals()
	if err != nil || len(evals) != 1 || evals[0].Place != evalPlace || evals[0].Seconds != 3 {
		t.Errorf("got the evals %+v, %v", evals, err)
	}
	if e, err := ReadEval(evalDir); e == nil || e.Seconds != 3 {
		t.Errorf("got the eval %+v, %v", e, err)
	}
}

func TestASavedRunOpensWithItsChanges(t *testing.T) {
	f := newFolder(t)
	f.Run.Points = 5
	if err := f.SaveRun(); err != nil {
		t.Fatal(err)
	}
	if opened, err := Open(f.Dir); err != nil || opened.Run.Points != 5 || opened.Run.ID != f.Run.ID {
		t.Errorf("got %+v, %v", opened, err)
	}
}

func TestSetAsideKeepsEveryAttempt(t *testing.T) {
	dir := t.TempDir()
	log := EngineLogPath(dir)
	var kept []string
	for _, text := range []string{"first", "second"} {
		writeText(t, log, text)
		path, err := SetAside(dir, log)
		if data, _ := os.ReadFile(path); err != nil || string(data) != text {
			t.Errorf("%s holds %q, %v; want %s", path, data, err, text)
		}
		kept = append(kept, path)
	}
	if want := []string{dir + "/attempts/1-engine.log", dir + "/attempts/2-engine.log"}; !slices.Equal(kept, want) {
		t.Errorf("got %q, want %q", kept, want)
	}
	if path, err := SetAside(dir, log); path != "" || err != nil {
		t.Errorf("with nothing to move: got %q, %v", path, err)
	}
}

func TestARunIDFitsJavaScriptsNumbers(t *testing.T) {
	for text, valid := range map[string]bool{"1": true, "9007199254740991": true, "9007199254740992": false, "0": false, "-1": false, "latest": false} {
		if _, err := ParseRunID(text); (err == nil) != valid {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
