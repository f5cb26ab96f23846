package server

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"math"
	"slices"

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
	Floor       float64            `json:"floor,omitzero"`
}

func newEvalRow(e store.Eval) evalRow {
	return evalRow{e.ID, configID(e.Scores), e.Scores, e.Run.Date, runURL(e.Run), e.Run.ID, e.Run.Standing, e.Run.DateAssumed, e.Floor}
}

// configID hashes the JSON of an eval's curve, less its workload, and of its
// topology. Clients keep these ids, so that text must not change.
func configID(s ingest.Scores) uint64 {
	config, hash := s.Key, fnv.New64a()
	config.Workload = model.Workload{}
	_ = json.NewEncoder(hash).Encode([]any{config, s.APITopology}) // words and whole numbers cannot fail
	return hash.Sum64() & runfolder.MaxRunID
}

type evaluationParams struct {
	Model string `query:"model" doc:"A model's key or display name. All models unless set."`
}

func evaluations(ctx context.Context, r *store.Reader, in *evaluationParams) (_ []evalRow, err error) {
	var models []string
	if in.Model != "" {
		if models, err = modelKeys(ctx, r, in.Model); err != nil {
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

type sampleParams struct {
	EvalID int64    `query:"eval_result_id" required:"true" minimum:"1" doc:"The id of a row of /api/v1/evaluations."`
	Filter string   `query:"filter" enum:"all,passed,failed" default:"all" doc:"Which samples to give."`
	Offset looseInt `query:"offset" doc:"How many items to skip."`
	LimitParam
	DocID looseInt `query:"doc_id" doc:"The number of one question: give the page of all samples that holds it."`
}

func evalSamples(ctx context.Context, r *store.Reader, in *sampleParams) (samplePage, error) {
	filter, oneDoc := in.Filter, in.DocID != ""
	doc, err := numeral.Plain.Int(string(in.DocID))
	if oneDoc {
		if err != nil || doc < 0 {
			return samplePage{}, badRequest("doc_id must be the number of a question, from 0")
		}
		filter = "all"
	}
	all, err := r.Samples(ctx, in.EvalID)
	if err != nil {
		return samplePage{}, err
	}
	page, chosen := samplePage{Offset: in.Offset.clamped(0, 0, math.MaxInt32)}, []ingest.Sample{}
	for _, s := range all {
		if s.Passed {
			page.PassedTotal++
		}
		if filter == "all" || s.Passed == (filter == "passed") {
			chosen = append(chosen, s)
		}
	}
	page.Total, page.FailedTotal = len(chosen), len(all)-page.PassedTotal
	limit := in.limit()
	if oneDoc { // the page that holds it
		at := slices.IndexFunc(chosen, func(s ingest.Sample) bool { return s.DocID == doc })
		if at < 0 {
			return samplePage{}, store.ErrNotKept
		}
		page.Offset = at / limit * limit
	}
	chosen = chosen[min(page.Offset, len(chosen)):]
	page.Samples = chosen[:min(limit, len(chosen))]
	return page, nil
}

func reliability(ctx context.Context, r *store.Reader, _ *noParams) ([]ingest.JobCount, error) {
	return r.Reliability(ctx)
}
