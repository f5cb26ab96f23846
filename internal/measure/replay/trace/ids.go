package trace

import (
	"bytes"
	"errors"
	"sort"
	"strconv"
)

// An idReader moves the lists of ids out of JSON and into a trie. They are
// nearly all of a trace's bytes, and each mostly repeats the one before, so only
// the text after their common start is parsed.
type idReader struct {
	blocks *blocks
	// leaves holds the end of each list that was taken.
	leaves []node

	// The list before: its text, and the comma after each of its nodes.
	text   []byte
	commas []int
	path   []node
}

var (
	idsKey    = []byte(`"hash_ids"`)
	errBadIDs = errors.New("hash_ids is not a list of 64-bit integers")
)

const space = " \t\r\n"

// strip returns doc with each list of ids replaced by {"leaf":N}, where N counts
// in r.leaves. Line ends stay. With an error it returns the bytes before the list.
func (r *idReader) strip(doc []byte) ([]byte, error) {
	var out []byte
	r.text, r.commas, r.path = nil, r.commas[:0], r.path[:0]
	for {
		at := bytes.Index(doc, idsKey)
		if at < 0 {
			return append(out, doc...), nil
		}
		at += len(idsKey)
		value, isKey := bytes.CutPrefix(bytes.TrimLeft(doc[at:], space), []byte(":"))
		value = bytes.TrimLeft(value, space)
		if !isKey || bytes.HasPrefix(value, []byte("null")) {
			out, doc = append(out, doc[:at]...), doc[at:]
			continue
		}
		out = append(out, doc[:len(doc)-len(value)]...)
		end := bytes.IndexByte(value, ']')
		if end < 0 || value[0] != '[' {
			return out, errBadIDs
		}
		leaf, ok := r.read(value[1:end])
		if !ok {
			return out, errBadIDs
		}
		out = append(strconv.AppendInt(append(out, `{"leaf":`...), int64(len(r.leaves)), 10), '}')
		out = append(out, bytes.Repeat([]byte("\n"), bytes.Count(value[:end], []byte("\n")))...)
		r.leaves, doc = append(r.leaves, leaf), value[end+1:]
	}
}

// read adds the list whose text between the brackets is given.
func (r *idReader) read(text []byte) (leaf node, ok bool) {
	kept := sort.SearchInts(r.commas, commonStart(r.text, text))
	r.text, r.commas, r.path = text, r.commas[:kept], r.path[:kept]
	at := 0
	if kept > 0 {
		leaf, at = r.path[kept-1], r.commas[kept-1]+1
	} else if len(bytes.Trim(text, space)) == 0 {
		return root, true
	}
	for {
		end := at
		for end < len(text) && text[end] != ',' {
			end++
		}
		id, ok := parseID(bytes.TrimSpace(text[at:end]))
		if !ok {
			return root, false
		}
		leaf = r.blocks.child(leaf, id)
		if end == len(text) {
			return leaf, true
		}
		r.commas, r.path, at = append(r.commas, end), append(r.path, leaf), end+1
	}
}

// parseID takes signed and unsigned hashes alike.
func parseID(text []byte) (int64, bool) {
	if len(text) > 0 && text[0] == '-' {
		id, err := strconv.ParseInt(string(text), 10, 64)
		return id, err == nil
	}
	id, err := strconv.ParseUint(string(text), 10, 64)
	return int64(id), err == nil
}

func commonStart(a, b []byte) (n int) {
	const stride = 256
	most := min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// idList is what strip leaves of a list.
type idList struct {
	Leaf int `json:"leaf"`
}

// leaf returns the end of a list. A request without one shares nothing.
func (r *idReader) leaf(list *idList) (node, bool) {
	if list == nil {
		return root, true
	}
	if list.Leaf < 0 || list.Leaf >= len(r.leaves) {
		return root, false
	}
	return r.leaves[list.Leaf], true
}
