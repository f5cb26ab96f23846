package chat

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// childVariable makes this program a template's child process.
const childVariable = "INFERSWEEP_TEMPLATE_CHILD"

// The child's exit statuses.
const (
	exitDone     = 0
	exitOverflow = 2 // the runtime's, for a fatal error
	exitTime     = 3
	exitMemory   = 4
)

// Any program that links this package can be the child, test programs too.
func init() {
	if os.Getenv(childVariable) != "" {
		debug.SetMaxStack(largestStack)
		signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent decides what these mean
		os.Exit(serve(os.Stdin, os.Stdout))          //nolint:forbidigo // this is the child's main
	}
}

// A program is the first thing that a child is sent. Chats follow, and each
// of these gets one reply.
type program struct {
	Source    string
	Variables map[string]string
	TimeLimit time.Duration
}

type reply struct{ Text, Fault string }

// serve answers until its input ends or a limit is passed. The child keeps its
// own limits, so it ends even if its parent is killed.
func serve(in io.Reader, out io.Writer) (status int) {
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	var p program
	if requests.Decode(&p) != nil {
		return exitDone
	}
	var e engine
	for work := func() (string, error) { return "", e.compile(p) }; ; {
		answer, status := supervise(work, p.TimeLimit)
		var chat value
		if status != exitDone || replies.Encode(answer) != nil || requests.Decode(&chat) != nil {
			return status
		}
		work = func() (string, error) { return e.render(chat) }
	}
}

// supervise runs work. Unless the status is exitDone, work is still running.
func supervise(work func() (string, error), limit time.Duration) (reply, int) {
	done := make(chan reply, 1)
	go func() {
		var r reply
		defer func() {
			if p := recover(); p != nil {
				r.Fault = fmt.Sprint(p)
			}
			done <- r
		}()
		var err error
		if r.Text, err = work(); err != nil {
			r.Fault = err.Error()
		}
	}()
	// Counting ticks leaves out time for which the process was suspended.
	const period = 10 * time.Millisecond
	tick := time.NewTicker(period)
	defer tick.Stop()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range limit / period {
		select {
		case r := <-done:
			return r, exitDone
		case <-tick.C:
		}
		metrics.Read(heap)
		if heap[0].Value.Uint64() > mostMemory {
			return reply{}, exitMemory
		}
	}
	return reply{}, exitTime
}

// A child is the parent's end of the process.
type child struct {
	cmd      *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
}

// An exitError is the end of a child in the middle of its work.
type exitError string

func (e exitError) Error() string { return string(e) }

func startChild() (*child, error) {
	self := "/proc/self/exe" // right even after an upgrade has replaced the file
	if _, err := os.Stat(self); err != nil || runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(self)
	cmd.Env = []string{childVariable + "=1", "GOMAXPROCS=2"}
	if zone, ok := os.LookupEnv("TZ"); ok { // templates may write the date
		cmd.Env = append(cmd.Env, "TZ="+zone)
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{cmd, gob.NewEncoder(in), gob.NewDecoder(out)}, cmd.Start()
}

func (c *child) ask(request any) (string, error) {
	var r reply
	if c.requests.Encode(request) == nil && c.replies.Decode(&r) == nil {
		if r.Fault != "" {
			return "", fmt.Errorf("%.500q", r.Fault) // a template chooses these words
		}
		return r.Text, nil
	}
	c.stop()
	switch c.cmd.ProcessState.ExitCode() {
	case exitOverflow:
		return "", exitError("it recurses without end, or asks for more memory than there is")
	case exitTime:
		return "", exitError(fmt.Sprintf("it did not finish within the limit of %v", longestRender))
	case exitMemory:
		return "", exitError(fmt.Sprintf("it needs more than the limit of %d MiB of memory", mostMemory>>20))
	}
	return "", exitError(fmt.Sprintf("its process ended (%v)", c.cmd.ProcessState))
}

// stop ends the process, which may have ended by itself.
func (c *child) stop() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}
