package model

import (
	"crypto/sha256"
	"fmt"
	"math"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

func fingerprintOf(t *testing.T, parts ...any) Fingerprint {
	t.Helper()
	f, err := NewFingerprint(parts...)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Stored points are reused by their fingerprints, so the hashed text must never change.
func TestAFingerprintIsTheHashOfSortedJSON(t *testing.T) {
	got := fingerprintOf(t, "a<b", ordered.Object{{Key: "z", Value: 1.0}, {Key: "a", Value: Routes{Version: "/v", Health: "/h"}}})
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(`["a<b",{"a":{"health":"/h","version":"/v"},"z":1.0}]`)))
	if string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDifferentPartsGiveDifferentFingerprints(t *testing.T) {
	seen := map[Fingerprint][]any{}
	for _, parts := range [][]any{{"ab", "c"}, {"a", "bc"}, {"c", "ab"}, {1}, {"1"}, {[]int{1, 2}}, {[]int{2, 1}}, {nil}, {}} {
		f := fingerprintOf(t, parts...)
		if other, ok := seen[f]; ok {
			t.Errorf("%#v and %#v have one fingerprint", other, parts)
		}
		seen[f] = parts
	}
}

func TestWhatHasNoJSONHasNoFingerprint(t *testing.T) {
	if f, err := NewFingerprint(math.NaN()); err == nil {
		t.Errorf("got %s", f)
	}
}
