package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const (
	maxTokens = 1 << 24
	// maxSeconds admits times since 1970, and keeps every pause within a Duration.
	maxSeconds = 4e9

	formatsFix = "give Weka traces (objects with id and requests) or Mooncake lines (timestamp, input_length, output_length, hash_ids)"
)

// A document is one JSON value of a file.
type document struct {
	at   diag.Place
	text []byte
}

// fault is a fault of the document, at this many lines after its first.
func (d document) fault(lines int, fix, format string, args ...any) error {
	var faults diag.List
	d.at.Line += lines
	faults.Add(d.at, "bad-trace", fmt.Sprintf(format, args...), fix)
	return faults
}

// decode reads the document into v, and its lists of ids into ids.
func (d document) decode(ids *idReader, v any) error {
	text, err := ids.strip(d.text)
	lines := func(offset int64) int { return bytes.Count(text[:max(0, min(offset, int64(len(text))))], []byte("\n")) }
	if err != nil {
		return d.fault(lines(int64(len(text))), "write it as [1, 2, 3], and check that the file is whole", "%v", err)
	}
	err = json.Unmarshal(text, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return d.fault(lines(syntax.Offset-1), "put one JSON object on each line, and check that the file is whole", "not JSON: %v", err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Float64: "a finite number", reflect.String: "a string", reflect.Slice: "a list"}
		return d.fault(lines(wrong.Offset), formatsFix, "%s is %s, not %s", cmp.Or(wrong.Field, "the value"), article(wrong.Value), cmp.Or(want[wrong.Type.Kind()], "an object"))
	}
	return err
}

func article(kind string) string {
	if kind == "array" || kind == "object" {
		return "an " + kind
	}
	return "a " + kind
}

// A wekaEntry is a request or a sub-agent.
type wekaEntry struct {
	Type    string   `json:"type"`
	T       *float64 `json:"t"`
	In      *int     `json:"in"`
	Out     *int     `json:"out"`
	IDs     *idList  `json:"hash_ids"`
	Model   string   `json:"model"`
	APITime float64  `json:"api_time"`

	AgentID      string      `json:"agent_id"`
	DurationMS   *float64    `json:"duration_ms"`
	ToolTokens   int         `json:"tool_tokens"`
	SystemTokens int         `json:"system_tokens"`
	Requests     []wekaEntry `json:"requests"`
}

// parseWeka takes blockSize, unless it is 0, for that of a trace which states none.
func parseWeka(d document, blockSize int) (*Tree, error) {
	var trace struct {
		ID           string      `json:"id"`
		BlockSize    *int        `json:"block_size"`
		Scope        string      `json:"hash_id_scope"`
		ToolTokens   int         `json:"tool_tokens"`
		SystemTokens int         `json:"system_tokens"`
		Requests     []wekaEntry `json:"requests"`
	}
	ids := &idReader{blocks: newBlocks()}
	if err := d.decode(ids, &trace); err != nil {
		return nil, err
	}
	r := &recording{id: trace.ID, blockSize: *cmp.Or(trace.BlockSize, &blockSize), blocks: ids.blocks, agentIDs: map[string]bool{}}
	switch stated := trace.BlockSize != nil; {
	case trace.ID == "":
		return nil, d.fault(0, formatsFix, "the trace has no id")
	case stated && (r.blockSize < 1 || r.blockSize > maxTokens):
		return nil, d.fault(0, "give the tokens that one id stands for, such as 64", "block_size is %d", r.blockSize)
	case blockSize != 0 && r.blockSize != blockSize:
		return nil, d.fault(0, "leave out --trace-block-size", "the trace states a block_size of %d, not %d", r.blockSize, blockSize)
	case trace.Scope != "" && trace.Scope != "local":
		return nil, d.fault(0, `use traces whose hash_id_scope is "local"`, "hash_id_scope is %q, and traces here share nothing", trace.Scope)
	}
	if r.blockSize == 0 {
		sizes := newBlockSizes()
		addPrompts(&sizes, ids, trace.Requests)
		var err error
		if r.blockSize, err = sizes.find(wekaBlockSize); err != nil {
			return nil, d.fault(0, diag.Fix(err), "trace %q: %v", trace.ID, err)
		}
	}
	r.main.openingTokens = opening(trace.ToolTokens, trace.SystemTokens)
	for i, e := range trace.Requests {
		if err := r.addEntry(ids, e); err != nil {
			return nil, d.fault(0, cmp.Or(diag.Fix(err), "correct the entry, or remove it"), "trace %q, entry %d: %v", trace.ID, i+1, err)
		}
	}
	if len(r.main.requests) == 0 {
		return nil, d.fault(0, "remove the trace", "trace %q has no request of its own", trace.ID)
	}
	t, err := r.session()
	if err != nil {
		return nil, d.fault(0, "put each agent in a trace of its own, or write independent requests as Mooncake lines", "trace %q: %v", trace.ID, err)
	}
	t.sizeUnstated = trace.BlockSize == nil
	return t, nil
}

// addPrompts passes over entries with a fault, which is found later.
func addPrompts(sizes *blockSizes, ids *idReader, entries []wekaEntry) {
	for _, e := range entries {
		if leaf, ok := ids.leaf(e.IDs); ok && e.In != nil && *e.In >= 1 && *e.In <= maxTokens {
			sizes.add(*e.In, ids.blocks.depth(leaf))
		}
		addPrompts(sizes, ids, e.Requests)
	}
}

func opening(tools, system int) int {
	return max(0, min(tools, maxTokens)) + max(0, min(system, maxTokens))
}

func (r *recording) addEntry(ids *idReader, e wekaEntry) error {
	if e.Type != "subagent" {
		q, err := r.wekaRequest(ids, e)
		r.main.requests = append(r.main.requests, q)
		return err
	}
	if e.T == nil || math.Abs(*e.T) > maxSeconds {
		return errors.New("the sub-agent's t is missing or out of range")
	}
	sub := agent{id: e.AgentID, openingTokens: opening(e.ToolTokens, e.SystemTokens), listedAfter: len(r.main.requests), end: *e.T}
	for r.agentIDs[sub.id] { // its streams need names of their own
		sub.id += "#" + strconv.Itoa(len(r.subagents)+1)
	}
	r.agentIDs[sub.id] = true
	offset := 0.0
	for i, inner := range e.Requests {
		q, err := r.wekaRequest(ids, inner)
		if err != nil {
			return fmt.Errorf("request %d of sub-agent %q: %w", i+1, e.AgentID, err)
		}
		// Inner times are relative or absolute. Only the first tells which, as a
		// late relative time can exceed the entry's.
		if i == 0 && q.Start < *e.T-epsilon {
			offset = *e.T
		}
		q.Start, q.End = q.Start+offset, q.End+offset
		sub.requests, sub.end = append(sub.requests, q), max(sub.end, q.End)
	}
	if e.DurationMS != nil {
		sub.end = *e.T + *e.DurationMS/1000
	}
	r.subagents = append(r.subagents, sub)
	return nil
}

func (r *recording) wekaRequest(ids *idReader, e wekaEntry) (Request, error) {
	switch {
	case e.Type != "n" && e.Type != "s" && e.Type != "":
		return Request{}, fmt.Errorf(`its type is %q, where a request has "n" or "s"`, e.Type)
	case e.T == nil || e.In == nil || e.Out == nil:
		return Request{}, errors.New("it needs t, in and out")
	case math.Abs(e.APITime) > maxSeconds:
		return Request{}, errors.New("its api_time is out of range")
	}
	q := Request{Start: *e.T, End: *e.T + max(0, e.APITime), In: *e.In, Out: *e.Out, model: e.Model}
	if math.Abs(q.Start) > maxSeconds {
		return q, diag.WithFix(fmt.Errorf("its t, %g, is out of range", q.Start), "give times in seconds")
	}
	if err := r.check(&q, ids, e.IDs); err != nil {
		return q, err
	}
	return q, checkBlocks(q, r.blockSize)
}

// check gives q its blocks, and refuses lengths that are out of range.
func (r *recording) check(q *Request, ids *idReader, list *idList) error {
	var ok bool
	if q.leaf, ok = ids.leaf(list); !ok {
		return errBadIDs
	}
	q.Blocks = r.blocks.depth(q.leaf)
	switch {
	case q.In < 1 || q.In > maxTokens:
		return fmt.Errorf("its prompt has %d tokens, not 1 to %d", q.In, maxTokens)
	case q.Out < 0 || q.Out > maxTokens:
		return fmt.Errorf("its reply has %d tokens, not 0 to %d", q.Out, maxTokens)
	}
	return nil
}

// A mooncake gathers the lines of a Mooncake file.
type mooncake struct {
	recording
	ids   idReader
	sizes blockSizes
	// places has the line of each request.
	places []diag.Place
}

// newMooncake finds the block size from the lines if blockSize is 0.
func newMooncake(blockSize int) *mooncake {
	b := newBlocks()
	return &mooncake{recording: recording{id: "mooncake", blockSize: blockSize, blocks: b}, ids: idReader{blocks: b}, sizes: newBlockSizes()}
}

func (m *mooncake) add(d document) error {
	var line struct {
		MS  *float64 `json:"timestamp"`
		In  *int     `json:"input_length"`
		Out *int     `json:"output_length"`
		IDs *idList  `json:"hash_ids"`
	}
	if err := d.decode(&m.ids, &line); err != nil {
		return err
	}
	if line.MS == nil || line.In == nil || line.Out == nil {
		return d.fault(0, formatsFix, "the line needs timestamp, input_length and output_length")
	}
	q := Request{Start: *line.MS / 1000, End: *line.MS / 1000, In: *line.In, Out: *line.Out}
	if math.Abs(q.Start) > maxSeconds {
		return d.fault(0, "give times in milliseconds", "the timestamp %g is out of range", *line.MS)
	}
	if err := m.check(&q, &m.ids, line.IDs); err != nil {
		return d.fault(0, cmp.Or(diag.Fix(err), "correct the line, or remove it"), "%v", err)
	}
	m.main.requests, m.places = append(m.main.requests, q), append(m.places, d.at)
	m.sizes.add(q.In, q.Blocks)
	return nil
}

// settleBlockSize is called after the last line, and returns the faults that the size shows.
func (m *mooncake) settleBlockSize() (faults diag.List) {
	if m.blockSize == 0 {
		var err error
		if m.blockSize, err = m.sizes.find(mooncakeBlockSize); err != nil {
			faults.Add(diag.Place{File: m.places[0].File}, "bad-trace", err.Error(), diag.Fix(err))
			return faults
		}
	}
	for i, q := range m.main.requests {
		if err := checkBlocks(q, m.blockSize); err != nil && len(faults) < mostFaults {
			faults.Add(m.places[i], "bad-trace", err.Error(), diag.Fix(err))
		}
	}
	return faults
}
