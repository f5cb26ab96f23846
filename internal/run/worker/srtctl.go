package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/power"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// HandOver writes the srt-slurm recipe for the points that the job at dir
// lacks, and returns the call that submits it.
func (j Job) HandOver(dir string) (*executor.Submitter, error) {
	points, err := j.Missing(dir)
	if err != nil {
		return nil, err
	}
	submitted, err := j.SrtRecipe(dir, points)
	if err != nil {
		return nil, err
	}
	file := runfolder.SRTRecipePath(dir)
	program, clone := recipe.Srtctl(projectOf(dir), j.Pool.Srtctl.Clone)
	s := &executor.Submitter{Command: []string{program, "apply", "-f", file, "-o", runfolder.SRTOutputsDir(dir)}, Dir: clone, Secrets: j.secrets()}
	if j.Launch.SRT.OurClient {
		s.Env, s.WorkerScript = srtslurm.ClientEnv, workerScriptPath(dir)
	}
	if script := j.Launch.SRT.SetupScript; script != "" {
		s.Command = append(s.Command, "--setup-script="+script)
	}
	if j.Pool.Srtctl.NoPreflight {
		s.Command = append(s.Command, "--no-preflight")
	}
	return s, writeOptions(submitted, map[string]string{recipe.LateOptionsFile: file})
}

// SrtRecipe returns the recipe by which srt-slurm has these points of the job at dir measured.
func (j Job) SrtRecipe(dir string, points []PointSpec) (ordered.Object, error) {
	if j.Launch.SRT.OurClient {
		client, err := j.client(dir)
		return srtslurm.SubmittedWith(client, j.Launch.SRT, j.Name, j.Timeouts.Boot), err
	}
	var concs []int
	for _, p := range points {
		concs = append(concs, p.Identity.Conc)
	}
	slices.Sort(concs)
	return srtslurm.Submitted(j.Launch.SRT, j.Name, slices.Compact(concs), j.Timeouts.Boot), nil
}

// Collect turns what srt-slurm's job with this id left into the records and the
// status of the job at dir. A point of upstream's client with no file is failed, unless the job was
// cancelled. problem is what Slurm said of the end.
func (j Job) Collect(dir, id, problem string, cancelled bool) error {
	w := &worker{job: j, dir: dir, status: &reporter{path: runfolder.StatusPath(dir)}, shared: model.Point{Boot: model.Boot{Launch: j.Launch.Summary()}}}
	logs := filepath.Join(runfolder.SRTOutputsDir(dir), id, "logs")
	points, err := j.Missing(dir)
	if err != nil {
		return err
	}
	if err := errors.Join(setAside(dir, runfolder.EngineLogPath(dir)), copyFile(filepath.Join(logs, "sweep_"+id+".log"), runfolder.EngineLogPath(dir), j.secrets())); err != nil {
		return err
	}
	if j.Launch.SRT.OurClient {
		return w.settle(logs, problem, cancelled)
	}
	status := Status{State: runfolder.StateDone}
	var finished []string
	for _, p := range points {
		if err := setAside(dir, runfolder.PointDir(dir, p.Name)); err != nil {
			return err
		}
		record, err := w.collectPoint(p, logs)
		if err != nil && cancelled {
			continue
		} else if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("the Slurm job %s left no result for concurrency %d: %s", id, p.Identity.Conc, cmp.Or(problem, "it ended without an error"))
		}
		if err != nil {
			record = model.Point{Identity: p.Identity}
			record.Mark(model.Failed, model.Reason{Code: "no-result", Message: err.Error(), Fix: "see the logs in " + logs})
		}
		w.share(&record)
		if err := errors.Join(os.MkdirAll(runfolder.PointDir(dir, p.Name), 0o755), runfolder.WritePoint(runfolder.PointDir(dir, p.Name), record)); err != nil {
			return err
		}
		finished = append(finished, p.Name)
		if record.Verdict == model.Failed && status.Cause == nil {
			status = w.failed(pointFailure(p, record))
		}
	}
	status.Finished = finished
	return w.status.set(func(s *Status) { *s = status })
}

// srtResultPattern finds the GPUs in the name of a result: all, prefill's and decode's.
var srtResultPattern = regexp.MustCompile(`_gpus_(\d+)(?:_ctx_(\d+)_gen_(\d+))?\.json$`)

func (w *worker) collectPoint(p PointSpec, logs string) (model.Point, error) {
	id := p.Identity
	names, _ := fs.Glob(os.DirFS(logs), fmt.Sprintf("*isl_%d_osl_%d/results_concurrency_%d_gpus_*.json", id.ISL, id.OSL, id.Conc))
	if len(names) == 0 {
		return model.Point{}, fs.ErrNotExist
	}
	counts := srtResultPattern.FindStringSubmatch(names[0])
	if len(names) > 1 || counts == nil {
		return model.Point{}, fmt.Errorf("the results of concurrency %d cannot be told apart or read: %v", id.Conc, names)
	}
	// The figures are divided by the GPUs that ran, whatever the row says.
	prefill, decode := id.Prefill, id.Decode
	prefill.GPUs, _ = strconv.Atoi(cmp.Or(counts[2], counts[1]))
	decode.GPUs, _ = strconv.Atoi(counts[3])
	id.Topology = model.WithRoles(prefill, decode)
	raw := filepath.Join(logs, names[0])
	record, err := adopt(id, raw, runfolder.PointDir(w.dir, p.Name))
	if err != nil || record.Verdict == model.Failed {
		return record, err
	}
	if said, saidDecode := p.Identity.Prefill, p.Identity.Decode; said.GPUs != prefill.GPUs || saidDecode.GPUs != decode.GPUs {
		record.Mark(model.Suspect, fail("wrong-topology", "make the row's workers match "+w.job.Recipe,
			"the recipe ran %d prefill and %d decode GPUs, and the row says %d and %d", prefill.GPUs, decode.GPUs, said.GPUs, saidDecode.GPUs).Reason)
	}
	if _, absent := os.Stat(filepath.Join(logs, "power")); absent == nil {
		_, err = power.AddPackage(&record, raw, power.Package{Dir: filepath.Join(logs, "power"), ResultRoot: logs, Commit: os.Getenv("POWER_PRODUCER_SHA")})
	}
	return record, err
}
