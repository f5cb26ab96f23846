package stream

import "time"

// A reading is one look at both clocks. The kernel stamps packets on the wall
// clock, which may be stepped; we measure on the monotonic one.
type reading struct {
	now  time.Time
	wall int64 // nanoseconds since 1970
}

func readClocks() reading {
	now := time.Now()
	return reading{now, now.UnixNano()}
}

// age returns how long before r the kernel made stamp. earlier is a reading
// from before the request or its last read. If the wall clock was stepped
// between the two, the stamp may be from either side of the step, and is not ok.
func (r reading) age(stamp int64, earlier reading) (age time.Duration, ok bool) {
	// Slewing moves both clocks alike. This allows for their being read in turn.
	const jitter = 100 * time.Microsecond
	step := time.Duration(r.wall-earlier.wall) - r.now.Sub(earlier.now)
	age = time.Duration(r.wall - stamp)
	if stamp == 0 || age < 0 || step.Abs() > jitter {
		return 0, false
	}
	return age, true
}
