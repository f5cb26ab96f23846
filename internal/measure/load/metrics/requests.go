package metrics

import (
	"encoding/json"
	"io"

	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A line is one request in requests.jsonl. Times count from the start of the run.
type line struct {
	Request      int      `json:"request"`
	Conversation *int32   `json:"conversation,omitempty"`
	Turn         int32    `json:"turn,omitempty"`
	Outcome      string   `json:"outcome"`
	Error        string   `json:"error,omitempty"`
	DueSeconds   *float64 `json:"due_s,omitempty"`
	StartSeconds float64  `json:"start_s"`
	EndSeconds   float64  `json:"end_s"`
	SendLagMS    float64  `json:"send_lag_ms"`
	TTFTMS       *float64 `json:"ttft_ms,omitempty"`
	TPOTMS       *float64 `json:"tpot_ms,omitempty"`
	E2ELMS       *float64 `json:"e2el_ms,omitempty"`
	LongestGapMS *float64 `json:"longest_gap_ms,omitempty"`
	Input        int      `json:"input_tokens,omitempty"`
	ServerInput  int      `json:"server_input_tokens,omitempty"`
	Cached       *int32   `json:"cached_tokens,omitempty"`
	Asked        int      `json:"asked_output_tokens,omitempty"`
	Items        int      `json:"items,omitempty"`
	Images       int      `json:"images,omitempty"`
	Output       int      `json:"output_tokens,omitempty"`
	Chunks       int      `json:"chunks,omitempty"`
	Resent       bool     `json:"resent,omitempty"`
}

// WriteRequests writes one line of JSON for each request that was sent.
func (t *Trace) WriteRequests(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	for i, r := range t.Requests {
		l := r.line()
		l.Request = i
		if t.Conversations {
			l.Conversation, l.Turn = &r.Conversation, r.Turn+1
		}
		if t.Rate > 0 {
			l.DueSeconds = new(r.Due.Seconds())
		}
		if err := enc.Encode(l); err != nil {
			return err
		}
	}
	return nil
}

func (r *Request) line() line {
	l := line{
		StartSeconds: r.Start.Seconds(), EndSeconds: r.End.Seconds(), SendLagMS: ms(r.sendLag()),
		Input: r.tokensIn(), ServerInput: serverInput(r), Asked: r.Output, Items: r.Items, Images: r.Images, Resent: r.Resent,
	}
	if !r.ok() {
		l.Outcome, l.Error = r.Failure.cause(), r.Failure.Message
		return l
	}
	l.Outcome, l.Output, l.Chunks = string(stream.OK), r.tokensOut(), r.chunks()
	l.E2ELMS = new(ms(r.Last - r.Start))
	if ttft, ok := r.latencyMS(TTFT, false); ok {
		l.TTFTMS = &ttft
	}
	if tpot, ok := r.tpotMS(); ok {
		l.TPOTMS = &tpot
	}
	if len(r.Gaps) > 0 {
		gap, _ := r.longestGap()
		l.LongestGapMS = new(ms(gap))
	}
	if r.Cached >= 0 {
		l.Cached = &r.Cached
	}
	return l
}
