package pyjson

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// The expected texts are what CPython 3.11's json.dumps prints.
func TestMarshalEqualsPython(t *testing.T) {
	v := ordered.Object{{Key: "b", Value: []any{1, 1.0, 1e16, 1e-5, 0.0001, nil}}, {Key: "a", Value: "<é😀\x7f\n\x01\""}, {Key: "c", Value: ordered.Object{}}}
	for _, tc := range []struct {
		name  string
		style Style
		want  string
	}{
		{"default", Style{}, `{"b": [1, 1.0, 1e+16, 1e-05, 0.0001, null], "a": "<\u00e9\ud83d\ude00\u007f\n\u0001\"", "c": {}}`},
		{"canonical", Canonical, `{"a":"<\u00e9\ud83d\ude00\u007f\n\u0001\"","b":[1,1.0,1e+16,1e-05,0.0001,null],"c":{}}`},
		{"indented unicode", Style{Indent: 1, Unicode: true}, "{\n \"b\": [\n  1,\n  1.0,\n  1e+16,\n  1e-05,\n  0.0001,\n  null\n ],\n \"a\": \"<é😀\x7f\\n\\u0001\\\"\",\n \"c\": {}\n}"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := tc.style.Marshal(v)
			if err != nil || string(got) != tc.want {
				t.Errorf("got %s, %v\nwant %s", got, err, tc.want)
			}
		})
	}
}

func TestNumbersThatAreNotFiniteAreRefused(t *testing.T) {
	for _, f := range []float64{math.NaN(), math.Inf(1)} {
		if _, err := (Style{}).Marshal([]float64{f}); err == nil {
			t.Errorf("%v was written", f)
		}
	}
}

func TestDecodeKeepsOrderAndNumberKinds(t *testing.T) {
	got, err := ordered.Decode([]byte("\uFEFF{\"z\": 1, \"a\": [1.0], \"z\": 2}\r\n"))
	if diff := cmp.Diff(ordered.Object{{Key: "z", Value: int64(2)}, {Key: "a", Value: []any{1.0}}}, got); err != nil || diff != "" {
		t.Errorf("ordered.Decode: %v (-want +got):\n%s", err, diff)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte(`{"a": [1, 2.5e-9, "\ud83d\ude00 é"], "b": {"c": null}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got any
		if json.Unmarshal(data, &want) != nil {
			return
		}
		v, err := ordered.Decode(data)
		if err != nil {
			return // a number beyond a float's range, under a repeated key
		}
		out, err := Style{}.Marshal(v)
		if err != nil || json.Unmarshal(out, &got) != nil || !cmp.Equal(want, got) {
			t.Fatalf("%q became %q, %v", data, out, err)
		}
	})
}
