package telemetry

import (
	"maps"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// slightSlowdown is the share of its free clock from which a GPU counts as not
// slowed, whatever it reports. Under load many cards touch their power limit.
const slightSlowdown = 0.95

// Throttling is how much one GPU was slowed down during a point.
type Throttling struct {
	// Samples counts those in the window, and Slowed those of them under a throttle.
	Samples, Slowed int
	// ClockMHz is the mean over the slowed samples, or 0 if the GPU reports none.
	ClockMHz float64
}

// WorstThrottling returns that of the GPU which was slowed most often, by the
// samples that [Attach] has saved in pointDir. It is zero if there are none.
func WorstThrottling(pointDir string, w Window) (worst Throttling) {
	c := collection{window: w, offsets: map[string]int64{}, rows: map[string][]row{}, ahead: map[string]bool{}}
	_ = c.readFile(runfolder.GPUSamplesPath(pointDir)) // a point need not have the file
	for _, name := range slices.Sorted(maps.Keys(c.rows)) {
		t := throttlingOf(c.rows[name], w)
		if worst.Samples == 0 || t.Slowed*worst.Samples > worst.Slowed*t.Samples {
			worst = t
		}
	}
	return worst
}

func throttlingOf(rows []row, w Window) (t Throttling) {
	clock := func(r row) float64 {
		mhz, _ := strconv.ParseFloat(number(r.cells[columnCoreMHz]), 64) // 0 if it is not reported
		return mhz
	}
	freeMHz := 0.0
	for _, r := range rows {
		if r.cells[columnThrottles] == "" {
			freeMHz = max(freeMHz, clock(r))
		}
	}
	for _, r := range during(rows, w) {
		t.Samples++
		// An idle GPU's clock is low, and says nothing of what it could do.
		nearlyFree := clock(r) >= slightSlowdown*freeMHz && clock(r) <= freeMHz && freeMHz > 0
		if r.cells[columnThrottles] != "" && !nearlyFree {
			t.Slowed++
			t.ClockMHz += (clock(r) - t.ClockMHz) / float64(t.Slowed)
		}
	}
	return t
}
