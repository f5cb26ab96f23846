package replay

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/replay/schedule"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
)

// A writer makes the requests of one run. It may be used from many goroutines.
type writer struct {
	Spec
	runID  string
	filler *filler
	// fields are a body's, without their messages and length.
	fields ordered.Object
	// head is a body up to its messages.
	head []byte
	// limit is the field for each reply's length, or "" if the extra body decides that.
	limit string
}

// limitField is the name under which a reply's length is asked for.
func (s Spec) limitField() string {
	return endpoint.LimitField(endpoint.MaxCompletionTokens, s.ExtraBody)
}

// ownLimit reports whether the extra body sets the replies' length, or removes both of its names.
func (s Spec) ownLimit() bool {
	_, decided := s.ExtraBody.Get(s.limitField())
	other, _ := s.ExtraBody.Get(endpoint.OtherLimitField(s.limitField()))
	return decided || other != nil
}

func newWriter(s Spec, runID string, f *filler) (*writer, error) {
	var fields ordered.Object
	fields.Set("model", s.Model)
	fields.Set("stream", true)
	fields.Set("stream_options", ordered.Object{{Key: "include_usage", Value: true}})
	fields.Set("ignore_eos", true)
	fields = endpoint.Merge(fields, s.ExtraBody)
	fields.Set("messages", []any{})
	head, err := fields.MarshalJSON()
	if err != nil {
		return nil, err
	}
	w := &writer{Spec: s, runID: runID, filler: f, head: head[:len(head)-len("]}")]}
	if !s.ownLimit() {
		w.limit = s.limitField()
		fields.Set(w.limit, 0)
	}
	w.fields = fields
	return w, nil
}

// body appends a request that asks for this many tokens.
func (w *writer) body(dst []byte, send schedule.Send, messages []trace.Message, asked int) []byte {
	t := send.Tree
	key, size := keyOf("%d:%s", w.Seed, t.ID), cmp.Or(w.BlockSize, t.BlockSize)
	dst = append(dst, w.head...)
	for i, m := range messages {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, `{"role":"`...), m.Role.String()...), `","content":"`...)
		if i == 0 {
			dst = fmt.Appendf(dst, `[rid:%x]\n\n`, w.digest(send.Play, "")[:6])
		}
		for _, id := range m.IDs {
			dst = w.filler.add(dst, key+mix(uint64(id)), size)
		}
		if m.TailID != nil {
			dst = w.filler.add(dst, key+mix(uint64(*m.TailID)), t.Scaled(m.Tail, w.BlockSize))
		} else if m.Tail > 0 {
			dst = w.filler.add(dst, keyOf("%d:%s:tail:%d", w.Seed, t.ID, send.Index), t.Scaled(m.Tail, w.BlockSize))
		}
		dst = append(dst, `"}`...)
	}
	dst = append(dst, ']')
	if w.limit != "" {
		dst = fmt.Appendf(dst, ",%q:%d", w.limit, asked)
	}
	return append(dst, '}')
}

func (w *writer) digest(p *schedule.Play, suffix string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s:%d:%d:%s%s", w.runID, p.Count, p.Slot, p.Tree.ID, suffix))
	return sum[:]
}

// session is the id of one stream of one play, in the form of a UUID.
func (w *writer) session(p *schedule.Play, stream int) string {
	d := w.digest(p, ":"+strconv.Itoa(stream))
	return fmt.Sprintf("%x-%x-%x-%x-%x", d[:4], d[4:6], d[6:8], d[8:10], d[10:16])
}

// Dynamo keeps a child near its parent if it is told of both.
const dynamoSession, dynamoParent = "X-Dynamo-Session-Id", "X-Dynamo-Parent-Session-Id"

func (w *writer) header(send schedule.Send) (h http.Header, session string) {
	stream := send.Request().Stream
	h, session = http.Header{}, w.session(send.Play, stream)
	h.Set("X-Correlation-ID", session)
	for _, name := range w.SessionHeaders {
		h.Set(name, session)
	}
	if parent := send.Tree.Streams[stream].Parent; parent >= 0 && h[dynamoSession] != nil {
		h.Set(dynamoParent, w.session(send.Play, parent))
	}
	return h, session
}
