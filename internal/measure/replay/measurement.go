package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/replay/schedule"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

const (
	// silentShare of the duration with no token, at its end, is an engine that has hung.
	silentShare = 0.05
	// cutOffShare of the requests may still be open at the end. They are the slow ones, so more is a bias.
	cutOffShare = 0.05
)

// A Measurement is one replay. Its fields may be added to before [Measurement.Aggregate].
type Measurement struct {
	model.Check
	Replay agentic.Replay
	// Failed counts the measured requests that failed.
	Failed      int
	Interrupted bool

	dataset                 ordered.Object
	succeeded, blocks, hits int
	export                  agentic.Export
}

func (r *run) measurement(ctx context.Context) (*Measurement, error) {
	m := &Measurement{
		Check: model.Check{Verdict: model.Valid}, Replay: r.Spec.Account(r.Corpus), Failed: r.failed(), Interrupted: r.interrupted,
		succeeded: r.outcomes[stream.OK], blocks: r.blocks, hits: r.hits, export: agentic.Export{Lines: r.lines},
	}
	m.dataset.Set("source_type", "trace_file")
	m.dataset.Set("loader", r.Corpus.Format)
	m.dataset.Set("name", filepath.Base(r.Spec.Trace))
	m.dataset.Set("num_dataset_entries", r.Corpus.Len())
	seen := &metrics.Trace{
		Requests: r.requests, Duration: r.now() - r.began, Chat: true, IgnoreEOS: true, LimitField: r.Spec.limitField(),
		Cores: runtime.GOMAXPROCS(0), Simulated: r.simulated,
	}
	if r.watch != nil {
		seen.Pauses, seen.CPU = r.watch.Stop(r.origin)
		m.Replay.StartUnix = float64(r.origin.Add(r.began).UnixNano()) / 1e9
		m.Replay.EndUnix = m.Replay.StartUnix + seen.Duration.Seconds()
		r.addServerMetrics(ctx, m)
		if m.succeeded > 0 && !r.Spec.Launched && !r.simulated {
			seen.Naming = r.target.Naming(ctx, "", r.Spec.Model)
			seen.Simulated = seen.Naming.Mocked
		}
	}
	account := &m.Replay
	account.Overflows, account.Timeouts, account.Cancelled = r.outcomes[overflow], r.outcomes[stream.Timeout], r.outcomes[stream.Cancelled]
	account.Errors = m.Failed - account.Overflows - account.Timeouts

	r.judge(m)
	r.prompts.checkInput(m)
	r.prompts.checkCache(m)
	self := metrics.SelfCheck(seen)
	for _, reason := range self.Reasons {
		m.Mark(model.Suspect, reason)
	}
	m.Simulated, m.Intervals, m.Notes = seen.Simulated, inSeconds(self.Intervals), append(m.Notes, self.Notes...)
	m.ServedModels = self.ServedModels
	account.Notes, account.Resent = m.Notes, self.Resent
	client, err := json.Marshal(self.Client)
	if err != nil {
		return nil, err
	}
	return m, account.Instrument.UnmarshalJSON(client)
}

// judge applies the rules on requests that failed or never ended.
func (r *run) judge(m *Measurement) {
	if reason, found := metrics.RateLimit(r.requests); found {
		m.Mark(model.Suspect, reason)
	}
	if r.stopped != nil {
		m.Mark(model.Failed, *r.stopped)
		return
	}
	if m.Failed > 0 {
		switch share := r.share(m.Failed); {
		case share > r.Spec.MostErrors || m.succeeded == 0:
			m.Mark(model.Failed, r.failures())
		case share > agentic.SuspectErrors:
			m.Mark(model.Suspect, r.failures())
		default:
			m.Notes = append(m.Notes, r.failures())
		}
	}
	duration, cancelled := r.Spec.Duration, m.Replay.Cancelled
	silence := r.began + duration - max(r.lastToken, r.began)
	switch {
	case r.interrupted:
		verdict := model.Suspect
		if m.succeeded == 0 {
			verdict = model.Failed
		}
		m.Mark(verdict, model.Reason{Code: "interrupted", Message: "interrupted after " + diag.Count(m.succeeded, "measured request"), Fix: "measure again to the end"})
	case r.finished() == 0:
		m.Mark(model.Failed, model.Reason{Code: "no-requests", Message: "no request ended within the measurement", Fix: "raise the duration, and see the server's log"})
	case cancelled > 0 && silence > max(time.Duration(silentShare*float64(duration)), 2*schedule.RunIdleCap):
		m.Mark(model.Failed, model.Reason{Code: "tokens-stopped", Message: fmt.Sprintf("no token came in the last %v of the measurement", silence.Round(time.Second)), Fix: "see the server's log"})
	case cancelled > 0:
		reason := model.Reason{Code: "cut-off", Message: fmt.Sprintf("%d of %d requests were still open %v after the end, and are left out", cancelled, len(r.requests), r.Spec.Grace), Fix: "raise the duration or grace-period"}
		if float64(cancelled) > cutOffShare*float64(len(r.requests)) {
			m.Mark(model.Suspect, reason)
		} else {
			m.Notes = append(m.Notes, reason)
		}
	}
	if traces := r.Corpus.Len(); r.Spec.Once && r.Spec.Sessions > traces {
		m.Mark(model.Suspect, model.Reason{
			Code: "few-traces", Message: fmt.Sprintf("%s, played once, cannot keep %d sessions going", diag.Count(traces, "trace"), r.Spec.Sessions),
			Fix: fmt.Sprintf("use --conc %d, or leave out --once", traces),
		})
	}
	m.Replay.CutShort = r.schedule.TimeUp() && len(r.requests) < r.total
	if m.Replay.CutShort {
		m.note("cut-short", "raise the duration", "only %d of %d requests were sent within the duration of %v", len(r.requests), r.total, duration)
	}
}

func (m *Measurement) note(code, fix, format string, args ...any) {
	m.Notes = append(m.Notes, model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// inSeconds puts intervals under the names and in the unit of a record.
func inSeconds(intervals map[string]model.Interval) map[string]model.Interval {
	out := map[string]model.Interval{}
	for key, in := range intervals {
		out[strings.TrimSuffix(key, "_ms")] = model.Interval{max(0, in[0]) / 1000, in[1] / 1000}
	}
	return out
}

// summary has the keys of AIPerf's that upstream reads, and then ours.
func (m *Measurement) summary() (s ordered.Object) {
	s.Set("request_count", ordered.Object{{Key: "avg", Value: m.succeeded}})
	s.Set("error_request_count", ordered.Object{{Key: "avg", Value: m.Failed}})
	s.Set("completed_request_count", ordered.Object{{Key: "avg", Value: m.succeeded + m.Failed}})
	s.Set("theoretical_prefix_cache_hit", ordered.Object{{Key: "sum", Value: m.hits}, {Key: "count", Value: m.blocks}})
	if m.Replay.StartUnix > 0 {
		s.Set("start_time", time.UnixMicro(int64(m.Replay.StartUnix*1e6)).UTC().Format("2006-01-02T15:04:05.000000+00:00"))
		s.Set("end_time", time.UnixMicro(int64(m.Replay.EndUnix*1e6)).UTC().Format("2006-01-02T15:04:05.000000+00:00"))
	}
	invalid := slices.Clone(m.Replay.Departures)
	for _, reason := range m.Reasons {
		invalid = append(invalid, reason.Code)
	}
	metadata := ordered.Object{{Key: "dataset", Value: m.dataset}, {Key: "submission_valid", Value: invalid == nil}}
	if invalid != nil {
		metadata.Set("submission_invalid_reasons", invalid)
	}
	s.Set("metadata", metadata)
	s.Set("replay", m.Replay)
	s.Set("check", m.Check)
	return s
}

// Aggregate works out the figures. The logs are the engine's, if there are any.
func (m *Measurement) Aggregate(id model.Identity, offload agentic.Offload, logs ...string) (*agentic.Report, error) {
	m.export.Summary = m.summary()
	return m.export.Aggregate(id, offload, logs)
}

// Save writes a point's folder. The record goes last, since it marks the point
// as finished.
func (m *Measurement) Save(dir string, record model.Point) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	m.export.Summary = m.summary()
	if err := m.export.Write(dir); err != nil {
		return err
	}
	return runfolder.WritePoint(dir, record)
}
