package bottleneck

import (
	"math"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// A worker is the samples of one process, or of one data-parallel rank.
type worker struct {
	role string
	// all have the counts, which go on to the reading after the point.
	all []figures
	// during are those within the measured window. Each stands for the seconds since the one before.
	during []moment
}

type moment struct {
	figures
	seconds float64
}

func byWorker(samples []model.EngineSample, window telemetry.Window) []worker {
	var workers []worker
	var last model.EngineSample
	for i, s := range samples {
		if i == 0 || s.Worker != last.Worker || s.TimeUnix < last.TimeUnix {
			workers = append(workers, worker{role: s.Role})
			last.TimeUnix = window.Start
		}
		w := &workers[len(workers)-1]
		w.all = append(w.all, s.Values)
		if s.TimeUnix > window.Start && s.TimeUnix < window.End {
			w.during = append(w.during, moment{s.Values, s.TimeUnix - max(last.TimeUnix, window.Start)})
		}
		last = s
	}
	return workers
}

// mean is over time. It is NaN if any moment lacks the value, or there is none.
func (w worker) mean(of func(figures) float64) float64 {
	var sum, seconds float64
	for _, m := range w.during {
		sum += of(m.figures) * m.seconds
		seconds += m.seconds
	}
	return sum / seconds
}

// share is that of the time in which holds is true. It is NaN for an engine that reports no queue.
func (w worker) share(holds func(figures) bool) float64 {
	return w.mean(func(f figures) float64 {
		switch {
		case math.IsNaN(held(f)):
			return math.NaN()
		case holds(f):
			return 1
		}
		return 0
	})
}

func (w worker) peak(of func(figures) float64) float64 {
	if len(w.during) == 0 {
		return math.NaN()
	}
	peak := 0.0
	for _, m := range w.during {
		peak = max(peak, of(m.figures))
	}
	return peak
}

// total is NaN if no sample has the count.
func (w worker) total(name string) float64 {
	total, known := 0.0, false
	for _, f := range w.all {
		value, has := f[name]
		total, known = total+value, known || has
	}
	if !known {
		return math.NaN()
	}
	return total
}

func running(f figures) float64 { return f.get(model.RunningSeries) }
func waiting(f figures) float64 { return f.get(model.WaitingSeries) }
func kvUsage(f figures) float64 { return f.get(model.KVUsageSeries) }
func held(f figures) float64    { return running(f) + waiting(f) }
func queued(f figures) bool     { return waiting(f) > 0 }

// kvBlocked reports whether requests wait, and one more like the running ones would hardly fit.
func kvBlocked(f figures) bool {
	const full = 0.95
	return queued(f) && kvUsage(f)*(1+1/max(running(f), 1)) >= full
}

// fullBatchShare is that of the time in which requests wait behind a batch of about the largest size.
func (w worker) fullBatchShare() float64 {
	const nearly = 0.9 // some requests have just ended
	least := math.Floor(nearly * w.peak(running))
	return w.share(func(f figures) bool { return queued(f) && running(f) >= max(least, 1) })
}

// steadyBatchShare is, of the time in which requests wait, that in which the batch has exactly its largest size.
func (w worker) steadyBatchShare() float64 {
	peak := w.peak(running)
	return w.share(func(f figures) bool { return queued(f) && running(f) == peak }) / w.share(queued)
}

// workers sums up a figure that each worker has.
type workers []worker

func (all workers) sum(of func(worker) float64) (sum float64) {
	for _, w := range all {
		sum += of(w)
	}
	return sum
}

func (all workers) mean(of func(worker) float64) float64 { return all.sum(of) / float64(len(all)) }

func (all workers) most(of func(worker) float64) (most float64) {
	for _, w := range all {
		most = max(most, of(w))
	}
	return most
}

func meanOf(value func(figures) float64) func(worker) float64 {
	return func(w worker) float64 { return w.mean(value) }
}

func peakOf(value func(figures) float64) func(worker) float64 {
	return func(w worker) float64 { return w.peak(value) }
}

func shareOf(holds func(figures) bool) func(worker) float64 {
	return func(w worker) float64 { return w.share(holds) }
}

// addWorkers adds what some workers' samples say. A mean of requests is of all the
// workers together, and a peak is that of any one.
func (f figures) addWorkers(all workers) {
	count := float64(len(all))
	f.set("workers", count)
	f.set("samples", all.mean(func(w worker) float64 { return float64(len(w.during)) }))
	f.set("mean_running", all.sum(meanOf(running)))
	f.set("mean_waiting", all.sum(meanOf(waiting)))
	f.set("requests_held", all.sum(meanOf(held)))
	f.set("peak_running", all.most(peakOf(running)))
	f.set("peak_waiting", all.most(peakOf(waiting)))
	f.set("peak_requests", all.most(peakOf(held)))
	f.set("mean_kv_usage", all.mean(meanOf(kvUsage)))
	f.set("peak_kv_usage", all.most(peakOf(kvUsage)))
	f.set("busy_share", all.mean(shareOf(func(f figures) bool { return held(f) > 0 })))
	f.set("queued_share", all.mean(shareOf(queued)))
	f.set("kv_blocked_share", all.mean(shareOf(kvBlocked)))
	f.set("full_batch_share", all.mean(worker.fullBatchShare))
	f.set("steady_batch_share", all.mean(worker.steadyBatchShare))
	f.set("prompt_tokens_per_step", f.get("prompt_per_generated")*f.get("mean_running")/count)
	f.set("most_prefill_share", f.get("prefill_seconds_share")/count)
	f.set("busiest_share", all.busiestShare())
	f.addCounts(all)
}

// busiestShare is the largest share that one worker has of both the requests held and,
// if they are counted, the tokens made. A worker that is merely slow has only the first.
func (all workers) busiestShare() float64 {
	if len(all) < 2 || all[0].role != all[len(all)-1].role {
		return math.NaN()
	}
	generated := func(w worker) float64 { return w.total(model.GeneratedSeries) }
	allHeld, allGenerated := all.sum(meanOf(held)), all.sum(func(w worker) float64 { return orZero(generated(w)) })
	return all.most(func(w worker) float64 {
		share := w.mean(held) / allHeld
		if allGenerated > 0 {
			return min(share, orZero(generated(w))/allGenerated)
		}
		return share
	})
}

func orZero(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return value
}

// addCounts adds the series that only some workers or samples have.
func (f figures) addCounts(all workers) {
	var accepted, weights float64
	for _, w := range all {
		f.set("preemptions", f["preemptions"]+w.total(model.PreemptionsSeries))
		for _, s := range w.all {
			if share, known := s[model.DraftAcceptanceSeries]; known && w.total(model.AcceptanceLengthSeries) > 0 {
				weight := max(s[model.GeneratedSeries], 1)
				accepted, weights = accepted+weight*share, weights+weight
			}
		}
	}
	f.set("draft_acceptance", accepted/weights)

	throttled := all.most(meanOf(func(s figures) float64 { return s.get(model.ThrottledSeries) }))
	if !math.IsNaN(throttled) {
		f["throttled_share"], f["throttle_samples"] = throttled, f["samples"]
	}
}
