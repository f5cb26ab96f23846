package replay

import (
	"context"
	"crypto/rand"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/infersweep/infersweep/internal/measure/replay/trace"
)

// A Plan is a replay that is ready to run, with its corpus checked.
type Plan struct {
	// Spec is the spec as it applies to the corpus.
	Spec   Spec
	Corpus *trace.Corpus
	// OnWarm, if set, is called between the warm-up and the measurement.
	OnWarm func()

	filler *filler
}

// Prepare checks the corpus and loads the tokenizer. It sends nothing.
func Prepare(ctx context.Context, s Spec) (*Plan, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	p := &Plan{}
	var words errgroup.Group
	loading, stop := context.WithCancel(ctx)
	defer stop()
	words.Go(func() error {
		vocabulary, err := s.vocabulary(loading)
		if err == nil {
			p.filler = newFiller(vocabulary, s.Seed)
		}
		return err
	})
	var err error
	if p.Corpus, err = s.Open(ctx); err != nil {
		stop()
		_ = words.Wait() // the trace's fault is the one to tell
		return nil, err
	}
	if err = words.Wait(); err == nil {
		p.Spec, err = s.Fit(p.Corpus)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close frees the corpus.
func (p *Plan) Close() { p.Corpus.Close() }

func (p *Plan) newWriter() (*writer, error) { return newWriter(p.Spec, rand.Text(), p.filler) }

// A feed loads the traces in order, a few ahead of the slots that want them.
type feed struct {
	trees chan *trace.Tree
	done  chan struct{}
	group sync.WaitGroup
	err   error // to be read once trees is closed
}

func (p *Plan) startFeed() *feed {
	const ahead = 4
	f := &feed{trees: make(chan *trace.Tree, ahead), done: make(chan struct{})}
	f.group.Go(func() {
		defer close(f.trees)
		for i := 0; !p.Spec.Once || i < p.Corpus.Len(); i++ {
			var t *trace.Tree
			if t, f.err = p.Corpus.Load(i % p.Corpus.Len()); f.err != nil {
				return
			}
			select {
			case f.trees <- t:
			case <-f.done:
				return
			}
		}
	})
	return f
}

func (f *feed) stop() {
	close(f.done)
	f.group.Wait()
}
