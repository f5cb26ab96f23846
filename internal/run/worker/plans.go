package worker

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// mostPrepared bounds the points whose prompts wait in memory.
const mostPrepared = 16

// plans builds the points' requests while the engine boots, and never while a
// point is measured, when that would take the client's CPU.
type plans struct {
	preparer *load.Preparer
	specs    []load.Spec
	ready    []*load.Plan
	stop     context.CancelFunc
	building sync.WaitGroup
}

func (w *worker) prepare(ctx context.Context, points []PointSpec) *plans {
	p := &plans{preparer: &w.preparer, ready: make([]*load.Plan, len(points))}
	for _, point := range points {
		spec := point.Load.On(endpoint.Server{BaseURL: w.job.Launch.Endpoint})
		spec.IdleTimeout, spec.Launched = w.job.Timeouts.Idle, w.job.Launch.Endpoint == ""
		if w.job.Launch.Endpoint != "" { // it may remember the prompts of an earlier run
			spec.Prompts.Salt += "-" + rand.Text()
		}
		p.specs = append(p.specs, spec)
	}
	ctx, p.stop = context.WithCancel(ctx)
	p.building.Go(func() {
		for i := range min(len(points), mostPrepared) {
			var err error
			if p.ready[i], err = p.preparer.Prepare(ctx, p.specs[i]); err != nil && ctx.Err() == nil {
				w.engine.died(fmt.Errorf("build the prompts of point %s: %w", points[i].Name, err)) // without waiting for the boot
			}
			if err != nil {
				return
			}
		}
	})
	return p
}

// useLetters replaces words by letters in the prompts that have no tokenizer,
// for an engine that would count a word as several tokens.
func (p *plans) useLetters() {
	p.building.Wait()
	for i := range p.specs {
		if spec := &p.specs[i].Prompts; spec.Tokenizer == prompts.NoTokenizer && spec.Dataset == "" {
			spec.Letters = true
			p.drop(i)
		}
	}
}

// take returns the plan of point i, which the caller closes.
func (p *plans) take(ctx context.Context, i int) (*load.Plan, error) {
	p.building.Wait()
	if plan := p.ready[i]; plan != nil {
		p.ready[i] = nil
		return plan, nil
	}
	return p.preparer.Prepare(ctx, p.specs[i])
}

func (p *plans) drop(i int) {
	if p.ready[i] != nil {
		_ = p.ready[i].Close() // it holds a nameless temporary file at most
		p.ready[i] = nil
	}
}

func (p *plans) close() {
	p.stop()
	p.building.Wait()
	for i := range p.ready {
		p.drop(i)
	}
}
