package stream

import (
	"testing"
	"time"
)

func TestALoopNapsOnlyAmongManySlowStreams(t *testing.T) {
	for _, c := range []struct {
		streams int
		gap     time.Duration
		want    bool
	}{
		{512, 50 * time.Millisecond, true},
		{64, 25 * time.Millisecond, true},
		{16, 50 * time.Millisecond, false},
		{512, 10 * time.Millisecond, false},
		{1, 100 * time.Microsecond, false},
	} {
		var p pace
		windows := make([]int, c.streams)
		p.allowsNap(epoch)
		for range paceWindow / c.gap {
			for i := range windows {
				p.count(&windows[i])
			}
		}
		if got := p.allowsNap(epoch.Add(paceWindow)); got != c.want {
			t.Errorf("%d streams with gaps of %v: may nap %v", c.streams, c.gap, got)
		}
		if p.allowsNap(epoch.Add(2 * paceWindow)) {
			t.Errorf("%d streams: a loop naps after a silence", c.streams)
		}
	}
}
