package guard

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

// start samples the process's GPUs until stop is called. Trouble goes to the
// log only: a point without samples has no power figures, and says why.
func (s *Sampling) start(ctx context.Context, ready <-chan struct{}, log io.Writer) (stop func()) {
	if s == nil {
		return func() {}
	}
	sampler, err := s.open(ctx)
	if err != nil {
		fmt.Fprintf(log, "infersweep: power is not sampled: %v\n", err)
		return func() {}
	}
	stopped := make(chan struct{})
	var waiter sync.WaitGroup
	waiter.Go(func() {
		select {
		case <-ready:
			sampler.Ready()
		case <-stopped:
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		waiter.Wait()
		if err := sampler.Stop(); err != nil {
			fmt.Fprintf(log, "infersweep: a power sample was lost: %v\n", err)
		}
	})
}

func (s *Sampling) open(ctx context.Context) (*telemetry.Sampler, error) {
	roles := map[string]string{}
	for _, gpu := range s.GPUs {
		roles[gpu.UUID] = s.Role
	}
	return telemetry.Start(ctx, telemetry.Sampling{File: s.File, Node: NodeName(), GPUs: s.GPUs, Roles: roles})
}
