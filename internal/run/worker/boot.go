package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/guard"
)

// boot starts the discovery service, the workers and the router, each once all
// before it are healthy. It returns when the router is ready too.
func (d *deployment) boot(ctx context.Context) error {
	if err := d.place(ctx); err != nil {
		return err
	}
	if err := d.checkGPUs(); err != nil {
		return err
	}
	var stages [3][]*member
	for _, m := range d.members {
		stages[stageOf(m)] = append(stages[stageOf(m)], m)
	}
	for _, stage := range stages {
		for _, m := range stage {
			d.awaitNetwork(ctx, m)
			if err := d.start(m); err != nil {
				return err
			}
		}
		if err := d.awaitHealth(ctx, stage); err != nil {
			return err
		}
	}
	return d.awaitWorkers(ctx)
}

// checkGPUs refuses GPUs that contradict the pool's name. Which ones a cluster
// gives to a job is known only on its nodes.
func (d *deployment) checkGPUs() error {
	if d.job.GPUs == 0 {
		return nil
	}
	for _, m := range d.members {
		for _, gpu := range m.guard.Share(m.FirstGPU, m.GPUs) {
			if hardware.Mislabels(d.job.Pool.Name, gpu.Name) {
				return fail("other-hardware", "keep the pool to one kind of GPU, on Slurm with its partition or gpu-type; or change the config's runner",
					"the GPUs of node %s are %s, so points of pool %q would be mislabelled", m.guard.Node, gpu.Name, d.job.Pool.Name)
			}
		}
	}
	return nil
}

func stageOf(m *member) int {
	switch m.Role {
	case model.RoleDiscovery:
		return 0
	case model.RoleRouter:
		return 2
	}
	return 1
}

// pause waits between two looks at a boot, the longer the longer that has lasted.
// It returns the cause of the context's end, if it has ended.
func pause(ctx context.Context, began time.Time) error {
	select {
	case <-time.After(min(20*time.Millisecond+time.Since(began)/100, 2*time.Second)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// errBootDeadline is the cause of the end of a boot that took too long.
var errBootDeadline = errors.New("the boot's deadline passed")

func (d *deployment) awaitHealth(ctx context.Context, members []*member) error {
	waiting := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.Rank > 0 })
	route := cmp.Or(d.job.Launch.Routes.Health, "/v1/models")
	answers := map[*member]error{}
	for began := time.Now(); ; {
		waiting = slices.DeleteFunc(waiting, func(m *member) bool {
			_, err := call(ctx, http.MethodGet, m.url(), route, 30*time.Second)
			if ctx.Err() == nil {
				answers[m] = err
			}
			return err == nil
		})
		if len(waiting) == 0 {
			return d.checkListeners(ctx, members)
		}
		cause := pause(ctx, began)
		if cause == nil {
			continue
		}
		if !errors.Is(cause, errBootDeadline) {
			return cause
		}
		var names []string
		for _, m := range waiting {
			names = append(names, d.title(m))
		}
		f := d.neverReady(strings.Join(names, ", "), fmt.Errorf("GET %s: %w", route, cmp.Or(answers[waiting[0]], errors.New("no answer"))))
		f.log = waiting[0].log
		return f
	}
}

// checkListeners makes sure that what answers on the members' ports is what was
// started. Another program may take a port in the minutes that weights take to load.
func (d *deployment) checkListeners(ctx context.Context, members []*member) error {
	for _, m := range members {
		if m.Rank > 0 {
			continue
		}
		switch foreign, err := m.guard.ForeignListener(ctx); {
		case errors.Is(err, guard.ErrEnded):
			return d.unexpectedExit(m)
		case errors.Is(err, errBootDeadline):
			return d.neverReady(d.title(m), errors.New("it is not known who listens on its port"))
		case err != nil:
			return err
		case foreign != "":
			f := fail("port-taken", "resume the run, which takes another port. If the recipe's command has a daemon start the server, give the pool a container, or name the server as an endpoint",
				"port %d was for %s, but %s listens on it, which this job did not start", m.guard.Ports[0], d.title(m), foreign)
			f.log = m.log
			return f
		}
	}
	return nil
}

func (d *deployment) neverReady(who string, last error) *failure {
	return fail("never-ready", "if it only needs longer, raise timeouts.boot in the recipe, or --boot-timeout",
		"%s did not get ready within %v (%v)", who, d.job.Timeouts.Boot, last)
}

// version asks the engine what it is, and returns "" if it does not say.
func (d *deployment) version(ctx context.Context) string {
	if d.job.Launch.Routes.Version == "" {
		return ""
	}
	var answer struct {
		Version string `json:"version"`
		Build   string `json:"build_info"`
	}
	data, _ := call(ctx, http.MethodGet, d.engineURLs()[0], d.job.Launch.Routes.Version, 10*time.Second)
	_ = json.Unmarshal(data, &answer)
	return cmp.Or(answer.Version, answer.Build)
}

// engineURLs returns the addresses of the workers, without the router.
func (d *deployment) engineURLs() []string {
	var urls []string
	for _, m := range d.workers() {
		urls = append(urls, m.url())
	}
	if urls == nil {
		return []string{d.url()}
	}
	return urls
}

func (d *deployment) server() endpoint.Server {
	return endpoint.Server{BaseURL: d.url(), Header: authorization(), Meter: d.meter}
}

// authorization returns the header with the environment's API key, if it has one.
func authorization() http.Header {
	header, _ := endpoint.Header(nil) // only a header that is given can be wrong
	return header
}

// call asks a route of the server at url, and returns the body of a 200.
func call(ctx context.Context, method, url, route string, limit time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return endpoint.Server{BaseURL: url, Header: authorization()}.Call(ctx, method, route, nil)
}
