package runqueue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// newQueue returns an empty queue, and a change that asks for one config.
func newQueue(t *testing.T) (Queue, Change) {
	const entry = "- config-keys:\n    - key\n  description:\n    - \"A change\"\n  pr-link: https://forge.test/acme/bench/pull/%d\n"
	repo, project := gittest.New(t), t.TempDir()
	repo.Commit("base", map[string]string{
		"configs/runners.yaml": "labels: {box: [localhost]}\n", "perf-changelog.yaml": fmt.Sprintf(entry, 1),
		"configs/a-master.yaml": "key: {image: none, model: m, model-prefix: key, precision: fp8, framework: sim, runner: box, multinode: false,\n" +
			"  scenarios: {fixed-seq-len: [{isl: 100, osl: 10, search-space: [{tp: 1, conc-list: [1, 2]}]}]}}\n",
	})
	repo.Commit("change", map[string]string{"perf-changelog.yaml": fmt.Sprintf(entry+"\n"+entry, 1, 2)})
	base, head := git.Commit(repo.Git("rev-parse", "base")), git.Commit(repo.Git("rev-parse", "change"))
	q := Queue{Dir: filepath.Join(project, "queue"), Repo: repo.Dir, Runs: filepath.Join(project, runfolder.RunsDir)}
	if err := os.MkdirAll(q.Runs, 0o755); err != nil {
		t.Fatal(err)
	}
	return q, Change{Base: base, Commit: head, Settings: base}
}

// serve does in this process what a task's own process does.
func serve(t *testing.T, task Task, recipe string) (r reply) {
	if err := task.CheckOut(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Chdir(task.Checkout())
	in, toTask := io.Pipe()
	defer toTask.Close()
	go func() { _ = json.NewEncoder(toTask).Encode(task) }()
	var out bytes.Buffer
	err := Serve(t.Context(), in, &out, func(context.Context, []matrix.Row, bool) (*sweep.Plan, error) {
		return sweeptest.Config{Executor: sweeptest.Scripted, Item: "tp: 1, conc-list: [1, 2]", Recipe: recipe}.Plans(t, sweep.Variant{})[0], nil
	}, nil)
	if err := errors.Join(err, json.Unmarshal(out.Bytes(), &r)); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARunCopiesThePointsThatAreStillGood(t *testing.T) {
	testbed.Slow(t)
	ex := sweeptest.NewExecutor(t, nil)
	q, change := newQueue(t)
	for i, step := range []struct {
		name, recipe   string
		failsAt        int
		measured, from string
	}{
		{"the first run loses a point", "", 2, "[1 2]", "[0]"},
		{"the second measures only that", "", 0, "[2]", "[0 1]"},
		{"the third names where each was measured", "", 0, "[]", "[1 2]"},
		{"another launch measures both", "env: {A: 1}", 0, "[1 2]", "[0 0]"},
	} {
		ex.Figure = func(_ worker.Job, conc int) float64 {
			if conc == step.failsAt {
				return 0
			}
			return 100
		}
		request := Request{Change: change, Run: int64(i + 1), Sources: []int64{int64(i)}}
		if err := q.Put(request, 0, false); err != nil {
			t.Fatal(err)
		}
		task := q.LockReady()[0]
		problem, err := task.Work(t.Context(), func(_ context.Context, task Task) error {
			if r := serve(t, task, step.recipe); r.Problem != "" {
				return PermanentError(r.Problem)
			}
			return nil
		})
		t.Chdir(q.Runs)
		points, pointsErr := ReusablePoints(q.RunDir(request.Run))
		if err := errors.Join(err, pointsErr, task.Remove()); err != nil || problem != "" {
			t.Fatalf("%s: %s, %v", step.name, problem, err)
		}
		task.Release()
		var measured []int
		for _, job := range ex.Started() {
			for _, p := range job.Points {
				measured = append(measured, p.Identity.Conc)
			}
		}
		var from []int64
		for _, p := range points {
			from = append(from, p.From)
		}
		slices.Sort(from)
		if fmt.Sprint(measured) != step.measured || fmt.Sprint(from) != step.from {
			t.Errorf("%s: it measured %v and has points from %v, want %s and %s", step.name, measured, from, step.measured, step.from)
		}
	}
}

func TestAForkWithNoContainerIsRefusedWhenPlanned(t *testing.T) {
	sweeptest.NewExecutor(t, nil)
	q, change := newQueue(t)
	change.Fork = true
	task := q.Task(Request{Change: change})
	task.Contain = true
	if plan := serve(t, task, "").Plan; plan.Refused != 2 || len(plan.Faults) != 1 || plan.Faults[0].Rule != RuleNoContainer {
		t.Errorf("got %+v", plan)
	}
}

func TestAMissingSecretIsToBePassedByTheBot(t *testing.T) {
	testbed.Slow(t)
	sweeptest.NewExecutor(t, nil)
	q, change := newQueue(t)
	faults := serve(t, q.Task(Request{Change: change}), "secrets: [NOT_PASSED_KEY]").Plan.Faults
	if len(faults) != 1 || !strings.Contains(faults[0].Fix, "--pass-secret") {
		t.Errorf("got the faults %v", faults)
	}
}

func TestATasksProcessAnswersOnItsOutput(t *testing.T) {
	q, change := newQueue(t)
	for script, want := range map[string]string{
		`echo '{"Plan": {"Evals": 3}}'`: "3 <nil> false",
		`echo '{"Problem": "no pool"}'`: "0 no pool true",
		"echo crashed >&2; exit 1":      "0 the sweep's process: exit status 1: crashed false",
	} {
		plan, err := Processes{Command: []string{"sh", "-c", script}}.Plan(t.Context(), q.Task(Request{Change: change}))
		if got := fmt.Sprintf("%d %v %v", plan.Evals, err, errors.As(err, new(PermanentError))); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestOnlyAllowedVariablesReachATask(t *testing.T) {
	names := []string{"GITHUB_TOKEN", "MY_SECRET", "MY_SETTING", "UNLISTED", "XDG_DATA_HOME"}
	for _, name := range names {
		t.Setenv(name, "x")
	}
	for _, tc := range []struct {
		fork bool
		as   *user.User
		want string
	}{{false, nil, "MY_SECRET MY_SETTING XDG_DATA_HOME"}, {true, nil, "MY_SETTING XDG_DATA_HOME"}, {true, &user.User{}, "MY_SETTING"}} {
		p := Processes{Env: []string{"MY_*", "GITHUB_*"}, Secrets: []string{"MY_SECRET"}, ForkUser: tc.as}
		env := p.environment(Task{Request: Request{Change: Change{Fork: tc.fork}}})
		got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(env, name+"=x") })
		if strings.Join(got, " ") != tc.want {
			t.Errorf("fork %v as %v: got %v, want %s", tc.fork, tc.as, got, tc.want)
		}
	}
}

func TestOnlyAForkIsNotToldWhyItsPoolIsDown(t *testing.T) {
	sweeptest.NewExecutor(t, nil)
	q, change := newQueue(t)
	const key = "/etc/bot/key"
	down := func(context.Context, []matrix.Row, bool) (*sweep.Plan, error) {
		plan := new(sweep.Plan)
		plan.Faults.Add(diag.Place{File: "configs/a-master.yaml"}, "no-pool", "ssh: Identity file "+key+" not accessible", "try ssh -i "+key)
		return plan, nil
	}
	for _, fork := range []bool{false, true} {
		change.Fork = fork
		planned, err := PlanTask(t.Context(), q.Task(Request{Change: change}), os.DirFS(q.Repo), down)
		if err != nil || len(planned.Faults) != 1 || strings.Contains(planned.Faults.Text(), key) == fork {
			t.Errorf("fork %v: got %v and\n%s", fork, err, planned.Faults.Text())
		}
	}
}
