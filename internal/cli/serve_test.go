package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestServeShowsTheProjectsRunsUntilCtrlC(t *testing.T) {
	testbed.Slow(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	project := t.TempDir()
	run := reporttest.Run(t, 7, "2026-08-03T10:00:00Z", reporttest.Record(4, 90, 200))
	for _, name := range []string{"7", "broken"} {
		must(os.CopyFS(filepath.Join(project, runfolder.RunsDir, name), os.DirFS(run.Dir)))
	}
	must(os.WriteFile(filepath.Join(project, runfolder.RunsDir, "broken", runfolder.RunFile), []byte("{"), 0o644))

	// The second server finds the default port taken.
	for range 2 {
		var stderr strings.Builder
		cmd := exec.Command("infersweep", "-C", project, "serve")
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		must(err)
		must(cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Process.Signal(os.Interrupt)
			if err := cmd.Wait(); err != nil || !strings.Contains(stderr.String(), "warning: skipped .infersweep/runs/broken") {
				t.Errorf("want exit status 0 and a warning, got %v and:\n%s", err, &stderr)
			}
		})
		url, err := bufio.NewReader(stdout).ReadString('\n')
		if err != nil || !strings.HasPrefix(url, "http://127.0.0.1:") {
			t.Fatalf("the first line is %q; error: %v", url, err)
		}
		response, err := http.Get(strings.TrimSpace(url) + "/api/v1/benchmarks?model=dsr1")
		must(err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || !strings.Contains(string(body), `"tput_per_gpu":200`) {
			t.Errorf("the answer is %s; error: %v", body, err)
		}
	}
}
