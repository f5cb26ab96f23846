package load

import (
	"os"
	"slices"
	"time"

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
	// Planned is how many requests were to be sent.
	Planned int
	// Duration is 0 if nothing was measured. StartUnix is in seconds since 1970.
	StartUnix float64
	Duration  time.Duration
	Ended     time.Time
	// RouteLabel names the API, unless it is the one that these prompts take by default.
	RouteLabel string
	// Costs is for a caller that knows a price.
	Costs model.Metrics
	// Diagnosis is for one that has sampled the server.
	Diagnosis *model.Diagnosis
	// RefusedIgnoreEOS says that the server turned requests down for that field.
	RefusedIgnoreEOS bool
	// StoppedTooSoon is [metrics.Trace.StoppedTooSoon].
	StoppedTooSoon bool
	trace          *metrics.Trace
}

func (p *Plan) measurement(trace *metrics.Trace, began time.Time, notes ...model.Reason) *Measurement {
	m := &Measurement{
		Spec: p.spec, Report: metrics.Analyze(trace, p.spec.Report), Planned: trace.Planned, RouteLabel: p.routeLabel(),
		StartUnix: float64(began.UnixNano()) / 1e9, Duration: trace.Duration, Ended: time.Now(),
		RefusedIgnoreEOS: slices.Contains(p.refused, ignoreEOSField), StoppedTooSoon: trace.StoppedTooSoon(), trace: trace,
	}
	m.Notes = append(m.Notes, notes...)
	p.judgeData(m)
	return m
}

// Raw returns what the raw file holds, and the record is derived from.
func (m *Measurement) Raw() resultjson.Raw {
	s := m.Spec
	return resultjson.Raw{
		Date: m.Ended, Backend: s.Backend, Model: s.Model, Tokenizer: s.Prompts.Tokenizer, BestOf: s.BestOf,
		Planned: m.Planned, Warmups: s.Warmups, Metadata: s.Metadata, Rate: s.Rate, Burstiness: s.Burstiness, Concurrency: s.Concurrency,
		StartUnix: m.StartUnix, Duration: m.Duration, Figures: m.Figures, Check: m.Check, Findings: m.Report,
		Prompts: s.Prompts, MethodVersion: MethodVersion, GoodputMS: s.Report.GoodputMS, Costs: m.Costs, Diagnosis: m.Diagnosis,
	}
}

// DropRequests frees the record of each request, which can then not be written.
func (m *Measurement) DropRequests() { m.trace = nil }

// WriteRaw writes the raw file, on one line as upstream does.
func (m *Measurement) WriteRaw(path string) error {
	data, err := m.Raw().Encode()
	if err != nil {
		return err
	}
	return runfolder.WriteBytes(path, data)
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
	if err := m.WriteRaw(runfolder.RawPath(dir)); err != nil {
		return err
	}
	if err := m.WriteRequests(runfolder.RequestsPath(dir)); err != nil {
		return err
	}
	return runfolder.WritePoint(dir, record)
}
