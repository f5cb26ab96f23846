package ordered

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDataIsWrittenAsItWasRead(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"keys keep their order at every depth", `{"b": {"z": 1, "y": [{"k": null, "j": true}]}, "a": []}`, `{"b":{"z":1,"y":[{"k":null,"j":true}]},"a":[]}`},
		{"a whole float stays a float", `[1, 1.0, 1e2, 1e21, 0.5]`, `[1,1.0,100.0,1e+21,0.5]`},
		{"an integer keeps digits that a float would lose", `9007199254740993`, `9007199254740993`},
		{"so does one beyond 64 bits", `[18446744073709551615, -9223372036854775809]`, `[18446744073709551615,-9223372036854775809]`},
		{"a repeated key keeps its first place and its last value", `{"a": 1, "b": 2, "a": 3}`, `{"a":3,"b":2}`},
		{"markup is not escaped", `{"<a>": "x & é\n"}`, `{"<a>":"x & é\n"}`},
		{"a byte order mark is ignored", "\uFEFF{}", `{}`},
	} {
		v, err := Decode([]byte(tc.text))
		if err != nil {
			t.Fatalf("%s: %v", tc.name, err)
		}
		got, err := Marshal(v)
		if err != nil || string(got) != tc.want {
			t.Errorf("%s: got %s, %v; want %s", tc.name, got, err, tc.want)
		}
	}
}

func TestWhatIsNotOneJSONValueIsRefused(t *testing.T) {
	tooDeep := strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001)
	for _, text := range []string{"", "{", "{} {}", "[1,]", "NaN", `{"a": [1e999]}`, tooDeep} {
		if v, err := Decode([]byte(text)); err == nil {
			t.Errorf("%.20q gave %v", text, v)
		}
	}
	if data, err := Marshal(Object{{"a", []any{math.NaN()}}}); err == nil {
		t.Errorf("NaN was written as %s", data)
	}
}

func TestAnObjectKeepsItsOrderInsideAStruct(t *testing.T) {
	const text = `{"Extra":{"b":1.0,"a":2}}`
	var request struct{ Extra Object }
	if err := json.Unmarshal([]byte(text), &request); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(request); err != nil || string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`{"Extra":[1]}`), &request); err == nil {
		t.Error("a list was read as an object")
	}
}

func TestEditsKeepTheOrder(t *testing.T) {
	o := Object{{"b", 1}, {"a", 2}}
	o.Set("c", 3)
	o.Set("b", 4)
	want := []Object{{{"b", 4}, {"c", 3}}, {{"c", 3}, {"b", 4}}, {{"b", 4}, {"a", 2}, {"c", 3}}}
	if diff := cmp.Diff(want, []Object{o.Without("a", "absent"), o.Only("c", "absent", "b"), o}); diff != "" {
		t.Errorf("Without, Only, and the object after them (-want +got):\n%s", diff)
	}
}

func TestOnlyNumbersAreNumbers(t *testing.T) {
	o := Object{{"int", 2}, {"int64", int64(2)}, {"float", 2.0}, {"text", "2"}, {"null", nil}}
	for key, want := range map[string]float64{"int": 2, "int64": 2, "float": 2, "text": 0, "null": 0, "absent": 0} {
		if got, ok := o.Number(key); got != want || ok != (want != 0) {
			t.Errorf("Number(%q) = %v, %v", key, got, ok)
		}
	}
}

func TestSortedSortsACopyAtEveryDepth(t *testing.T) {
	o := Object{{"b", []any{2, Object{{"z", 1}, {"y", 1}}}}, {"a", 1}}
	got, err := Marshal([]any{Sorted(o), o})
	const want = `[{"a":1,"b":[2,{"y":1,"z":1}]},{"b":[2,{"z":1,"y":1}],"a":1}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"b": [1, 1.0, "é", null], "a": {"b": true}}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Decode([]byte(text))
		if err != nil {
			return
		}
		data, err := Marshal(first)
		if err != nil {
			t.Fatal(err)
		}
		second, err := Decode(data)
		if err != nil || !cmp.Equal(first, second) {
			t.Errorf("%q became %s, %v", text, data, err)
		}
	})
}

func TestAtFollowsKeysThroughObjects(t *testing.T) {
	o := Object{{"a", Object{{"b", 7}}}}
	if got := At(o, "a", "b"); got != 7 {
		t.Errorf("a.b is %v", got)
	}
	if absent, beyond := At(o, "x", "b"), At(o, "a", "b", "c"); absent != nil || beyond != nil {
		t.Errorf("x.b is %v, and a.b.c is %v", absent, beyond)
	}
}
