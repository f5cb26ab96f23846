package recipe

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// mergeDotted moves each --flag.key=value into the JSON object that the launch
// gives --flag. Left apart, the engine would drop that whole object for the one key.
func (b *builder) mergeDotted() {
	var kept []argument
	all := slices.Clone(b.args)
	for _, a := range all {
		flag, keys, isDotted := strings.Cut(b.flag(a.words[0]), ".")
		i := slices.IndexFunc(all, func(whole argument) bool { return b.flag(whole.words[0]) == flag })
		if !isDotted || i < 0 || !all[i].setKey(strings.Split(keys, "."), model.FlagValues(a.words)) {
			kept = append(kept, a)
			continue
		}
		b.use(a.uses, a.guards)
	}
	b.args = kept
}

// setKey changes the JSON object that is the argument's value, in place, and
// reports whether it could. A key that ends in + takes a list with commas.
func (a argument) setKey(keys, given []string) bool {
	var object ordered.Object
	old := model.FlagValues(a.words)
	if len(old) != 1 || len(given) != 1 || object.UnmarshalJSON([]byte(old[0])) != nil {
		return false
	}
	var value any = given[0]
	var parsed ordered.Object
	if last, isList := strings.CutSuffix(keys[len(keys)-1], "+"); isList {
		keys[len(keys)-1], value = last, strings.Split(given[0], ",")
	} else if parsed.UnmarshalJSON([]byte(`{"value":`+given[0]+`}`)) == nil {
		value = ordered.At(parsed, "value")
	}
	last := &a.words[len(a.words)-1]
	*last = strings.TrimSuffix(*last, old[0]) + engineargs.Word(withKey(object, keys, value))
	return true
}

func withKey(object ordered.Object, keys []string, value any) ordered.Object {
	if len(keys) > 1 {
		inner, _ := ordered.At(object, keys[0]).(ordered.Object)
		value = withKey(inner, keys[1:], value)
	}
	object.Set(keys[0], value)
	return object
}
