package runfolder

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func newFolder(t *testing.T) *Folder {
	t.Helper()
	f, err := Create(t.TempDir(), Run{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestOpenRefusesWhatItCannotTrust(t *testing.T) {
	for text, want := range map[string]string{
		`{"format_version": 2, "id": "anything"}`: "format version 2",
		"{\n\"format_version\": 1,\n}":            "run.json:3",
		`{"format_version": 1}`:                   "lacks a valid",
	} {
		f := newFolder(t)
		writeText(t, filepath.Join(f.Dir, RunFile), text)
		if _, err := Open(f.Dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestNothingAppearsHalfWritten(t *testing.T) {
	dir, broke := t.TempDir(), errors.New("broke")
	_, err := CreateWith(dir, Run{}, func(*Folder) error { return broke })
	err2 := WriteFile(filepath.Join(dir, "file"), func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<16))
		return broke
	})
	if left, _ := os.ReadDir(dir); !errors.Is(err, broke) || !errors.Is(err2, broke) || len(left) > 0 {
		t.Errorf("errors %v and %v left %v", err, err2, left)
	}
}

func TestEventsSurviveACutLine(t *testing.T) {
	const official = `{"standing":"official"}`
	for _, tc := range []struct {
		text   string
		events int
	}{
		{official + "\n" + `{"state":"do`, 2},
		{official, 2},
		{"\uFEFF" + official, 2},
		{"\uFEFF" + official + "\r\n\r\n", 2},
	} {
		f := newFolder(t)
		writeText(t, filepath.Join(f.Dir, EventsFile), tc.text)
		if err := f.Append(Event{State: StateDone}); err != nil {
			t.Fatal(err)
		}
		events, err := f.Events()
		if standing, state := Status(events); err != nil || len(events) != tc.events || standing != Official || state != StateDone {
			t.Errorf("%q gave %+v, %v", tc.text, events, err)
		}
	}
}

func TestAggregateLeavesOutFailedAndUnfinishedPoints(t *testing.T) {
	f := newFolder(t)
	writeText(t, filepath.Join(f.JobDir("j"), "a", RecordFile), `{"conc": 1, "verdict": "valid"}`)
	writeText(t, filepath.Join(f.JobDir("j"), "b", RecordFile), `{"conc": 2, "verdict": "failed"}`)
	writeText(t, filepath.Join(f.JobDir("j"), "c", RawFile), `{}`)
	var records resultjson.Records
	if err := errors.Join(f.WriteAggregate(), ReadJSON(filepath.Join(f.Dir, AggregateFile), &records)); err != nil || len(records) != 1 || records[0].Conc != 1 {
		t.Errorf("got %+v, %v", records, err)
	}
}
