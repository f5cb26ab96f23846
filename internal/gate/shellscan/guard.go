package shellscan

// A Guard says in which runs of a script something holds: a function of the
// conditions that reading cannot decide. The zero Guard always holds. Guards of
// different traces do not mix.
//
// It is a node of a reduced binary decision diagram, so equal functions are
// equal values.
type Guard struct {
	table *table
	node  int32
}

const (
	nodeTrue = iota
	nodeFalse
)

// Never is the guard of what no run does.
var Never = Guard{node: nodeFalse}

func guardOf(holds bool) Guard {
	if holds {
		return Guard{}
	}
	return Never
}

// Possible reports whether any run meets g.
func (g Guard) Possible() bool { return g.node != nodeFalse }

// And is the guard of the runs that meet both.
func (g Guard) And(h Guard) Guard { return choose(g, h, Never) }

// Or is the guard of the runs that meet either.
func (g Guard) Or(h Guard) Guard { return choose(g, Guard{}, h) }

// Unless is the guard of the runs that meet g and not h.
func (g Guard) Unless(h Guard) Guard { return choose(h, Never, g) }

func (g Guard) not() Guard { return Guard{}.Unless(g) }

// A decision is a node: the newest condition that it depends on, and what
// follows from each answer.
type decision struct{ condition, yes, no int32 }

type table struct {
	nodes      []decision
	index      map[decision]int32
	chosen     map[[3]int32]int32
	conditions int32
}

func newTable() *table {
	return &table{nodes: make([]decision, 2), index: map[decision]int32{}, chosen: map[[3]int32]int32{}}
}

// maxDecisions bounds the work on guards. Past it they are wrong, and the trace is refused.
const maxDecisions = 200_000

func (t *table) full() bool { return len(t.chosen) >= maxDecisions }

// fresh returns a condition that is independent of all others.
func (t *table) fresh() Guard {
	t.conditions++
	return Guard{t, t.node(decision{t.conditions, nodeTrue, nodeFalse})}
}

func (t *table) node(d decision) int32 {
	if d.yes == d.no {
		return d.yes
	}
	n, ok := t.index[d]
	if !ok {
		n = int32(len(t.nodes))
		t.nodes, t.index[d] = append(t.nodes, d), n
	}
	return n
}

// choose returns "if test, then yes, else no".
func choose(test, yes, no Guard) Guard {
	switch {
	case test.node == nodeTrue || yes.node == no.node:
		return yes
	case test.node == nodeFalse:
		return no
	}
	n := test.table.choose(test.node, yes.node, no.node)
	if n <= nodeFalse {
		return Guard{node: n}
	}
	return Guard{test.table, n}
}

func (t *table) choose(test, yes, no int32) int32 {
	switch {
	case test == nodeTrue || yes == no:
		return yes
	case test == nodeFalse:
		return no
	case yes == nodeTrue && no == nodeFalse:
		return test
	}
	key := [3]int32{test, yes, no}
	if n, ok := t.chosen[key]; ok || t.full() {
		return n
	}
	top := max(t.nodes[test].condition, t.nodes[yes].condition, t.nodes[no].condition)
	var ifYes, ifNo [3]int32
	for i, n := range key {
		ifYes[i], ifNo[i] = n, n
		if t.nodes[n].condition == top {
			ifYes[i], ifNo[i] = t.nodes[n].yes, t.nodes[n].no
		}
	}
	n := t.node(decision{top, t.choose(ifYes[0], ifYes[1], ifYes[2]), t.choose(ifNo[0], ifNo[1], ifNo[2])})
	t.chosen[key] = n
	return n
}
