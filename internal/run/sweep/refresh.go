package sweep

import (
	"context"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// RefreshImages pulls the images with tags such as nightly again, so that a new
// run does not measure an old build under today's date. Call it before Fetch, and
// not for a resume. Where the old image must do, it adds a warning to the plan.
func (p *Plan) RefreshImages(ctx context.Context, announce func(string)) {
	seen := map[string]bool{}
	for _, job := range p.Jobs {
		settings, name := job.Pool.Container, job.ImageName
		if job.Refused || !job.getsImageHere() || !container.HasMovingTag(name) || seen[settings.Runtime+" "+name] {
			continue
		}
		seen[settings.Runtime+" "+name] = true
		announce("looking for a newer " + name)
		limited, cancel := context.WithTimeout(ctx, job.Timeouts.Fetch)
		if err := settings.Refresh(limited, name, worker.ImagesDir); err != nil {
			p.Faults.Warn(job.Place(), "old-image", fmt.Sprintf("the copy of %s that is here may be old: %v", name, err), diag.Fix(err))
		}
		cancel()
	}
}
