package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// referenceBoots is how often the first variant is booted to learn fidelity's noise floor.
const referenceBoots = 2

// ErrEvalsFailed is the error of an experiment whose evals leave no winner or, where
// there is no goal, in which any variant fails them.
var ErrEvalsFailed = errors.New("the evals were not passed")

// An EvalOutcome is how a variant fared in its evals.
type EvalOutcome struct {
	Passed bool `json:"passed"`
	// Reasons say why not.
	Reasons []model.Reason `json:"reasons,omitempty"`
}

func (o *EvalOutcome) failed() bool { return o != nil && !o.Passed }

// evalProgress is what the evals of an experiment have found so far.
type evalProgress struct {
	outcomes map[int]*EvalOutcome // by variant
	// recordings holds the files of the first variant's boots, by config.
	recordings map[string][]string
	spent      time.Duration
}

// evaluate runs evals once the speeds are known. With a goal it goes from the best
// variant down, until one passes. With none it takes every variant.
func (c *progress) evaluate(ctx context.Context) error {
	c.evals = evalProgress{outcomes: map[int]*EvalOutcome{}, recordings: map[string][]string{}}
	before := c.runner.Spent
	defer func() { c.evals.spent = c.runner.Spent - before }()
	for v := c.nextToEvaluate(); v >= 0; v = c.nextToEvaluate() {
		reasons, err := c.evaluateVariant(ctx, v)
		if err != nil {
			return err
		}
		c.evals.outcomes[v] = &EvalOutcome{Passed: reasons == nil, Reasons: reasons}
	}
	return nil
}

// nextToEvaluate returns -1 if no more evals are needed.
func (c *progress) nextToEvaluate() int {
	results := make([]VariantResult, len(c.Variants))
	for v := range results {
		results[v] = c.result(v)
	}
	needed := func(r VariantResult) bool { return r.State == Measured }
	if c.Goal != nil {
		leader := c.winner(results)
		needed = func(r VariantResult) bool { return leader != nil && r.Name == leader.Variant }
	}
	return slices.IndexFunc(results, func(r VariantResult) bool { return r.Evals == nil && needed(r) })
}

// evaluateVariant returns the reasons why a variant does not pass.
func (c *progress) evaluateVariant(ctx context.Context, v int) (reasons []model.Reason, err error) {
	variant := c.Variants[v]
	fewer := func(other Variant) bool { return countPoints(variant.Evals) < countPoints(other.Evals) }
	if variant.Evals == nil || slices.ContainsFunc(c.Variants, fewer) {
		cause := cmp.Or(variant.Refusal, &model.Reason{Message: "the plan has none"})
		return []model.Reason{{Code: "no-eval", Message: "not all of its evals can run: " + cause.Message, Fix: cause.Fix}}, nil
	}
	for _, job := range variant.Evals {
		job, lack, err := c.withReference(ctx, job)
		if err != nil {
			return nil, err
		}
		if lack != nil {
			return append(reasons, *lack), nil
		}
		evals, err := c.bootEvals(ctx, "eval-"+c.request(v, 0, model.TrialFull).Name, job)
		if err != nil {
			return nil, err
		}
		for _, e := range evals {
			reasons = append(reasons, e.Gate.Reasons...)
		}
	}
	return reasons, nil
}

func countPoints(jobs []worker.Job) (n int) {
	for _, job := range jobs {
		n += len(job.Points)
	}
	return n
}

// withReference gives a job the first variant's recordings, if it compares and has no
// reference of its own. lack says why there are none.
func (c *progress) withReference(ctx context.Context, job worker.Job) (_ worker.Job, lack *model.Reason, err error) {
	spec := job.Points[0].Workload.(*workload.Eval).Spec
	if !spec.Compares() || len(spec.Recordings) > 0 {
		return job, nil, nil
	}
	key := job.Points[0].Identity.ConfigKey
	if _, tried := c.evals.recordings[key]; !tried {
		c.evals.recordings[key], err = c.recordReference(ctx, key)
	}
	if c.evals.recordings[key] == nil {
		return job, &model.Reason{
			Code: model.NoReference, Message: "the first variant, which is the reference of fidelity, could not be recorded with log-probabilities",
			Fix: "put a variant that runs first, or give --eval-reference",
		}, err
	}
	return changeEvals(job, "compared", func(s eval.Spec) eval.Spec {
		s.Recordings = c.evals.recordings[key]
		return s
	}), nil, nil
}

// recordReference returns nil if a boot gives no recording that can be compared with.
func (c *progress) recordReference(ctx context.Context, key string) (files []string, err error) {
	jobs := c.Variants[0].Evals
	i := slices.IndexFunc(jobs, func(job worker.Job) bool { return job.Points[0].Identity.ConfigKey == key })
	if i < 0 {
		return nil, nil
	}
	job := changeEvals(jobs[i], "reference", eval.Spec.OnlyRecording)
	job.Points = job.Points[:1]
	folder := c.runner.Queue.Folder()
	for range referenceBoots {
		evals, err := c.bootEvals(ctx, "reference", job)
		if err != nil || len(evals[0].Tasks) == 0 || !evals[0].Tasks[0].Fidelity.LacksOnlyReference() {
			return nil, err
		}
		file, err := filepath.Rel(runfolder.ProjectOf(folder.Dir), eval.RecordingIn(folder.DirOf(evals[0].Place)))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// changeEvals returns a job whose evals ask something else, and so have other fingerprints.
func changeEvals(job worker.Job, how string, change func(eval.Spec) eval.Spec) worker.Job {
	job.Points = slices.Clone(job.Points)
	for i := range job.Points {
		p := &job.Points[i]
		e := *p.Workload.(*workload.Eval)
		e.Spec = change(e.Spec)
		p.Workload, p.Identity.Fingerprint = &e, p.Identity.Fingerprint.With(how)
	}
	return job
}

// bootEvals returns an eval for each of the job's points. One that left no record has failed its gate.
func (c *progress) bootEvals(ctx context.Context, name string, job worker.Job) (evals []model.Eval, err error) {
	outcome, err := c.runner.Boot(ctx, trial.Request{Job: job, Name: name, Kind: model.TrialFull})
	if err != nil {
		return nil, err
	}
	for _, p := range job.Points {
		e, err := worker.ReadEval(c.runner.Queue.Folder().JobDir(outcome.Name), p.Name)
		if err != nil {
			return nil, err
		}
		e = cmp.Or(e, &model.Eval{})
		if !e.Gate.Passed && len(e.Gate.Reasons) == 0 {
			e.Gate.Reasons = []model.Reason{*cmp.Or(outcome.Cause, &model.Reason{Code: "incomplete", Message: "the eval left no result"})}
		}
		e.Place = model.Place{Job: outcome.Name, Folder: p.Name}
		evals = append(evals, *e)
	}
	return evals, nil
}

// checkEvals returns [ErrEvalsFailed] if the experiment must not pass for a success.
func (s *Summary) checkEvals() error {
	failed := s.countFailedEvals()
	if failed == 0 || s.Winner != nil {
		return nil
	}
	return fmt.Errorf("%w by %s", ErrEvalsFailed, diag.Count(failed, "variant"))
}

func (s *Summary) countFailedEvals() (n int) {
	for _, v := range s.Variants {
		if v.Evals.failed() {
			n++
		}
	}
	return n
}

// evalNotes tell of each variant that was evaluated, and of the cost.
func (c *progress) evalNotes() (notes []string) {
	name := func(v int) string { return cmp.Or(c.Variants[v].Name, "the config as it is") }
	for v := range c.Variants {
		switch outcome := c.evals.outcomes[v]; {
		case outcome == nil:
		case outcome.Passed:
			notes = append(notes, fmt.Sprintf("Passes the evals: %s.", name(v)))
		default:
			notes = append(notes, fmt.Sprintf("Fails the evals: %s: %s.", name(v), outcome.Reasons[0].Message))
		}
	}
	if len(c.evals.recordings) > 0 {
		notes = append(notes, fmt.Sprintf("The reference of fidelity is the first variant, %s.", name(0)))
	}
	if c.Budget > 0 && c.evals.spent > 0 {
		notes = append(notes, fmt.Sprintf("The evals took %s of GPU time, which the budget does not cover.", numeral.Seconds(c.evals.spent.Seconds())))
	}
	return notes
}
