package chat

import (
	"errors"
	"maps"
	"slices"

	"github.com/ardanlabs/jinja"

	"github.com/infersweep/infersweep/internal/upstream/pyjinja"
)

// The library's own filters cannot be replaced, so these get other names.
const filterPrefix = "_python_"

type function = func(args []jinja.Value, options map[string]jinja.Value) (jinja.Value, error)

var filters = map[string]function{
	"string": toString,
	"tojson": pyjinja.ToJSON,
	"trim":   trim,
}

func trim(args []jinja.Value, options map[string]jinja.Value) (jinja.Value, error) {
	args[0] = jinja.NewString(pyjinja.Str(args[0]))
	return methods["strip"](args, options)
}

// dict is Python's, except that the library does not tell the order of keywords.
func dict(args []jinja.Value, options map[string]jinja.Value) (jinja.Value, error) {
	result := jinja.NewDict()
	for _, arg := range args {
		if !arg.IsDict() {
			return result, errors.New("dict() of anything but a dictionary is not supported")
		}
		for _, key := range arg.AsDict().Keys {
			result.AsDict().Set(key, arg.AsDict().Data[key])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		result.AsDict().Set(key, options[key])
	}
	return result, nil
}

func toString(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) { //nolint:unparam // the signature of a filter
	return jinja.NewString(pyjinja.Str(args[0])), nil
}
