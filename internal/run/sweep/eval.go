package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// EvalInputs are what the eval-only rows of a plan need.
type EvalInputs struct {
	Thresholds policy.Thresholds
	// The rest, where set, replace those of the recipes.
	Tasks, Reference []string
	Data             string
	Limit            int
}

// concsOf returns the concurrencies at which a row is measured.
func concsOf(row matrix.Row) []int {
	return slices.DeleteFunc(slices.Clone(row.Conc), func(conc int) bool { return row.EvalOnly && !row.EvalsAt(conc) })
}

// launchConc returns the concurrency that a point's launch is sized for. The
// evals of a batch share the launch of the highest.
func launchConc(row matrix.Row, conc int) int {
	if row.EvalOnly {
		return slices.Max(concsOf(row))
	}
	return conc
}

// completeEval gives the point of an eval-only row what the run chooses for its
// eval at conc.
func (p *planner) completeEval(point *worker.PointSpec, e *workload.Eval, row matrix.Row, conc int) error {
	e.Floors, e.Limit = p.Evals.Thresholds.For(row.ModelPrefix), cmp.Or(p.Evals.Limit, e.Limit)
	if err := p.Evals.choose(e, row.Key); err != nil {
		return err
	}
	task, err := e.Task()
	if err != nil {
		return err
	}
	files := strings.Join(task.Files(), "\x00")
	if files != "" && p.files[files] == "" {
		p.files[files], err = task.Digest()
		if err != nil {
			return fmt.Errorf("the eval's data: %w", err)
		}
	}
	point.Name, point.Identity.Conc = fmt.Sprintf("eval-%s-conc%d", row.Workload(), conc), conc
	point.Identity.Fingerprint, err = model.NewFingerprint(point.Identity.Fingerprint, conc, e.Spec, p.files[files])
	return err
}

// choose gives an eval of a config the run's tasks, data and reference.
func (in EvalInputs) choose(e *workload.Eval, key string) (err error) {
	if len(in.Tasks) > 0 {
		e.SetNames(in.Tasks...)
	}
	if e.Traits().Program == "" {
		e.Data = cmp.Or(in.Data, e.Data)
	}
	switch {
	case !e.Compares() && len(in.Reference) > 0:
		return diag.WithFix(errors.New("--eval-reference is given, and the eval has no task that compares"), "add --eval-task fidelity")
	case len(in.Reference) > 0:
		e.Recordings, err = eval.FindRecordings(in.Reference, key)
	case e.Compares():
		e.Recordings, err = eval.FindRecordings(e.Reference, key)
	}
	return err
}

// checkEval refuses a job whose external task could not be started after the boot.
func (p *planner) checkEval(job *Planned) {
	for _, point := range job.Points {
		program := point.Workload.Traits().Program
		if program == "" {
			continue
		}
		// A path starts at the project, which the nodes see. A bare name is theirs to find.
		if _, err := exec.LookPath(program); err != nil && (kinds.Of(job.Pool).SameMachine || strings.Contains(program, "/")) {
			job.Refused = true
			p.plan.Faults.Add(job.row.Config.Place, "no-eval-task", fmt.Sprintf("the eval of %s cannot run %q", job.row.Key, program),
				"check that it exists and is executable, or correct eval.task in "+job.Recipe)
			return
		}
	}
}

// FetchEvalData gives the published data set to the evals that name no other,
// and downloads it if need be. Call it before [Create], so that no job waits for it.
func (p *Plan) FetchEvalData(ctx context.Context, announce func(name string)) error {
	fetched := map[string]string{} // folders, by the names of the tasks
	for _, job := range p.Jobs {
		for _, point := range job.Points {
			e, ok := point.Workload.(*workload.Eval)
			if !ok || e.Data != "" || e.Traits().Program != "" || job.Refused {
				continue
			}
			names := strings.Join(e.Names(), " ")
			if fetched[names] == "" {
				dir, err := e.FetchData(ctx, announce)
				if err != nil {
					return diag.WithFix(err, "%s", strings.Replace(diag.Fix(err), "--data", "--eval-data", 1))
				}
				fetched[names] = dir
			}
			e.Data = fetched[names]
		}
	}
	return nil
}

// evals counts the evals in the plan's jobs, refused ones too.
func (p *Plan) evals() (n int) {
	for _, job := range p.Jobs {
		if job.Evaluates() {
			n += len(job.Points)
		}
	}
	return n
}

// EvalReport is what a run folder says of its evals.
type EvalReport struct {
	// Passed is set if every planned eval passed the gate.
	Passed  bool             `json:"passed"`
	Planned int              `json:"planned"`
	Records resultjson.Evals `json:"records,omitzero"`
}

// reportEvals returns nil for a run without evals. It adds those with scores to
// the counts by job in measured.
func (s *Sweep) reportEvals(measured map[string]int) (*EvalReport, error) {
	if s.Folder.Run.Evals == 0 {
		return nil, nil
	}
	evals, err := s.Folder.Evals()
	r := &EvalReport{Passed: len(evals) == s.Folder.Run.Evals, Planned: s.Folder.Run.Evals, Records: []model.Eval{}}
	for _, e := range evals {
		r.Records, r.Passed = append(r.Records, e), r.Passed && e.Gate.Passed
		if e.Verdict != model.Failed {
			measured[e.Job]++
		}
	}
	slices.SortStableFunc(r.Records, func(a, b model.Eval) int {
		return cmp.Or(cmp.Compare(a.ConfigKey, b.ConfigKey), cmp.Compare(a.GPUs, b.GPUs), cmp.Compare(a.Conc, b.Conc))
	})
	return r, err
}
