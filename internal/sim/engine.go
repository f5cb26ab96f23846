package sim

import (
	"context"
	"sync"
	"time"
)

// A generation is the progress of one request, as its handler sees it.
type generation interface {
	// await blocks until at least n tokens are made, and returns how many are.
	await(ctx context.Context, n int) (int, error)
	// end frees what the request holds, and returns its cached prompt tokens.
	end() int
}

// An engine drives a batcher in real time.
type engine struct {
	mu       sync.Mutex
	batch    *batcher
	streams  map[*sequence]*batched
	stepping bool     // a goroutine is in run
	profile  *profile // nil unless one is being taken
}

func newEngine(c Config) *engine {
	return &engine{batch: newBatcher(c), streams: map[*sequence]*batched{}}
}

// start begins a request that arrived at the given time.
func (e *engine) start(s *sequence, arrived time.Time) generation {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.batch.fixed() {
		// The schedule ignores the cache, which only counts hits.
		if hits, ok := e.batch.cache.pin(s.blocks, 0); ok {
			s.cached = cachedTokens(hits, s.prompt)
			e.batch.cache.release(s.blocks, 0)
		}
		return &scheduled{first: arrived.Add(e.batch.TTFT), gap: e.batch.TPOT, cached: s.cached, timer: time.NewTimer(0)}
	}
	g := &batched{engine: e, sequence: s, made: make(chan int, 1)}
	e.streams[s] = g
	e.batch.waiting = append(e.batch.waiting, s)
	if !e.stepping {
		e.stepping = true
		go e.run()
	}
	return g
}

// run steps until no request is left, so it outlives the last handler by one
// step at most. Steps end at absolute times, so that the
// machine's own delays do not add up.
func (e *engine) run() {
	const mostCatchUp = 20 * time.Millisecond
	end := time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.batch.idle() {
		took, advanced := e.batch.step()
		e.profile.add(end, took, e.batch.last)
		e.mu.Unlock()
		if time.Since(end) > mostCatchUp {
			end = time.Now()
		}
		end = end.Add(took)
		time.Sleep(time.Until(end))
		e.mu.Lock()
		for _, s := range advanced {
			if g := e.streams[s]; g != nil {
				g.publish()
			}
		}
	}
	e.stepping, e.batch.last = false, stepWork{}
}

// batched is a generation that the batcher paces.
type batched struct {
	engine   *engine
	sequence *sequence
	made     chan int // holds the newest count only
}

func (g *batched) publish() {
	select {
	case <-g.made:
	default:
	}
	g.made <- g.sequence.made
}

func (g *batched) await(ctx context.Context, n int) (int, error) {
	for {
		select {
		case made := <-g.made:
			if made >= n {
				return made, nil
			}
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (g *batched) end() int {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.sequence.abandoned = true
	delete(g.engine.streams, g.sequence)
	return g.sequence.cached
}

// scheduled is a generation on the fixed schedule.
type scheduled struct {
	first  time.Time
	gap    time.Duration
	cached int
	timer  *time.Timer
}

func (g *scheduled) await(ctx context.Context, n int) (int, error) {
	wait := time.Until(g.first.Add(time.Duration(n-1) * g.gap))
	if wait <= 0 {
		return n, ctx.Err()
	}
	g.timer.Reset(wait)
	select {
	case <-g.timer.C:
		return n, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (g *scheduled) end() int { return g.cached }
