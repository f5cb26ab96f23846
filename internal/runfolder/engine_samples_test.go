package runfolder

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
)

func TestEngineSamplesAreReadAsWritten(t *testing.T) {
	path := EngineSamplesPath(t.TempDir())
	want := []model.EngineSample{{TimeUnix: 1700000000.25, Worker: `a,"b`, Role: "decode", Values: map[string]float64{"running": 0, "kv_usage": 0.125}}}
	if err := WriteEngineSamples(path, want); err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(path)
	for _, text := range []string{string(written), "\uFEFF" + strings.ReplaceAll(string(written), "\n", "\r\n"), strings.ReplaceAll(string(written), "\n", "\r"), strings.TrimSpace(string(written))} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		got, err := ReadEngineSamples(path)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	if err := WriteEngineSamples(path, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the samples of an earlier point are still there")
	}
}

func TestABadEngineSampleIsPlaced(t *testing.T) {
	const header = "time_unix,worker,role,running\n"
	for text, want := range map[string]string{
		header + "1,w,,2\n2,w,,NaN\n": `line 3: its running is "NaN"`,
		header + ",w,,2\n":            "line 2: its time_unix",
		header + "1,w\n":              "line 2",
		"a;b;c\n":                     "first columns",
	} {
		if _, err := parseEngineSamples([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzEngineSamples(f *testing.F) {
	f.Add("time_unix,worker,role,running,later\n1,w,,2,x\n")
	f.Fuzz(func(t *testing.T, text string) {
		samples, _ := parseEngineSamples([]byte(text))
		if _, err := json.Marshal(samples); err != nil {
			t.Error(err)
		}
	})
}
