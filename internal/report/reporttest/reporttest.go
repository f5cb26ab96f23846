// Package reporttest writes records and run folders for tests.
package reporttest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/result"
)

// An Edit changes a record.
type Edit func(*result.Record)

// Record returns a valid point of dsr1 on B200 with SGLang, FP8 and TP8, at
// 1k/1k, after the edits.
func Record(conc int, tokPerUser, tokPerGPU float64, edits ...Edit) result.Record {
	r := result.Record{
		Identity: result.Identity{
			Hardware: "b200", Conc: conc, Image: "engine:1", ModelPrefix: "dsr1", Framework: "sglang", Precision: "fp8",
			SpecDecoding: "none", ISL: 1024, OSL: 1024, TP: 8, GPUs: 8, ConfigKey: "base",
		},
		Metrics: pyjson.Object{{Key: "tput_per_gpu", Value: tokPerGPU}, {Key: "median_intvty", Value: tokPerUser}},
		Check:   result.Check{Verdict: result.Valid},
	}
	for _, edit := range edits {
		edit(&r)
	}
	return r
}

// Suspect marks a record suspect.
func Suspect(r *result.Record) {
	r.Mark(result.Suspect, result.Reason{Code: "client-lag", Message: "the client sent late", Fix: "give it more cores"})
}

// Failed marks a record failed.
func Failed(r *result.Record) {
	r.Mark(result.Failed, result.Reason{Code: "engine-died", Message: "the engine exited"})
}

// Run writes a finished run of these records, started at an RFC 3339 time, in
// a new temporary folder.
func Run(tb testing.TB, id int64, started string, records ...result.Record) *result.Folder {
	tb.Helper()
	start, err := time.Parse(time.RFC3339, started)
	check(tb, err)
	f := &result.Folder{
		Dir: filepath.Join(tb.TempDir(), strconv.FormatInt(id, 10)),
		Run: result.Run{FormatVersion: result.FormatVersion, ID: id, StartedAt: start, Points: len(records)},
	}
	check(tb, os.Mkdir(f.Dir, 0o755))
	check(tb, result.WriteJSON(filepath.Join(f.Dir, result.RunFile), f.Run))
	for _, r := range records {
		Add(tb, f, r)
	}
	check(tb, f.Append(result.Event{State: result.StateDone}))
	return f
}

// Add writes a record into the job of its config, and returns the file's path.
func Add(tb testing.TB, f *result.Folder, r result.Record) string {
	tb.Helper()
	path := filepath.Join(f.JobDir(r.ConfigKey), fmt.Sprintf("conc%d", r.Conc), result.RecordFile)
	data, err := r.MarshalJSON()
	check(tb, err)
	check(tb, os.MkdirAll(filepath.Dir(path), 0o755))
	check(tb, os.WriteFile(path, data, 0o644))
	return path
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
