package server

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An evalRow is an eval as upstream's API gives it.
type evalRow struct {
	ID int64 `json:"id,string"`
	// ConfigID is the same for all evals of one config.
	ConfigID uint64 `json:"config_id"`
	ingest.Scores
	Date   string  `json:"date"`
	RunURL *string `json:"run_url"`

	// The keys from here on are ours.

	RunID       int64              `json:"run_id,string"`
	Standing    runfolder.Standing `json:"standing"`
	DateAssumed bool               `json:"date_assumed,omitempty"`
}

func newEvalRow(e store.Eval) evalRow {
	config, hash := e.Key, fnv.New64a()
	config.Workload = model.Workload{}
	_ = json.NewEncoder(hash).Encode([]any{config, e.Topology})
	return evalRow{e.ID, hash.Sum64() & runfolder.MaxRunID, e.Scores, e.Run.Date, runURL(e.Run), e.Run.ID, e.Run.Standing, e.Run.DateAssumed}
}

func evaluations(ctx context.Context, r *store.Reader, params url.Values) (_ any, err error) {
	var models []string
	if params.Get("model") != "" {
		if models, err = modelKeys(ctx, r, params.Get("model")); err != nil {
			return nil, err
		}
	}
	evals, err := r.Evals(ctx, models...)
	rows := []evalRow{}
	for _, e := range slices.Backward(evals) {
		rows = append(rows, newEvalRow(e))
	}
	return rows, err
}

type samplePage struct {
	Samples []ingest.Sample `json:"samples"`
	// Total counts the samples that pass the filter, and the next two all the eval's.
	Total       int `json:"total"`
	PassedTotal int `json:"passedTotal"`
	FailedTotal int `json:"failedTotal"`
	Offset      int `json:"offset"`
}

func evalSamples(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	id, err := strconv.ParseInt(params.Get("eval_result_id"), 10, 64)
	filter, oneDoc := params.Get("filter"), params.Get("doc_id") != ""
	doc, docErr := numeral.Plain.Int(params.Get("doc_id"))
	switch {
	case err != nil || id <= 0:
		return nil, badRequest("eval_result_id must be the id of a row of /api/v1/evaluations")
	case !slices.Contains([]string{"", "all", "passed", "failed"}, filter):
		return nil, badRequest("filter must be all, passed or failed")
	case oneDoc && (docErr != nil || doc < 0):
		return nil, badRequest("doc_id must be the number of a question, from 0")
	}
	if oneDoc {
		filter = "all"
	}
	all, err := r.Samples(ctx, id)
	page, chosen := samplePage{Offset: clamped(params, "offset", 0, 0, math.MaxInt32)}, []ingest.Sample{}
	for _, s := range all {
		if s.Passed {
			page.PassedTotal++
		}
		if filter != "passed" && filter != "failed" || s.Passed == (filter == "passed") {
			chosen = append(chosen, s)
		}
	}
	page.Total, page.FailedTotal = len(chosen), len(all)-page.PassedTotal
	limit := pageLimit(params)
	if oneDoc { // the page that holds it
		at := slices.IndexFunc(chosen, func(s ingest.Sample) bool { return s.DocID == doc })
		if at < 0 && err == nil {
			return nil, store.ErrNotKept
		}
		page.Offset = max(at, 0) / limit * limit
	}
	chosen = chosen[min(page.Offset, len(chosen)):]
	page.Samples = chosen[:min(limit, len(chosen))]
	return page, err
}

func pageLimit(params url.Values) int { return clamped(params, "limit", 200, 1, 500) }

// clamped reads a count as upstream does: what is no number is the usual one.
func clamped(params url.Values, name string, usual, least, most int) int {
	n, err := numeral.Plain.Int(params.Get(name))
	if err != nil {
		return usual
	}
	return min(max(n, least), most)
}

func reliability(ctx context.Context, r *store.Reader, _ url.Values) (any, error) {
	return r.Reliability(ctx)
}
