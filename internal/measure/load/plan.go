package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/tokenizer"
)

// A Preparer makes plans, and loads each tokenizer once. The zero value is
// ready, and may be used from many goroutines.
type Preparer struct {
	mu     sync.Mutex
	loaded map[string]*tokenizer.Tokenizer
}

// Tokenizer returns the tokenizer of this name, or nil for [prompts.NoTokenizer].
func (p *Preparer) Tokenizer(ctx context.Context, name string) (*tokenizer.Tokenizer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if tok, ok := p.loaded[name]; ok || name == prompts.NoTokenizer {
		return tok, nil
	}
	tok, err := tokenizer.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	if p.loaded == nil {
		p.loaded = map[string]*tokenizer.Tokenizer{}
	}
	p.loaded[name] = tok
	return tok, nil
}

// A Plan is a point that is ready to be sent. It can be run once, and must be closed.
type Plan struct {
	// OnWarm, if set, is called between the warm-up and the measured requests.
	OnWarm func()

	spec     Spec
	tok      *tokenizer.Tokenizer // nil with none
	set      *prompts.Set
	stock    *stock
	warmups  []stocked
	measured []stocked
	repeats  int // of the measured requests, in a user's file
	spent    bool
	refused  []string // the fields that the server turned down
}

// Prepare builds the requests of a point, on all cores, within [PromptBudget].
// It also checks that this machine can hold that many streams.
func (p *Preparer) Prepare(ctx context.Context, spec Spec) (*Plan, error) {
	return p.prepare(ctx, spec, PromptBudget)
}

func (p *Preparer) prepare(ctx context.Context, spec Spec, budget int) (*Plan, error) {
	if spec.Model == "" {
		return nil, errors.New("the point names no model")
	}
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if extra, err := spec.ExtraBody.MarshalJSON(); err == nil {
		secret.AddJSON(extra) // a server may repeat the request in an error
	}
	spec.Prompts.Tokenizer = cmp.Or(spec.Prompts.Tokenizer, spec.Model)
	tok, err := p.Tokenizer(ctx, spec.Prompts.Tokenizer)
	if err != nil {
		return nil, err
	}
	if spec.HasLog() && spec.Prompts.Pin.SHA256 == "" {
		if spec, _, err = spec.Pinned(); err != nil {
			return nil, err
		}
	}
	spec = spec.withLogWindow()
	set, err := prompts.New(ctx, spec.texts(), tok, spec.ahead())
	if err != nil {
		return nil, err
	}
	plan := &Plan{spec: spec.resolved(set.HasChats()), tok: tok, set: set, stock: &stock{room: budget}}
	if err := plan.build(ctx); err != nil {
		return nil, errors.Join(err, plan.Close())
	}
	// Building leaves much garbage, which would otherwise set the heap's size
	// for the whole run.
	debug.FreeOSMemory()
	return plan, nil
}

// ahead is how many requests are built before the run. An endless run builds
// the rest as it goes.
func (s Spec) ahead() int {
	const waves, most = 10, 100_000
	switch {
	case !s.endless():
		return s.Count
	case s.Rate > 0:
		return int(min(most, s.arrivalsIn(s.Duration)))
	}
	return min(most, waves*s.Concurrency)
}

func (p *Plan) build(ctx context.Context) error {
	if p.set.HasChats() && !p.spec.chat() {
		return diag.WithFix(fmt.Errorf("%s holds chats, which %s does not take", p.spec.Prompts.Dataset, p.spec.Endpoint),
			"use --backend %s, or format them here with --use-chat-template", ChatBackend)
	}
	if err := cmp.Or(p.checkFields(), CheckStreams(p.streams())); err != nil {
		return err
	}
	p.warmups, p.measured = make([]stocked, p.spec.Warmups), make([]stocked, p.set.Len())
	keepIn := func(list []stocked) func(int, prompts.Prompt) error {
		return func(i int, prompt prompts.Prompt) error {
			q, err := p.request(i, prompt)
			if err == nil {
				list[i], err = p.stock.put(q)
			}
			return err
		}
	}
	if err := p.set.Build(ctx, keepIn(p.measured)); err != nil {
		return err
	}
	p.repeats = countRepeats(p.measured)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(p.warmups) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			prompt, err := p.set.Warmup(i, len(p.warmups))
			if err != nil {
				return err
			}
			return keepIn(p.warmups)(i, prompt)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// streams is how many requests will be open at once, as far as can be known.
// An open loop with no cap starts with a quarter of a second's worth.
func (p *Plan) streams() int {
	n := p.spec.Concurrency
	switch {
	case n == 0 && p.spec.Rate > 0:
		n = int(min(float64(p.set.Len()), math.Ceil(p.spec.Rate/4)))
	case n == 0:
		n = p.set.Len()
	}
	if !p.spec.endless() {
		n = min(n, max(p.set.Len(), p.spec.Warmups))
	}
	return n
}

// Spec returns the plan's spec, with its defaults filled in.
func (p *Plan) Spec() Spec { return p.spec }

// Close frees what the plan holds.
func (p *Plan) Close() error { return errors.Join(p.set.Close(), p.stock.close()) }

// A request is a body, and what it asks for.
type request struct {
	body []byte
	// The last script bytes of body hold a conversation, with so many later turns.
	script, later int
	// hash is that of a user's own prompt.
	hash uint64
	prompts.Lengths
}

var hashSeed = maphash.MakeSeed()

// request makes the body for prompt i.
func (p *Plan) request(i int, prompt prompts.Prompt) (request, error) {
	prompt, err := p.filled(i, prompt)
	if err != nil {
		return request{}, err
	}
	data, err := p.spec.body(i, prompt).MarshalJSON()
	if err != nil {
		return request{}, err
	}
	q := request{body: data, Lengths: prompt.Lengths}
	if p.spec.Prompts.OwnText() {
		q.hash = maphash.Bytes(hashSeed, data)
	}
	return q.withScript(prompt)
}
