package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// allPoints are those of the configs a and b, which have a job each.
var allPoints = []string{"a/1", "a/2", "a/4", "b/1", "b/2", "b/4"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// planFor plans a config for each key, with one recipe, on a pool of the far executor.
func planFor(t *testing.T, pool executor.Pool, item, recipeText string, keys ...string) *Plan {
	t.Helper()
	var configs []byte
	for _, key := range keys {
		configs = fmt.Appendf(configs, `%s: {image: none, model: model-%[1]s, model-prefix: %[1]s, precision: fp8, framework: mine, runner: %s, multinode: false,
  scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{%s}]}]}}
`, key, pool.Name, item)
	}
	files := fstest.MapFS{
		"configs/runners.yaml":  {Data: []byte("labels: {" + pool.Name + ": [a]}")},
		"configs/a-master.yaml": {Data: configs},
		"recipes/*.yaml":        {Data: []byte("engine: [sh, engine.sh, '${port}', '${tp}']\n" + recipeText)},
	}
	c, err := catalog.Load(files)
	check(t, err)
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{Options: matrix.Options{Evals: matrix.NoEvals}})
	var faults diag.List
	book := recipe.Load(files, &faults)
	check(t, errors.Join(err, faults.Err()))
	pool.Executor = farKind
	return NewPlans(t.Context(), Inputs{Catalog: c, Rows: rows, Book: book, Pools: &Pools{Declared: []executor.Pool{pool}}}, []Variant{{}})[0]
}

// A farRun is a run of [allPoints], one job at a time, by scripted workers.
type farRun struct {
	*farCluster
	t      *testing.T
	dir    string
	worker *scriptedWorker
}

func twoJobs(t *testing.T, recipeText string) *Plan {
	plan := planFor(t, executor.Pool{Name: "box", MaxJobs: 1}, "tp: 1, conc-list: [1, 2, 4]", recipeText, "a", "b")
	check(t, plan.Faults.Err())
	return plan
}

// newFarRun must be called under synctest, whose clock the workers wait on.
func newFarRun(t *testing.T, mishaps map[string][]mishap) *farRun {
	r := &farRun{t: t, worker: &scriptedWorker{t: t, mishaps: mishaps}}
	r.farCluster = newFarCluster(t, r.worker.work)
	s, err := Create(filepath.Join(t.TempDir(), runfolder.RunsDir), runfolder.Run{}, twoJobs(t, ""))
	check(t, err)
	r.dir = s.Folder.Dir
	return r
}

// open reads the run as a new process would.
func (r *farRun) open() *Sweep {
	s, err := Open(r.dir)
	check(r.t, err)
	return s
}

func (r *farRun) run(o Options) { check(r.t, r.open().Run(r.t.Context(), o)) }

// runAndKill leaves the run folder and the cluster as a kill after so long would.
func (r *farRun) runAndKill(o Options, after time.Duration) {
	ctx, stop := context.WithCancel(r.t.Context())
	s := r.open()
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(ctx, o) })
	time.Sleep(after)
	synctest.Wait()
	atKill := r.t.TempDir()
	check(r.t, os.CopyFS(atKill, os.DirFS(r.dir)))
	// Whatever the run does from here on reaches neither the cluster nor its folder.
	r.unreachable.Store(true)
	stop()
	running.Wait()
	r.unreachable.Store(false)
	check(r.t, errors.Join(os.RemoveAll(r.dir), os.Rename(atKill, r.dir)))
}

// expectRun checks the run's state, each job's state and cause, and the valid points in the run folder.
func (r *farRun) expectRun(state runfolder.State, jobs string, points ...string) Report {
	r.t.Helper()
	report, err := r.open().Report()
	check(r.t, err)
	var ends, valid []string
	for _, job := range report.Jobs {
		end := string(job.State)
		if job.Cause != nil {
			end += ":" + job.Cause.Code
		}
		ends = append(ends, end)
	}
	for _, p := range report.Points {
		if p.Verdict == model.Valid {
			valid = append(valid, nameOf(p.Identity))
		}
	}
	expect(r.t, "the run's state", report.State, state)
	expect(r.t, "the jobs", strings.Join(ends, " "), jobs)
	expect(r.t, "the points", valid, points)
	return report
}

// expectWhole checks that the run is done, and that each point was measured once.
func (r *farRun) expectWhole() {
	r.t.Helper()
	r.expectRun(runfolder.StateDone, "done done", allPoints...)
	expect(r.t, "what was measured", slices.Sorted(slices.Values(r.worker.measured)), allPoints)
	expect(r.t, "the jobs left running", r.running(), 0)
}

func TestPointsComeHomeAsTheyFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		var told, handles []string
		began := time.Now()
		r.run(Options{Observe: func(u Update) {
			for _, p := range u.Finished {
				told = append(told, fmt.Sprint(nameOf(p.Identity), " at ", time.Since(began).Truncate(pointTime)))
			}
			if u.Handle != "" {
				handles = append(handles, u.Handle)
			}
		}})
		expect(t, "what was told", told, []string{"a/1 at 1s", "a/2 at 2s", "a/4 at 3s", "b/1 at 4s", "b/2 at 5s", "b/4 at 6s"})
		expect(t, "the handles", handles, []string{"0", "1"})
		r.expectWhole()
		var aggregate resultjson.Records
		check(t, runfolder.ReadJSON(runfolder.AggregatePath(r.dir), &aggregate))
		expect(t, "the aggregate's length", len(aggregate), len(allPoints))
	})
}

func TestHowARunGoesOnAfterAMishap(t *testing.T) {
	for _, tc := range []struct {
		name    string
		mishaps map[string][]mishap
		options Options
		jobs    string
		starts  string
		points  []string
	}{
		{"an engine's fault is not retried, and stops no other job", map[string][]mishap{"a/2": {engineDies}}, Options{Retries: 2},
			"failed:engine-died done", "1-a 2-b", []string{"a/1", "b/1", "b/2", "b/4"}},
		{"a failed point fails its job, which goes on", map[string][]mishap{"a/2": {pointFails}}, Options{Retries: 2},
			"failed:point-failed done", "1-a 2-b", []string{"a/1", "a/4", "b/1", "b/2", "b/4"}},
		{"a machine's fault is retried", map[string][]mishap{"a/2": {nodeFails}}, Options{Retries: 1},
			"done done", "1-a 1-a 2-b", allPoints},
		{"retries run out", map[string][]mishap{"a/2": {nodeFails, nodeFails}}, Options{Retries: 1},
			"failed:worker-lost done", "1-a 1-a 2-b", []string{"a/1", "b/1", "b/2", "b/4"}},
		{"fail-fast skips the rest", map[string][]mishap{"a/2": {engineDies}}, Options{FailFast: true},
			"failed:engine-died interrupted:skipped", "1-a", []string{"a/1"}},
		{"a canary that measures nothing skips the rest", map[string][]mishap{"a/1": {engineDies}}, Options{Canary: true},
			"failed:engine-died interrupted:skipped", "1-a", nil},
		{"a canary passes with its first point", map[string][]mishap{"a/2": {engineDies}}, Options{Canary: true},
			"failed:engine-died done", "1-a 2-b", []string{"a/1", "b/1", "b/2", "b/4"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newFarRun(t, tc.mishaps)
				r.run(tc.options)
				state, failures := runfolder.StateDone, strings.Count(tc.jobs, "failed:")
				if failures > 0 {
					state = runfolder.StateFailed
				}
				report := r.expectRun(state, tc.jobs, tc.points...)
				expect(t, "the starts", strings.Join(r.started(), " "), tc.starts)
				expect(t, "the kinds of failure", len(report.Failures()), failures)
				expect(t, "whether a resume has work", report.Resumable(), failures > 0)

				r.run(Options{})
				r.expectWhole()
			})
		})
	}
}

func TestALostWorkersLogIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, map[string][]mishap{"b/4": {nodeFails}})
		r.run(Options{})
		job := r.expectRun(runfolder.StateFailed, "done failed:worker-lost", allPoints[:5]...).Jobs[1]
		expect(t, "the job's end", fmt.Sprint(job.Cause.Message, " on ", job.Node, job.LogTail), `a node failed on far1["at b/4"]`)
	})
}

func TestABusySchedulerIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		r.busy.Store(3)
		r.run(Options{})
		r.expectWhole()
	})
}

func TestAJobThatCannotBeStagedIsNotStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		r.unreachable.Store(true)
		r.run(Options{})
		r.expectRun(runfolder.StateFailed, "failed:not-started failed:not-started")
		expect(t, "the starts", r.started(), nil)
	})
}

func TestCancelEndsTheJobsAndKeepsTheirPoints(t *testing.T) {
	const midway = 2*pointTime + pointTime/2
	for name, cancel := range map[string]func(*farRun){
		"by the run's own process": func(r *farRun) {
			ctx, stop := context.WithTimeout(r.t.Context(), midway)
			defer stop()
			check(r.t, r.open().Run(ctx, Options{}))
		},
		"by another process": func(r *farRun) {
			var running sync.WaitGroup
			defer running.Wait()
			running.Go(func() { r.run(Options{}) })
			time.Sleep(midway - 2*pollInterval)
			check(r.t, r.open().Cancel(r.t.Context()))
		},
		"after a kill, which left a point uncollected": func(r *farRun) {
			r.runAndKill(Options{}, midway-pointTime)
			time.Sleep(pointTime)
			check(r.t, r.open().Cancel(r.t.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newFarRun(t, nil)
				cancel(r)
				r.expectRun(runfolder.StateInterrupted, "interrupted interrupted", "a/1", "a/2")
				expect(t, "the jobs left running", r.running(), 0)
				r.run(Options{})
				r.expectWhole()
			})
		})
	}
}

func TestAKilledRunResumesAndLosesOrDoublesNoPoint(t *testing.T) {
	testbed.Slow(t)
	for kill := pointTime / 4; kill < 6*pointTime; kill += pointTime {
		for _, away := range []time.Duration{0, time.Hour} {
			t.Run(fmt.Sprint("killed at ", kill, " for ", away), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newFarRun(t, nil)
					r.runAndKill(Options{Canary: true}, kill)
					time.Sleep(away)
					report, err := r.open().Report()
					check(t, err)
					expect(t, "the killed run's state", report.State, runfolder.StateAbandoned)
					for _, j := range report.Jobs {
						if j.Handle != "" && !j.State.Final() {
							expect(t, "the state of a job that was left elsewhere", j.State, runfolder.StateUnknown)
						}
					}
					r.run(Options{Canary: true})
					r.expectWhole()
					expect(t, "the starts", r.started(), []string{"1-a", "2-b"})
				})
			})
		}
	}
}

func TestAResumeTellsOnlyOfNewPoints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		r.runAndKill(Options{}, pointTime+pointTime/2)
		time.Sleep(pointTime)
		var told []string
		r.run(Options{Observe: func(u Update) {
			for _, p := range u.Finished {
				told = append(told, nameOf(p.Identity))
			}
		}})
		expect(t, "what was told", told, allPoints[1:])
	})
}

func TestAJobThatFailedUnwatchedIsStartedAgain(t *testing.T) {
	for _, mishaps := range [][]mishap{{engineDies}, {pointFails}} {
		synctest.Test(t, func(t *testing.T) {
			r := newFarRun(t, map[string][]mishap{"a/2": mishaps})
			r.runAndKill(Options{}, pointTime/2)
			time.Sleep(time.Hour)
			r.run(Options{})
			r.expectWhole()
		})
	}
}

func TestALinkThatIsCutLosesNoPoint(t *testing.T) {
	cut := func(r *farRun, from, until time.Duration) {
		time.AfterFunc(from, func() { r.unreachable.Store(true) })
		time.AfterFunc(until, func() { r.unreachable.Store(false) })
	}
	t.Run("past a job's end", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newFarRun(t, nil)
			cut(r, pointTime/2, 4*pointTime)
			r.run(Options{})
			r.expectWhole()
		})
	})
	t.Run("until the run gives up", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newFarRun(t, nil)
			cut(r, 4*pointTime+pointTime/2, time.Hour)
			err := r.open().Run(t.Context(), Options{Retries: 3})
			if !errors.Is(err, errUnreachable) || !strings.Contains(diag.Fix(err), "--resume") {
				t.Errorf("the run ended with %v", err)
			}
			r.expectRun(runfolder.StateFailed, "done measuring", allPoints[:4]...)
			time.Sleep(time.Hour)
			r.run(Options{})
			r.expectWhole()
			expect(t, "the starts", r.started(), []string{"1-a", "2-b"})
		})
	})
}

func TestTheLogsOfAKilledRunAreCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		r.runAndKill(Options{}, pointTime/2)
		var logs strings.Builder
		check(t, r.open().CopyLogs(t.Context(), &logs, "a", true))
		if got := logs.String(); !strings.HasPrefix(got, "==> 1-a/engine.log <==\n\"at a/1\"") || !strings.HasSuffix(got, `"at a/4"`) {
			t.Errorf("the logs are:\n%s", got)
		}
		if _, err := r.open().JobsNamed("c"); err == nil {
			t.Error("a job that the run lacks was found")
		}
	})
}

func TestADamagedRecordIsMeasuredAgainThoughTheClusterHasIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		r.run(Options{})
		s := r.open()
		job := s.Jobs()[0]
		record := runfolder.RecordPath(runfolder.PointDir(s.Folder.JobDir(job.Name), job.Points[1].Name))
		writeFile(t, record, "{")
		if _, err := s.Report(); !strings.Contains(fmt.Sprint(err), record) {
			t.Errorf("the report gave %v", err)
		}
		damaged, err := s.SetAsideDamaged()
		check(t, err)
		expect(t, "the damaged records", damaged, []string{record})
		r.run(Options{})
		r.expectRun(runfolder.StateDone, "done done", allPoints...)
		expect(t, "what the resume measured", r.worker.measured[len(allPoints):], []string{"a/2"})
	})
}

func TestAChangedLaunchIsMeasuredAgainOnceItsJobHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		r.runAndKill(Options{}, pointTime/2)
		if _, err := r.open().Revise(twoJobs(t, "args: [--faster]"), ""); !errors.Is(err, ErrStillRunning) {
			t.Errorf("with a job on the cluster: %v", err)
		}
		r.run(Options{})
		for _, step := range []struct {
			recipe   string
			outdated int
		}{{"", 0}, {"args: [--faster]", len(allPoints)}} {
			r.worker.measured = nil
			outdated, err := r.open().Revise(twoJobs(t, step.recipe), "")
			check(t, err)
			r.run(Options{})
			r.expectRun(runfolder.StateDone, "done done", allPoints...)
			expect(t, "the points outdated and measured", []int{outdated, len(r.worker.measured)}, []int{step.outdated, step.outdated})
		}
	})
}

func TestAChosenJobIsChargedForItsTimeAndRunsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &scriptedWorker{t: t}
		newFarCluster(t, w.work)
		plan := twoJobs(t, "")
		s, err := CreateEmpty(filepath.Join(t.TempDir(), runfolder.RunsDir), runfolder.Run{}, []*Plan{plan}, func(*runfolder.Folder) error { return nil })
		check(t, err)
		for range 2 { // the second is a resume
			check(t, s.Run(t.Context(), Options{ChooseJobs: func(ctx context.Context, queue *JobQueue) error {
				endings, err := queue.Measure(ctx, plan.Jobs[1].Job)
				check(t, err)
				expect(t, "how long the job had its machine", endings[0].Held, 3*pointTime)
				expect(t, "its last record", nameOf(endings[0].Records[2].Identity), "b/4")
				return nil
			}}))
		}
		expect(t, "what was measured", w.measured, allPoints[3:])
	})
}

// endingOf resumes the run as an experiment would, and says how its first job ended.
func (r *farRun) endingOf(o Options) (end Ending) {
	o.ChooseJobs = func(ctx context.Context, queue *JobQueue) error {
		endings, err := queue.Measure(ctx, queue.Jobs()[0])
		check(r.t, err)
		end = endings[0]
		return nil
	}
	r.run(o)
	return end
}

func TestAJobIsNotChargedForTheTimeThatItsRunWasAway(t *testing.T) {
	for _, tc := range []struct {
		name      string
		killAfter time.Duration
		mishaps   map[string][]mishap
		want      time.Duration
	}{
		{"it was seen at work", pointTime / 2, nil, 3 * pointTime},
		{"it was only seen in the queue", pollInterval / 2, nil, 3 * pointTime},
		{"its node failed meanwhile", pointTime / 2, map[string][]mishap{"a/4": {nodeFails}}, 3 * pointTime}, // two points are known of the first try
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newFarRun(t, tc.mishaps)
				r.runAndKill(Options{}, tc.killAfter)
				time.Sleep(8 * time.Hour)
				expect(t, "how long the job had its machine", r.endingOf(Options{Retries: 1}).Held, tc.want)
			})
		})
	}
}

func TestAResumeWithoutASecretStartsNoJob(t *testing.T) {
	t.Setenv("STORE_KEY", "sesame-street")
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, nil)
		s, err := Create(filepath.Dir(r.dir), runfolder.Run{}, twoJobs(t, "secrets: [STORE_KEY]"))
		check(t, errors.Join(err, os.Unsetenv("STORE_KEY")))
		r.dir = s.Folder.Dir
		r.run(Options{})
		r.expectRun(runfolder.StateFailed, "failed:not-started failed:not-started")
		expect(t, "the starts", r.started(), nil)
	})
}

func TestAJobThatItsPoolCannotRunIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFarRun(t, map[string][]mishap{"a/2": {outOfMemory}})
		for range 2 { // the second is a resume
			end := r.endingOf(Options{Retries: 2})
			expect(t, "its cause, and whether it is lost", fmt.Sprint(end.Cause.Code, " ", end.Lost()), "infeasible false")
		}
		expect(t, "the starts", r.started(), []string{"1-a"})
	})
	refusal := executor.Outcome{Problem: "the image cannot be pulled", Fix: "check it", Infeasible: true}
	end := notStarted(t.Context(), fmt.Errorf("stage: %w", refusal.Err()))
	expect(t, "the cause of one that cannot be staged", *end.Cause, model.Reason{Code: "infeasible", Message: "stage: " + refusal.Problem, Fix: refusal.Fix})
}

func TestAPoolIsCheckedByItsExecutorsDescription(t *testing.T) {
	h100 := executor.Machine{Devices: []string{"0"}, Name: "NVIDIA H100 80GB HBM3"}
	for _, tc := range []struct {
		label       string
		description executor.Description
		rule, text  string
	}{
		{"h100", executor.Description{Nodes: 1, GPUsPerNode: 4, Machine: h100}, "", ""},
		{"h100", executor.Description{Nodes: 3, GPUsPerNode: 2, TooSmallFix: "rent more"}, "does-not-fit", "rent more"},
		{"b200", executor.Description{Nodes: 1, GPUsPerNode: 4, Machine: h100}, "other-hardware", "its GPUs are NVIDIA H100"},
		{"h100", executor.Description{Nodes: 1, Machine: executor.Machine{Err: errors.New("no device nodes")}}, "no-driver", "no device nodes"},
		{"h100", executor.Description{Nodes: 1, GPUsPerNode: 4, OtherProcessors: map[string]string{"n1": "riscv64"}}, "other-processor", "riscv64"},
	} {
		t.Run(tc.rule, func(t *testing.T) {
			newFarCluster(t, nil).description = tc.description
			plan := planFor(t, executor.Pool{Name: tc.label}, "tp: 4, conc-list: [1]", "", "a")
			faults := plan.Faults.Text()
			if len(plan.Jobs) != 1 {
				t.Fatal(faults)
			}
			if plan.Jobs[0].Refused != (tc.rule != "") || !strings.Contains(faults, tc.rule) || !strings.Contains(faults, tc.text) {
				t.Errorf("refused: %v\n%s", plan.Jobs[0].Refused, faults)
			}
		})
	}
}
