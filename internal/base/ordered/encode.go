package ordered

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Marshal writes v as compact JSON. Unlike encoding/json, it writes a whole float
// as 1.0, and leaves <, > and & as they are.
func Marshal(v any) ([]byte, error) {
	var e encoder
	e.plain = json.NewEncoder(&e.out)
	e.plain.SetEscapeHTML(false)
	err := e.value(v)
	return e.out.Bytes(), err
}

type encoder struct {
	out   bytes.Buffer
	plain *json.Encoder
}

func (e *encoder) value(v any) error {
	switch v := v.(type) {
	case Object:
		return e.sequence('{', '}', len(v), func(i int) error {
			if err := e.value(v[i].Key); err != nil {
				return err
			}
			e.out.WriteByte(':')
			return e.value(v[i].Value)
		})
	case []any:
		return e.sequence('[', ']', len(v), func(i int) error { return e.value(v[i]) })
	}
	start := e.out.Len()
	if err := e.plain.Encode(v); err != nil {
		return err
	}
	e.out.Truncate(e.out.Len() - len("\n"))
	if _, isFloat := v.(float64); isFloat && !bytes.ContainsAny(e.out.Bytes()[start:], ".e") {
		e.out.WriteString(".0")
	}
	return nil
}

func (e *encoder) sequence(opening, closing byte, n int, item func(int) error) error {
	e.out.WriteByte(opening)
	for i := range n {
		if i > 0 {
			e.out.WriteByte(',')
		}
		if err := item(i); err != nil {
			return err
		}
	}
	e.out.WriteByte(closing)
	return nil
}

// Sorted returns decoded data with the keys of each object in it sorted, so that
// equal data gives equal JSON.
func Sorted(v any) any {
	switch v := v.(type) {
	case Object:
		sorted := make(Object, len(v))
		for i, m := range v {
			sorted[i] = Member{m.Key, Sorted(m.Value)}
		}
		slices.SortFunc(sorted, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		return sorted
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Sorted(item)
		}
		return items
	}
	return v
}
