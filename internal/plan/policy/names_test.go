package policy

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestAPolicysWorkloadsAreReadAsMeant(t *testing.T) {
	r, faults := LoadReview(fstest.MapFS{"infersweep.yml": {Data: []byte("review: {deprecated-workloads: [1K/1K, agentic-coding, 128_32, 1k8k]}")}})
	if got := slices.Sorted(maps.Keys(r.Support.Deprecated)); faults != nil || !slices.Equal(got, []string{"1024_8192", "128_32", "1k1k", "agentic"}) {
		t.Errorf("got %q, %v", got, faults)
	}
	_, faults = LoadReview(fstest.MapFS{"infersweep.yaml": {Data: []byte("review: {deprecated-workloads: [chat]}")}})
	if !strings.Contains(faults.Text(), `"chat" is no workload`) {
		t.Errorf("got %v", faults)
	}
}

func TestAGoldenCurveIsReadUnderEitherEndingOrNamed(t *testing.T) {
	curve := &fstest.MapFile{Data: []byte("source_run: 1\nm: {thinking_on: {3: 2.5}}")}
	for other, want := range map[string]string{"README.md": "", "m_mtp.yaml": "only one can be read", "n_mtp.yaml.txt": "rename it to n_mtp.yaml"} {
		var faults diag.List
		g := LoadGolden(fstest.MapFS{GoldenDir + "/m_mtp.yml": curve, GoldenDir + "/" + other: curve}, &faults)
		if length, _ := g.Length("m_mtp", ThinkingOn, 3); length != 2.5 || !strings.Contains(faults.Text(), want) || (faults == nil) != (want == "") {
			t.Errorf("beside %s: got %v, %v", other, length, faults)
		}
	}
}
