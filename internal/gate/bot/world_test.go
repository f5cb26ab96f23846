package bot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A fakeRunner plans as the real one does, and makes up its
// measurements. The tests in e2e have real sweeps.
type fakeRunner struct {
	mu sync.Mutex
	// measured names each point that was measured, as "CONFIG CONC".
	measured []string
	// fails holds the points that fail.
	fails []string
	// paused, if set, is sent each task after its first point. It then waits to be cancelled.
	paused chan runqueue.Task
	// tokPerGPU is for each unit of concurrency.
	tokPerGPU float64
	// ignoresRefusals lets jobs run that this machine has no cluster or container for.
	ignoresRefusals bool
	// work, if set, measures each job that is no eval, in place of made-up records.
	work func(dir string, job worker.Job)
	// eval, if set, changes the made-up record of each eval, and may write files beside it.
	eval func(dir string, e *model.Eval)
	// down makes the pool refuse every job.
	down bool
}

func (b *fakeRunner) plan(ctx context.Context, t runqueue.Task) (*runqueue.PlannedTask, error) {
	if err := t.CheckOut(ctx); err != nil {
		return nil, err
	}
	files := os.DirFS(t.Checkout())
	return runqueue.PlanTask(ctx, t, files, func(ctx context.Context, rows []matrix.Row, fast bool) (*sweep.Plan, error) {
		var faults diag.List
		in := sweep.Inputs{Rows: rows, Book: recipe.Load(files, &faults), Replays: sweep.ReplayInputs{Fast: fast}}
		in.Pools = &sweep.Pools{Machine: executor.Machine{Devices: strings.Split("01234567", "")}}
		if b.down {
			in.Pools.Declared = []executor.Pool{{Name: "another"}}
		}
		var err, thresholdsErr error
		in.Catalog, err = catalog.Load(files)
		in.Evals.Thresholds, thresholdsErr = policy.LoadThresholds(files)
		if err := errors.Join(err, thresholdsErr, faults.Err()); err != nil {
			return nil, err
		}
		plan := sweep.NewPlans(ctx, in, []sweep.Variant{{}})[0]
		if b.ignoresRefusals && plan.Unresolved == 0 {
			plan.Faults = nil
			for _, job := range plan.Jobs {
				job.Refused = false
			}
		}
		return plan, nil
	})
}

func (b *fakeRunner) Plan(ctx context.Context, t runqueue.Task) (runqueue.Plan, error) {
	if err := os.RemoveAll(t.Dir); err != nil {
		return runqueue.Plan{}, err
	}
	d, err := b.plan(ctx, t)
	if err != nil {
		return runqueue.Plan{}, err
	}
	return d.Plan, nil
}

func (b *fakeRunner) Measure(ctx context.Context, t runqueue.Task) error {
	if !exists(t.RunDir()) {
		d, err := b.plan(ctx, t)
		if err == nil && b.ignoresRefusals { // scripts are read from the working folder
			err = os.Chdir(t.Checkout())
			defer func() { _ = os.Chdir(t.Runs) }()
		}
		if err != nil {
			return err
		} else if _, err := d.Create(); err != nil {
			return err
		}
	}
	s := must(sweep.Open(t.RunDir()))
	for _, job := range s.Jobs() {
		if b.work != nil && !job.Evaluates() {
			b.work(s.Folder.JobDir(job.Name), job)
		}
		for _, point := range job.Points {
			dir := filepath.Join(s.Folder.JobDir(job.Name), point.Name)
			if t.Cancelled() || ctx.Err() != nil {
				return nil
			} else if exists(dir) {
				continue
			}
			if paused := b.measure(dir, job, point); paused != nil {
				for paused <- t; !t.Cancelled() && ctx.Err() == nil; {
					time.Sleep(10 * time.Millisecond)
				}
			}
		}
	}
	return s.Folder.Append(runfolder.Event{State: runfolder.StateDone})
}

func (b *fakeRunner) measure(dir string, job worker.Job, point worker.PointSpec) (paused chan runqueue.Task) {
	b.mu.Lock()
	defer b.mu.Unlock()
	id, check := point.Identity, model.Check{Verdict: model.Valid}
	name := fmt.Sprint(id.ConfigKey, " ", id.Conc)
	if slices.Contains(b.fails, name) {
		check.Mark(model.Failed, model.Reason{Code: "engine-died", Message: "the engine exited"})
	}
	check.Simulated = job.Simulated
	file, record := runfolder.RecordFile, any(resultjson.Record{Point: model.Point{Identity: id, Check: check, Metrics: model.Metrics{
		"tput_per_gpu": b.tokPerGPU * float64(id.Conc), "median_intvty": 1000 / float64(id.Conc),
	}}})
	if point.IsEval() {
		score := model.Score{Name: "exact_match,strict-match", Value: new(0.97), StdErr: new(0.005)}
		eval := model.Eval{
			Identity: id, Check: check, Tasks: []model.TaskResult{{Task: "gsm8k", Metric: "exact_match", Filters: []string{"strict-match"}, Scores: []model.Score{score}}},
			Gate: model.Gate{Passed: true, Checks: []model.GateCheck{{Task: "gsm8k", Score: score, Passed: true}}},
		}
		if b.eval != nil {
			b.eval(dir, &eval)
		}
		name, file, record = name+" eval", runfolder.EvalRecordFile, resultjson.Eval{Eval: eval}
	}
	must(0, errors.Join(os.MkdirAll(dir, 0o755), runfolder.WriteJSON(filepath.Join(dir, file), record)))
	b.measured = append(b.measured, name)
	paused, b.paused = b.paused, nil
	return paused
}

// A world is a stand-in for GitHub, and a bot that serves it. Ann writes
// changes, Olga owns the configs, Wim may write, Ada administers, and Sam is a stranger.
type world struct {
	*testing.T
	*forgetest.GitHub
	bot     *Bot
	runner  *fakeRunner
	dir     string
	store   *store.Store
	commits int
}

const (
	full    = recommendedLabel
	signOff = signOffPhrase + ", I have reviewed this."
)

func config(key, image string) string {
	return fmt.Sprintf("%s:\n  image: %s\n  model: %[1]s\n  model-prefix: %[1]s\n  precision: fp8\n  framework: sim\n  runner: box\n  multinode: false\n"+
		"  scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{tp: 1, conc-list: [1, 2, 4]}]}]}\n", key, image)
}

func entry(link any, keys ...string) string {
	return fmt.Sprintf("- config-keys:\n    - %s\n  description:\n    - \"A change\"\n  pr-link: https://forge.test/acme/bench/pull/%v\n", strings.Join(keys, "\n    - "), link)
}

func newWorld(t *testing.T) *world {
	testbed.Slow(t)
	t.Parallel()
	return worldOf(t, firstRepo(t))
}

func firstRepo(t *testing.T) gittest.Repo {
	repo := gittest.New(t)
	repo.Commit("first", map[string]string{
		"configs/test-master.yaml": config("a", "none") + config("b", "none"), "configs/runners.yaml": "labels: {box: [localhost]}\n",
		"recipes/a.yaml": "args: [--tpot=2ms]\n", "recipes/b.yaml": "args: [--tpot=2ms]\n", "perf-changelog.yaml": entry(1, "a"),
		".github/CODEOWNERS": "* @acme/core\nconfigs/ @olga\nrecipes/ @Olga @acme/vendor\n",
	})
	return repo
}

func worldOf(t *testing.T, repo gittest.Repo) *world {
	w := &world{T: t, GitHub: forgetest.New(t, repo), runner: &fakeRunner{tokPerGPU: 100}, dir: t.TempDir()}
	w.Rewind(24 * time.Hour) // the store refuses a merge that is dated in the future
	w.Roles = map[string]string{"ann": "write", "olga": "write", "wim": "maintain", "ada": "admin", "tim": "triage"}
	w.Teams = map[string][]string{"acme/core": {"ada"}, "acme/vendor": {}}
	w.store = must(store.OpenOrCreate(t.Context(), filepath.Join(w.dir, "results.db")))
	t.Cleanup(func() { _ = w.store.Close() })
	w.bot = w.newBot()
	return w
}

// newBot returns another process's bot, on the same folder.
func (w *world) newBot() *Bot {
	return must(New(w.Context(), Config{
		Forge: must(forge.New(forge.Config{Kind: forge.GitHub, API: w.URL, Repository: forgetest.Repository, Token: forgetest.Token, Now: w.Now})),
		Dir:   w.dir, Store: w.store, StoreAt: filepath.Join(w.dir, "results.db"), Runner: w.runner, Name: DefaultName, Templates: must(LoadTemplates("", []string{"en", "zh"})),
		Estimate: func(jobs []*sweep.Planned) (float64, int) { return 1.5, len(jobs) }, Dashboard: "https://curves.test", Poll: time.Hour, Log: slog.New(slog.DiscardHandler),
	}))
}

func (w *world) deliver(to *Bot) {
	for _, body := range w.Deliveries() {
		must(0, to.Receive(body))
	}
}

// settle delivers the events so far, and lets the bot finish.
func (w *world) settle() {
	w.Helper()
	w.deliver(w.bot)
	if err := w.bot.Step(w.Context()); err != nil {
		w.Fatal(err)
	}
	w.Deliveries() // of the bot's own comments
}

// pause settles in another process, until its sweep has measured one point. The
// function waits for that process.
func (w *world) pause() (runqueue.Task, func()) {
	other, paused, done := w.newBot(), make(chan runqueue.Task), make(chan error, 1)
	w.runner.paused = paused
	w.deliver(other)
	go func() { done <- other.Step(w.Context()) }()
	select {
	case task := <-paused:
		return task, func() { must(0, <-done) }
	case err := <-done:
		panic(fmt.Sprint("no sweep began: ", err))
	}
}

func (w *world) commit(branch string, files map[string]string) {
	w.commits++
	w.Git.Git("checkout", "-q", branch)
	w.Git.Commit(fmt.Sprint("commit-", w.commits), files)
}

func branch(number int) string { return fmt.Sprint("topic-", number) }

func (w *world) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(w.Git.Dir, name))))
}

// propose opens a pull request that gives some configs another flag.
func (w *world) propose(o forgetest.Proposal, keys ...string) {
	o.Branch = branch(o.Number)
	w.Git.Git("checkout", "-q", "-b", o.Branch, "main")
	files := map[string]string{"perf-changelog.yaml": w.read("perf-changelog.yaml") + "\n" + entry(o.Number, keys...)}
	for _, key := range keys {
		files["recipes/"+key+".yaml"] = fmt.Sprintf("args: [--tpot=%dms]\n", 10+o.Number)
	}
	w.commit(o.Branch, files)
	w.Open(o)
}

func (w *world) push(number int, files map[string]string) {
	w.commit(branch(number), files)
	w.Pushed("ann", number)
}

// mergeMain changes the main branch, and merges that into a pull request.
func (w *world) mergeMain(number int, files map[string]string) {
	w.commit("main", files)
	w.Git.Git("checkout", "-q", branch(number))
	w.Git.Git("merge", "--no-edit", "main")
	w.Pushed("ann", number)
}

// swept returns a world with pull request 2, of configs a and b, after a full sweep.
func swept(t *testing.T) *world {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a", "b")
	w.Label("ann", 2, full)
	w.settle()
	w.wantMeasured("a 1", "a 2", "a 4", "b 1", "b 2", "b 4")
	return w
}

func (w *world) contains(text string, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.Fatalf("missing %q in:\n%s", want, text)
		}
	}
}

// comment returns the status comment, of which there must be one.
func (w *world) comment(number int) string {
	w.Helper()
	notes := slices.DeleteFunc(w.Notes(number, forgetest.BotLogin), func(n forgetest.Note) bool { return !strings.HasPrefix(n.Body, "<!-- "+DefaultName+" sha=") })
	if len(notes) != 1 {
		w.Fatalf("there are %d status comments", len(notes))
	}
	return notes[0].Body
}

// want settles, and checks the head's status and some texts of the comment.
func (w *world) want(number int, state string, texts ...string) {
	w.Helper()
	w.settle()
	comment, statuses := w.comment(number), w.Statuses(w.Head(number))
	if len(statuses) == 0 || statuses[len(statuses)-1].State != state {
		w.Fatalf("the statuses are %+v, want %s\n%s", statuses, state, comment)
	}
	w.contains(comment, append(texts, "sha="+w.Head(number))...)
}

// say writes a comment, which must get one answer with some texts.
func (w *world) say(by string, number int, body string, texts ...string) {
	w.Helper()
	w.comment(number)
	before := len(w.Notes(number, forgetest.BotLogin))
	w.Write(by, number, "comment", body)
	w.settle()
	answers := w.Notes(number, forgetest.BotLogin)[before:]
	if len(answers) != 1 {
		w.Fatalf("%q got the answers %+v", body, answers)
	}
	w.contains(answers[0].Body, texts...)
}

func (w *world) takeMeasured() (names []string) {
	w.runner.mu.Lock()
	defer w.runner.mu.Unlock()
	names, w.runner.measured = w.runner.measured, nil
	slices.Sort(names)
	return names
}

// wantMeasured checks the points that were measured since the last call.
func (w *world) wantMeasured(want ...string) {
	w.Helper()
	if got := w.takeMeasured(); !slices.Equal(got, want) {
		w.Fatalf("measured %q, want %q", got, want)
	}
}

// runs returns the stored runs, oldest first.
func (w *world) runs() (runs []store.Run) {
	must(0, w.store.Read(w.Context(), func(r *store.Reader) (err error) {
		runs, err = r.Runs(w.Context(), 0, 100)
		return err
	}))
	slices.SortFunc(runs, func(a, b store.Run) int { return int(a.ID - b.ID) })
	return runs
}

// standings sums up the runs: "staged 6, official 6" is their standings and valid points.
func (w *world) standings() string {
	var all []string
	for _, r := range w.runs() {
		all = append(all, fmt.Sprint(r.Standing, " ", r.Valid))
	}
	return strings.Join(all, ", ")
}

func (w *world) wantRuns(want string) {
	w.Helper()
	if got := w.standings(); got != want {
		w.Fatalf("the runs are %q, want %q", got, want)
	}
}
