package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/infersweep/infersweep/internal/report/store"
)

func (s *site) addRoutes() {
	// Upstream's.
	query(s, "/api/v1/benchmarks", benchmarks, "The points of a model's latest curves")
	query(s, "/api/v1/benchmarks/history", benchmarkHistory, "A model's curves after each run, oldest first")
	query(s, "/api/v1/availability", availability, "The days on which each curve was measured")
	query(s, "/api/v1/workflow-info", workflowInfo, "The runs of a day, with their changelog entries and curves")
	query(s, "/api/v1/evaluations", evaluations, "Every eval score, newest first")
	query(s, "/api/v1/eval-samples", evalSamples, "The questions and replies behind a score")
	query(s, "/api/v1/reliability", reliability, "Jobs and successes of each run, by accelerator")
	query(s, "/api/v1/latest-images", latestImages, "The newest image of each curve")
	query(s, "/api/v1/tco-feed", tcoFeed, "Each accelerator's throughput at tiers of interactivity")
	query(s, "/api/unofficial-run", unofficialRun, "The points and evals of some runs, whatever their standing")

	// Answers.
	query(s, "/api/v1/curves", curves, "Curves and their frontiers on a chart's axes")
	query(s, "/api/v1/best", best, "The ranking by cost, throughput or energy")
	query(s, "/api/v1/trend", trends, "A metric at one interactivity, after each run")
	query(s, "/api/v1/compare", comparison, "A run against the official curves before it, or against another run")
	query(s, "/api/v1/export.csv", exportCSV, "The points of the latest curves")
	query(s, "/api/v1/choices", listChoices, "The dates, metrics and filters of one model and workload")
	query(s, "/api/v1/scores", scores, "The newest eval score of each config and concurrency")
	query(s, "/api/v1/success-rates", successRates, "The share of jobs that succeeded on each accelerator")

	// Runs.
	query(s, "/api/v1/runs", listRuns, "Runs of every standing, newest first")
	query(s, "/api/v1/runs/{id}", oneRun, "A run with its jobs, points, scores and changelog entries")
	query(s, "/api/v1/runs/{id}/log", jobLog, "The end of a job's log, for this machine or with the token")
	query(s, "/api/v1/runs/{id}/points/{point}", onePoint, "A point's latency distributions, request timeline, cache hits, power and engine samples")
	query(s, "/api/v1/runs/{id}/points/{point}/profile", pointProfile, "One of a point's profiles, for this machine or with the token")
	register(s, pushOperation(), s.push)
	register(s, getOperation("/api/v1/pulls", "The open pull requests, what blocks each, and whose move it is"), s.listPulls)

	// The server itself.
	query(s, "/metrics", s.scrape, "Requests, runs, memory and open files, for Prometheus")
	register(s, getOperation("/healthz", "Whether the store can be read"), s.health)
	register(s, getOperation("/api/openapi.json", "This description"), s.description)
}

// query adds a GET route that is answered from one read of the store. The answer
// is written after the read has ended, so a slow client holds no lock.
func query[In, Out any](s *site, path string, read func(context.Context, *store.Reader, *In) (Out, error), summary string) {
	register(s, getOperation(path, summary), func(ctx context.Context, in *In) (out Out, err error) {
		err = s.store.Read(ctx, func(r *store.Reader) (err error) {
			out, err = read(ctx, r, in)
			return err
		})
		return out, err
	})
}

func getOperation(path, summary string) huma.Operation {
	return huma.Operation{
		Method: http.MethodGet, Path: path, Summary: summary,
		Responses: map[string]*huma.Response{"304": {Description: "The answer still has the ETag in If-None-Match"}},
	}
}

// register adds a route. huma reads and describes its parameters by the tags of
// In. Out is written as JSON, unless it is an [http.Handler] and writes itself.
func register[In, Out any](s *site, op huma.Operation, answer func(context.Context, *In) (Out, error)) {
	op.OperationID = huma.GenerateOperationID(op.Method, op.Path, struct{}{})
	op.Responses["200"] = &huma.Response{Description: op.Summary, Content: s.content(reflect.TypeFor[Out]())}
	op.Responses["default"] = &huma.Response{Description: "A fault", Content: s.content(reflect.TypeFor[apiError]())}
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		out, err := answer(ctx, in)
		if err != nil {
			return nil, s.fault(ctx, op.Method+" "+op.Path, err)
		}
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			if handler, ok := any(out).(http.Handler); ok {
				handler.ServeHTTP(w, r)
				return
			}
			writeJSON(w, http.StatusOK, out)
		}}, nil
	})
}
