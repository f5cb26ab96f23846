package runqueue

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// RuleNoContainer is the fault of a fork's job whose pool has no container runtime. No
// push to the fork mends that.
const RuleNoContainer = "no-container"

// contain refuses each job that would run something outside a container, or
// show its engine a file of this machine that its pool does not mount.
func contain(plan *sweep.Plan) {
	for _, job := range plan.Jobs {
		if why := leak(job.Job); why != "" {
			job.Refused = true
			rule := "not-contained"
			if job.Pool.Container.Runtime == "" {
				rule = RuleNoContainer
			}
			plan.Faults.Add(diag.Place{File: job.Recipe}, rule, job.Points[0].Identity.ConfigKey+" comes from a fork, and "+why,
				"give its pool Docker or podman and the config an image, or start the bot with --fork-user")
		}
	}
	plan.Faults = plan.Faults.Sorted()
}

func leak(job worker.Job) string {
	if !job.InContainer() || job.Launch.SRT != nil {
		return "would not run in a container"
	}
	if !job.CanIsolate() {
		return job.Pool.Container.Runtime + " cannot keep its processes from the host's network and IPC"
	}
	if transport, _, _ := strings.Cut(job.ImageName, ":"); !filepath.IsLocal(job.ImageName) && !mounted(job, job.ImageName) || slices.Contains(fileTransports, transport) {
		return "takes its image from this machine's files"
	}
	for _, p := range job.Points {
		traits := p.Workload.Traits()
		if traits.Program != "" && job.Launch.Script == nil {
			return "has an eval task that would run outside its container"
		}
		paths := append([]string{p.Identity.ModelPath, traits.Model, traits.Tokenizer}, traits.Files...)
		for _, path := range paths {
			if path != "" && !filepath.IsLocal(path) && !mounted(job, path) {
				return "names " + path + ", which is outside its checkout and its pool's mounts"
			}
		}
	}
	return ""
}

// fileTransports are the prefixes by which podman and Apptainer read an image from a path.
var fileTransports = []string{"dir", "oci", "oci-archive", "docker-archive", "sif", "tarball", "containers-storage"}

func mounted(job worker.Job, path string) bool {
	return slices.ContainsFunc(job.Pool.Container.Mounts, func(mount string) bool {
		source, _, _ := strings.Cut(mount, ":")
		within, err := filepath.Rel(source, path)
		return err == nil && filepath.IsLocal(within)
	})
}
