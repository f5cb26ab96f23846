package monitor

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
)

// Process adds this process's goroutines, heap, resident memory and open files,
// under the names that Prometheus's own Go client gives them. The last two are
// absent where the system has no /proc.
func (e *Exposition) Process() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	e.Gauge("go_goroutines", "Goroutines that exist.", runtime.NumGoroutine())
	e.Gauge("go_memstats_heap_alloc_bytes", "Bytes of heap objects, those not yet collected too.", heap[0].Value.Uint64())
	e.Gauge("go_gc_heap_live_bytes", "Bytes of heap objects that the last collection kept.", heap[1].Value.Uint64())
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		var virtualPages, residentPages int
		if _, err := fmt.Sscan(string(text), &virtualPages, &residentPages); err == nil {
			e.Gauge("process_resident_memory_bytes", "Bytes of resident memory.", residentPages*os.Getpagesize())
		}
	}
	if open, err := os.ReadDir("/proc/self/fd"); err == nil {
		e.Gauge("process_open_fds", "Open files and sockets.", len(open)-1) // one was the listing's own
	}
}
