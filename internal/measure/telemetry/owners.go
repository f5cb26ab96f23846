package telemetry

import (
	"bytes"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// A stage is how far the engine had come when a survey began.
type stage int

const (
	beforeBoot stage = iota
	booting
	serving
)

// hostNamespace is the fixed identity of Linux's first PID namespace.
const hostNamespace = "pid:[4026531836]"

// owners tells foreign processes from the engine's. It calls a process foreign
// only on proof, since the engine may run in a container that is no descendant
// of ours, and the tool may number processes in another namespace than ours.
//
// A process that was there before the boot is foreign while it stays. One that
// came during the boot is the engine's, unless the engine descends from us and it
// does not. A later one is foreign if the tool's numbers are known to be those of
// /proc, and there it shares no ancestor or process group with us or the engine,
// other than those above us.
type owners struct {
	proc   fs.FS
	self   int
	above  []int        // what we descend from, as unrelated processes may too
	family map[int]bool // we, the engine, and what lies between
	known  map[int]bool // whether each process of the last survey was foreign

	sameNumbers bool // the tool and /proc mean the same process by a number
	engineSeen  bool
	engineBelow bool // the engine descends from us
	settled     bool // a survey has been made since the engine became ready
}

func newOwners(proc fs.FS, self int) *owners {
	namespace, _ := fs.ReadLink(proc, "self/ns/pid") // without /proc, nothing is proved by it
	o := &owners{proc: proc, self: self, family: map[int]bool{self: true}, sameNumbers: namespace == hostNamespace}
	o.above, _ = o.lineage(self)
	return o
}

// foreign takes all processes on the job's GPUs, and says which are foreign.
func (o *owners) foreign(pids []int, now stage) map[int]bool {
	verdicts := map[int]bool{}
	for _, pid := range pids {
		was, known := o.known[pid]
		switch {
		case known:
			verdicts[pid] = was
		case now == beforeBoot:
			verdicts[pid] = true
		case !o.settled:
			verdicts[pid] = false
			o.adopt(pid)
		default:
			line, whole := o.lineage(pid)
			verdicts[pid] = o.sameNumbers && o.engineSeen && whole && !slices.ContainsFunc(line, func(p int) bool { return o.family[p] })
		}
	}
	for _, pid := range pids {
		if line, whole := o.lineage(pid); o.engineBelow && !o.settled && whole && !slices.Contains(line, o.self) {
			verdicts[pid] = true
			o.disown(line)
		}
	}
	o.known, o.settled = verdicts, now == serving
	return verdicts
}

func (o *owners) adopt(pid int) {
	line, whole := o.lineage(pid)
	o.engineSeen = o.engineSeen || whole
	o.engineBelow = o.engineBelow || pid != o.self && slices.Contains(line, o.self)
	o.sameNumbers = o.sameNumbers || o.engineBelow
	for _, p := range line {
		// An engine that shares our process group passes it on to its children.
		if !slices.Contains(o.above, p) || p == line[1] {
			o.family[p] = true
		}
	}
}

// disown undoes the adoption of a stranger, so that its relatives are strangers too.
func (o *owners) disown(line []int) {
	for _, p := range line {
		if !slices.Contains(o.above, p) {
			delete(o.family, p)
		}
	}
}

// lineage returns pid, its process group, its parent, that one's group and so
// on, up to but without init. It is whole if none of them had gone.
func (o *owners) lineage(pid int) (line []int, whole bool) {
	const deepest = 512
	for pid > 1 && len(line) < deepest {
		stat, err := fs.ReadFile(o.proc, strconv.Itoa(pid)+"/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])) // state, parent, group
		if err != nil || len(fields) < 3 {
			return line, false
		}
		group, _ := strconv.Atoi(fields[2])
		line = append(line, pid, -group) // negative, as in kill(2), to keep it apart from its leader
		pid, _ = strconv.Atoi(fields[1])
	}
	return line, pid <= 1 && len(line) > 0
}
