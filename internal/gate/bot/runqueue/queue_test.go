package runqueue

import (
	"context"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

func TestARequestIsRemovedWhileOthersPutItBack(t *testing.T) {
	testbed.Slow(t)
	q, o := Queue{Dir: t.TempDir()}, Request{Run: 1}
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	others.Go(func() {
		for priority := 0; ctx.Err() == nil; priority++ {
			_ = q.Put(o, priority, true) // its folder may go from under it
		}
	})
	remove := func() (n int) {
		for _, c := range q.LockReady() {
			if err := c.Remove(); err != nil {
				t.Error(err)
			}
			c.Release()
			n++
		}
		return n
	}
	for removed := 0; removed < 200; {
		removed += remove()
	}
	stop()
	others.Wait()
	remove()
	if len(q.LockReady()) > 0 {
		t.Error("the request stays")
	}
}
