package server

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// watch follows the run folders in runs until the test ends.
func watch(t *testing.T, s *store.Store, runs string) {
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { s.Watch(ctx, runs, 200*time.Millisecond, slog.New(slog.NewTextHandler(t.Output(), nil))) })
	t.Cleanup(func() { stop(); watching.Wait() })
}

// followedSite follows the folder runs in dir, which is empty. Beside it wait the
// run 31, which is locked and has one boot of a repeated point, and its second boot.
func followedSite(t *testing.T) (site *httptest.Server, dir string) {
	boot := func(job string, tokPerGPU float64) model.Point {
		return record(4, 90, tokPerGPU, func(p *model.Point) { p.ConfigKey, p.Trial = job, &model.Trial{Kind: model.TrialFull, Of: "one"} })
	}
	run := reporttest.Run(t, 31, "2026-08-06T10:00:00Z", boot("base", 100))
	putInJob(t, run, "conc4/requests.jsonl", `{"outcome": "ok", "start_s": 0, "end_s": 1, "ttft_ms": 40}`+"\n")
	dir = filepath.Dir(run.Dir)
	reporttest.Add(t, run, boot("boot2", 400))
	check(t, os.Rename(run.JobDir("boot2"), filepath.Join(dir, "boot2")))
	for _, e := range []runfolder.Event{
		{Refused: []runfolder.RefusedJob{{Name: "large", Configs: []string{"big-config"}, Cause: model.Reason{Message: "it takes 16 GPUs"}}}},
		{State: runfolder.StateMeasuring},
		{Job: "base", State: runfolder.StateMeasuring, Handle: "4711"},
	} {
		check(t, run.Append(e))
	}
	t.Cleanup(run.Hold())
	runs := filepath.Join(dir, "runs")
	check(t, os.Mkdir(runs, 0o755))
	s := storeOf(t)
	watch(t, s, runs)
	return listen(t, s), dir
}

// twoModelsSite has the run 41, with an eval of each of two models.
func twoModelsSite(t *testing.T) *httptest.Server {
	evals := []reporttest.Row{reporttest.Eval(4, 0.95), reporttest.Eval(4, 0.92, reporttest.Row{"model_prefix": "tiny"})}
	db := filepath.Join(t.TempDir(), "results.db")
	_, err := store.IngestPaths(t.Context(), db, []string{reporttest.Files(t, reporttest.Row{"agg_eval_all.json": evals})}, ingest.Given{RunID: 41}, runfolder.Unofficial)
	check(t, err)
	return serveStore(t, db)
}
