package worker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// A Replay makes a point an agentic one. A job's points all are, or none is.
type Replay struct {
	recipe.Replay
	// TraceSHA256 is that of the trace when the run was planned, if it was read then.
	TraceSHA256 string `json:"trace_sha256,omitempty"`
}

// replayAll boots the engine, and reads the first point's trace meanwhile.
func (w *worker) replayAll(ctx context.Context, points []PointSpec) error {
	var plan *replay.Plan
	var reading errgroup.Group
	loading, stop := context.WithCancel(ctx)
	defer stop()
	reading.Go(func() (err error) {
		if plan, err = w.prepareReplay(loading, points[0], false); err != nil && loading.Err() == nil {
			w.engine.died(err) // without waiting for the boot
		}
		return err
	})
	splitsWords, err := w.boot(ctx, points[0].Load)
	if err != nil {
		stop()
	}
	err = cmp.Or(err, reading.Wait())
	defer func() {
		if plan != nil {
			plan.Close()
		}
	}()
	if err != nil {
		return during(err, "while booting")
	}
	return w.measureAll(points, func(i int) (model.Point, error) {
		began := time.Now()
		if letters := splitsWords && points[i].Replay.Tokenizer == prompts.NoTokenizer; i > 0 || letters {
			plan.Close()
			if plan, err = w.prepareReplay(ctx, points[i], letters); err != nil {
				return model.Point{}, cmp.Or(context.Cause(ctx), err)
			}
		}
		return w.replay(ctx, points[i], plan, time.Since(began))
	})
}

func (w *worker) prepareReplay(ctx context.Context, p PointSpec, letters bool) (*replay.Plan, error) {
	spec := p.Replay.Spec
	spec.IdleTimeout, spec.Letters = w.job.Timeouts.Idle, letters
	spec.Launched = w.job.Launch.Endpoint == ""
	plan, err := replay.Prepare(ctx, spec)
	if want := p.Replay.TraceSHA256; err == nil && want != "" && plan.Corpus.SHA256 != want {
		plan.Close()
		return nil, fail("input-changed", "put it back, or start a new run", "the trace %s has changed since the run was planned", spec.Trace)
	}
	return plan, err
}

// replay measures an agentic point and saves it, as [worker.measure] does another.
func (w *worker) replay(ctx context.Context, p PointSpec, plan *replay.Plan, preparing time.Duration) (model.Point, error) {
	if err := w.beginPoint(p); err != nil {
		return model.Point{}, err
	}
	reset := w.resetFor(ctx, p)
	began := time.Now()
	ctx, cancel := w.limitPoint(ctx, p)
	defer cancel()
	var counters *telemetry.EngineWatch
	plan.OnWarm = func() { counters = w.engine.watch(ctx) }
	m, err := plan.Run(ctx, replay.Target{Server: w.engine.server(), Metrics: w.engine.metricsRoutes()}, w.tellProgress)
	took := time.Since(began)
	fault, err := interruption(ctx, err, err == nil && (m.Interrupted || m.Failed > 0 || m.Verdict == model.Failed))
	if err != nil {
		return model.Point{}, err
	}
	cause := context.Cause(ctx)
	if fault != nil {
		m.Verdict, m.Reasons = model.Failed, fault.before(m.Reasons)
	}
	id := p.Identity
	if m.Replay.Acceptance = p.Replay.Acceptance; p.Replay.RealAcceptance {
		m.Replay.Comparable, m.Replay.Departures = false, append(m.Replay.Departures, "real-acceptance")
		id.Label = strings.TrimSpace(id.Label + " real acceptance")
	}
	point, err := m.Point(id, p.Replay.Offload, w.engine.workerLogs()...)
	if err != nil {
		return model.Point{}, err
	}
	record, err := point.Record()
	if err != nil {
		return record, err
	}
	w.share(&record)
	reset.judge(&record)
	dir, window := filepath.Join(w.dir, p.Name), telemetry.Window{Start: m.Replay.StartUnix, End: m.Replay.EndUnix}
	measuring := window.End - window.Start
	record.Phases["prompts"], record.Phases["warmup"], record.Phases["measure"] = preparing.Seconds(), took.Seconds()-measuring, measuring
	if record.Verdict != model.Failed {
		countTokens(&record)
		if err := w.engine.attachTelemetry(ctx, &record, window, counters, dir); err != nil {
			return record, err
		}
		checkAcceptance(&record, p.Replay.Acceptance)
	}
	if err := m.Save(dir, record); err != nil {
		return record, err
	}
	return record, cmp.Or(w.finished(p), cause)
}

// checkAcceptance doubts a point whose engine reports another acceptance length
// than it was set to, as one does that is too old to know the setting.
func checkAcceptance(r *model.Point, golden *agentic.Acceptance) {
	const tolerance = 0.15 // the last step of each reply is cut short
	if got, ok := r.EngineMetrics["acceptance_length"]; ok && golden != nil && math.Abs(got/golden.Length-1) > tolerance {
		r.Mark(model.Suspect, fail("acceptance-not-forced", "use an image whose engine can force it",
			"the engine reports an acceptance length of %.2f, and was set to %v", got, golden.Length).Reason)
	}
}

// countTokens gives a replay's record the totals that its energy is divided by.
func countTokens(r *model.Point) {
	seconds, _ := r.Metric("duration")
	for _, side := range []string{"input", "output"} {
		if rate, ok := r.Metric(side + "_tput_per_gpu"); ok {
			r.Metrics.Set("total_"+side+"_tokens", math.Round(rate*seconds*float64(r.GPUs)))
		}
	}
}

// workerLogs returns the logs in which the engines state their KV capacity.
func (d *deployment) workerLogs() (logs []string) {
	for _, m := range d.members {
		if m.Role != model.RoleRouter {
			logs = append(logs, m.log)
		}
	}
	return logs
}

// adoptReplay makes a point's record from what AIPerf left for one of upstream's
// scripts, and keeps those files in the point's folder. The power figures are
// the script's own.
func (w *worker) adoptReplay(p PointSpec, workspace string) (model.Point, error) {
	results, dir := filepath.Join(workspace, scriptResults), filepath.Join(w.dir, p.Name)
	err := fs.WalkDir(os.DirFS(results), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(dir, agentic.ExportDir, entry.Name())
		switch entry.Name() {
		case serverLog:
			to = filepath.Join(w.dir, serverLog)
		case agentic.LinesFile, agentic.SummaryFile, agentic.ServerFile:
		default:
			return nil
		}
		return cmp.Or(os.MkdirAll(filepath.Dir(to), 0o755), copyFile(filepath.Join(results, name), to, w.job.secrets()))
	})
	if err != nil {
		return model.Point{}, err
	}
	export, err := agentic.ReadExport(dir)
	if err != nil {
		return model.Point{}, err
	}
	point, err := export.Aggregate(p.Identity, p.Replay.Offload, []string{filepath.Join(w.dir, serverLog)})
	if err != nil {
		return model.Point{}, err
	}
	record, err := point.Record()
	if err != nil || record.Verdict == model.Failed {
		return record, err
	}
	var own ordered.Object
	if err := runfolder.ReadJSON(filepath.Join(workspace, benchscript.ResultFile), &own); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record, err
	}
	for _, m := range own {
		if n, isNumber := ordered.Number(m.Value); isNumber && (strings.Contains(m.Key, "power") || strings.Contains(m.Key, "joules") || strings.HasSuffix(m.Key, "_energy_j")) {
			record.Metrics.Set(m.Key, n)
		}
	}
	return record, nil
}
