package metrics

import (
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
)

// A Turn holds the figures of the successful requests that had one place in their conversations.
type Turn struct {
	// Turn counts from 1.
	Turn     int `json:"turn"`
	Requests int `json:"requests"`
	// The mean tokens of a prompt, with its history, and of a reply.
	MeanInput    float64 `json:"mean_input_tokens"`
	MeanOutput   float64 `json:"mean_output_tokens"`
	MeanTTFTMS   float64 `json:"mean_ttft_ms"`
	MedianTTFTMS float64 `json:"median_ttft_ms"`
	P90TTFTMS    float64 `json:"p90_ttft_ms"`
	P99TTFTMS    float64 `json:"p99_ttft_ms"`
	// CachedShare is that of the prompt tokens, if the server reports it.
	CachedShare *float64 `json:"cached_share,omitempty"`
}

func isFirstTurn(q *Request) bool { return q.Turn == 0 }

// checkTurns gives the figures by turn, and judges turns that went out with no
// reply in their history.
func (r *Report) checkTurns(t *Trace, done []*Request) {
	if !t.Conversations {
		return
	}
	var byTurn [][]*Request
	for _, q := range done {
		for int(q.Turn) >= len(byTurn) {
			byTurn = append(byTurn, nil)
		}
		byTurn[q.Turn] = append(byTurn[q.Turn], q)
	}
	for i, requests := range byTurn { // none is empty, since a failure ends its conversation
		n, ttft := float64(len(requests)), stats.Summarize([][]float64{sampleMS(requests, TTFT, false)}, 50, 90, 99)
		_, share := cacheHits(requests)
		r.Turns = append(r.Turns, Turn{
			Turn: i + 1, Requests: len(requests), CachedShare: share,
			MeanInput: float64(total(requests, (*Request).tokensIn)) / n, MeanOutput: float64(total(requests, (*Request).tokensOut)) / n,
			MeanTTFTMS: ttft.Mean, MedianTTFTMS: ttft.Percentiles[0], P90TTFTMS: ttft.Percentiles[1], P99TTFTMS: ttft.Percentiles[2],
		})
	}
	r.Tokens.Cached, r.Tokens.CachedShare = cacheHits(done)
	if r.Tokens.Cached == nil {
		r.note("cache-unreported", cacheReportFix, "the server reports no cached tokens, so there are no hits by turn")
	}
	if n := len(where(done, func(q *Request) bool { return q.Unanswered })); n > 0 {
		r.judge(float64(n)/float64(len(done)), "empty-history", `send recorded chats whole, as "messages" and without --turns`,
			"%d of %d requests followed a reply with no text, such as a call of a tool, so their history lacks it", n, len(done))
	}
}

// cacheHits returns the cached prompt tokens and their share, or nil if the server gave none.
func cacheHits(requests []*Request) (tokens *int, share *float64) {
	told := where(requests, toldCached)
	if len(told) == 0 {
		return nil, nil
	}
	cached := total(told, func(q *Request) int { return int(q.Cached) })
	return &cached, new(float64(cached) / float64(total(told, serverInput)))
}

func toldCached(q *Request) bool { return q.Cached >= 0 && q.ServerInput > 0 }

// arrivals returns the trace with one request for each conversation: its first turn,
// lasting to the end of its last. Those are what fills slots and forms a queue.
func (t *Trace) arrivals() *Trace {
	if !t.Conversations {
		return t
	}
	whole, byNumber := *t, map[int32]*Request{}
	whole.Requests = nil
	for _, q := range where(t.Requests, isFirstTurn) {
		byNumber[q.Conversation] = new(*q)
		whole.Requests = append(whole.Requests, byNumber[q.Conversation])
	}
	for _, q := range t.Requests {
		byNumber[q.Conversation].End = max(byNumber[q.Conversation].End, q.End)
	}
	whole.Planned = len(whole.Requests)
	whole.turnsEach = float64(len(t.Requests)) / float64(len(whole.Requests))
	return &whole
}

// unit names one of [Trace.arrivals], given its name where there are no conversations.
func (t *Trace) unit(single string) string {
	if t.Conversations {
		return "conversation"
	}
	return single
}

// TurnMetrics sums the turns up for a point's record.
func (r *Report) TurnMetrics() (m model.Metrics) {
	if len(r.Turns) < 2 || r.Verdict == model.Failed {
		return nil
	}
	var requests, waitedMS, told, cached float64
	for _, turn := range r.Turns[1:] {
		n := float64(turn.Requests)
		requests += n
		waitedMS += n * turn.MeanTTFTMS
		if turn.CachedShare != nil {
			told += n * turn.MeanInput
			cached += n * turn.MeanInput * *turn.CachedShare
		}
	}
	m.Set(model.FirstTurnLatency, r.Turns[0].MeanTTFTMS/1000)
	m.Set(model.LaterTurnLatency, waitedMS/requests/1000)
	if told > 0 {
		m.Set(model.LaterTurnCached, cached/told)
	}
	return m
}

// leaveOutDrain gives conversations at a sustained rate the throughput of their full load.
// A run outlasts its arrivals by a whole conversation, and work falls short of the
// rate by as much while it builds up and winds down. That time is left out. A longer
// drain, which a slowing engine causes, still counts.
func (r *Report) leaveOutDrain(t *Trace, done []*Request, o Options) {
	if !t.Conversations || t.Interrupted || t.RateOnlySlows || !r.Sustained() || r.TooShort() {
		return
	}
	offered := numeral.Duration(float64(len(t.Requests)) / t.Rate)
	conversation := r.AmpleDuration / ampleReplies
	atFullLoad := *t
	atFullLoad.Duration = min(t.Duration, max(offered, t.Duration-conversation))
	figures := upstreamFigures(&atFullLoad, done, o)
	r.Figures.Rates, r.Figures.Goodput = figures.Rates, figures.Goodput
}
