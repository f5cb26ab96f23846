package worker

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/infersweep/infersweep/internal/model"
)

// A reset is the outcome of emptying the prefix caches before a point.
type reset struct{ doubt *failure }

// resetFor empties the workers' prefix caches if what they hold could move p's
// figures, and the launch has a route for that. An engine that has just booted
// holds nothing, and one of ours has seen nothing with p's salt.
func (w *worker) resetFor(ctx context.Context, p PointSpec) reset {
	route := w.job.Launch.Routes.Reset
	traits := p.Workload.Traits()
	if route == "" || !traits.NeedsEmptyCache || w.job.Launch.Endpoint == "" && (traits.Salt != "" || !w.status.finishedAny()) {
		return reset{}
	}
	for _, url := range w.engine.engineURLs() {
		if err := emptyCache(ctx, url, route); err != nil {
			return reset{fail("cache-not-reset", "correct routes.reset in the recipe, or give each point a boot of its own by removing share-boot",
				"the prefix cache may hold earlier prompts, because POST %s failed: %v", route, err)}
		}
	}
	return reset{}
}

// judge makes a point suspect if it needed a reset and that failed.
func (r reset) judge(record *model.Point) {
	if r.doubt != nil && record.Verdict != model.Failed {
		record.Mark(model.Suspect, r.doubt.Reason)
	}
}

// emptyCache tries several times, since engines refuse while requests of the
// point before are still ending. vLLM refuses with status 200.
func emptyCache(ctx context.Context, url, route string) error {
	const tries = 6
	wait := 100 * time.Millisecond
	for try := 1; ; try++ {
		body, err := call(ctx, http.MethodPost, url, route, time.Minute)
		var answer struct{ Success *bool }
		if err == nil && json.Unmarshal(body, &answer) == nil && answer.Success != nil && !*answer.Success {
			err = errors.New(`it answered "success": false`)
		}
		if err == nil || try == tries {
			return err
		}
		select {
		case <-time.After(wait):
			wait *= 2
		case <-ctx.Done():
			return err
		}
	}
}

// finishedAny reports whether this worker has given a point its result.
func (r *reporter) finishedAny() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.status.Finished) > 0
}
