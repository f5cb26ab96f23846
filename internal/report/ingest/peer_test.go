package ingest

import (
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/report/peer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func peerFile(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("../peer/testdata/" + name)
	check(tb, err)
	return data
}

func TestOtherClientsFiles(t *testing.T) {
	const key = "not-a-real-key-4711"
	aiperf := peerFile(t, "aiperf.json")
	dir := reporttest.Files(t, files{
		"vllm.json":    []byte(strings.Replace(string(peerFile(t, "vllm.json")), "{", `{"api_key": "`+key+`", "hardware": "b200",`, 1)),
		"sglang.jsonl": peerFile(t, "sglang.json"), "guidellm.json": peerFile(t, "guidellm.json"),
		"c4/profile_export_aiperf.json": aiperf, "c4/phases/warmup/profile_export_aiperf.json": aiperf,
		"c4/profile_export.jsonl": []byte("{}\n{"),
	})
	given := Given{Setup: peer.Setup{Hardware: "h200", GPUs: 1, Model: "llama", Simulated: true}}
	b, err := Scan(t.Context(), []string{dir}, given)
	check(t, err)
	if len(b.Refused) > 0 || len(b.Runs) != 1 || len(b.Runs[0].Points) != 4 {
		t.Fatalf("got %d runs, and refused %v", len(b.Runs), b.Refused)
	}
	curves := map[string]bool{}
	for _, p := range b.Runs[0].Points {
		curves[p.Name()] = true
		if !strings.Contains(p.Name(), "H200") || !strings.Contains(p.Name(), "measured by") || !p.Key.Simulated || strings.Contains(string(encode(p)), key) {
			t.Errorf("stored %s", encode(p))
		}
	}
	if len(curves) != 4 {
		t.Errorf("the clients share curves: %v", curves)
	}

	if b := scan(t, dir); len(b.Runs) > 0 || !strings.Contains(strings.Join(b.Notes, " "), "give --hardware") {
		t.Errorf("with no hardware, a folder gave %d runs and the notes %q", len(b.Runs), b.Notes)
	}
	if b := scan(t, dir+"/vllm.json"); len(b.Runs) > 0 || len(b.Refused) != 1 || !strings.Contains(b.Refused[0].Reason, "what served it") {
		t.Errorf("with no hardware, a file gave %d runs and the refusals %v", len(b.Runs), b.Refused)
	}
}
