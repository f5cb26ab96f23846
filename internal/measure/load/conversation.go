package load

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load/dataset"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A conversation is one unit of a load: it holds a slot from its first turn to its
// last, think time included. A turn that fails ends it.

// withScript returns the request with its conversation behind its body, where the
// stock keeps it with no more memory than any body.
func (q request) withScript(prompt prompts.Prompt) (request, error) {
	if prompt.Later == nil {
		return q, nil
	}
	script, err := json.Marshal(prompt)
	q.body, q.script, q.later = append(q.body, script...), len(script), len(prompt.Later)
	return q, err
}

// firstBody is the body of the first turn.
func (q request) firstBody() []byte { return q.body[:len(q.body)-q.script] }

// laterTurns counts the requests that follow first turns.
func laterTurns(requests []stocked) (n int) {
	for _, q := range requests {
		n += q.later
	}
	return n
}

func (p *Plan) hasConversations() bool {
	file := p.set.File()
	return p.spec.Prompts.Turns > 1 || file != nil && file.MostTurns > 1
}

// arrivalRate is how many conversations start in a second, so that their turns
// come at the spec's rate.
func (p *Plan) arrivalRate() float64 {
	meanTurns := 1 + float64(laterTurns(p.measured))/float64(len(p.measured))
	return p.spec.Rate / meanTurns
}

// arrivalsIn is how many requests or conversations an open loop starts in this time.
// It is the most for a file, whose conversations may have any number of turns.
func (s Spec) arrivalsIn(d time.Duration) float64 {
	turns := 1
	if s.Prompts.Dataset == "" {
		turns = max(1, s.Prompts.Turns)
	}
	return math.Ceil(s.Rate * d.Seconds() / float64(turns))
}

// planned is how many requests the batch has, or 0 for no end.
func (w *sender) planned() int {
	if w.count == 0 {
		return 0
	}
	return w.count + w.laterCount
}

// converse sends the turns that follow the reply to request i, which ended at free.
// It returns when the slot became free.
func (w *sender) converse(ctx context.Context, i int, q request, reply stream.Reply, free time.Duration) time.Duration {
	var p prompts.Prompt
	if err := json.Unmarshal(q.body[len(q.firstBody()):], &p); err != nil {
		w.begin(err)
		return free
	}
	if p.Messages == nil {
		p.Messages = prompts.UserMessage(p.Text)
	}
	// Only the server can count a history, whose replies its template may shorten.
	p.Lengths = prompts.Lengths{Words: max(p.Words, p.Planned), Images: p.Images}
	for n, turn := range p.Later {
		answer, _ := reply.Answer() // an answer that cannot be read is counted below
		p.Messages = append(append(p.Messages, dataset.Message("assistant", answer)), turn.Chat()...)
		p.Words += turn.Words
		p.Output = turn.Output
		body, err := w.spec.body(i, p).MarshalJSON()
		due := free
		if !w.warmingUp {
			due += time.Duration(turn.ThinkSeconds * float64(time.Second))
		}
		if !w.think(due) || !w.begin(err) {
			return free
		}
		reply = w.client.Do(ctx, body)
		r := w.observe(&reply)
		r.Lengths, r.Due, r.Ready = p.Lengths, due, min(due, r.Start)
		r.Turn, r.Unanswered = int32(n+1), answer == ""
		w.record(i, r, reply.Simulated)
		free = freeAfter(r, &reply)
		if r.Failure != nil {
			break
		}
	}
	return free
}

// think waits until a later turn is due, and reports whether it is still wanted.
func (w *sender) think(due time.Duration) bool {
	if w.limit == 0 || max(due, time.Since(w.began)) < w.limit {
		return w.await(due) && w.halted.Err() == nil
	}
	w.await(w.limit) // or a new conversation would take the slot of one that is not over
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timeUp = true
	return false
}

// withLaterTurns returns first turns and later ones, in order of sending.
func withLaterTurns(first, later []*metrics.Request) []*metrics.Request {
	if later == nil {
		return first
	}
	all := slices.Concat(first, later)
	slices.SortStableFunc(all, func(a, b *metrics.Request) int { return cmp.Compare(a.Start, b.Start) })
	return all
}
