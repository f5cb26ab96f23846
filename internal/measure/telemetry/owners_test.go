package telemetry

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestAStrangerThatComesDuringABareEnginesBootIsForeign(t *testing.T) {
	const self, engine, stranger, itsChild = 10, 11, 20, 21
	proc := fstest.MapFS{}
	for pid, parent := range map[int]int{self: 1, engine: self, stranger: 1, itsChild: stranger} {
		proc[fmt.Sprint(pid, "/stat")] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d (a) S %d %d", pid, parent, pid)}
	}
	o := newOwners(proc, self)
	o.foreign(nil, beforeBoot)
	o.foreign([]int{stranger}, booting)
	o.foreign([]int{stranger, engine}, serving)
	if got := o.foreign([]int{stranger, engine, itsChild}, serving); got[engine] || !got[stranger] || !got[itsChild] {
		t.Errorf("foreign: %v", got)
	}
}
