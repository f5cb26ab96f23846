package ingest

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// runWithFiles returns a finished run of one point, and one job that failed after it.
func runWithFiles(t *testing.T) Folder {
	f := reporttest.Run(t, 1, "2026-08-03T10:00:00Z", reporttest.Record(4, 90, 200))
	check(t, f.Append(runfolder.Event{Job: "base", State: runfolder.StateFailed, Cause: &model.Reason{Code: "engine-died"}}))
	check(t, os.CopyFS(f.JobDir("base"), os.DirFS(reporttest.Files(t, files{
		runfolder.EngineLog: "booted\n",
		runfolder.JobFile:   row{"points": []row{{"identity": row{"hw": "b200-nv"}}, {}}},
	}))))
	request := fmt.Sprintf(`{"error": %q}`, strings.Repeat("x", maxRequestSize))
	check(t, os.WriteFile(runfolder.RequestsPath(runfolder.PointDir(f.JobDir("base"), "conc4")), []byte(request), 0o644))
	check(t, WriteChangelog(f.Dir, []dump.ChangelogEntry{{Description: "New image"}}))
	return Folder{Dir: f.Dir, Name: f.Dir}
}

func TestAPackedFolderReadsAsTheFolderDoes(t *testing.T) {
	folder, unpacked := runWithFiles(t), Folder{Dir: t.TempDir()}
	var packed bytes.Buffer
	check(t, folder.Pack(&packed))
	check(t, Unpack(t.Context(), &packed, unpacked.Dir))
	for _, f := range []Folder{folder, unpacked} {
		run, err := f.Read()
		check(t, err)
		job := run.Jobs[0]
		got := fmt.Sprintln(job.State, job.Cause.Code, job.Measured, job.Planned, job.Logs, run.Changelog[0].Description)
		if want := "failed engine-died 1 2 [engine.log] New image\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if want := []JobCount{{Hardware: "b200", Total: 1}}; !slices.Equal(run.JobCounts, want) {
			t.Errorf("got %+v, want %+v", run.JobCounts, want)
		}
		requests, err := run.Files[0].Read()
		if want := `{"total":1,"requests":[{"error":"` + strings.Repeat("x", 200) + `…"}]}`; err != nil || string(requests) != want {
			t.Errorf("got %s, %v; want the long error cut short", requests, err)
		}
	}
}

func TestOnlyAFileThatIsReadChangesAFoldersStamp(t *testing.T) {
	folder := runWithFiles(t)
	stampAfter := func(path string) string {
		check(t, os.WriteFile(path, []byte("more text\n"), 0o644))
		stamp, err := folder.Stamp()
		check(t, err)
		return stamp
	}
	first, second := stampAfter(runfolder.CancelPath(folder.Dir)), stampAfter(runfolder.AggregatePath(folder.Dir))
	if third := stampAfter(runfolder.EngineLogPath(runfolder.JobDir(folder.Dir, "base"))); first != second || second == third {
		t.Errorf("the stamps are %s, %s and %s; want only the last to differ", first, second, third)
	}
}
