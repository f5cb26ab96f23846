package load

import (
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load/metrics"
)

const (
	// pulse is how often the watch looks at the clock. A look that comes more
	// than pulseSlack late marks a pause.
	pulse, pulseSlack = 10 * time.Millisecond, 5 * time.Millisecond
)

// A Watch is the client's check on itself: when it did not run, and how much
// CPU it used.
type Watch struct {
	began     time.Time
	cpu       time.Duration
	pauses    []metrics.Pause
	stopPulse func()
}

// StartWatch starts a watch, which the caller stops.
func StartWatch() *Watch {
	w := &Watch{began: time.Now(), cpu: cpuTime()}
	var last time.Duration
	w.stopPulse = every(pulse, func() {
		now := time.Since(w.began)
		if now-last > pulse+pulseSlack {
			// The pause began at some time since the last look.
			w.pauses = append(w.pauses, metrics.Pause{From: last + pulse/2, To: now})
		}
		last = now
	})
	return w
}

// Stop returns the pauses, counted from origin, and the CPU time used.
func (w *Watch) Stop(origin time.Time) ([]metrics.Pause, time.Duration) {
	w.stopPulse()
	shift := origin.Sub(w.began)
	for i, p := range w.pauses {
		w.pauses[i] = metrics.Pause{From: p.From - shift, To: p.To - shift}
	}
	return w.pauses, cpuTime() - w.cpu
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
