package kubernetes

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
)

// BenchmarkWaiting attaches to jobs that wait on a fake API server, collects them
// as a sweep does, and counts the server's calls and the memory that is kept.
func BenchmarkWaiting(b *testing.B) {
	for _, jobs := range []int{5, 500} {
		b.Run(fmt.Sprint("jobs=", jobs), func(b *testing.B) {
			for b.Loop() {
				measureWaiting(b, jobs)
			}
		})
	}
}

func liveMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
}

func measureWaiting(b *testing.B, jobs int) {
	const rounds = 50
	api := newFakeAPI(b)
	pool, _ := poolOf("box", "namespace: bench")
	var tasks []executor.Task
	for i := range jobs {
		task := newTask(b, fmt.Sprint(i), pool)
		task.Handle = newName(7, "")
		job, err := plan{runID: 7, task: task}.job(b.Context(), task.Handle, depotFacts{})
		check(b, err)
		api.do(func() { api.create(job) })
		tasks = append(tasks, task)
	}
	before := liveMiB()
	c := Kind.New(7, executor.Machine{}).(*cluster)
	defer c.Close()
	ctx, stop := context.WithCancel(b.Context())
	var told, waiters sync.WaitGroup
	defer waiters.Wait()
	defer stop()
	told.Add(jobs)
	for _, task := range tasks {
		task.Waiting = func(string) { told.Done() }
		waiters.Go(func() { _, _ = c.Wait(ctx, task) })
	}
	told.Wait()
	for range rounds {
		for _, task := range tasks {
			check(b, c.Collect(ctx, task))
		}
		time.Sleep(100 * time.Millisecond)
	}
	b.ReportMetric(liveMiB()-before, "MiB")
	api.do(func() { b.ReportMetric(float64(api.calls), "calls-in-all") })
}
