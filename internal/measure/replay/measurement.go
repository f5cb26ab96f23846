package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/replay/schedule"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/result"
	"github.com/infersweep/infersweep/internal/result/agentic"
)

const (
	// suspectShare of the requests, failed or cut off, leaves another workload than was asked for.
	suspectShare = 0.01
	// silentShare of the duration with no token, at its end, is an engine that has hung.
	silentShare = 0.05
	// driftShare is how far the server's count of the prompts may be from the
	// trace's, besides the templateTokens that it adds to each.
	driftShare, templateTokens = 0.05, 150
	// extraHits is how far whole blocks and a chat template can lift the hit rate above the theory's.
	extraHits = 0.02
)

// A Measurement is one replay. Its fields may be added to before [Measurement.Point].
type Measurement struct {
	result.Check
	Replay agentic.Replay
	// Failed counts the measured requests that failed.
	Failed      int
	Interrupted bool

	dataset                 pyjson.Object
	succeeded, blocks, hits int
	export                  agentic.Export
}

func (r *run) measurement(ctx context.Context) (*Measurement, error) {
	m := &Measurement{
		Replay: r.Spec.Account(r.Corpus), Failed: r.failed(), Interrupted: r.interrupted,
		succeeded: r.outcomes[stream.OK], blocks: r.blocks, hits: r.hits, export: agentic.Export{Lines: r.lines},
	}
	m.dataset.Set("source_type", "trace_file")
	m.dataset.Set("loader", r.Corpus.Format)
	m.dataset.Set("name", filepath.Base(r.Spec.Trace))
	m.dataset.Set("num_dataset_entries", r.Corpus.Len())
	seen := &metrics.Trace{Requests: r.requests, Duration: r.now() - r.began, IgnoreEOS: true, Cores: runtime.GOMAXPROCS(0), Simulated: r.simulated}
	if r.watch != nil {
		seen.Pauses, seen.CPU = r.watch.Stop(r.origin)
		m.Replay.StartUnix = float64(r.origin.Add(r.began).UnixNano()) / 1e9
		m.Replay.EndUnix = m.Replay.StartUnix + seen.Duration.Seconds()
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		m.export.Server = r.poll.Stop(last)
		// A lone endpoint may well have no metrics.
		if unread := r.poll.Unread(); unread != nil && len(r.target.Metrics) > 1 {
			m.note("metrics-unread", "see that the address serves Prometheus text",
				"%s could not be read, so the point has no metrics of the server", strings.Join(unread, " and "))
		}
	}
	account := &m.Replay
	account.Overflows, account.Timeouts, account.Cancelled = r.outcomes[overflow], r.outcomes[stream.Timeout], r.outcomes[stream.Cancelled]
	account.Errors = m.Failed - account.Overflows - account.Timeouts

	m.Verdict = result.Valid
	r.judge(m)
	r.checkInput(m)
	r.checkCache(m)
	self := metrics.SelfCheck(seen)
	for _, reason := range self.Reasons {
		m.Mark(result.Suspect, reason)
	}
	m.Simulated, m.Intervals, account.Notes = r.simulated, inSeconds(self.Intervals), append(account.Notes, self.Notes...)
	client, err := json.Marshal(self.Client)
	if err != nil {
		return nil, err
	}
	return m, account.Instrument.UnmarshalJSON(client)
}

// judge applies the rules on requests that failed or never ended.
func (r *run) judge(m *Measurement) {
	if r.stopped != nil {
		m.Mark(result.Failed, *r.stopped)
		return
	}
	if m.Failed > 0 {
		switch share := r.share(m.Failed); {
		case share > r.Spec.MostErrors || m.succeeded == 0:
			m.Mark(result.Failed, r.failures())
		case share > suspectShare:
			m.Mark(result.Suspect, r.failures())
		default:
			m.Replay.Notes = append(m.Replay.Notes, r.failures())
		}
	}
	duration, cancelled := r.Spec.Duration, m.Replay.Cancelled
	silence := r.began + duration - max(r.lastToken, r.began)
	switch {
	case r.interrupted:
		verdict := result.Suspect
		if m.succeeded == 0 {
			verdict = result.Failed
		}
		m.Mark(verdict, result.Reason{Code: "interrupted", Message: "interrupted after " + diag.Count(m.succeeded, "measured request"), Fix: "measure again to the end"})
	case r.finished() == 0:
		m.Mark(result.Failed, result.Reason{Code: "no-requests", Message: "no request ended within the measurement", Fix: "raise the duration, and see the server's log"})
	case cancelled > 0 && silence > max(time.Duration(silentShare*float64(duration)), 2*schedule.RunIdleCap):
		m.Mark(result.Failed, result.Reason{Code: "tokens-stopped", Message: fmt.Sprintf("no token came in the last %v of the measurement", silence.Round(time.Second)), Fix: "see the server's log"})
	case cancelled > 0:
		reason := result.Reason{Code: "cut-off", Message: fmt.Sprintf("%d of %d requests were still open %v after the end, and are left out", cancelled, len(r.requests), r.Spec.Grace), Fix: "raise the duration or grace-period"}
		// Some long replies are open at the end of any run. Many more are a bias.
		if float64(cancelled) > r.Spec.MostErrors*float64(len(r.requests)) {
			m.Mark(result.Suspect, reason)
		} else {
			m.Replay.Notes = append(m.Replay.Notes, reason)
		}
	}
	if traces := r.Corpus.Len(); r.Spec.Once && r.Spec.Lanes > traces {
		m.note("few-traces", "", "%s, played once, cannot fill %d lanes", diag.Count(traces, "trace"), r.Spec.Lanes)
	}
	if m.Replay.CutShort = r.schedule.TimeUp() && len(r.requests) < r.total; m.Replay.CutShort {
		m.note("cut-short", "raise the duration", "only %d of %d requests were sent within the duration of %v", len(r.requests), r.total, duration)
	}
}

func (m *Measurement) note(code, fix, format string, args ...any) {
	m.Replay.Notes = append(m.Replay.Notes, result.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// checkCache notes hits that the traces do not explain, and a cache that gave none.
func (r *run) checkCache(m *Measurement) {
	var cached, input float64
	told := false
	for _, q := range r.requests {
		if q.Failure == nil && q.ServerInput > 0 {
			cached, input, told = cached+float64(max(q.Cached, 0)), input+float64(q.ServerInput), told || q.Cached >= 0
		}
	}
	if !told || r.blocks == 0 {
		return
	}
	switch theory := float64(r.hits) / float64(r.blocks); {
	case cached/input > theory+extraHits:
		m.note("extra-hits", "use more traces, and a fresh boot or another seed",
			"%.1f%% of the prompts were cached where the traces share %.1f%%: every play of a trace has the same system message", 100*cached/input, 100*theory)
	case cached == 0 && theory > extraHits:
		m.note("no-hits", "see that the engine's prefix cache is on", "nothing was cached, where the traces share %.1f%%", 100*theory)
	}
}

// checkInput compares the server's count of the prompts with the trace's.
func (r *run) checkInput(m *Measurement) {
	var planned, counted, n float64
	for _, q := range r.requests {
		if q.Failure == nil && q.ServerInput > 0 {
			planned, counted, n = planned+float64(q.Planned), counted+float64(q.ServerInput), n+1
		}
	}
	if n == 0 {
		return
	}
	m.Replay.InputRatio = agentic.Known(counted / planned)
	if math.Abs(counted-planned) <= driftShare*planned+templateTokens*n {
		return
	}
	reason := result.Reason{
		Code: "input-mismatch", Message: fmt.Sprintf("the server counted %.2f times the trace's prompt tokens", counted/planned),
		Fix: "name the model's own tokenizer, or with none fill with letters",
	}
	// With short blocks the chat template is a large part of every message.
	if r.Spec.BlockSize > 0 {
		m.Replay.Notes = append(m.Replay.Notes, reason)
	} else {
		m.Mark(result.Suspect, reason)
	}
}

// inSeconds puts intervals under the names and in the unit of a record.
func inSeconds(intervals map[string]result.Interval) map[string]result.Interval {
	out := map[string]result.Interval{}
	for key, in := range intervals {
		out[strings.TrimSuffix(key, "_ms")] = result.Interval{max(0, in[0]) / 1000, in[1] / 1000}
	}
	return out
}

// summary has the keys of AIPerf's that upstream reads, and then ours.
func (m *Measurement) summary() (s pyjson.Object) {
	s.Set("request_count", pyjson.Object{{Key: "avg", Value: m.succeeded}})
	s.Set("error_request_count", pyjson.Object{{Key: "avg", Value: m.Failed}})
	s.Set("completed_request_count", pyjson.Object{{Key: "avg", Value: m.succeeded + m.Failed}})
	s.Set("theoretical_prefix_cache_hit", pyjson.Object{{Key: "sum", Value: m.hits}, {Key: "count", Value: m.blocks}})
	if m.Replay.StartUnix > 0 {
		s.Set("start_time", time.UnixMicro(int64(m.Replay.StartUnix*1e6)).UTC().Format("2006-01-02T15:04:05.000000+00:00"))
		s.Set("end_time", time.UnixMicro(int64(m.Replay.EndUnix*1e6)).UTC().Format("2006-01-02T15:04:05.000000+00:00"))
	}
	invalid := slices.Clone(m.Replay.Departures)
	for _, reason := range m.Reasons {
		invalid = append(invalid, reason.Code)
	}
	metadata := pyjson.Object{{Key: "dataset", Value: m.dataset}, {Key: "submission_valid", Value: invalid == nil}}
	if invalid != nil {
		metadata.Set("submission_invalid_reasons", invalid)
	}
	s.Set("metadata", metadata)
	s.Set("replay", m.Replay)
	s.Set("check", m.Check)
	return s
}

// Point aggregates the measurement. The logs are the engine's, if there are any.
func (m *Measurement) Point(id result.Identity, offload agentic.Offload, logs ...string) (*agentic.Point, error) {
	m.export.Summary = m.summary()
	return m.export.Aggregate(id, offload, logs)
}

// Save writes a point's folder. The record goes last, since it marks the point
// as finished.
func (m *Measurement) Save(dir string, record result.Record) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	m.export.Summary = m.summary()
	if err := m.export.Write(dir); err != nil {
		return err
	}
	return result.WriteJSON(filepath.Join(dir, result.RecordFile), record)
}
