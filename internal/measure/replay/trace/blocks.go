package trace

import "slices"

// A node is one block after one prefix. The root is the empty prefix.
type node = int32

const root node = 0

// blocks holds a trace's prompts as a trie, so that a session costs memory by
// what each turn adds and not by what it repeats.
type blocks struct {
	nodes []block
	// branches finds every child but the one that directly follows its parent.
	branches map[branch]node
}

type block struct {
	id            int64
	parent, depth int32
	// head is the first of the run of nodes, each the child of the one before,
	// in which this one lies.
	head node
	// role is empty until a prompt holds the whole block.
	role Role
	// opens says that a message starts here.
	opens bool
}

type branch struct {
	parent node
	id     int64
}

func newBlocks() *blocks { return &blocks{nodes: []block{{}}, branches: map[branch]node{}} }

// child returns the node of id after parent, which it adds if need be.
func (b *blocks) child(parent node, id int64) node {
	n := node(len(b.nodes))
	if next := parent + 1; next < n && b.nodes[next].parent == parent && b.nodes[next].id == id {
		return next
	}
	head := b.nodes[parent].head
	if parent != n-1 {
		if known, ok := b.branches[branch{parent, id}]; ok {
			return known
		}
		b.branches[branch{parent, id}], head = n, n
	}
	b.nodes = append(b.nodes, block{id: id, parent: parent, depth: b.nodes[parent].depth + 1, head: head})
	return n
}

func (b *blocks) depth(n node) int { return int(b.nodes[n].depth) }

// ancestor returns the node at this depth on the way to n.
func (b *blocks) ancestor(n node, depth int) node {
	for b.depth(b.nodes[n].head) > depth {
		n = b.nodes[b.nodes[n].head].parent
	}
	return n - node(b.depth(n)-depth)
}

// below fills path with the nodes on the way to n that come after the last known one.
func (b *blocks) below(path []node, n node, known func(node) bool) []node {
	for ; n != root && !known(n); n = b.nodes[n].parent {
		path = append(path, n)
	}
	slices.Reverse(path)
	return path
}
