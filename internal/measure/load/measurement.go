package load

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Measurement is one measured point.
type Measurement struct {
	// Spec has its defaults filled in.
	Spec Spec
	// Report holds the figures and, in its Check, the verdict.
	*metrics.Report
	// Raw is the raw file: upstream's keys in upstream's order, then ours.
	Raw ordered.Object
	// RefusedIgnoreEOS says that the server turned requests down for that field.
	RefusedIgnoreEOS bool
	trace            *metrics.Trace
}

func (p *Plan) measurement(trace *metrics.Trace, began time.Time, notes ...model.Reason) (*Measurement, error) {
	s := p.spec
	m := &Measurement{Spec: s, Report: metrics.Analyze(trace, s.Report), trace: trace}
	m.RefusedIgnoreEOS = slices.Contains(p.refused, ignoreEOSField)
	m.Notes = append(m.Notes, notes...)
	raw := &m.Raw
	raw.Set("date", time.Now().Format("20060102-150405"))
	raw.Set("backend", s.Backend)
	raw.Set("model_id", s.Model)
	raw.Set("tokenizer_id", s.Prompts.Tokenizer)
	raw.Set("best_of", s.BestOf)
	raw.Set("num_prompts", trace.Planned)
	// A word of the user's must not pass for the instrument's.
	for _, member := range s.Metadata.Without("reasons", "notes", "resent", "simulated", "served_models", "intervals") {
		raw.Set(member.Key, member.Value)
	}
	raw.Set("request_rate", "inf")
	if s.Rate > 0 {
		raw.Set("request_rate", s.Rate)
	}
	raw.Set("burstiness", s.Burstiness)
	raw.Set("max_concurrency", nil)
	if s.Concurrency > 0 {
		raw.Set("max_concurrency", s.Concurrency)
	}
	if trace.Duration > 0 {
		start := float64(began.UnixNano()) / 1e9
		raw.Set("duration", trace.Duration.Seconds())
		raw.Set("benchmark_start_time_unix", start)
		raw.Set("benchmark_end_time_unix", start+trace.Duration.Seconds())
	}

	var ours ordered.Object
	data, err := json.Marshal(m.Report)
	if err != nil {
		return nil, err
	}
	if err := ours.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	ours.Set("method_version", MethodVersion)
	ours.Set("num_warmups", s.Warmups)
	ours.Set("workload", s.Prompts)
	if len(s.Report.GoodputMS) > 0 {
		ours.Set("goodput_limits", s.Report.GoodputMS)
	}
	for _, part := range []ordered.Object{m.Figures, ours} {
		for _, member := range part {
			raw.Set(member.Key, member.Value)
		}
	}
	return m, nil
}

// WriteRaw writes the raw file, on one line as upstream does.
func (m *Measurement) WriteRaw(path string) error {
	data, err := resultjson.EncodeRaw(m.Raw)
	if err != nil {
		return err
	}
	return runfolder.WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteRequests writes a line of JSON for each request that was sent.
func (m *Measurement) WriteRequests(path string) error {
	return runfolder.WriteFile(path, m.trace.WriteRequests)
}

// Save writes a point's folder. The record goes last, since it marks the point
// as finished.
func (m *Measurement) Save(dir string, record model.Point) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := m.WriteRaw(filepath.Join(dir, runfolder.RawFile)); err != nil {
		return err
	}
	if err := m.WriteRequests(filepath.Join(dir, runfolder.RequestsFile)); err != nil {
		return err
	}
	return runfolder.WritePoint(dir, record)
}
