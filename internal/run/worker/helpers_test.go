package worker

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/sim"
)

// TestMain lets the test program stand in for a guard, and for an engine.
func TestMain(m *testing.M) {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "guard":
		err = guard.Serve(context.Background(), os.Stdin, os.Stdout)
	case len(args) == 2 && args[0] == "engine":
		err = serveEngine(args[1])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		os.Exit(1)
	}
}

// The routes of the test's engine that make it exit, and give its version.
const crashRoute, versionRoute = "/crash", "/test-version"

func serveEngine(port string) error {
	config := sim.Defaults()
	config.TTFT, config.TPOT = 1, 1
	engine, err := sim.New(config)
	if err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == crashRoute {
			_, _ = os.Stderr.WriteString("fatal: out of memory\n")
			os.Exit(3)
		}
		if r.URL.Path == versionRoute {
			_, _ = io.WriteString(w, `{"version": "1.2"}`)
			return
		}
		engine.ServeHTTP(w, r)
	}))
}

// A testJob is a job in a new project, whose engine is the test program.
type testJob struct {
	Job
	t   *testing.T
	dir string

	mu  sync.Mutex
	ran []string // the names of the fake points, as they were run
}

func newJob(t *testing.T) *testJob {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Chdir(t.TempDir()) // which also undoes the worker's own change of folder
	folder, err := runfolder.Create(runfolder.RunsDir, runfolder.Run{})
	if err != nil {
		t.Fatal(err)
	}
	dir, err := filepath.Abs(folder.JobDir("job"))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	process := model.Process{Role: model.RoleWorker, Command: []string{"${" + recipe.LateSelf + "}", "engine", "${" + recipe.LatePort + "}"}}
	return &testJob{t: t, dir: dir, Job: Job{
		Name: "job", Nodes: 1, Launch: model.Launch{Processes: []model.Process{process}},
		Timeouts: recipe.Timeouts{Boot: time.Minute, Point: time.Minute, Idle: time.Minute},
	}}
}

func (j *testJob) add(name string, w workload.Workload) {
	id := model.Identity{Conc: 2, Workload: model.Lengths(32, 4), Topology: model.Topology{GPUs: 1}, Fingerprint: model.Fingerprint(name)}
	j.Points = append(j.Points, PointSpec{Name: name, Identity: id, Workload: w})
}

// addFake adds a point that is valid until the test changes it.
func (j *testJob) addFake(name string) *fake {
	f := &fake{job: j, name: name, verdict: model.Valid}
	j.add(name, f)
	return f
}

// run carries the job out, and returns how it ended.
func (j *testJob) run(ctx context.Context) Status {
	j.t.Helper()
	j.ran = nil
	if err := carryOut(ctx, j.dir, j.Job); err != nil {
		j.t.Fatal(err)
	}
	return j.status()
}

func (j *testJob) status() Status {
	j.t.Helper()
	status, err := ReadStatus(j.dir)
	if err != nil {
		j.t.Fatal(err)
	}
	return status
}

// record returns nil for a point that was not saved.
func (j *testJob) record(name string) *model.Point {
	j.t.Helper()
	record, err := ReadRecord(j.dir, name)
	if err != nil {
		j.t.Fatal(err)
	}
	return record
}

func (j *testJob) write(path, content string) {
	j.t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		j.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		j.t.Fatal(err)
	}
}

// A fake is a kind of workload that the worker has never heard of. It is its own
// plan and measurement.
type fake struct {
	workload.Workload // only a planner calls the other methods

	job        *testJob
	name       string
	verdict    model.Verdict
	prepareErr error
	// during, if set, is the measurement, which is incomplete if its context ends.
	during     func(context.Context, workload.Target)
	incomplete bool
}

func (f *fake) Traits() workload.Traits {
	return workload.Traits{Key: "fake", Probe: load.Spec{Model: "m"}}
}

func (f *fake) Prepare(context.Context, workload.Options) (workload.Plan, error) {
	return f, f.prepareErr
}

func (f *fake) Run(ctx context.Context, t workload.Target) (workload.Measurement, error) {
	f.job.mu.Lock()
	f.job.ran = append(f.job.ran, f.name)
	f.job.mu.Unlock()
	if f.during != nil {
		f.during(ctx, t)
	}
	f.incomplete = ctx.Err() != nil
	return f, nil
}

func (f *fake) Close()                   {}
func (f *fake) Incomplete() bool         { return f.incomplete }
func (f *fake) Window() telemetry.Window { return telemetry.Window{Start: 100, End: 107} }

func (f *fake) Readings() telemetry.Readings { return telemetry.Readings{} }

func (f *fake) Record(id model.Identity, fault *model.Reason) (model.Point, error) {
	record := model.Point{Identity: id, Check: model.Check{Verdict: model.Valid}}
	if fault != nil {
		record.Mark(model.Failed, *fault)
	}
	if f.verdict != model.Valid {
		record.Mark(f.verdict, model.Reason{Code: "fake", Message: "it was told to"})
	}
	return record, nil
}

func (f *fake) Save(dir string, record *model.Point) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return runfolder.WritePoint(dir, *record)
}
