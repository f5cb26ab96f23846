package guard

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

// TestMain lets the test binary stand in as the guard.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "guard" {
		os.Exit(m.Run())
	}
	if Serve(context.Background(), os.Stdin, os.Stdout) != nil {
		os.Exit(1)
	}
}

func start(t *testing.T, spec Spec) (*Process, string) {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	p, err := Open(t.Context(), []string{os.Args[0], "guard"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { StopAll([]*Process{p}) })
	spec.Dir = t.TempDir()
	spec.Log = filepath.Join(spec.Dir, "log")
	p.Start(spec)
	return p, spec.Dir
}

func TestExitIsDescribed(t *testing.T) {
	for _, tc := range []struct {
		command []string
		want    Exit
	}{
		{[]string{"true"}, Exit{How: "exited with status 0", OK: true}},
		{[]string{"sh", "-c", "exit 3"}, Exit{How: "exited with status 3"}},
		{[]string{"sh", "-c", "kill -9 $$"}, Exit{How: "was ended by signal 9 (killed)"}},
		{[]string{"no-such-engine"}, Exit{How: `could not be started: exec: "no-such-engine": executable file not found in $PATH`, NotStarted: true}},
	} {
		if p, _ := start(t, Spec{Command: tc.command}); p.Exit() != tc.want {
			t.Errorf("%v: got %+v, want %+v", tc.command, p.Exit(), tc.want)
		}
	}
}

func TestSecretsStayOutOfTheLog(t *testing.T) {
	t.Setenv("MY_TOKEN", "abcdef123456")
	p, dir := start(t, Spec{Command: []string{"sh", "-c", `echo "got $MY_TOKEN" >&2; printf abc`}, Secrets: []string{"MY_TOKEN"}})
	p.Exit()
	if log, _ := os.ReadFile(filepath.Join(dir, "log")); string(log) != "got [secret]\nabc" {
		t.Errorf("the log is %q", log)
	}
}

func TestGuardsOfferDistinctPorts(t *testing.T) {
	seen := map[int]bool{}
	for range 400 { // without the reservation, two of these would all but surely collide
		port, reservation, err := reservePort(lowPort, portCount)
		if err != nil || seen[port] {
			t.Fatalf("port %d, seen before: %v, error: %v", port, seen[port], err)
		}
		seen[port] = true
		t.Cleanup(func() { _ = reservation.Close() })
	}
}

func TestAPortThatAnotherServerHoldsIsNeverOffered(t *testing.T) {
	older, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer older.Close()
	held := older.Addr().(*net.TCPAddr).Port
	if port, _, err := reservePort(held, 1); err == nil || !strings.Contains(err.Error(), strconv.Itoa(held)) {
		t.Errorf("got port %d and %v", port, err)
	}
}

func TestAProcessGetsItsShareOfTheNodesGPUs(t *testing.T) {
	gpus := []telemetry.GPU{{Selector: "0"}, {Selector: "1"}, {Selector: "2"}}
	if got := (NodeInfo{GPUs: gpus}).Share(1, 4); len(got) != 2 || got[0].Selector != "1" {
		t.Errorf("four from the second of three are %v", got)
	}
	unlisted := NodeInfo{Unlisted: gpus}
	if sampled, usable := unlisted.Share(0, 2), unlisted.Usable(0, 2); len(sampled) != 0 || len(usable) != 2 {
		t.Errorf("of GPUs that no tool lists, %v are sampled and %v usable", sampled, usable)
	}
}
