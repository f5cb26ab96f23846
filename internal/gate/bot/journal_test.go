package bot

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The keys on disk are those of the first release, whatever the fields are called.
func TestAReleasedRecordOpensWhole(t *testing.T) {
	const released = `{"heads": ["c"], "reviews": {"review-1": "d"}, "retry": "comment-2", "verdict": "Pass",
		"orders": [{"base": "b", "commit": "c", "settings": "s", "scope": {"trim": true}, "fork": true, "run": 7, "pull": 2, "canary": true,
			"fail_fast": true, "local": true, "points": 6, "sources": [5], "plan": "p", "asked": "1 ", "shared": "e", "published": true}],
		"acts": {"comment-2": {"command": "verify", "by": "ann", "outcome": "verified", "held": 3, "answered": true}},
		"shown": {"1": {"digest": "f", "since": "2026-01-02T03:04:05Z"}}}`
	j := journal(t.TempDir())
	must(0, j.add(2))
	must(0, os.WriteFile(filepath.Join(string(j), "2", "record.json"), []byte(released), 0o644))
	var want, got any
	must(0, json.Unmarshal([]byte(released), &want))
	must(0, json.Unmarshal(must(json.Marshal(must(j.record(2)))), &got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the record (-released +read):\n%s", diff)
	}
}
