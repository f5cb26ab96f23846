package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// rawJSON is the rest of a value that encoding/json has found to be valid. The
// vocabulary and merges are nearly all of a file, and reading them from here
// makes no string or map entry for each.
type rawJSON []byte

// UnmarshalJSON keeps data without a copy: [json.Unmarshal] passes a part of
// its own input.
func (r *rawJSON) UnmarshalJSON(data []byte) error {
	*r = data
	return nil
}

// peek passes over spaces, commas and colons, and returns the next byte or 0.
func (r *rawJSON) peek() byte {
	for i, c := range *r {
		if c > ' ' && c != ',' && c != ':' {
			*r = (*r)[i:]
			return c
		}
	}
	return 0
}

// take passes over c if it is next.
func (r *rawJSON) take(c byte) bool {
	if r.peek() != c {
		return false
	}
	*r = (*r)[1:]
	return true
}

// text reads a string if one is next.
func (r *rawJSON) text() ([]byte, bool) {
	if r.peek() != '"' {
		return nil, false
	}
	end, escaped := 1, false
	for ; (*r)[end] != '"'; end++ {
		if (*r)[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := (*r)[:end+1]
	*r = (*r)[end+1:]
	if !escaped {
		return quoted[1:end], utf8.Valid(quoted)
	}
	var s string
	err := json.Unmarshal(quoted, &s)
	return []byte(s), err == nil
}

// id reads a token's id if one is next.
func (r *rawJSON) id() (int32, bool) {
	r.peek()
	end := bytes.IndexAny(*r, ",}")
	n, err := strconv.ParseUint(string(bytes.TrimSpace((*r)[:end])), 10, idBits)
	*r = (*r)[end:]
	return int32(n), err == nil
}

// readVocab also returns the number of tokens, since ids may have holes.
func readVocab(r rawJSON) (*lexicon, int, error) {
	var list tokenList
	size := 0
	isObject := r.take('{')
	for ; isObject && !r.take('}'); size++ {
		token, ok := r.text()
		if !ok {
			return nil, 0, damaged(fmt.Errorf("token %d of the vocabulary is not UTF-8", size+1))
		}
		id, ok := r.id()
		if !ok {
			return nil, 0, damaged(fmt.Errorf("the id of the token %.40q is not a whole number from 0 to %d", token, idLimit))
		}
		if other := list.get(id); len(other) > 0 {
			return nil, 0, damaged(fmt.Errorf("the tokens %.40q and %.40q both have id %d", other, token, id))
		}
		list.set(id, token)
	}
	if size == 0 {
		return nil, 0, damaged(errors.New("model.vocab is not an object with tokens"))
	}
	return newLexicon(list), size, nil
}

func readMerges(r rawJSON, vocab *lexicon) (mergeTable, error) {
	if !r.take('[') {
		return mergeTable{}, damaged(errors.New("model.merges is not a list"))
	}
	merges, results := make([]merge, 0, len(vocab.spans)), make([]int32, 0, len(vocab.spans))
	var joined []byte
	for !r.take(']') {
		rank := int32(len(merges))
		if rank == idLimit {
			return mergeTable{}, unsupported("a list of more than %d merges", idLimit)
		}
		left, right, ok := r.pair()
		if !ok {
			return mergeTable{}, damaged(fmt.Errorf(`merge %d is neither "a b" nor ["a", "b"]`, rank+1))
		}
		joined = append(append(joined[:0], left...), right...)
		m, result := merge{vocab.find(left), vocab.find(right), rank}, vocab.find(joined)
		if min(m.left, m.right, result) == noToken {
			return mergeTable{}, damaged(fmt.Errorf("merge %d, of %.40q and %.40q, needs a token that is not in the vocabulary", rank+1, left, right))
		}
		merges, results = append(merges, m), append(results, result)
	}
	return newMergeTable(merges, results), nil
}

// pair reads a merge in either of its forms.
func (r *rawJSON) pair() (left, right []byte, ok bool) {
	if !r.take('[') {
		both, _ := r.text()
		return bytes.Cut(both, []byte(" "))
	}
	left, okLeft := r.text()
	right, okRight := r.text()
	return left, right, okLeft && okRight && r.take(']')
}
