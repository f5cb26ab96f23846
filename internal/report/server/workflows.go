package server

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// workflows are runs under the names that upstream takes from GitHub.
type workflows struct {
	Runs       []workflow       `json:"runs"`
	Changelogs []changelogEntry `json:"changelogs"`
	Configs    []curve.Key      `json:"configs"`
	RunConfigs []runConfig      `json:"runConfigs"`
}

type workflow struct {
	ID          int64              `json:"github_run_id,string"`
	Name        string             `json:"name"`
	Conclusion  *string            `json:"conclusion"`
	Attempt     int                `json:"run_attempt"`
	URL         *string            `json:"html_url"`
	CreatedAt   time.Time          `json:"created_at"`
	Date        string             `json:"date"`
	Standing    runfolder.Standing `json:"standing"`
	Simulated   bool               `json:"simulated"`
	DateAssumed bool               `json:"date_assumed,omitempty"`
}

type changelogEntry struct {
	RunID int64  `json:"workflow_run_id,string"`
	Date  string `json:"date"`
	dump.ChangelogEntry
}

type runConfig struct {
	RunID     int64     `json:"github_run_id,string"`
	StartedAt time.Time `json:"run_started_at"`
	URL       *string   `json:"html_url"`
	Commit    *string   `json:"head_sha"`
	curve.Key
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func runName(run store.Run) string {
	if len(run.Asked) > 0 {
		return strings.Join(run.Asked, " ")
	}
	return fmt.Sprint("Run ", run.ID)
}

// conclusion is null until the run has ended.
func conclusion(run store.Run) *string {
	switch {
	case run.State == runfolder.StateAbandoned:
		return new("cancelled")
	case !run.State.Final():
		return nil
	case run.State == runfolder.StateInterrupted:
		return new("cancelled")
	case run.State == runfolder.StateFailed || run.Failed+run.JobsFailed > 0:
		return new("failure")
	}
	return new("success")
}

type workflowParams struct {
	Date day `query:"date" doc:"The day of the runs."`
}

func workflowInfo(ctx context.Context, r *store.Reader, in *workflowParams) (workflows, error) {
	q, err := DateParam{in.Date}.query()
	if err != nil {
		return workflows{}, err
	}
	runs, err := r.ShownRuns(ctx, q.Date)
	w, listed := workflows{[]workflow{}, []changelogEntry{}, []curve.Key{}, []runConfig{}}, map[curve.Key]bool{}
	for _, run := range runs {
		w.Runs = append(w.Runs, workflow{
			run.ID, runName(run), conclusion(run), run.Attempt, orNull(run.URL), run.StartedAt, run.Date, run.Standing, run.Simulated, run.DateAssumed,
		})
		entries, err := r.Changelog(ctx, run.ID)
		if err != nil {
			return workflows{}, err
		}
		for _, e := range entries {
			w.Changelogs = append(w.Changelogs, changelogEntry{run.ID, run.Date, e})
		}
		keys, err := r.RunKeys(ctx, run.ID)
		if err != nil {
			return workflows{}, err
		}
		for _, key := range keys {
			w.RunConfigs = append(w.RunConfigs, runConfig{run.ID, run.StartedAt, orNull(run.URL), orNull(run.Commit), key})
			if !listed[key] {
				w.Configs, listed[key] = append(w.Configs, key), true
			}
		}
	}
	return w, err
}

// An overlay is what upstream draws over its official curves.
type overlay struct {
	Runs        []runInfo     `json:"runInfos"`
	Benchmarks  []upstreamRow `json:"benchmarks"`
	Evaluations []evalRow     `json:"evaluations"`
}

type runInfo struct {
	ID          int64              `json:"id"`
	Name        string             `json:"name"`
	Commit      string             `json:"sha"`
	CreatedAt   time.Time          `json:"createdAt"`
	URL         string             `json:"url"`
	Conclusion  *string            `json:"conclusion"`
	Status      string             `json:"status"`
	Standing    runfolder.Standing `json:"standing"`
	Simulated   bool               `json:"simulated"`
	DateAssumed bool               `json:"date_assumed,omitempty"`
}

type unofficialParams struct {
	RunIDs idList `query:"runId" required:"true" doc:"The ids of up to 20 runs."`
}

func unofficialRun(ctx context.Context, r *store.Reader, in *unofficialParams) (overlay, error) {
	const most = 20
	var ids []int64
	for _, text := range in.RunIDs {
		id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
		if err != nil || len(ids) == most {
			return overlay{}, badRequest(fmt.Sprintf("runId must be a comma-separated list of at most %d numeric ids", most))
		}
		if !slices.Contains(ids, int64(id)) {
			ids = append(ids, int64(id))
		}
	}
	o := overlay{Benchmarks: []upstreamRow{}, Evaluations: []evalRow{}}
	for _, id := range ids {
		if err := o.add(ctx, r, id); err != nil {
			return overlay{}, err
		}
	}
	return o, nil
}

func (o *overlay) add(ctx context.Context, r *store.Reader, id int64) error {
	run, curves, err := r.Measured(ctx, id)
	if err != nil {
		return err
	}
	info := runInfo{run.ID, runName(run), run.Commit, run.StartedAt, run.URL, conclusion(run), "completed", run.Standing, run.Simulated, run.DateAssumed}
	if !run.State.Final() {
		info.Status = "in_progress"
	}
	o.Runs = append(o.Runs, info)
	for _, c := range curves {
		for _, p := range c.Points {
			if p.Run.ID == id {
				o.Benchmarks = append(o.Benchmarks, newUpstreamRow(c, p))
			}
		}
	}
	evals, err := r.RunEvals(ctx, id)
	for _, e := range evals {
		o.Evaluations = append(o.Evaluations, newEvalRow(e))
	}
	return err
}
