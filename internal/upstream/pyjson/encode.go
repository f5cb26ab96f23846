// Package pyjson writes JSON byte for byte as Python's json module does, which
// upstream's files and hashes depend on.
package pyjson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A Style is the arguments of json.dumps. The zero value is its default: one
// line, a space after each comma and colon, and only ASCII.
type Style struct {
	Indent   int  // spaces a level; 0 writes one line
	Compact  bool // separators=(",", ":")
	SortKeys bool
	Unicode  bool // ensure_ascii=False
}

// Canonical is the form that upstream hashes.
var Canonical = Style{Compact: true, SortKeys: true}

// Marshal writes v. Values of types that [ordered.Decode] does not give are written as
// encoding/json would see them. A number that is not finite is an error.
func (s Style) Marshal(v any) ([]byte, error) {
	e := encoder{Style: s}
	e.value(v)
	return e.out, e.err
}

type encoder struct {
	Style
	out   []byte
	depth int
	err   error
}

func (e *encoder) value(v any) {
	switch v := v.(type) {
	case nil:
		e.out = append(e.out, "null"...)
	case bool:
		e.out = strconv.AppendBool(e.out, v)
	case int:
		e.out = strconv.AppendInt(e.out, int64(v), 10)
	case int64:
		e.out = strconv.AppendInt(e.out, v, 10)
	case json.Number:
		e.out = append(e.out, v...)
	case float64:
		e.float(v)
	case string:
		e.text(v)
	case ordered.Object:
		e.object(v)
	case []any:
		array(e, v)
	case []ordered.Object:
		array(e, v)
	case []string:
		array(e, v)
	case []int:
		array(e, v)
	case []float64:
		array(e, v)
	case [][]float64:
		array(e, v)
	default:
		data, err := json.Marshal(v)
		if err == nil {
			v, err = ordered.Decode(data)
		}
		e.err = cmp.Or(e.err, err)
		if err == nil {
			e.value(v)
		}
	}
}

func array[T any](e *encoder, items []T) {
	e.sequence('[', ']', len(items), func(i int) { e.value(items[i]) })
}

func (e *encoder) object(o ordered.Object) {
	if e.SortKeys {
		o = slices.Clone(o)
		slices.SortFunc(o, func(a, b ordered.Member) int { return strings.Compare(a.Key, b.Key) })
	}
	e.sequence('{', '}', len(o), func(i int) {
		e.text(o[i].Key)
		e.out = append(e.out, ':')
		if !e.Compact {
			e.out = append(e.out, ' ')
		}
		e.value(o[i].Value)
	})
}

func (e *encoder) sequence(opening, closing byte, n int, item func(int)) {
	e.out = append(e.out, opening)
	e.depth++
	for i := range n {
		if i > 0 {
			e.out = append(e.out, ',')
			if !e.Compact && e.Indent == 0 {
				e.out = append(e.out, ' ')
			}
		}
		e.newline()
		item(i)
	}
	e.depth--
	if n > 0 {
		e.newline()
	}
	e.out = append(e.out, closing)
}

func (e *encoder) newline() {
	if e.Indent > 0 {
		e.out = append(e.out, '\n')
		for range e.Indent * e.depth {
			e.out = append(e.out, ' ')
		}
	}
}

// float writes f as Python's repr does.
func (e *encoder) float(f float64) {
	abs := math.Abs(f)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		e.err = cmp.Or(e.err, fmt.Errorf("JSON has no number %v", f))
	case abs != 0 && (abs < 1e-4 || abs >= 1e16):
		e.out = strconv.AppendFloat(e.out, f, 'e', -1, 64)
	case f == math.Trunc(f):
		e.out = append(strconv.AppendFloat(e.out, f, 'f', -1, 64), ".0"...)
	default:
		e.out = strconv.AppendFloat(e.out, f, 'f', -1, 64)
	}
}

func (e *encoder) text(s string) {
	const short, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	e.out = append(e.out, '"')
	for _, r := range s {
		switch {
		case r >= ' ' && r <= '~' && r != '"' && r != '\\':
			e.out = append(e.out, byte(r))
		case strings.ContainsRune(short, r):
			e.out = append(e.out, '\\', letters[strings.IndexRune(short, r)])
		case r > '~' && e.Unicode:
			e.out = utf8.AppendRune(e.out, r)
		case r > 0xFFFF:
			high, low := utf16.EncodeRune(r)
			e.out = fmt.Appendf(e.out, `\u%04x\u%04x`, high, low)
		default:
			e.out = fmt.Appendf(e.out, `\u%04x`, r)
		}
	}
	e.out = append(e.out, '"')
}
