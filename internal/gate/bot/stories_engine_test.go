//go:build upstream

package bot

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/sim"
)

// simulateSrtSlurm has the real worker measure the story's points, on a simulated
// engine that stands where srt-slurm's frontend would. Each load is cut to a moment,
// since the rows' own take hours. Evals stay made up: that engine answers nothing right.
func (s story) simulateSrtSlurm() {
	config := sim.Defaults()
	config.Model, config.TTFT, config.TPOT = "weights", 5*time.Millisecond, 2*time.Millisecond
	var turns []string
	for i, ids := 0, "0"; i < 12; i++ {
		ids += fmt.Sprint(",", i+1)
		turns = append(turns, fmt.Sprintf(`{"type":"n","model":"m","t":%g,"in":%d,"out":20,"hash_ids":[%s]}`, float64(i)/100, 64*(i+2), ids))
	}
	trace := filepath.Join(s.TempDir(), "trace.jsonl")
	must(0, os.WriteFile(trace, []byte(`{"id":"a","models":["m"],"block_size":64,"requests":[`+strings.Join(turns, ",")+"]}\n"), 0o644))

	s.runner.work = func(dir string, job worker.Job) {
		if job.Launch.SRT == nil || !job.Launch.SRT.OurClient {
			s.Errorf("job %s is not launched by srt-slurm for our worker", job.Name)
		}
		engine := httptest.NewServer(must(sim.New(config)))
		defer engine.Close()
		host, port, _ := net.SplitHostPort(engine.Listener.Addr().String())
		s.Setenv("SRT_FRONTEND_HOST", host)
		s.Setenv("SRT_FRONTEND_PORT", port)
		short := job
		short.Points = slices.Clone(job.Points)
		for i, p := range short.Points {
			switch w := p.Workload.(type) {
			case *workload.Fixed:
				cut := *w
				cut.Concurrency, cut.Count, cut.Warmups = 2, 8, 2
				cut.Prompts.Tokenizer, cut.Prompts.ChatTemplate, cut.Prompts.OutputLen = prompts.NoTokenizer, false, 16
				short.Points[i].Workload = &cut
			case *workload.Replay:
				cut := *w
				cut.Trace, cut.Tokenizer, cut.Sessions, cut.Warmups, cut.Duration = trace, prompts.NoTokenizer, 2, 1, time.Second
				short.Points[i].Workload = &cut
			}
		}
		must(0, runfolder.WriteJSON(runfolder.JobPath(dir), short))
		must(0, worker.Run(s.Context(), dir))
		must(0, runfolder.WriteJSON(runfolder.JobPath(dir), job))
		if status := must(worker.ReadStatus(dir)); status.State != runfolder.StateDone {
			s.Errorf("job %s ended as %+v", job.Name, status.Cause)
		}
	}
}
