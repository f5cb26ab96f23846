package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestListFindsDamagedRunsButNoDrafts(t *testing.T) {
	dir := folderOf(t, map[string]string{"1/run.json": "", "2/events.jsonl": "", ".partial-3/run.json": "", "notes/a.txt": ""})
	if got, err := List(dir); err != nil || !slices.Equal(got, []string{RunDir(dir, 1), RunDir(dir, 2)}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestResultFilesLeaveOutLinksAndWorkingFiles(t *testing.T) {
	want := []string{"jobs/a/conc4/aiperf_artifacts/profile_export.jsonl", "jobs/a/conc4/result.json", "jobs/a/engine.log", "run.json"}
	files := map[string]string{"checkout/run.json": "", "jobs/a/conc4/raw.json": "", "jobs/a/attempts/1-conc4/result.json": ""}
	for _, name := range want {
		files[name] = ""
	}
	dir := folderOf(t, files)
	if err := os.Symlink(RunPath(dir), WorkerLogPath(JobDir(dir, "a"))); err != nil {
		t.Fatal(err)
	}
	listed, err := ResultFiles(dir)
	var got []string
	for _, f := range listed {
		got = append(got, f.Name)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAJobsOutlineAndProgress(t *testing.T) {
	dir := folderOf(t, map[string]string{
		JobFile:    `{"pool": {"name": "big"}, "points": [{"identity": {"hw": "h200", "config_key": "a"}}, {}]}`,
		StatusFile: `{"state": "measuring", "done": 3, "total": 8}`,
	})
	if got, want := ReadJobOutline(dir), (JobOutline{Pool: "big", Runner: "h200", Points: 2, Configs: []string{"a"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := ReadJobProgress(dir); got.State != StateMeasuring || got.Done != 3 || got.Total != 8 {
		t.Errorf("got %+v", got)
	}
}
