package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// BenchmarkCurve measures how long a six-point curve holds its GPUs, from each
// job's start to its end, with one boot and with a boot for each point. The
// floor is one boot, and the warm-up and measuring of every point.
func BenchmarkCurve(b *testing.B) {
	for name, batch := range map[string]string{"boots=1": "${max_conc}", "boots=6": "${conc}"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				const boot = 10 * time.Second
				p := newProject(b)
				p.add("key", "tp: 1, conc-start: 1, conc-end: 32", fmt.Sprintf("args: [--boot-time=%v, --weight-time=20ms, '--max-batch=%s']", boot, batch))
				r := p.report(0, "run")
				floor := boot.Seconds()
				for _, point := range r.Points {
					floor += point.Phases["warmup"] + point.Phases["measure"]
				}
				events, err := (&runfolder.Folder{Dir: r.Dir}).Events()
				p.check(err)
				held, began := time.Duration(0), map[string]time.Time{}
				for _, e := range events {
					if e.State == runfolder.StateQueued {
						began[e.Job] = e.Time
					} else if e.State == runfolder.StateDone && e.Job != "" {
						held += e.Time.Sub(began[e.Job])
					}
				}
				b.ReportMetric(held.Seconds(), "held-s")
				b.ReportMetric(held.Seconds()/floor, "held/floor")
			}
		})
	}
}

// BenchmarkLargeSweep holds 2,000 jobs in Slurm's queue, lets eight of them run,
// and cancels the rest. It reports the run's peak memory, and how often
// it called squeue and scancel.
func BenchmarkLargeSweep(b *testing.B) {
	const jobs, released = 2000, 8
	cluster := testbed.Slurm(b)
	for b.Loop() {
		p := newSlurmProject(b, cluster, "sbatch-options: [--hold]")
		for _, name := range []string{"squeue", "scancel"} {
			p.write("bin/"+name, fmt.Sprintf("#!/bin/sh\necho >> \"$INFERSWEEP_TEST/%s\"\nexec %s \"$@\"", name, testbed.Program(b, name)))
		}
		p.env = append(p.env, "PATH="+filepath.Join(p.dir, "bin")+":"+os.Getenv("PATH"))
		items := make([]string, jobs)
		for i := range items {
			items[i] = fmt.Sprint(i + 1)
		}
		p.add("key", "tp: 1, conc-list: ["+strings.Join(items, ", ")+"]", quick("'--max-batch=${conc}'"))
		began, run := time.Now(), p.start("infersweep", "run")
		for n := jobs / 10; n <= jobs; n += jobs / 10 {
			p.await("the submissions", func() bool {
				time.Sleep(time.Second)
				return run.ended() || strings.Count(run.stderr.String(), ": queued as job ") >= n
			})
		}
		var first []string
		for _, job := range p.report(0, "runs", "show").Jobs[:released] {
			first = append(first, job.Handle)
		}
		p.wait(p.start("scontrol", "release", strings.Join(first, ",")), 0)
		p.await("their points", func() bool { time.Sleep(time.Second); return len(p.results()) == released })
		run.interrupt()
		p.wait(run, 1)
		b.ReportMetric(float64(run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
		b.ReportMetric(float64(len(p.read(p.dir+"/squeue")))/time.Since(began).Seconds(), "squeue/s")
		b.ReportMetric(float64(len(p.read(p.dir+"/scancel"))), "scancels")
		if left := p.queue(); len(left) > 0 {
			b.Fatalf("%d jobs are left", len(left))
		}
	}
}
