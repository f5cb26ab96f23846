package trace

// A Role is who speaks in a message.
type Role uint8

// The roles.
const (
	System Role = iota + 1
	User
	Assistant
)

func (r Role) String() string { return [...]string{"", "system", "user", "assistant"}[r] }

// A Message is whole blocks and, at the end of a prompt, a tail.
type Message struct {
	Role Role
	IDs  []int64
	// Tail is the recorded tokens after the last whole block.
	Tail int
	// TailID is set if the tail is the start of a block that has an id.
	TailID *int64
}

// covered counts the whole blocks of q that have an id.
func (t *Tree) covered(q *Request) int { return min(q.Blocks, q.In/t.BlockSize) }

func (t *Tree) tail(q *Request) int { return q.In - t.covered(q)*t.BlockSize }

// assignRoles gives each block the role and the place in a message that its
// first prompt gave it. Every later prompt, of whichever stream, keeps them, so
// that a chat template leaves the recorded sharing as it is.
func (t *Tree) assignRoles(order []int) {
	b := t.blocks
	// A prompt must end with the user, so no one else may have its last block.
	endsPrompt := make([]bool, len(b.nodes))
	for i := range t.Requests {
		if q := &t.Requests[i]; t.tail(q) == 0 {
			endsPrompt[b.ancestor(q.leaf, t.covered(q))] = true
		}
	}
	var fresh []node
	for _, i := range order {
		q := &t.Requests[i]
		last := b.ancestor(q.leaf, t.covered(q))
		fresh = b.below(fresh[:0], last, func(n node) bool { return b.nodes[n].role != 0 })
		kept := t.covered(q) - len(fresh)
		before := b.nodes[b.ancestor(last, kept)].role
		lead, leading := t.lead(q, kept, before)
		for k, n := range fresh {
			if endsPrompt[n] {
				leading = 0
			}
			role := User
			if k < leading {
				role = lead
			}
			b.nodes[n].role, b.nodes[n].opens = role, role != before || k == 0 && q.Previous >= 0
			before = role
		}
		q.tailAlone = before != User || len(fresh) == 0 && q.Previous >= 0
	}
}

// lead says who speaks in the first new blocks of q, and in how many. It has
// kept some blocks, of which the last has the role before.
func (t *Tree) lead(q *Request, kept int, before Role) (Role, int) {
	talking := before == User || before == Assistant
	switch {
	case q.Previous < 0 && !talking:
		return System, t.Streams[q.Stream].opening - kept
	case q.Previous >= 0 && talking:
		return Assistant, ceilDiv(t.Requests[q.Previous].Out, t.BlockSize)
	}
	return User, 0
}

// Messages returns the prompt of request i.
func (t *Tree) Messages(i int) []Message {
	b, q := t.blocks, &t.Requests[i]
	covered := t.covered(q)
	ids, end := make([]int64, covered), covered
	var reversed []Message
	for n := b.ancestor(q.leaf, covered); n != root; n = b.nodes[n].parent {
		at := b.depth(n) - 1
		ids[at] = b.nodes[n].id
		if b.nodes[n].opens {
			reversed, end = append(reversed, Message{Role: b.nodes[n].role, IDs: ids[at:end]}), at
		}
	}
	messages := make([]Message, 0, len(reversed)+1)
	for k := len(reversed) - 1; k >= 0; k-- {
		messages = append(messages, reversed[k])
	}
	if tail := t.tail(q); tail > 0 {
		if q.tailAlone {
			messages = append(messages, Message{Role: User})
		}
		m := &messages[len(messages)-1]
		m.Tail = tail
		if q.Blocks > covered {
			m.TailID = new(b.nodes[q.leaf].id)
		}
	}
	return messages
}

// Scaled returns a recorded count of tokens for blocks of another size. Only 0
// stays 0.
func (t *Tree) Scaled(tokens, blockSize int) int {
	if blockSize == 0 || tokens == 0 {
		return tokens
	}
	return max(1, (tokens*blockSize+t.BlockSize/2)/t.BlockSize)
}

// Lengths returns the tokens of a request's prompt, and those to ask for, with
// blocks of this size. A size of 0 is the recorded one.
func (t *Tree) Lengths(i, blockSize int) (in, out int) {
	q := &t.Requests[i]
	return t.Scaled(t.covered(q)*t.BlockSize, blockSize) + t.Scaled(t.tail(q), blockSize), max(1, t.Scaled(q.Out, blockSize))
}
