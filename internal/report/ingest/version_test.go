package ingest

import (
	"encoding/json"
	"testing"
)

func TestOneCopyOfARowStaysInAnyOrder(t *testing.T) {
	for _, tc := range []struct {
		name          string
		winner, loser RowVersion
		refusal       string
	}{
		{"the later attempt", RowVersion{Attempt: 2, Value: 9}, RowVersion{Attempt: 1, Value: 1}, Superseded},
		{"the later upload", RowVersion{Upload: 2, Value: 9}, RowVersion{Upload: 1, Value: 1}, Superseded},
		{"a result over a failure", RowVersion{Value: 9}, RowVersion{Failed: true}, Conflict},
		{"else the lower figure", RowVersion{Value: 1}, RowVersion{Value: 9}, Conflict},
		{"of one measurement, the fuller copy", RowVersion{Value: 1, Size: 9}, RowVersion{Value: 1, Size: 1}, ""},
	} {
		for _, rows := range [][]Measurement{{{Version: tc.winner}, {Version: tc.loser}}, {{Version: tc.loser}, {Version: tc.winner}}} {
			write, refused, _ := Deduplicate(rows, nil, tc.winner.Attempt)
			refusal := ""
			for _, r := range refused {
				refusal += r.Code
			}
			if len(write) != 1 || write[0].Version != tc.winner || refusal != tc.refusal {
				t.Errorf("%s: wrote %d rows, and refused %q", tc.name, len(write), refusal)
			}
		}
	}
}

// Stores hold these, so that a second ingest can tell that nothing changed.
func TestARowsKeyAndDigestNeverChange(t *testing.T) {
	p := scanFiles(t, files{"agg_bmk.json": point(4, 200)}).Runs[0].Points[0]
	if got, want := p.Version.Key+" "+p.Version.Digest, "b644920f1828d2db335b9ee6 b111eed75dc7ef9a32136353"; got != want {
		t.Errorf("got %s, want %s, of %s", got, want, encode(p))
	}
	var stored Measurement
	check(t, json.Unmarshal(encode(p), &stored))
	if got, want := string(encode(stored)), string(encode(p)); got != want {
		t.Errorf("read back %s, want %s", got, want)
	}
}
