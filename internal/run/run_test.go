package run

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// transcript keeps the lines that a run says.
type transcript struct {
	Silent
	strings.Builder
}

func (t *transcript) Say(line string) { t.WriteString(line + "\n") }

func planOf(t *testing.T, item, recipe string) *sweep.Plan {
	plan := sweeptest.Config{Executor: sweeptest.Scripted, Item: item, Recipe: recipe}.Plans(t, sweep.Variant{})[0]
	plan.Request = struct{}{}
	return plan
}

func start(t *testing.T, plan *sweep.Plan) (*sweep.Report, error) {
	create := func() (*sweep.Sweep, error) {
		return sweep.Create(runfolder.RunsDir, Describe(t.Context(), "run"), plan)
	}
	return Start(t.Context(), []*sweep.Plan{plan}, create, Options{View: Silent{}})
}

func TestARunThatWouldMeasureNothingLeavesNoFolder(t *testing.T) {
	sweeptest.NewExecutor(t, nil)
	for want, plan := range map[error]*sweep.Plan{ErrAllRefused: planOf(t, "tp: 16, conc-list: [1]", ""), ErrNoPoints: {}} {
		report, err := start(t, plan)
		if runs, _ := os.ReadDir(runfolder.RunsDir); !errors.Is(err, want) || report != nil || len(runs) > 0 {
			t.Errorf("got %v and %d runs, want %v", err, len(runs), want)
		}
	}
}

func TestAResumeMeasuresWhatIsMissingOrOutOfDate(t *testing.T) {
	const item, first, edited = "tp: 1, conc-list: [1, 2]", "args: [--tpot=2ms]", "args: [--tpot=3ms]"
	for _, tc := range []struct {
		name, recipe string
		before       func(*sweep.Sweep) error
		concs, said  string
	}{
		{name: "the same recipe keeps the finished point", recipe: first, concs: "[2]"},
		{name: "an edited recipe does not", recipe: edited, concs: "[1 2]", said: "have changed for 1 finished point"},
		{name: "a staged run keeps its plan", recipe: edited, concs: "[2]", said: "The run is staged", before: func(s *sweep.Sweep) error {
			return s.Folder.Append(runfolder.Event{Standing: runfolder.Staged})
		}},
		{name: "so does a run that kept no request", recipe: edited, concs: "[2]", before: func(s *sweep.Sweep) error {
			return os.Remove(runfolder.RequestPath(s.Folder.Dir))
		}},
		{name: "a damaged record is measured again", recipe: first, concs: "[1 2]", said: "is damaged", before: func(s *sweep.Sweep) error {
			job := s.Jobs()[0]
			return os.WriteFile(runfolder.RecordPath(runfolder.PointDir(s.Folder.JobDir(job.Name), job.Points[0].Name)), []byte("{"), 0o644)
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			failsAtTwo := func(_ worker.Job, conc int) float64 { return float64(100 * (2 - conc)) }
			ex := sweeptest.NewExecutor(t, failsAtTwo)
			report, err := start(t, planOf(t, item, first))
			if err != nil || report.State != runfolder.StateFailed || report.Valid != 1 {
				t.Fatalf("the first try gave %+v, %v", report, err)
			}
			s, err := sweep.Open(report.Dir)
			if err == nil && tc.before != nil {
				err = tc.before(s)
			}
			if err != nil {
				t.Fatal(err)
			}
			ex.Started()
			ex.Figure = func(worker.Job, int) float64 { return 100 }

			var view transcript
			planner := func() (*sweep.Plan, error) { return planOf(t, item, tc.recipe), nil }
			report, err = Resume(t.Context(), s, planner, Options{View: &view})
			if err != nil || report.State != runfolder.StateDone || report.Valid != 2 {
				t.Fatalf("the resume gave %+v, %v", report, err)
			}
			var concs []int
			for _, job := range ex.Started() {
				for _, p := range job.Points {
					concs = append(concs, p.Identity.Conc)
				}
			}
			if fmt.Sprint(concs) != tc.concs || !strings.Contains(view.String(), tc.said) {
				t.Errorf("it measured %v and said %q, want %s and %q", concs, view.String(), tc.concs, tc.said)
			}
		})
	}
}
