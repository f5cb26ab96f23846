package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/pointstats"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A runPage is one run, whatever its standing. Its lists are never nil.
type runPage struct {
	store.Run
	Jobs []ingest.Job `json:"jobs"`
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

type runPoint struct {
	answer.Row
	// Name is that of its curve.
	Name      string `json:"name"`
	ModelName string `json:"model_name"`
	Sequence  string `json:"sequence"`
	Job       string `json:"job,omitempty"`
	// HasRequests and HasPower say what its own route can describe.
	HasRequests bool `json:"has_requests"`
	HasPower    bool `json:"has_power"`
}

type runScore struct {
	ID          int64          `json:"id,string"`
	Name        string         `json:"name"`
	ModelName   string         `json:"model_name"`
	Simulated   bool           `json:"simulated"`
	Parallelism string         `json:"parallelism"`
	Conc        int            `json:"conc"`
	Verdict     model.Verdict  `json:"verdict"`
	Reasons     []model.Reason `json:"reasons,omitempty"`
	HasSamples  bool           `json:"has_samples"`
	answer.Score
}

// runOf returns the run that the path names.
func runOf(ctx context.Context, r *store.Reader, params url.Values) (store.Run, error) {
	id, err := strconv.ParseInt(params.Get("id"), 10, 64)
	if err != nil {
		return store.Run{}, store.ErrUnknownRun
	}
	return r.Run(ctx, id)
}

func oneRun(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	run, err := runOf(ctx, r, params)
	if err != nil {
		return nil, err
	}
	page := runPage{Run: run, Scores: []runScore{}, Changelog: []answer.Change{}}
	if page.Jobs, err = r.Jobs(ctx, run.ID); err != nil {
		return nil, err
	}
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
			e.ID, e.Name(), curve.ModelName(e.Model), e.Simulated, e.DescribeTopology(), e.Conc, e.Verdict, e.Reasons, e.HasSamples, answer.NewScore(e),
		})
	}
	entries, err := r.Changelog(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		page.Changelog = append(page.Changelog, answer.NewChange(entry))
	}
	if !mayReadLogs(ctx) {
		page.withholdLogs()
	}
	return withoutSecrets(ctx, r, run.ID, page)
}

// withoutSecrets hides a run's credentials in the messages that may quote them.
func withoutSecrets(ctx context.Context, r *store.Reader, runID int64, page any) (any, error) {
	secrets, err := r.Secrets(ctx, runID)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(page)
	return json.RawMessage(secrets.HideJSON(data)), err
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
	points := []runPoint{}
	for _, p := range stored {
		requests, power := files(p)
		points = append(points, runPoint{answer.NewRow(p), p.Key.Name(), curve.ModelName(p.Model), p.Sequence(), p.Job, requests, power})
	}
	return points, err
}

// A pointPage is one point of a run. What the store did not keep of it is null.
type pointPage struct {
	Point    runPoint             `json:"point"`
	Requests *pointstats.Requests `json:"requests"`
	Power    *pointstats.Power    `json:"power"`
}

func onePoint(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	run, err := runOf(ctx, r, params)
	if err != nil {
		return nil, err
	}
	points, err := runPoints(ctx, r, run.ID)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(points, func(p runPoint) bool { return strconv.FormatInt(p.ID, 10) == params.Get("point") })
	if i < 0 {
		return nil, apiError{http.StatusNotFound, "Unknown point"}
	}
	page := pointPage{Point: points[i]}
	if page.Point.HasRequests {
		kept, err := r.Requests(ctx, run.ID, page.Point.ID)
		if err != nil {
			return nil, err
		}
		page.Requests = new(pointstats.DescribeRequests(kept))
	}
	if page.Point.HasPower {
		kept, err := r.Power(ctx, run.ID, page.Point.ID)
		if err != nil {
			return nil, err
		}
		page.Power = new(pointstats.DescribePower(kept))
	}
	return withoutSecrets(ctx, r, run.ID, page)
}

// jobLog gives the end of a log as plain text. It takes job, and name, which is
// one of that job's logs. Both are keys in the store, and never a path.
func jobLog(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	if !mayReadLogs(ctx) {
		return nil, errLogsWithheld
	}
	run, err := runOf(ctx, r, params)
	if err != nil {
		return nil, err
	}
	jobs, err := r.Jobs(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(params.Get("name"), "engine.log")
	if !slices.ContainsFunc(jobs, func(j ingest.Job) bool { return j.Name == params.Get("job") && slices.Contains(j.Logs, name) }) {
		return nil, apiError{http.StatusNotFound, "Unknown log"}
	}
	text, err := r.Log(ctx, run.ID, params.Get("job"), name)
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

func (text plainText) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "private, no-cache")
	_, _ = w.Write(text) // fails only when the client has gone
}
