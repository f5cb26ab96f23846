package load

import (
	"fmt"
	"os"
	"syscall"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// spareFiles is what the process needs beside its streams.
const spareFiles = 32

// CheckStreams reports whether this machine's limits allow n open streams to one server.
func CheckStreams(n int) error {
	var files syscall.Rlimit // the Go runtime has already raised it as far as it goes
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return fmt.Errorf("read the limit on open files: %w", err)
	}
	portRange, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range") // only Linux has it
	return checkStreams(n, files.Cur, string(portRange))
}

func checkStreams(n int, files uint64, portRange string) error {
	if uint64(n+spareFiles) > files {
		return diag.WithFix(fmt.Errorf("%d streams need %d open files, and the limit is %d", n, n+spareFiles, files),
			"raise it with ulimit -n %d, or lower --max-concurrency", n+spareFiles)
	}
	var low, high int
	if _, err := fmt.Sscan(portRange, &low, &high); err == nil && n > high-low+1 {
		return diag.WithFix(fmt.Errorf("%d streams need as many local ports, and this machine has %d", n, high-low+1),
			"widen net.ipv4.ip_local_port_range with sysctl, or lower --max-concurrency")
	}
	return nil
}
