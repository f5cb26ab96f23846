package trace

import "container/heap"

// A queue holds requests, by their index, and gives out the least one first.
type queue struct {
	items []int
	less  func(a, b int) bool
}

func (q *queue) add(request int) { heap.Push(q, request) }
func (q *queue) first() int      { return q.items[0] }
func (q *queue) take() int       { return heap.Pop(q).(int) }

func (q *queue) Len() int           { return len(q.items) }
func (q *queue) Less(i, j int) bool { return q.less(q.items[i], q.items[j]) }
func (q *queue) Swap(i, j int)      { q.items[i], q.items[j] = q.items[j], q.items[i] }
func (q *queue) Push(request any)   { q.items = append(q.items, request.(int)) }

func (q *queue) Pop() any {
	last := q.items[len(q.items)-1]
	q.items = q.items[:len(q.items)-1]
	return last
}
