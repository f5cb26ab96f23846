package stream

import "time"

// Waking for each chunk is most of a busy client's CPU time. The kernel keeps
// the chunks' times, so a loop with many slow streams naps, and reads in batches.
const (
	nap = time.Millisecond // the shortest sleep that Go's poller keeps
	// A stream's next chunk must not come during a nap, and the request after it
	// waits for the nap's end. So the streams' gaps must be much longer.
	leastGap = 20 * nap
	// leastBatch is the count of reads a nap from which napping saves anything.
	leastBatch = 2
	paceWindow = 100 * time.Millisecond
)

// A pace tells from a loop's recent reads whether it may nap.
type pace struct {
	since   time.Time
	window  int // counts the windows, from 1
	reads   int
	streams int // that were read in this window
	mayNap  bool
}

// count notes a read of a connection. lastWindow is the connection's own.
func (p *pace) count(lastWindow *int) {
	p.reads++
	if *lastWindow != p.window {
		*lastWindow = p.window
		p.streams++
	}
}

// allowsNap answers from the last whole window.
func (p *pace) allowsNap(now time.Time) bool {
	span := now.Sub(p.since)
	if span < paceWindow {
		return p.mayNap
	}
	reads, streams := time.Duration(p.reads), time.Duration(p.streams)
	dense := reads*nap >= leastBatch*span
	slow := streams*span >= leastGap*reads
	*p = pace{since: now, window: p.window + 1, mayNap: dense && slow}
	return p.mayNap
}
