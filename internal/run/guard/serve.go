package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

// grace is how long a process may take to end after SIGTERM.
const grace = 10 * time.Second

// RDMADevices is the folder of a node's InfiniBand and RoCE devices.
const RDMADevices = "/dev/infiniband"

// reservationDescriptor is the open file by which a local worker holds its GPUs.
const reservationDescriptor = 3

// Serve is the guard's side. It takes over the calling process, and returns
// when the engine and all its descendants are gone.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	// A write to a dead worker must not kill the guard.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	adoptOrphans()
	// The reservation of the GPUs ends with this process, not with a daemon that the engine starts.
	syscall.CloseOnExec(reservationDescriptor)
	node := NodeInfo{Node: NodeName()}
	node.GPUs, _ = telemetry.Discover(ctx) // without them a point has no power figures, and says so
	if len(node.GPUs) == 0 {
		node.Unlisted = telemetry.Unlisted(0)
	}
	if _, err := os.Stat(RDMADevices); err == nil {
		node.RDMA = true
	}
	for i := range node.Ports {
		port, reservation, err := reservePort(lowPort, portCount)
		if err != nil {
			return err
		}
		defer reservation.Close()
		node.Ports[i] = port
	}
	if err := json.NewEncoder(out).Encode(node); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	specs, ready := make(chan Spec, 1), make(chan struct{})
	go func() { // ends with the process, since a read of standard input cannot be cancelled
		defer cancel()
		var spec Spec
		messages := json.NewDecoder(in)
		if messages.Decode(&spec) != nil || len(spec.Command) == 0 {
			return
		}
		specs <- spec
		becomeReady := sync.OnceFunc(func() { close(ready) })
		for word := ""; messages.Decode(&word) == nil; {
			if word == sayReady {
				becomeReady()
			} else {
				_ = json.NewEncoder(out).Encode(report{ForeignListener: spec.foreignListener(ctx, node.Ports[0])})
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil
	case spec := <-specs:
		exit := spec.runMirrored(func(s Spec) Exit { return s.run(ctx, node.Ports[0], ready) }, out)
		return json.NewEncoder(out).Encode(report{Exit: &exit})
	}
}

// NodeVariable names the machine of a process whose host name is only its pod's.
const NodeVariable = "INFERSWEEP_NODE"

// NodeName returns this machine's name, as its cluster knows it if it does.
func NodeName() string {
	host, _ := os.Hostname() // a nameless node is no reason to stop
	return cmp.Or(os.Getenv(NodeVariable), os.Getenv("SLURMD_NODENAME"), host)
}

// The engines' ports lie below those that the kernel gives to outgoing connections.
const lowPort, portCount = 20000, 10000

// reservePort finds a free TCP port. An engine may take minutes to bind it, so
// the UDP port of the same number is held meanwhile, which keeps other guards away.
func reservePort(low, count int) (int, io.Closer, error) {
	const tries = 200
	var last error
	for range tries {
		port := low + rand.IntN(count)
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			last = err
			continue
		}
		probe, err := net.Listen("tcp", address)
		if err == nil {
			return port, reservation, probe.Close()
		}
		last = errors.Join(err, reservation.Close())
	}
	return 0, nil, fmt.Errorf("find a free port from %d to %d: %w", low, low+count-1, last)
}

func (s Spec) run(ctx context.Context, port int, ready <-chan struct{}) Exit {
	// The kernel sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	log, err := openLog(s.Log, s.Secrets)
	if err != nil {
		return Exit{How: "could not be started: " + err.Error(), NotStarted: true}
	}
	defer log.close()
	runQuietly(s.Cleanup) // an earlier try may have lost its node before it could
	if s.Relay != "" {
		stop, err := openRelay(s.Relay, port)
		if err != nil {
			return Exit{How: "could not be given its port: " + err.Error()}
		}
		defer stop()
	}
	stopSampling := s.Sampling.start(ctx, ready, log.input)
	defer stopSampling()
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.Dir, log.input, log.input, childAttributes()
	cmd.Env = cmd.Environ()
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err := cmd.Start(); err != nil {
		return Exit{How: "could not be started: " + err.Error(), NotStarted: true}
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the state is read below
		close(exited)
	}()
	group := -cmd.Process.Pid
	select {
	case <-exited:
	case <-ctx.Done():
		if len(s.Cleanup) > 0 {
			break // a container may ignore signals, and Slurm would not wait long
		}
		_ = syscall.Kill(group, syscall.SIGTERM)
		select {
		case <-exited:
		case <-time.After(grace):
		}
	}
	stopSampling()
	runQuietly(s.Cleanup)
	_ = syscall.Kill(group, syscall.SIGKILL)
	endDescendants()
	<-exited
	runQuietly(s.Cleanup) // the container may have been still in the making the first time
	runQuietly(s.Restore)
	return Exit{How: Describe(cmd.ProcessState), OK: cmd.ProcessState.Success()}
}

// runQuietly runs a command that tidies up, if there is one. It may well fail,
// as when there is nothing left to remove.
func runQuietly(command []string) {
	if len(command) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_ = exec.CommandContext(ctx, command[0], command[1:]...).Run()
}

// Describe completes "the process ..." for one that has ended.
func Describe(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("was ended by signal %d (%v)", int(status.Signal()), status.Signal())
	}
	return fmt.Sprintf("exited with status %d", state.ExitCode())
}
