package engineargs

import (
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

func TestWord(t *testing.T) {
	for want, value := range map[string]any{
		"":                          nil,
		`a "b" é`:                   `a "b" é`,
		"1.0":                       1.0,
		"true":                      true,
		`{"z": [1, null], "a": ""}`: ordered.Object{{Key: "z", Value: []any{1, nil}}, {Key: "a", Value: ""}},
	} {
		if got := Word(value); got != want {
			t.Errorf("%#v gives %s, want %s", value, got, want)
		}
	}
}

func TestAnOptionsFileKeepsOrderAndFloats(t *testing.T) {
	got, err := File(ordered.Object{{Key: "z", Value: 1.0}, {Key: "a", Value: 1}})
	if want := "{\n  \"z\": 1.0,\n  \"a\": 1\n}"; string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
