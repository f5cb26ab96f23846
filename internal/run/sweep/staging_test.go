package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

// TestMain lets the test binary stand in as the worker, its guard and its engine.
func TestMain(m *testing.M) {
	var err error
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "worker":
		err = worker.Run(context.Background(), args[1])
	case "guard":
		err = guard.Serve(context.Background(), os.Stdin, os.Stdout)
	case "sim":
		err = serveSim(args[1])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serveSim(port string) error {
	config := sim.Defaults()
	config.TTFT, config.TPOT = time.Millisecond, time.Microsecond
	engine, err := sim.New(config)
	if err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+port, engine)
}

func TestARealWorkerNeedsOnlyWhatIsStaged(t *testing.T) {
	testbed.Slow(t)
	project := t.TempDir()
	t.Chdir(project)
	writeFile(t, "engine.sh", `echo "started in $(pwd -P)"; exec ./infersweep sim "$1"`)
	writeFile(t, "prompts.jsonl", `{"prompt": "one two three"}`+"\n"+`{"prompt": "four five"}`+"\n")
	self, err := os.Executable()
	check(t, err)
	program, err := os.ReadFile(self)
	check(t, err)
	var c *farCluster
	c = newFarCluster(t, func(ctx context.Context, dir string) executor.Outcome {
		// From here on, only the staged copies exist.
		removeErr := errors.Join(os.Remove("engine.sh"), os.Remove("prompts.jsonl"))
		cmd := exec.CommandContext(ctx, "./infersweep", "worker", dir)
		cmd.Dir = c.root
		out, err := cmd.CombinedOutput()
		if err := errors.Join(removeErr, err); err != nil {
			return executor.Outcome{Problem: fmt.Sprintf("%v: %s", err, out)}
		}
		return executor.Outcome{}
	})
	check(t, os.WriteFile(filepath.Join(c.root, "infersweep"), program, 0o755))

	plan := planFor(t, executor.Pool{Name: "box"}, "tp: 1, conc-list: [1]", "bench: {dataset-path: prompts.jsonl, tokenizer: none, num-prompts: 2, num-warmups: 0}", "a")
	_, err = plan.Fetch(t.Context(), func(string) {})
	check(t, errors.Join(err, plan.Faults.Err()))
	s, err := Create(runfolder.RunsDir, runfolder.Run{}, plan)
	check(t, err)
	check(t, s.Run(t.Context(), Options{}))

	report, err := s.Report()
	check(t, err)
	job := report.Jobs[0]
	if report.State != runfolder.StateDone || job.Measured != 1 || !report.Simulated {
		t.Fatalf("the run is %s, with %d points measured: %v %s", report.State, job.Measured, job.Cause, job.LogTail)
	}
	far, err := filepath.EvalSymlinks(c.root)
	check(t, err)
	expect(t, "the engine's log", worker.LogTail(job.Log), []string{"started in " + far})
	requests, err := os.ReadFile(runfolder.RequestsPath(s.Folder.DirOf(report.Points[0].Place)))
	check(t, err)
	expect(t, "the requests that came home", bytes.Count(requests, []byte("\n")), 2)
}
