package pyjinja

import (
	"testing"

	"github.com/ardanlabs/jinja"
)

func sample() jinja.Value {
	dict := jinja.NewDict()
	dict.AsDict().Set("z", jinja.NewString("it's é\n"))
	dict.AsDict().Set("a", jinja.NewList([]jinja.Value{jinja.NewFloat(1), jinja.NewInt(1), jinja.NewBool(true), jinja.None()}))
	return dict
}

func TestStr(t *testing.T) {
	for want, value := range map[string]jinja.Value{
		`{'z': "it's é\n", 'a': [1.0, 1, True, None]}`: sample(),
		`['\x7f\\']`: jinja.NewList([]jinja.Value{jinja.NewString("\x7f\\")}),
		"it's":       jinja.NewString("it's"),
	} {
		if got := Str(value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestToJSON(t *testing.T) {
	type options = map[string]jinja.Value
	yes := jinja.NewBool(true)
	for want, given := range map[string]options{
		`{"z": "it's é\n", "a": [1.0, 1, true, null]}`:                               nil,
		`{"a":[1.0,1,true,null],"z":"it's \u00e9\n"}`:                                {"ensure_ascii": yes, "sort_keys": yes, "separators": jinja.FromGoValue([]any{",", ":"})},
		"{\n \"z\": \"it's é\\n\",\n \"a\": [\n  1.0,\n  1,\n  true,\n  null\n ]\n}": {"indent": jinja.NewInt(1)},
	} {
		got, err := ToJSON([]jinja.Value{sample()}, given)
		if err != nil || got.AsString() != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
	if got, err := ToJSON([]jinja.Value{sample()}, options{"allow_nan": yes}); err == nil {
		t.Errorf("an unknown option was ignored, and gave %v", got)
	}
}
