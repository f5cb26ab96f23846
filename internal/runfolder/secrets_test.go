package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/model"
)

func TestOnlyExactFilesHoldAKnownSecret(t *testing.T) {
	const value = "made-up-5f3a9c"
	secret.Add(value)
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	reason := model.Reason{Message: "refused " + value}
	err := errors.Join(WriteBytes(at("log"), []byte(value)), WriteJSON(at("json"), reason), (&Folder{Dir: dir}).Append(Event{Cause: &reason}),
		WriteExactJSON(at("job"), reason), Rewrite(at("own"), []byte(value)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"log": secret.Mark, "json": secret.Mark, EventsFile: secret.Mark, "job": value, "own": value} {
		if data, _ := os.ReadFile(at(name)); !strings.Contains(string(data), want) {
			t.Errorf("%s holds %s, want %s", name, data, want)
		}
	}
}

func TestAnOlderRunIsReadWithoutItsCredentials(t *testing.T) {
	f := &Folder{Dir: t.TempDir()}
	t.Setenv("BUCKET_LOGIN", "declared-77aa")
	const launch = `{"launch": {"env": {"PGPASSWORD": "older-91bc"}, "secrets": ["BUCKET_LOGIN"]}}`
	record := filepath.Join(f.JobDir("j"), RecordFile)
	err := errors.Join(os.MkdirAll(f.JobDir("j"), 0o755), os.WriteFile(filepath.Join(f.JobDir("j"), "job.json"), []byte(launch), 0o644),
		os.WriteFile(record, []byte(launch), 0o644),
		os.WriteFile(filepath.Join(f.Dir, EventsFile), []byte(`{"log_tail": ["older-91bc and declared-77aa"]}`+"\n"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	if events, err := f.Events(); err != nil || events[0].LogTail[0] != "[secret] and [secret]" {
		t.Errorf("got %v, %v", events, err)
	}
	var read struct {
		Launch struct{ Env map[string]string }
	}
	if err := ReadJSON(record, &read); err != nil || read.Launch.Env["PGPASSWORD"] != secret.Mark {
		t.Errorf("got %v, %v", read, err)
	}
}
