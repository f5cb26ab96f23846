// Package pyjinja writes the values of a chat template as Python's transformers
// library does. Upstream's client counts a prompt's tokens in that text.
package pyjinja

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// Str is Python's str. The Go library writes None as nothing and 1.0 as 1.
func Str(v jinja.Value) string {
	switch {
	case v.IsString():
		return v.AsString()
	case v.IsUndefined():
		return ""
	}
	return Repr(v)
}

// Repr is Python's repr.
func Repr(v jinja.Value) string {
	var items []string
	switch {
	case v.IsString():
		return reprText(v.AsString())
	case v.IsFloat():
		if text, err := (pyjson.Style{}).Marshal(v.AsFloat()); err == nil {
			return string(text)
		}
	case v.IsList():
		for _, item := range v.AsList().Items {
			items = append(items, Repr(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case v.IsDict():
		for _, key := range v.AsDict().Keys {
			items = append(items, reprText(key)+": "+Repr(v.AsDict().Data[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return v.String()
}

func reprText(text string) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out := []byte{byte(quote)}
	for _, r := range text {
		switch {
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		case r <= 0xFF && !strings.ContainsRune("\t\n\r", r):
			out = fmt.Appendf(out, `\x%02x`, r)
		default:
			out = append(out, strings.Trim(strconv.QuoteRuneToASCII(r), "'")...)
		}
	}
	return string(append(out, byte(quote)))
}

// ToJSON is the filter tojson: json.dumps with ensure_ascii off, as in transformers.
func ToJSON(args []jinja.Value, options map[string]jinja.Value) (jinja.Value, error) {
	style := pyjson.Style{Unicode: len(args) == 1 || !args[1].IsTruthy()}
	for name, option := range options {
		switch {
		case option.IsNone():
		case name == "ensure_ascii":
			style.Unicode = !option.IsTruthy()
		case name == "sort_keys":
			style.SortKeys = option.IsTruthy()
		case name == "indent" && option.IsInt() && option.AsInt() > 0:
			style.Indent = int(option.AsInt())
		case name == "separators" && option.Equals(jinja.FromGoValue([]any{",", ":"})):
			style.Compact = true
		case name == "separators" && option.Equals(jinja.FromGoValue([]any{", ", ": "})) && !options["indent"].IsInt():
		default:
			return jinja.None(), fmt.Errorf("tojson(%s=%s) is not supported", name, option)
		}
	}
	v, err := plain(args[0])
	if err != nil {
		return jinja.None(), err
	}
	data, err := style.Marshal(v)
	return jinja.NewString(string(data)), err
}

// plain is v as pyjson holds it.
func plain(v jinja.Value) (any, error) {
	var err error
	switch {
	case v.IsNone():
		return nil, nil
	case v.IsBool():
		return v.AsBool(), nil
	case v.IsInt():
		return v.AsInt(), nil
	case v.IsFloat():
		return v.AsFloat(), nil
	case v.IsString():
		return v.AsString(), nil
	case v.IsList():
		items := make([]any, v.AsList().Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = plain(v.AsList().Get(i))
		}
		return items, err
	case v.IsDict():
		dict := v.AsDict()
		members := make(ordered.Object, len(dict.Keys))
		for i := 0; i < len(members) && err == nil; i++ {
			members[i].Key = dict.Keys[i]
			members[i].Value, err = plain(dict.Data[dict.Keys[i]])
		}
		return members, err
	}
	return nil, errors.New("tojson was given an undefined value or a function")
}
