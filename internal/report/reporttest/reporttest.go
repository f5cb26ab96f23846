// Package reporttest writes records and run folders for tests.
package reporttest

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// An Edit changes a record.
type Edit func(*model.Point)

// Record returns a valid point of dsr1 on B200 with SGLang, FP8 and TP8, at
// 1k/1k, after the edits.
func Record(conc int, tokPerUser, tokPerGPU float64, edits ...Edit) model.Point {
	r := model.Point{
		Identity: model.Identity{
			Runner: "b200", Conc: conc, Image: "engine:1", ModelPrefix: "dsr1", Framework: "sglang", Precision: "fp8",
			SpecDecoding: "none", Workload: model.Lengths(1024, 1024), Topology: model.OneServer(model.Parallelism{TP: 8}), ConfigKey: "base",
		},
		Metrics: model.Metrics{model.TotalThroughput: tokPerGPU, model.MedianInteractivity: tokPerUser},
		Check:   model.Check{Verdict: model.Valid},
	}
	for _, edit := range edits {
		edit(&r)
	}
	return r
}

// Suspect marks a record suspect.
func Suspect(r *model.Point) {
	r.Mark(model.Suspect, model.Reason{Code: "client-lag", Message: "the client sent late", Fix: "give it more cores"})
}

// Failed marks a record failed.
func Failed(r *model.Point) {
	r.Mark(model.Failed, model.Reason{Code: "engine-died", Message: "the engine exited"})
}

// Run writes a finished run of these records, started at an RFC 3339 time, in
// a new temporary folder.
func Run(tb testing.TB, id int64, started string, records ...model.Point) *runfolder.Folder {
	tb.Helper()
	start, err := time.Parse(time.RFC3339, started)
	check(tb, err)
	f := &runfolder.Folder{
		Dir: filepath.Join(tb.TempDir(), strconv.FormatInt(id, 10)),
		Run: runfolder.Run{FormatVersion: runfolder.FormatVersion, ID: id, StartedAt: start, Points: len(records)},
	}
	check(tb, os.Mkdir(f.Dir, 0o755))
	check(tb, f.SaveRun())
	for _, r := range records {
		Add(tb, f, r)
	}
	check(tb, f.Append(runfolder.Event{State: runfolder.StateDone}))
	return f
}

// Add writes a record into the job of its config, and returns the file's path.
func Add(tb testing.TB, f *runfolder.Folder, r model.Point) string {
	tb.Helper()
	path := runfolder.RecordPath(runfolder.PointDir(f.JobDir(r.ConfigKey), folderName(r)))
	data, err := resultjson.Record{Point: r}.MarshalJSON()
	check(tb, err)
	check(tb, os.MkdirAll(filepath.Dir(path), 0o755))
	check(tb, os.WriteFile(path, data, 0o644))
	return path
}

func folderName(r model.Point) string {
	if r.IsUpstreams() {
		return fmt.Sprintf("conc%d", r.Conc)
	}
	return url.QueryEscape(r.Sequence() + " " + r.Load().String())
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
