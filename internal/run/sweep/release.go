package sweep

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
)

// tidyPatience is how long an executor may take to delete what it has kept.
const tidyPatience = 2 * time.Minute

// release lets the executor delete a job whose files are safe here. What a failure
// leaves is deleted with the job's next try, or at the end of the run.
func release(ctx context.Context, ex executor.Executor, j *job) {
	if releaser, ok := ex.(executor.Releaser); ok {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
		defer cancel()
		_ = releaser.Release(ctx, j.task())
	}
}

// closeExecutors has each pool cleaned, unless a job still has files to collect.
func (d *driver) closeExecutors(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
	defer cancel()
	uncollected := slices.ContainsFunc(d.jobs, func(j *job) bool { return j.handle != "" && !j.last.State.Final() })
	seen := map[string]bool{}
	for _, j := range d.jobs {
		ex, _ := d.executorOf(j) // an unknown one has failed its jobs
		cleaner, ok := ex.(executor.Cleaner)
		if !ok || uncollected || seen[j.Pool.Name] {
			continue
		}
		seen[j.Pool.Name] = true
		if err := cleaner.Clean(ctx, j.Pool); err != nil {
			d.fault(diag.WithFix(fmt.Errorf("remove what the run has left in pool %q: %w", j.Pool.Name, err), "try again with: infersweep run --resume %d", d.Folder.Run.ID))
		}
	}
	closeAll(d.executors)
}

func closeAll(executors map[string]executor.Executor) {
	for _, ex := range executors {
		if closer, ok := ex.(io.Closer); ok {
			_ = closer.Close() // its work is done
		}
	}
}
