package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// This file is the worker as srt-slurm's client: started in a container of its
// job, once the frontend is ready.

// workerScriptPath returns the script by which srt-slurm starts the worker of the job at dir.
func workerScriptPath(dir string) string { return filepath.Join(dir, "worker.sh") }

// client returns how srt-slurm is to run the worker of the job at dir.
func (j Job) client(dir string) (srtslurm.Client, error) {
	c := srtslurm.Client{Command: "exec " + shell.Line(nil, []string{"sh", workerScriptPath(dir)}), Exclude: j.Pool.OtherNodes}
	project := projectOf(dir)
	c.Mounts = []string{project}
	cache, err := hub.CacheDir()
	if err != nil {
		return c, err
	}
	c.Env = map[string]string{"HF_HUB_CACHE": cache}
	for _, p := range j.Points {
		traits := p.Workload.Traits()
		for _, name := range slices.Concat(traits.Files, []string{cmp.Or(traits.Tokenizer, traits.Model)}) {
			path := pathOf(name, project, cache)
			if _, err := os.Stat(path); err == nil && !strings.HasPrefix(path, project+"/") && !slices.Contains(c.Mounts, path) {
				c.Mounts = append(c.Mounts, path)
			}
		}
	}
	if i := slices.IndexFunc(c.Mounts, func(path string) bool { return strings.ContainsAny(path, ":,$") }); i >= 0 {
		return c, fmt.Errorf("srt-slurm cannot mount %s, whose name has a colon, a comma or a dollar sign", c.Mounts[i])
	}
	return c, nil
}

// pathOf returns where a tokenizer or a trace lies. Of the Hub's cache it names
// only one repository: srt-slurm mounts a folder once, and the engines may have
// the whole cache at another path.
func pathOf(name, project, cache string) string {
	if file, onHub := strings.CutPrefix(name, trace.HubPrefix); onHub {
		parts := strings.Split(file, "/")
		return filepath.Join(cache, "datasets--"+strings.Join(parts[:min(2, len(parts))], "--"))
	}
	switch {
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	case hub.IsID(name) && !existsIn(project, name):
		return filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))
	}
	return filepath.Join(project, name)
}

// attach makes the deployment that srt-slurm has booted this worker's engine.
func (d *deployment) attach() {
	frontend, workers := srtslurm.Endpoints(os.Getenv)
	d.job.Launch.Endpoint, d.job.Nodes = frontend, 1
	for _, w := range workers {
		route := telemetry.Route{URL: w.MetricsURL, Header: authorization()}
		if w.Role != srtslurm.RoleAgg {
			route.Role = w.Role
		}
		d.attached = append(d.attached, route)
	}
}

// attachedHosts returns the machines of a deployment that srt-slurm has booted.
func (d *deployment) attachedHosts() (hosts []string) {
	if d.job.Launch.SRT == nil {
		return nil
	}
	for _, route := range append(slices.Clone(d.attached), telemetry.Route{URL: d.url()}) {
		if u, err := url.Parse(route.URL); err == nil {
			hosts = append(hosts, u.Hostname())
		}
	}
	return hosts
}

// nameAsServed makes the points ask for the one model that the frontend lists.
// srt-slurm names it after the folder of the weights, which only the cluster knows.
func (d *deployment) nameAsServed(ctx context.Context, lists ...[]PointSpec) {
	var models struct{ Data []struct{ ID string } }
	data, err := call(ctx, http.MethodGet, d.url(), "/v1/models", time.Minute)
	if err != nil || json.Unmarshal(data, &models) != nil || len(models.Data) != 1 {
		return // the first request will tell whether the planned name serves
	}
	for _, points := range lists {
		for i, p := range points {
			common := p.Workload.Traits().Common
			common.ServedModel = models.Data[0].ID
			points[i].Workload = p.Workload.With(common)
		}
	}
}

// noteSrtBoot says in the records what srt-slurm launched, and how long that took if Slurm tells.
func (w *worker) noteSrtBoot() {
	w.shared.Launch = w.job.Launch.Summary()
	delete(w.shared.Phases, "boot")
	if began, err := strconv.ParseInt(os.Getenv("SLURM_JOB_START_TIME"), 10, 64); err == nil && began > 0 {
		w.shared.Phases["boot"] = max(0, time.Since(time.Unix(began, 0)).Seconds())
	}
}

// settle completes the status of a job whose worker srt-slurm never started, or
// ended. logs is srt-slurm's folder of them, and problem what Slurm said of the end.
func (w *worker) settle(logs, problem string, cancelled bool) error {
	status, err := ReadStatus(w.dir)
	if err != nil || cancelled || status.State == runfolder.StateDone {
		return err
	}
	if status.State == runfolder.StateFailed {
		status.LogTail = firstLogTail(status.LogTail, runfolder.EngineLogPath(w.dir))
		return w.status.set(func(s *Status) { *s = status })
	}
	missing, err := w.job.Missing(w.dir)
	if err != nil {
		return err
	}
	end := Status{State: runfolder.StateDone}
	if len(missing) > 0 {
		cause := model.Reason{Code: codeEngineDied, Message: "srt-slurm's job ended before all points were measured", Fix: "see the logs in " + logs}
		if status.State == runfolder.StateQueued {
			cause.Code, cause.Message = "never-ready", "srt-slurm's job ended before our worker began"
		}
		cause.Message += ": " + cmp.Or(problem, "it gave no error")
		end = w.failed(&failure{Reason: cause})
		if status.State == runfolder.StateQueued { // if the worker could not be started, this says why
			end.LogTail = append(end.LogTail, LogTail(filepath.Join(logs, "benchmark.out"))...)
		}
	}
	end.Node, end.Finished = status.Node, status.Finished
	return w.status.set(func(s *Status) { *s = end })
}

func firstLogTail(tail []string, log string) []string {
	if len(tail) > 0 {
		return tail
	}
	return LogTail(log)
}
