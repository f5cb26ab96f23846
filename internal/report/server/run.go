package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/pointstats"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

type runListParams struct {
	LimitParam
	Before int64 `query:"before" doc:"The id of a run: list those that are older."`
}

func listRuns(ctx context.Context, r *store.Reader, in *runListParams) ([]answer.Run, error) {
	stored, err := r.Runs(ctx, in.Before, in.limit())
	if err != nil {
		return nil, err
	}
	runs := []answer.Run{}
	for _, run := range stored {
		if run.JobsTotal == 0 && run.State != "" { // an older store has not counted them
			jobs, err := r.Jobs(ctx, run.ID)
			if err != nil {
				return nil, err
			}
			run.JobsTotal = len(jobs)
		}
		runs = append(runs, answer.NewRun(run))
	}
	return runs, nil
}

// A runPage is one run, whatever its standing. Its lists are never nil.
type runPage struct {
	answer.Run
	Took float64  `json:"took_s,omitzero" doc:"From the start of the run to the end of its last job."`
	Jobs []runJob `json:"jobs"`
	// Points has the failed ones too, in order of curve.
	Points    []runPoint      `json:"points"`
	Scores    []runScore      `json:"scores"`
	Changelog []answer.Change `json:"changelog"`
	// These are what `run --vary` and `explain` print as JSON.
	Experiment  json.RawMessage `json:"experiment,omitempty"`
	Explanation json.RawMessage `json:"explanation,omitempty"`
	// LogsWithheld is set for a client that may not read logs. No job then has their last lines.
	LogsWithheld bool `json:"logs_withheld,omitempty"`
}

type runJob struct {
	ingest.Job
	Took *float64 `json:"took_s,omitempty" doc:"Absent until the job has ended."`
}

type runPoint struct {
	answer.Row
	// Name is that of its curve.
	Name          string `json:"name"`
	ModelName     string `json:"model_name"`
	Sequence      string `json:"sequence"`
	WorkloadTitle string `json:"workload_title"`
	Job           string `json:"job,omitempty"`
	// HasRequests and HasPower say what its own route can describe.
	HasRequests bool `json:"has_requests"`
	HasPower    bool `json:"has_power"`
}

type runScore struct {
	ID          int64          `json:"id,string"`
	Name        string         `json:"name"`
	ConfigKey   string         `json:"config_key,omitempty"`
	ModelName   string         `json:"model_name"`
	Simulated   bool           `json:"simulated"`
	Parallelism string         `json:"parallelism"`
	Conc        int            `json:"conc"`
	Verdict     model.Verdict  `json:"verdict"`
	Reasons     []model.Reason `json:"reasons,omitempty"`
	HasSamples  bool           `json:"has_samples"`
	answer.Score
}

// RunParam names a run. It is text, since a path that holds no number is a 404 too.
type RunParam struct {
	ID looseInt `path:"id" doc:"The id of a run."`
}

func (p RunParam) run(ctx context.Context, r *store.Reader) (store.Run, error) {
	id, err := strconv.ParseInt(string(p.ID), 10, 64)
	if err != nil {
		return store.Run{}, store.ErrUnknownRun
	}
	return r.Run(ctx, id)
}

type runParams struct {
	RawRequest
	RunParam
}

func oneRun(ctx context.Context, r *store.Reader, in *runParams) (redacted[runPage], error) {
	run, err := in.run(ctx, r)
	if err != nil {
		return nil, err
	}
	jobs, err := r.Jobs(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	page := runPage{Run: answer.NewRun(run), Jobs: []runJob{}, Scores: []runScore{}, Changelog: []answer.Change{}}
	page.addJobs(jobs)
	if page.Points, err = runPoints(ctx, r, run.ID); err != nil {
		return nil, err
	}
	if page.Experiment, err = r.Findings(ctx, run.ID, runfolder.ExperimentFile); err != nil {
		return nil, err
	}
	if page.Explanation, err = r.Findings(ctx, run.ID, runfolder.ExplanationFile); err != nil {
		return nil, err
	}
	evals, err := r.RunEvals(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	for _, e := range evals {
		page.Scores = append(page.Scores, runScore{
			e.ID, e.Name(), e.ConfigKey, curve.ModelName(e.Model), e.Simulated, e.DescribeTopology(), e.Conc, e.Verdict, e.Reasons, e.HasSamples, answer.NewScore(e),
		})
	}
	entries, err := r.Changelog(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		page.Changelog = append(page.Changelog, answer.NewChange(entry))
	}
	if !mayReadLogs(in.request) {
		page.withholdLogs()
	}
	return withoutSecrets(ctx, r, run.ID, page)
}

func (p *runPage) addJobs(jobs []ingest.Job) {
	p.JobsTotal = max(p.JobsTotal, len(jobs))
	for _, job := range jobs {
		timed := runJob{Job: job}
		if !job.EndedAt.IsZero() {
			p.Took = max(p.Took, job.EndedAt.Sub(p.StartedAt).Seconds())
			if !job.StartedAt.IsZero() {
				timed.Took = new(job.EndedAt.Sub(job.StartedAt).Seconds())
			}
		}
		p.Jobs = append(p.Jobs, timed)
	}
}

// redacted is the JSON of a T, with a run's credentials hidden.
type redacted[T any] []byte

func (data redacted[T]) MarshalJSON() ([]byte, error) { return data, nil }

func (redacted[T]) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[T](), true, "")
}

// withoutSecrets hides a run's credentials in the messages that may quote them.
func withoutSecrets[T any](ctx context.Context, r *store.Reader, runID int64, page T) (redacted[T], error) {
	secrets, err := r.Secrets(ctx, runID)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(page)
	return secrets.HideJSON(data), err
}

// logTail matches the last lines of a log in an experiment's or an explanation's JSON.
var logTail = regexp.MustCompile(`"log_tail"\s*:\s*\[(?:\s*"(?:[^"\\]|\\.)*"\s*,?)*\s*\]`)

func (p *runPage) withholdLogs() {
	p.LogsWithheld = true
	for i := range p.Jobs {
		p.Jobs[i].LogTail = nil
	}
	p.Experiment = logTail.ReplaceAll(p.Experiment, []byte(`"log_tail": []`))
	p.Explanation = logTail.ReplaceAll(p.Explanation, []byte(`"log_tail": []`))
}

func runPoints(ctx context.Context, r *store.Reader, runID int64) ([]runPoint, error) {
	stored, err := r.RunPoints(ctx, runID)
	if err != nil {
		return nil, err
	}
	files, err := r.PointFiles(ctx, runID)
	var workloads []model.Workload
	for _, p := range stored {
		workloads = append(workloads, p.Workload)
	}
	titles := model.Titles(workloads)
	points := []runPoint{}
	for _, p := range stored {
		requests, power := files(p)
		points = append(points, runPoint{answer.NewRow(p), p.Key.Name(), curve.ModelName(p.Model), p.Sequence(), titles[p.Workload], p.Job, requests, power})
	}
	return points, err
}

// A pointPage is one point of a run. What the store did not keep of it is null.
type pointPage struct {
	Point    runPoint               `json:"point"`
	Requests *pointstats.Requests   `json:"requests"`
	Power    *pointstats.Power      `json:"power"`
	OverTime []pointstats.TimeChart `json:"over_time" doc:"The engine's and the GPUs' samples, on the time axis of the requests."`
	Profiles []string               `json:"profiles" doc:"The names of what run --profile took."`
}

type pointParams struct {
	RunParam
	Point looseInt `path:"point" doc:"The id of one of the run's points."`
}

func onePoint(ctx context.Context, r *store.Reader, in *pointParams) (redacted[pointPage], error) {
	run, err := in.run(ctx, r)
	if err != nil {
		return nil, err
	}
	points, err := runPoints(ctx, r, run.ID)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(points, func(p runPoint) bool { return strconv.FormatInt(p.ID, 10) == string(in.Point) })
	if i < 0 {
		return nil, errUnknownPoint
	}
	page := pointPage{Point: points[i]}
	if page.Point.HasRequests {
		kept, err := r.Requests(ctx, run.ID, page.Point.ID)
		if err != nil {
			return nil, err
		}
		page.Requests = new(pointstats.DescribeRequests(kept))
	}
	var power ingest.Power
	if page.Point.HasPower {
		power, err = r.Power(ctx, run.ID, page.Point.ID)
		if err != nil {
			return nil, err
		}
		page.Power = new(pointstats.DescribePower(power))
	}
	entry, err := in.entry(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := page.addEngine(ctx, r, entry, power); err != nil {
		return nil, err
	}
	return withoutSecrets(ctx, r, run.ID, page)
}

type logParams struct {
	RawRequest
	RunParam
	// Both are keys in the store, and never a path.
	Job  string `query:"job" required:"true" doc:"The name of one of the run's jobs."`
	Name string `query:"name" doc:"One of the job's logs: the engine's unless set."`
}

func jobLog(ctx context.Context, r *store.Reader, in *logParams) (plainText, error) {
	if !mayReadLogs(in.request) {
		return nil, errLogsWithheld
	}
	run, err := in.run(ctx, r)
	if err != nil {
		return nil, err
	}
	jobs, err := r.Jobs(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(in.Name, runfolder.EngineLog)
	if !slices.ContainsFunc(jobs, func(j ingest.Job) bool { return j.Name == in.Job && slices.Contains(j.Logs, name) }) {
		return nil, apiError{http.StatusNotFound, "Unknown log"}
	}
	text, err := r.Log(ctx, run.ID, in.Job, name)
	if err != nil {
		return nil, err
	}
	secrets, err := r.Secrets(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	return plainText(secrets.Hide(string(text))), nil
}

// plainText is an answer that is written as it is.
type plainText []byte

func (text plainText) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "private, no-cache")
	_, _ = w.Write(text) // fails only when the client has gone
}
