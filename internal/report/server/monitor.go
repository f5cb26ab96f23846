package server

import (
	"net/http"

	"github.com/infersweep/infersweep/internal/base/monitor"
	"github.com/infersweep/infersweep/internal/report/store"
)

type healthy struct {
	Status string `json:"status"`
}

func (s *site) health(_ http.ResponseWriter, r *http.Request) (any, error) {
	if err := s.store.Read(r.Context(), func(*store.Reader) error { return nil }); err != nil {
		if r.Context().Err() == nil { // a probe that hung up says nothing of the store
			s.log.Error("check the store", "error", err)
		}
		return nil, apiError{http.StatusServiceUnavailable, "The store cannot be read"}
	}
	return healthy{"ok"}, nil
}

type exposition struct{ monitor.Exposition }

func (e exposition) write(w http.ResponseWriter) { e.ServeHTTP(w, nil) }

func (s *site) prometheus(_ http.ResponseWriter, request *http.Request) (any, error) {
	var e exposition
	ctx := request.Context()
	err := s.store.Read(ctx, func(r *store.Reader) error {
		counts, err := r.CountRuns(ctx)
		if err != nil {
			return err
		}
		e.Family("infersweep_runs", "gauge", "Runs in the store. Staged ones count as unofficial.")
		e.Sample(`infersweep_runs{standing="official"}`, counts.Official)
		e.Sample(`infersweep_runs{standing="unofficial"}`, counts.Unofficial)
		e.Sample(`infersweep_runs{standing="withdrawn"}`, counts.Withdrawn)
		run, found, err := r.NewestRun(ctx)
		if found {
			e.Gauge("infersweep_newest_run_timestamp_seconds", "The time of the newest run that is shown.", run.When().Unix())
		}
		return err
	})
	if s.metrics != nil {
		for _, m := range s.metrics() {
			e.Family("infersweep_"+m.Name, m.Kind, m.Help)
			e.Sample("infersweep_"+m.Name, m.Value)
		}
	}
	e.Traffic(&s.traffic)
	e.Process()
	return e, err
}
