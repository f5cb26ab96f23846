package chat

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/ardanlabs/jinja"

	"github.com/infersweep/infersweep/internal/base/pyjson"
)

// An engine runs a template, with no limits.
type engine struct {
	template  *jinja.Template
	variables map[string]string
}

func (e *engine) compile(p program) error {
	source, err := rewrite(p.Source)
	if err != nil {
		return err
	}
	e.variables = p.Variables
	e.template, err = jinja.Compile(source)
	return err
}

func (e *engine) render(messages value) (string, error) {
	scope := map[string]jinja.Value{
		"messages":              messages.jinja(),
		"tools":                 jinja.None(),
		"documents":             jinja.None(),
		"add_generation_prompt": jinja.NewBool(true),
	}
	for name, text := range e.variables {
		scope[name] = jinja.NewString(text)
	}
	for name, filter := range filters {
		scope[filterPrefix+name] = jinja.NewCallable(name, filter)
	}
	return e.template.RenderValues(scope)
}

// The library's own filters cannot be replaced, so these get other names.
const filterPrefix = "_python_"

var filters = map[string]func([]jinja.Value, map[string]jinja.Value) (jinja.Value, error){
	"tojson": toJSON,
	"trim":   trim,
}

// IsSpace is Python's str.isspace, which also counts the four ASCII separators.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1C <= r && r <= 0x1F }

func trim(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if args[0].IsUndefined() {
		return jinja.NewString(""), nil
	}
	if len(args) > 1 {
		return jinja.NewString(strings.Trim(args[0].String(), args[1].String())), nil
	}
	return jinja.NewString(strings.TrimFunc(args[0].String(), IsSpace)), nil
}

// toJSON is json.dumps with ensure_ascii off, as in transformers.
func toJSON(args []jinja.Value, options map[string]jinja.Value) (jinja.Value, error) {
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
		members := make(pyjson.Object, len(dict.Keys))
		for i := 0; i < len(members) && err == nil; i++ {
			members[i].Key = dict.Keys[i]
			members[i].Value, err = plain(dict.Data[dict.Keys[i]])
		}
		return members, err
	}
	return nil, errors.New("tojson was given an undefined value or a function")
}
