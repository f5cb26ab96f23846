package tokenizer

import "slices"

// Up to this many tokens, looking at every pair is quicker than a heap.
const longestScan = 48

// A merger is the memory that merging reuses.
type merger struct {
	word  []byte
	ranks []int32 // of the pair that starts at each place
	links []struct{ before, after int32 }
	heap  minHeap
}

// merge joins neighbours in ids, lowest rank and then leftmost first, and
// returns how many tokens remain at its front.
func (m *merger) merge(table *mergeTable, ids []int32) int {
	if len(ids) < 2 {
		return len(ids)
	}
	m.ranks = m.ranks[:0]
	for i := range ids[1:] {
		m.ranks = append(m.ranks, table.rank(ids[i], ids[i+1]))
	}
	if len(ids) <= longestScan {
		return m.byScan(table, ids)
	}
	return m.byHeap(table, ids)
}

func (m *merger) byScan(table *mergeTable, ids []int32) int {
	for ranks := m.ranks; ; {
		best := uint64(noRank) << 32
		for i, rank := range ranks {
			best = min(best, uint64(rank)<<32|uint64(i))
		}
		rank, at := best>>32, int(uint32(best))
		if rank == noRank {
			return len(ids)
		}
		for i := at + 1; i < len(ranks); i++ {
			ids[i], ranks[i-1] = ids[i+1], ranks[i]
		}
		ids, ranks = ids[:len(ids)-1], ranks[:len(ranks)-1]
		ids[at] = table.result[rank]
		if at > 0 {
			ranks[at-1] = table.rank(ids[at-1], ids[at])
		}
		if at < len(ranks) {
			ranks[at] = table.rank(ids[at], ids[at+1])
		}
	}
}

func (m *merger) byHeap(table *mergeTable, ids []int32) int {
	end := int32(len(ids))
	m.ranks = append(m.ranks, noRank)
	m.links = slices.Grow(m.links[:0], len(ids)+1)[:len(ids)+1]
	offer := func(at, rank int32) {
		m.ranks[at] = rank
		if rank != noRank {
			m.heap.push(uint64(rank)<<32 | uint64(at))
		}
	}
	for i := range end {
		m.links[i].before, m.links[i].after = i-1, i+1
		offer(i, m.ranks[i])
	}
	for len(m.heap) > 0 {
		best := m.heap.pop()
		rank, at := int32(best>>32), int32(best)
		if m.ranks[at] != rank { // a neighbour has merged since
			continue
		}
		gone := m.links[at].after
		before, after := m.links[at].before, m.links[gone].after
		ids[at], m.ranks[at], m.ranks[gone] = table.result[rank], noRank, noRank
		m.links[at].after, m.links[after].before = after, at
		if before >= 0 {
			offer(before, table.rank(ids[before], ids[at]))
		}
		if after < end {
			offer(at, table.rank(ids[at], ids[after]))
		}
	}
	n := 0
	for i := int32(0); i < end; i = m.links[i].after {
		ids[n] = ids[i]
		n++
	}
	return n
}

// A minHeap does without container/heap, which allocates for each element.
type minHeap []uint64

func (h *minHeap) push(v uint64) {
	s := append(*h, v)
	i := len(s) - 1
	for ; i > 0 && s[(i-1)/2] > v; i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i], *h = v, s
}

func (h *minHeap) pop() uint64 {
	s, n := *h, len(*h)-1
	least, last, i := s[0], s[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if s[child+1] < s[child] {
			child++
		}
		if s[child] >= last {
			break
		}
		s[i], i = s[child], child
	}
	s[i], *h = last, s[:n]
	return least
}
