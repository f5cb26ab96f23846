// Package bot takes pull requests from their opening to the official curves.
//
// An event is only a hint to look. One function, [Bot.reconcile], reads a pull
// request as it is now and the bot's journal of it, and makes the sweeps, the
// comment, the answers and the commit status agree with those. It may be called
// at any time, and be cut short anywhere: a decision is in the journal before it
// is carried out, and carrying it out again changes nothing.
//
// The journal holds what the forge forgets. The signed deliveries say who did a
// thing, and at which head. The record says what the bot decided.
package bot

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// DefaultName is upstream's name for the commit status, and for the marker of the comment.
const DefaultName = "codeowner-signoff-verify"

// stateDir is the bot's folder in a project.
const stateDir = ".infersweep/bot"

// A Runner plans and measures tasks, as [runqueue.Processes] does.
type Runner interface {
	Plan(context.Context, runqueue.Task) (runqueue.Plan, error)
	Measure(context.Context, runqueue.Task) error
}

// Config is all that a bot is given.
type Config struct {
	Forge *forge.Client
	// Dir is the project that gets the journal and the runs. It needs no files.
	Dir string
	// Store is open, and StoreAt is where it is.
	Store   *store.Store
	StoreAt string
	Runner  Runner
	// Estimate returns the GPU-hours of those boots that earlier runs tell of.
	Estimate func([]*sweep.Planned) (gpuHours float64, boots int)
	// Name is that of the commit status.
	Name      string
	Templates Templates
	// Dashboard is the address that links begin with. With none there are no links.
	Dashboard string
	// Recipes is a checkout of the engine's published recipes, or "".
	Recipes string
	// Poll is the time between two looks at every pull request.
	Poll time.Duration
	// SpotChecks are off without a checker.
	SpotChecks SpotChecks
	Log        *slog.Logger
}

// A Bot serves one repository. Several processes may share its folder.
type Bot struct {
	Config
	journal journal
	mirror  mirror
	queue   runqueue.Queue

	// These belong to the goroutine that reconciles. Others read about under mu.
	self  string
	about forge.Repository
	plans map[int]map[planKey]*plan
	// again holds the pull requests that failed, or that have a sweep to follow.
	again map[int]bool
	// fetched is set once this pass has fetched the main branch.
	fetched bool

	mu    sync.Mutex
	hints map[int]bool
	open  map[int]server.Pull
	// notice says why open may be out of date.
	notice  string
	working int
	workErr error
	wake    chan struct{}
	workers sync.WaitGroup

	accepted, refused, looks, failures atomic.Int64
}

// New prepares the bot's folder, and sends nothing.
func New(ctx context.Context, c Config) (*Bot, error) {
	project, err := filepath.Abs(c.Dir)
	if err != nil {
		return nil, err
	}
	dir, runs := filepath.Join(project, stateDir), filepath.Join(project, runfolder.RunsDir)
	b := &Bot{
		Config: c, journal: journal(filepath.Join(dir, "journal")), mirror: mirror(filepath.Join(dir, "repository")),
		plans: map[int]map[planKey]*plan{}, again: map[int]bool{}, hints: map[int]bool{}, open: map[int]server.Pull{}, wake: make(chan struct{}, 1),
		notice: "The bot is still reading the pull requests, so this list may lack some.",
	}
	b.queue = runqueue.Queue{Dir: filepath.Join(dir, "queue"), Repo: string(b.mirror), Runs: runs}
	if err := errors.Join(os.MkdirAll(runs, 0o755), os.MkdirAll(b.queue.Dir, 0o755), os.MkdirAll(string(b.journal), 0o700)); err != nil {
		return nil, err
	}
	unlock, err := b.journal.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return b, errors.Join(b.mirror.create(ctx), b.journal.begin(c.Forge.Repository, c.Forge.Now()))
}

// Connect asks the forge who the bot is, and what its repository is.
func (b *Bot) Connect(ctx context.Context) error {
	self, err := b.Forge.Self(ctx)
	if err != nil {
		return err
	}
	about, err := b.Forge.Describe(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.self, b.about = self, about
	}
	return err
}

// Metrics returns the bot's own series.
func (b *Bot) Metrics() []server.Metric {
	b.mu.Lock()
	defer b.mu.Unlock()
	return []server.Metric{
		{Name: "bot_deliveries_total", Kind: "counter", Help: "Deliveries that were accepted.", Value: b.accepted.Load()},
		{Name: "bot_deliveries_refused_total", Kind: "counter", Help: "Deliveries that were not.", Value: b.refused.Load()},
		{Name: "bot_looks_total", Kind: "counter", Help: "Looks at a pull request.", Value: b.looks.Load()},
		{Name: "bot_failures_total", Kind: "counter", Help: "Looks that failed, or met a rate limit.", Value: b.failures.Load()},
		{Name: "bot_pulls_waiting", Kind: "gauge", Help: "Pull requests that wait for a look.", Value: int64(len(b.hints))},
		{Name: "bot_pulls_open", Kind: "gauge", Help: "Open pull requests.", Value: int64(len(b.open))},
		{Name: "bot_sweeps_running", Kind: "gauge", Help: "Sweeps that this process drives.", Value: int64(b.working)},
	}
}
