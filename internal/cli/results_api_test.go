package cli_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func TestTheCommandsAndTheAPIGiveOneAnswer(t *testing.T) {
	testbed.Slow(t)
	db := filepath.Join(t.TempDir(), "results.db")
	s, err := store.OpenOrCreate(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for id, scale := range map[int64]float64{1: 1, 2: 0.9} {
		var records resultjson.Records
		for chip, speed := range map[string]float64{"b200": 2 * scale, "h200": 1} {
			for conc, x := range map[int]float64{4: 90, 16: 60, 64: 20} {
				records = append(records, reporttest.Record(conc, x, speed*(1000-10*x), reporttest.On(chip),
					reporttest.Figure("median_ttft", 10/x), reporttest.Figure("output_tput_per_gpu", speed*(500-5*x))))
			}
		}
		if _, err := s.Ingest(t.Context(), reporttest.Run(t, id, "2026-08-03T10:00:00Z", records...).Dir, runfolder.Official); err != nil {
			t.Fatal(err)
		}
	}
	site := server.Handler(s, slog.New(slog.DiscardHandler))
	api := func(route string) string {
		w := httptest.NewRecorder()
		site.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/api/v1/"+route, nil))
		if w.Code != http.StatusOK {
			t.Fatalf("%s: status %d: %s", route, w.Code, w.Body)
		}
		return w.Body.String()
	}
	command := func(args string) string {
		cmd := exec.CommandContext(t.Context(), "infersweep", append(strings.Fields("results "+args), "--db", db)...)
		cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		out, _ := cmd.Output() // a regression is exit status 1
		return string(out)
	}
	same := func(what, fromCommand, fromAPI string) {
		var got, want any = fromCommand, fromAPI
		if json.Unmarshal([]byte(fromAPI), &want) == nil {
			_ = json.Unmarshal([]byte(fromCommand), &got) // if it fails, they differ
		}
		if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(fromAPI, "h200") {
			t.Errorf("%s (-API +command):\n%s", what, diff)
		}
	}
	const flags = " --interactivity 50 --max-ttft 600ms --users 900 --demand 1e5 --megawatts 2 --max-cost 3 --tokens output --tier neocloud --price h200=1 --prices 2026-04-03"
	const params = "?interactivity=50&max_ttft=0.6&users=900&demand=1e5&megawatts=2&max_cost=3&tokens=output&tier=neocloud&price=h200=1&prices=2026-04-03"
	for args, route := range map[string]string{
		"best --format json" + flags: "best" + params,
		"best --format json --by energy --measured --run 1 --hardware h200 --power h200=2": "best?by=energy&measured=true&runId=1&exactRun=true&hardware=h200&power=h200=2",
		"compare 2 --format json":   "compare?runId=2",
		"compare 2 1 --format json": "compare?runId=1&baseline=2",
		"export --price b200=9":     "export.csv?price=b200=9",
	} {
		same(args, command(args), api(route))
	}
	embedded := regexp.MustCompile(`id="exported">(.*)</script>`).FindStringSubmatch(command("export --format html" + flags))
	if embedded == nil {
		t.Fatal("the HTML file holds no report")
	}
	same("HTML", embedded[1], `{"ranking": `+api("best"+params)+`, "chart": `+api("curves"+params+"&metric=costnOutputAllGpus")+`}`)
}
