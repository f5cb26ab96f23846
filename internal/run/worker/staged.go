package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// This file has what a job needs on a machine that shares no disk with its run.

// Environment returns the variables of this process that the job needs. An API key
// goes only to a job that names it, or that has no engine of its own to take it.
func (j Job) Environment() map[string]string {
	names := slices.Concat([]string{"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_ENDPOINT"}, j.Launch.Secrets)
	if j.Launch.Endpoint != "" {
		names = append(names, "OPENAI_API_KEY")
	}
	env := map[string]string{}
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	if saved := hub.SavedToken(); saved != "" && !j.Untrusted && env["HF_TOKEN"]+env["HUGGING_FACE_HUB_TOKEN"] == "" {
		env["HF_TOKEN"] = saved
	}
	return env
}

// UnsetSecrets returns the names of the launch's secrets that this process lacks.
func (j Job) UnsetSecrets() []string {
	return slices.DeleteFunc(slices.Clone(j.Launch.Secrets), func(name string) bool {
		_, set := os.LookupEnv(name)
		return set
	})
}

// CheckSecrets fails if the engine would start without one of its secrets. Planning has
// found them all, but a resume has another shell, and a cluster may drop variables.
func (j Job) CheckSecrets() error {
	unset := j.UnsetSecrets()
	if len(unset) == 0 {
		return nil
	}
	return diag.WithFix(fmt.Errorf("the job needs the variable %s, which is not set", unset[0]),
		"export it and resume the run; on Slurm, an --export among the sbatch-options must let it through")
}

// useStagedInputs points the job at the copies of its inputs from outside the project.
func (j *Job) useStagedInputs(project string) error {
	var pairs []string
	for _, path := range j.dataPaths() {
		if staged := executor.StagedPath(path); !filepath.IsLocal(path) && existsIn(project, staged) {
			pairs = append(pairs, pathPairs(path, staged)...)
		}
	}
	if pairs == nil {
		return nil
	}
	processes := relocated(j.Launch.Processes, pairs)
	j.Launch.Processes = nil
	err := json.Unmarshal(processes, &j.Launch.Processes)
	for i := 0; i < len(j.Points) && err == nil; i++ {
		j.Points[i].Workload, err = workload.Decode(relocated(workload.Encode(j.Points[i].Workload), pairs))
	}
	return err
}

// summaryOf returns a launch as records keep it. It names the user's own files, since
// their copies are deleted with the job.
func (j Job) summaryOf(launch model.Launch) *model.Launch {
	var pairs []string
	for _, path := range j.dataPaths() {
		if !filepath.IsLocal(path) {
			pairs = append(pairs, pathPairs(executor.StagedPath(path), path)...)
		}
	}
	var processes []model.Process
	if pairs != nil && json.Unmarshal(relocated(launch.Processes, pairs), &processes) == nil {
		launch.Processes = processes
	}
	return launch.Summary()
}

// pathPairs returns the replacements in JSON for a path that is a whole string, or a flag's value.
func pathPairs(path, with string) []string {
	from, _ := json.Marshal(path) // a string
	to, _ := json.Marshal(with)
	return []string{string(from), string(to), "=" + string(from[1:]), "=" + string(to[1:])}
}

// relocated returns v as JSON, with the replacements of [pathPairs].
func relocated(v any, pairs []string) []byte {
	text, _ := json.Marshal(v) // it was read from JSON
	return []byte(strings.NewReplacer(pairs...).Replace(string(text)))
}

// cacheDir returns where one of the folders lies that runs share.
func (d *deployment) cacheDir(inProject string) string {
	if cache := os.Getenv(executor.CacheVariable); cache != "" {
		return filepath.Join(cache, filepath.Base(inProject))
	}
	return filepath.Join(d.project(), inProject)
}

// fetchWeights runs weights.Get on each node, for the revision that the sweep has pinned.
func (d *deployment) fetchWeights(ctx context.Context) error {
	nodes, err := d.nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		words := slices.Concat(node.Prefix, []string{d.self, "guard", "weights", "--", d.job.Weights, d.job.ModelRevision})
		cmd := exec.CommandContext(ctx, words[0], words[1:]...)
		var complaint bytes.Buffer
		log, err := os.OpenFile(runfolder.WorkerLogPath(d.dir), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		if err != nil {
			return err
		}
		cmd.Stdout, cmd.Stderr = log, &complaint
		if err := errors.Join(cmd.Run(), log.Close()); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			problem, fix, _ := strings.Cut(strings.Join(strings.Fields(complaint.String()), " "), " fix: ")
			return diag.WithFix(fmt.Errorf("get the weights of %s: %s", d.job.Weights, cmp.Or(problem, err.Error())), "%s", fix)
		}
	}
	return nil
}
