package server

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"

	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A route is all that is known of one path: the server and /api/openapi.json are
// both made from it.
type route struct {
	// path is as for [http.ServeMux]. The value of a {wildcard} arrives among the parameters.
	path string
	// read answers with a value to write as JSON, or a [rawBody].
	read func(context.Context, *store.Reader, url.Values) (any, error)
	// gives is a value of the answer's type, or its [mediaType] if that is not JSON.
	gives any
	// takes lists the keys of [parameters] that the route reads. One that ends in ! is required.
	takes   string
	summary string

	// serve stands in for read where the request itself is needed.
	serve  func(*site, http.ResponseWriter, *http.Request) (any, error)
	method string // GET, if empty
}

type mediaType string

// Groups of parameters.
const (
	takesTime   = " date exact runId exactRun "
	takesPrices = " prices price power "
	takesScope  = " model sequence vendor hardware framework precision serving speculation " + takesPrices
)

var routes = []route{
	// Upstream's.
	{path: "/api/v1/benchmarks", read: benchmarks, gives: []upstreamRow{}, takes: "model! view sequence" + takesTime, summary: "The points of a model's latest curves"},
	{path: "/api/v1/benchmarks/history", read: benchmarkHistory, gives: []upstreamRow{}, takes: "model! isl osl benchmarkType", summary: "A model's curves after each run, oldest first"},
	{path: "/api/v1/availability", read: availability, gives: []store.Availability{}, summary: "The days on which each curve was measured"},
	{path: "/api/v1/workflow-info", read: workflowInfo, gives: workflows{}, takes: "date", summary: "The runs of a day, with their changelog entries and curves"},
	{path: "/api/v1/evaluations", read: evaluations, gives: []evalRow{}, takes: "model", summary: "Every eval score, newest first"},
	{path: "/api/v1/eval-samples", read: evalSamples, gives: samplePage{}, takes: "eval_result_id! filter offset limit doc_id", summary: "The questions and replies behind a score"},
	{path: "/api/v1/reliability", read: reliability, gives: []ingest.JobCount{}, summary: "Jobs and successes of each run, by accelerator"},
	{path: "/api/v1/latest-images", read: latestImages, gives: []image{}, summary: "The newest image of each curve"},
	{path: "/api/v1/tco-feed", read: tcoFeed, gives: feed{}, takes: "model workloads tiers date format view weights workload_weights alpha", summary: "Each accelerator's throughput at tiers of interactivity"},
	{path: "/api/unofficial-run", read: unofficialRun, gives: overlay{}, takes: "runId!", summary: "The points and evals of some runs, whatever their standing"},

	// Answers.
	{path: "/api/v1/curves", read: curves, gives: answer.Chart{}, takes: takesScope + takesTime + "metric xmode percentile unofficialRun compare", summary: "Curves and their frontiers on a chart's axes"},
	{path: "/api/v1/best", read: best, gives: answer.Ranking{}, takes: takesScope + takesTime + "by tokens tier percentile measured simulated interactivity max_ttft max_cost demand users megawatts", summary: "The ranking by cost, throughput or energy"},
	{path: "/api/v1/trend", read: trend, gives: answer.Trend{}, takes: takesScope + "date metric interactivity percentile", summary: "A metric at one interactivity, after each run"},
	{path: "/api/v1/compare", read: comparison, gives: compare.Report{}, takes: "runId! baseline", summary: "A run against the official curves before it, or against another run"},
	{path: "/api/v1/export.csv", read: exportCSV, gives: mediaType("text/csv"), takes: takesScope + takesTime, summary: "The points of the latest curves"},
	{path: "/api/v1/choices", read: offered, gives: choices{}, takes: "model sequence", summary: "The dates, metrics and filters of one model and workload"},
	{path: "/api/v1/scores", read: scores, gives: scoreboard{}, takes: "model task date unofficialRun vendor hardware framework precision serving speculation", summary: "The newest eval score of each config and concurrency"},
	{path: "/api/v1/success-rates", read: successRates, gives: datedRates{}, takes: "range", summary: "The share of jobs that succeeded on each accelerator"},

	// Runs.
	{path: "/api/v1/runs", read: listRuns, gives: []store.Run{}, takes: "limit before", summary: "Runs of every standing, newest first"},
	{path: "/api/v1/runs/{id}", read: oneRun, gives: runPage{}, summary: "A run with its jobs, points, scores and changelog entries"},
	{path: "/api/v1/runs/{id}/log", read: jobLog, gives: mediaType("text/plain"), takes: "job! name", summary: "The end of a job's log, for this machine or with the token"},
	{path: "/api/v1/runs/{id}/points/{point}", read: onePoint, gives: pointPage{}, summary: "A point's latency distributions, request timeline, cache hits and power"},
	{path: PushPath, method: http.MethodPost, serve: (*site).push, gives: Pushed{}, summary: "Store a run folder, sent as a tar.gz, as an unofficial run"},
	{path: "/api/v1/pulls", serve: (*site).listPulls, gives: pullList{}, summary: "The open pull requests, what blocks each, and whose move it is"},

	// The server itself.
	{path: "/healthz", serve: (*site).health, gives: healthy{}, summary: "Whether the store can be read"},
	{path: "/metrics", serve: (*site).prometheus, gives: mediaType("text/plain"), summary: "Requests, runs, memory and open files, for Prometheus"},
	{path: "/api/openapi.json", serve: (*site).openAPI, gives: map[string]any{}, summary: "This description"},
}

// parameters says what each means.
var parameters = map[string]string{
	"alpha":            "With view=scores, what an input token counts for beside an output token.",
	"baseline":         "The id of the run to compare with.",
	"before":           "The id of a run: list those that are older.",
	"benchmarkType":    "agentic_traces, in place of isl and osl.",
	"by":               "What to rank by: cost, throughput, throughput-per-mw, energy or measured-energy.",
	"compare":          "Days whose curves are drawn over the others, separated by commas.",
	"date":             "A day, as YYYY-MM-DD. Curves are given as they stood at its end.",
	"demand":           "Tokens a second to serve.",
	"doc_id":           "The number of one question.",
	"eval_result_id":   "The id of a row of /api/v1/evaluations.",
	"exact":            "With true, only the curves measured on that date.",
	"exactRun":         "With true, only the curves of that run, whatever its standing.",
	"filter":           "all, passed or failed.",
	"format":           "json or csv.",
	"framework":        "Keys of frameworks, separated by commas.",
	"hardware":         "Keys of accelerators, separated by commas.",
	"id":               "The id of a run.",
	"interactivity":    "Output tokens a second for each user.",
	"isl":              "The input length, in tokens.",
	"job":              "The name of one of the run's jobs.",
	"limit":            "The most items to give: 200 unless set, and at most 500.",
	"max_cost":         "The most USD for a million tokens.",
	"max_ttft":         "The most seconds to the first token.",
	"measured":         "With true, only measured points count, and nothing between them.",
	"megawatts":        "The power that a fleet may draw.",
	"metric":           "The key of a metric, such as tpPerGpu.",
	"model":            "A model's key or display name.",
	"name":             "One of the job's logs: engine.log unless set.",
	"offset":           "How many items to skip.",
	"osl":              "The output length, in tokens.",
	"percentile":       "The statistic of latency, such as p90.",
	"point":            "The id of a point.",
	"power":            "Your own kW for each GPU, such as h200=1.4,b200=1.7.",
	"precision":        "Precisions, separated by commas.",
	"price":            "Your own USD for a GPU-hour, such as h200=2.5,b200=4.",
	"prices":           "The date of a built-in price table.",
	"range":            "last-3-days, last-7-days, last-month, last-3-months or all-time.",
	"runId":            "The id of a run. /api/unofficial-run takes several, separated by commas.",
	"sequence":         "A workload: lengths such as 8k/1k, or agentic-traces.",
	"serving":          "agg, disagg, single-node or multi-node, separated by commas.",
	"simulated":        "With true, the simulated curves are ranked, and not the real ones.",
	"speculation":      "mtp for any method of speculation, or stp for none.",
	"task":             "The name of an eval, such as gsm8k.",
	"tier":             "The tier of the price table.",
	"tiers":            "Interactivities, separated by commas.",
	"tokens":           "Which tokens count: total, input or output.",
	"unofficialRun":    "Runs of any standing to draw over the others, separated by commas.",
	"users":            "How many users to serve at once.",
	"vendor":           "Makers of accelerators, such as AMD, separated by commas.",
	"view":             "For benchmarks, calculator gives fewer metrics. For the feed, points or scores.",
	"weights":          "With view=scores, a weight for each tier.",
	"workload_weights": "With view=scores, a weight for each workload.",
	"workloads":        "Lengths such as 1024x1024, separated by commas.",
	"xmode":            "The x axis: interactivity, e2e, ttft or e2e-normalized-interactivity.",
}

func (r route) verb() string    { return cmp.Or(r.method, http.MethodGet) }
func (r route) pattern() string { return r.verb() + " " + r.path }

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func (r route) wildcards() (names []string) {
	for _, match := range wildcard.FindAllStringSubmatch(r.path, -1) {
		names = append(names, match[1])
	}
	return names
}
