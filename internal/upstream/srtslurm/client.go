package srtslurm

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// WithoutClient returns the recipe less all that is about upstream's client.
func (r Recipe) WithoutClient() Recipe {
	placement := r.mapping("benchmark").Only(placementKeys...)
	r = r.With(nil, "benchmark")
	if len(placement) == 0 {
		return r
	}
	return r.With(placement, "benchmark")
}

// SamplesPower reports whether srt-slurm would sample the GPUs' power. That works
// only with a client that tells it when each measurement begins and ends.
func (r Recipe) SamplesPower() bool { return ordered.At(r.Fields, "telemetry", "enabled") == true }

// A Client is a command that srt-slurm runs in a container once the frontend is ready.
type Client struct {
	Command string
	Env     map[string]string
	// Mounts are the folders that it sees at their own paths.
	Mounts []string
	// Exclude names the nodes that cannot run it.
	Exclude []string
}

// SubmittedWith returns the recipe to give srtctl, so that it waits so long for
// the boot and then runs this client.
func SubmittedWith(c Client, j *model.SRTJob, name string, boot time.Duration) ordered.Object {
	r := Named(j, name, boot).With("custom", "benchmark", "type").With(c.Command, "benchmark", "command")
	for _, variable := range slices.Sorted(maps.Keys(c.Env)) {
		r = r.With(c.Env[variable], "benchmark", "env", variable)
	}
	mounts, _ := ordered.At(r.Fields, "extra_mount").([]any)
	mounts = slices.Clone(mounts)
	for _, dir := range c.Mounts {
		mounts = append(mounts, dir+":"+dir)
	}
	if len(mounts) > 0 {
		r = r.With(mounts, "extra_mount")
	}
	if len(c.Exclude) > 0 {
		nodes := strings.Join(append(slices.Clone(c.Exclude), r.text("sbatch_directives", "exclude")), ",")
		r = r.With(strings.TrimSuffix(nodes, ","), "sbatch_directives", "exclude")
	}
	return r.Fields
}

// ClientEnv keeps srt-slurm from what upstream's workflow asks of it through the
// environment: an eval in place of the client, and a mount that displaces the project's.
var ClientEnv = []string{"EVAL_ONLY=false", "RUN_EVAL=false", "INFMAX_WORKSPACE="}

// A Worker is one engine of a running deployment.
type Worker struct{ Role, MetricsURL string }

// Endpoints reads the variables that srt-slurm gives a client. Its older branches
// name no workers, and the oldest run the client on the frontend's node.
func Endpoints(getenv func(string) string) (frontendURL string, workers []Worker) {
	route := "/metrics"
	if getenv("SRTCTL_FRONTEND_TYPE") == "trtllm_serve" {
		route = "/prometheus/metrics"
	}
	for _, role := range roleNames {
		for address := range strings.SplitSeq(getenv("SRT_"+strings.ToUpper(role)+"_ENDPOINTS"), ",") {
			// The workers behind vLLM's own frontend all have its address.
			if w := (Worker{role, "http://" + address + route}); address != "" && !slices.Contains(workers, w) {
				workers = append(workers, w)
			}
		}
	}
	return "http://" + net.JoinHostPort(cmp.Or(getenv("SRT_FRONTEND_HOST"), "localhost"), cmp.Or(getenv("SRT_FRONTEND_PORT"), "8000")), workers
}
