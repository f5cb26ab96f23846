package testbed

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

var portsTried atomic.Int64

// FreePort returns a port of loopback for a program that cannot listen on port 0.
// The kernel's own choice would not do: it may give one port twice, or give it to
// a connection before the program has started. These lie below its range and the
// engines', and each test process starts at a place of its own.
func FreePort(tb testing.TB) int {
	tb.Helper()
	const lowest, count = 10000, 10000
	for range count {
		port := lowest + (os.Getpid()*101+int(portsTried.Add(1)))%count
		if probe, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			probe.Close()
			return port
		}
	}
	tb.Fatal("no port is free")
	return 0
}
