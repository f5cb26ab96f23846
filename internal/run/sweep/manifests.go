package sweep

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/infersweep/infersweep/internal/run/executor/kinds"
)

// Manifests returns what the executors would send to their clusters for the jobs
// that can run. What the jobs of a pool have in common is there once.
func (p *Plan) Manifests(ctx context.Context) ([]json.RawMessage, error) {
	var all []json.RawMessage
	seen := map[string]bool{}
	for _, planned := range p.Jobs {
		manifestsOf := kinds.Of(planned.Pool).Manifests
		if manifestsOf == nil || planned.Refused {
			continue
		}
		manifests, err := manifestsOf(ctx, (&job{Job: planned.Job}).task())
		if err != nil {
			return nil, fmt.Errorf("pool %q: %w", planned.Pool.Name, err)
		}
		for _, manifest := range manifests {
			if !seen[string(manifest)] {
				all = append(all, manifest)
			}
			seen[string(manifest)] = true
		}
	}
	return all, nil
}
