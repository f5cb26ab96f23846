package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/model"
)

// A census counts a deployment's workers.
type census struct{ prefill, others int }

func (c *census) add(kind string, count int) {
	if kind == model.RolePrefill {
		c.prefill += count
	} else {
		c.others += count
	}
}

func (c census) String() string {
	return fmt.Sprintf("%d prefill and %d other workers", c.prefill, c.others)
}

// awaitWorkers returns once Dynamo's frontend lists every worker. It answers
// requests with fewer, and a point would then be divided by GPUs that were idle.
func (d *deployment) awaitWorkers(ctx context.Context) error {
	if d.job.Launch.Frontend == "" {
		return nil
	}
	var want census
	for _, m := range d.workers() {
		want.add(m.Role, 1)
	}
	last := errors.New("no answer")
	for began := time.Now(); ; {
		listed, err := listedWorkers(ctx, d.url(), want)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			last = err
		case listed == want:
			return nil
		case listed.prefill > want.prefill || listed.others > want.others:
			return fail("other-workers", "start one worker in each process, in its own role, and give the job a discovery service of its own",
				"the frontend lists %v, and the row has %v", listed, want)
		default:
			last = fmt.Errorf("it lists %v, and the row has %v", listed, want)
		}
		if cause := pause(ctx, began); errors.Is(cause, errBootDeadline) {
			f := d.neverReady("the frontend", last)
			f.log = d.members[len(d.members)-1].log
			return f
		} else if cause != nil {
			return cause
		}
	}
}

// listedWorkers returns the workers that the frontend has discovered or, once
// those are all that are wanted, the ones that it has also taken into use.
func listedWorkers(ctx context.Context, url string, want census) (census, error) {
	var health struct {
		Instances []struct{ Component, Endpoint string }
	}
	if err := getJSON(ctx, url, "/health", &health); err != nil {
		return census{}, err
	}
	var discovered census
	for _, instance := range health.Instances {
		if instance.Endpoint == "generate" {
			discovered.add(instance.Component, 1)
		}
	}
	if discovered != want {
		return discovered, nil
	}

	var models struct{ Data []struct{ ID string } }
	if err := getJSON(ctx, url, "/v1/models", &models); err != nil {
		return census{}, err
	}
	if len(models.Data) == 0 {
		return census{}, errors.New("it lists no model")
	}
	var readiness struct {
		Namespaces map[string]struct {
			Kinds map[string]struct{ Workers int } `json:"worker_types"`
		}
	}
	err := getJSON(ctx, url, "/v1/models/"+models.Data[0].ID+"/ready", &readiness)
	if status, ok := errors.AsType[*endpoint.StatusError](err); ok && status.Status == http.StatusNotFound {
		return discovered, nil // a release without that route
	}
	var inUse census
	for _, namespace := range readiness.Namespaces {
		for kind, group := range namespace.Kinds {
			inUse.add(kind, group.Workers)
		}
	}
	return inUse, err
}

func getJSON(ctx context.Context, url, route string, answer any) error {
	data, err := call(ctx, http.MethodGet, url, route, 30*time.Second)
	if err == nil {
		err = json.Unmarshal(data, answer)
	}
	if err != nil {
		return fmt.Errorf("GET %s: %w", route, err)
	}
	return nil
}

// judgeRoles makes a point suspect if its requests went around a role. Dynamo's
// decode workers can do the prefill themselves.
func judgeRoles(r *model.Point) {
	const leastShare = 0.99
	completed, _ := r.Metric(model.Completed)
	for _, role := range []string{model.RolePrefill, model.RoleDecode} {
		if served, counted := r.EngineMetrics[role+"_requests"]; counted && served < leastShare*completed {
			r.Mark(model.Suspect, fail("role-bypassed", "see the logs of those workers and of the frontend",
				"the %s workers counted %.0f of the %.0f requests", role, served, completed).Reason)
		}
	}
}
