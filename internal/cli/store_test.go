package cli_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// listening starts a command that prints its URL, and ends it with the test.
func listening(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("infersweep", append(args, "--listen", "127.0.0.1:0")...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatalf("%v did not start: %v", args, err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		if err := cmd.Wait(); err != nil || strings.Contains(stderr.String(), testbed.PostgresPassword) || strings.Contains(stderr.String(), "ERROR") {
			t.Errorf("%s ended with %v:\n%s", args[0], err, &stderr)
		}
	})
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(url)
}

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("infersweep", args...).CombinedOutput()
	if err != nil || strings.Contains(string(out), testbed.PostgresPassword) {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

type storedRow struct {
	RunID string `json:"run_id"`
}

func storedRows(url string) (rows []storedRow, err error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&rows)
	return rows, err
}

func awaitRows(t *testing.T, url string, least int) []storedRow {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if rows, err := storedRows(url); err != nil || time.Now().After(deadline) {
			t.Fatalf("%s has %d of %d rows; error: %v", url, len(rows), least, err)
		} else if len(rows) >= least {
			return rows
		}
	}
}

const pointsInARun = 4

// manyRuns writes runs of two curves each.
func manyRuns(t *testing.T, from, to int) string {
	files := map[string]any{}
	for id := from; id <= to; id++ {
		h200 := reporttest.Row{"hw": "h200"}
		files[fmt.Sprint(id, "/agg_bmk.json")] = []any{reporttest.Point(4, 200), reporttest.Point(8, 300), reporttest.Point(4, 90, h200), reporttest.Point(8, 120, h200)}
	}
	return reporttest.Files(t, files)
}

func TestAServedStoreUnderStress(t *testing.T) {
	testbed.Slow(t)
	stress := func(t *testing.T, db string) {
		ingest := []string{"ingest", "--db", db, "--date", "2026-08-03"}
		succeeds(t, append(ingest, manyRuns(t, 1, 1))...)
		api := listening(t, "serve", "--db", db) + "/api/v1/"
		t.Run("200 readers see whole runs", func(t *testing.T) { readDuring(t, api, append(ingest, manyRuns(t, 2, 40))) })
		t.Run("a kill loses nothing", func(t *testing.T) { killDuring(t, api, append(ingest, manyRuns(t, 41, 100)), 40, 100) })
	}
	t.Run("SQLite", func(t *testing.T) { stress(t, filepath.Join(t.TempDir(), "results.db")) })
	t.Run("PostgreSQL", func(t *testing.T) { stress(t, testbed.Postgres(t)(t)) })
}

func readDuring(t *testing.T, api string, ingest []string) {
	var readers sync.WaitGroup
	var ended atomic.Bool
	var reads atomic.Int64
	var runs sync.Map
	cmd := exec.CommandContext(t.Context(), "infersweep", ingest...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	awaitRows(t, api+"runs", 2)
	for range 200 {
		readers.Go(func() {
			for i := 0; i == 0 || i < 10 && !ended.Load(); i++ {
				rows, err := storedRows(api + "benchmarks?model=dsr1")
				if err != nil || len(rows) != pointsInARun || rows[0] != rows[pointsInARun-1] {
					t.Errorf("got %v, not one whole run; error: %v", rows, err)
					return
				}
				reads.Add(1)
				runs.Store(rows[0].RunID, true)
			}
		})
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("the ingest: %v", err)
	}
	ended.Store(true)
	readers.Wait()
	seen := 0
	for range runs.Range {
		seen++
	}
	t.Logf("%d reads saw %d runs as the latest", reads.Load(), seen)
}

func killDuring(t *testing.T, api string, ingest []string, before, after int) {
	wantWhole := func(least int) {
		t.Helper()
		rows, err := storedRows(api + "benchmarks/history?model=dsr1&isl=1024&osl=1024")
		points := map[string]int{}
		for _, row := range rows {
			points[row.RunID]++
		}
		if err != nil || len(points) < least || len(rows) != pointsInARun*len(points) {
			t.Errorf("got %d runs of %d points, want at least %d whole runs; error: %v", len(points), len(rows), least, err)
		}
	}
	for kills, seen := 0, before; kills < 3 && seen+2 < after; kills++ {
		cmd := exec.CommandContext(t.Context(), "infersweep", ingest...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		seen = len(awaitRows(t, api+"runs?limit=500", seen+2))
		_ = cmd.Process.Kill()
		t.Logf("the ingest ended with %v, after %d runs", cmd.Wait(), seen)
		wantWhole(seen)
	}
	succeeds(t, ingest...)
	wantWhole(after)
}

func TestABenchRunShowsInServeAndCanBePushed(t *testing.T) {
	testbed.Slow(t)
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("INFERSWEEP_PUSH_TOKEN", "0123456789abcdef")
	project, central := t.TempDir(), filepath.Join(t.TempDir(), "central.db")
	local, remote := listening(t, "-C", project, "serve"), listening(t, "serve", "--db", central)
	succeeds(t, "-C", project, "bench", "--base-url", listening(t, "sim", "--ttft", "1ms", "--tpot", "1ms"), "--model", "m", "--tokenizer", "none",
		"--max-concurrency", "1,2", "--num-prompts", "4", "--random-input-len", "8", "--random-output-len", "4", "--gpus", "1", "--hardware", "h200")
	id := awaitRows(t, local+"/api/v1/runs", 1)[0].RunID
	awaitRows(t, local+"/api/v1/benchmarks?model=m", 2)

	succeeds(t, "-C", project, "runs", "publish", "latest")
	if out := succeeds(t, "-C", project, "runs", "push", filepath.Join(runfolder.RunsDir, id), remote); !strings.Contains(out, remote+"/inference?unofficialRun="+id) {
		t.Errorf("no link in:\n%s", out)
	}
	if out := succeeds(t, "runs", "list", "--db", central); !strings.Contains(out, "unofficial") || !strings.Contains(out, "simulated") {
		t.Errorf("want an unofficial, simulated run in:\n%s", out)
	}
}
