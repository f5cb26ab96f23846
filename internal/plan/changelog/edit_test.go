package changelog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAddNamesTheChangedConfigAndSaysHowItChanged(t *testing.T) {
	o := changed(t, nil, files{master: config("m1-a", "a:2", "16, 4") + configB})
	added, err := Add(t.Context(), o, Entry{})
	if err != nil {
		t.Fatal(err)
	}
	e := added.Entry
	if !slices.Equal(e.ConfigKeys, []string{"m1-a"}) || !strings.Contains(strings.Join(e.Description, "\n"), "from a:1 to a:2") || e.PRLink != prefix+"7" {
		t.Errorf("got %+v", e)
	}
	if !strings.HasPrefix(added.Text, first) || len(added.Plan.Throughput) != 3 {
		t.Errorf("got %d rows, want 3, from\n%s", len(added.Plan.Throughput), added.Text)
	}
	if err := os.WriteFile(filepath.Join(o.Dir, FileName), []byte(added.Text), 0o644); err != nil {
		t.Fatal(err)
	}
	if again, err := Add(t.Context(), o, Entry{}); err != nil || again.Entry != nil || again.Changed {
		t.Errorf("a second call gave %+v, %v; want no further entry", again.Entry, err)
	}
}

func TestAddNeedsAChangeOrAKey(t *testing.T) {
	o := changed(t, nil, nil)
	if _, err := Add(t.Context(), o, Entry{}); err == nil || !strings.Contains(err.Error(), "no config or recipe differs") {
		t.Errorf("with neither: got %v", err)
	}
	added, err := Add(t.Context(), o, Entry{ConfigKeys: []string{"m1-b"}})
	if err != nil || !slices.Equal(added.Entry.Description, []string{"Measure again"}) {
		t.Errorf("with a key: got %+v, %v", added.Entry, err)
	}
}

func TestFixMovesANewEntryToTheEnd(t *testing.T) {
	own := entry("m1-a", prefix+"7")
	edit, err := Fix(t.Context(), changed(t, nil, files{FileName: join(own, first)}))
	if want := join(first, own); err != nil || edit.Text != want || len(edit.Repaired) == 0 || edit.Faults.Err() != nil {
		t.Errorf("got %+v, %v; want\n%s", edit, err, want)
	}
}
