package chat

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/ardanlabs/jinja"

	"github.com/infersweep/infersweep/internal/upstream/pyjinja"
)

// IsSpace is Python's str.isspace, which also counts the four ASCII separators.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1C <= r && r <= 0x1F }

// methods are those of Python's strings where the library has other spaces, or
// ignores an argument. They are called as filters.
var methods = map[string]function{
	"strip":      method(stripper(strings.TrimFunc)),
	"lstrip":     method(stripper(strings.TrimLeftFunc)),
	"rstrip":     method(stripper(strings.TrimRightFunc)),
	"startswith": method(anyAffix(strings.HasPrefix)),
	"endswith":   method(anyAffix(strings.HasSuffix)),
	"split":      method(split),
}

// A stringMethod gets None for an argument that was left out.
type stringMethod func(s string, first, second jinja.Value) (jinja.Value, error)

var errArguments = errors.New("a string method was called with arguments that are not supported")

func method(m stringMethod) function {
	return func(args []jinja.Value, options map[string]jinja.Value) (jinja.Value, error) {
		if !args[0].IsString() {
			return jinja.None(), errors.New("a string method was called on " + pyjinja.Repr(args[0]))
		}
		if len(options) > 0 || len(args) > 3 {
			return jinja.None(), errArguments
		}
		args = append(args, jinja.None(), jinja.None())
		return m(args[0].AsString(), args[1], args[2])
	}
}

func stripper(trim func(string, func(rune) bool) string) stringMethod {
	return func(s string, chars, _ jinja.Value) (jinja.Value, error) {
		if chars.IsNone() {
			return jinja.NewString(trim(s, IsSpace)), nil
		}
		return jinja.NewString(trim(s, func(r rune) bool { return strings.ContainsRune(pyjinja.Str(chars), r) })), nil
	}
}

func anyAffix(has func(s, affix string) bool) stringMethod {
	return func(s string, affix, start jinja.Value) (jinja.Value, error) {
		if !start.IsNone() {
			return jinja.None(), errArguments
		}
		choices := []jinja.Value{affix}
		if affix.IsList() {
			choices = affix.AsList().Items
		}
		return jinja.NewBool(slices.ContainsFunc(choices, func(v jinja.Value) bool { return has(s, pyjinja.Str(v)) })), nil
	}
}

func split(s string, separator, most jinja.Value) (jinja.Value, error) {
	var parts []string
	switch {
	case separator.IsNone() && most.IsNone():
		parts = strings.FieldsFunc(s, IsSpace)
	case !separator.IsString() || separator.AsString() == "":
		return jinja.None(), errArguments
	case most.IsInt() && most.AsInt() >= 0:
		parts = strings.SplitN(s, separator.AsString(), int(most.AsInt())+1)
	default:
		parts = strings.Split(s, separator.AsString())
	}
	items := make([]jinja.Value, len(parts))
	for i, part := range parts {
		items[i] = jinja.NewString(part)
	}
	return jinja.NewList(items), nil
}
