package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
)

// A Process is the worker's side of one guard.
type Process struct {
	NodeInfo
	spec    Spec
	stdin   io.WriteCloser
	done    chan struct{}
	exit    Exit
	answers chan string
}

// Open starts a guard with the given command, and waits for it to describe its node. The
// caller must call [StopAll] with it.
func Open(ctx context.Context, command []string) (*Process, error) {
	adoptOrphans()
	cmd := exec.Command(command[0], command[1:]...)
	// In a group of its own, the guard survives a signal to the worker's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the engine's guard: %w", err)
	}

	p := &Process{stdin: stdin, done: make(chan struct{}), answers: make(chan string, 1)}
	described := make(chan struct{})
	go func() {
		defer close(p.done)
		messages := json.NewDecoder(stdout)
		err := messages.Decode(&p.NodeInfo)
		if err == nil {
			close(described)
			err = p.listen(messages)
		}
		_ = stdin.Close()
		_ = cmd.Wait() // the state is read below
		if err != nil {
			p.exit = Exit{Lost: true, How: strings.TrimSpace("lost its guard, which " + Describe(cmd.ProcessState) + " " + stderr.String())}
		}
	}()
	select {
	case <-described:
		return p, nil
	case <-p.done:
		return nil, fmt.Errorf("the engine %s", p.exit.How)
	case <-ctx.Done():
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-p.done
		return nil, context.Cause(ctx)
	}
}

// listen reads the guard's reports up to the exit.
func (p *Process) listen(messages *json.Decoder) error {
	for {
		var r report
		if err := messages.Decode(&r); err != nil {
			return err
		}
		if r.Exit != nil {
			p.exit = *r.Exit
			return nil
		}
		if r.Growth != nil {
			r.Growth.write(p.spec)
			continue
		}
		select {
		case p.answers <- r.ForeignListener:
		default: // nobody waits for it any more
		}
	}
}

// Start has the guard run spec. If it cannot, that shows in the exit.
func (p *Process) Start(spec Spec) {
	p.spec = spec
	_ = json.NewEncoder(p.stdin).Encode(spec) // it fails only if the guard is lost
}

// Ready says that the engine has booted, so any process that appears on its GPUs from now on is foreign.
func (p *Process) Ready() { _ = json.NewEncoder(p.stdin).Encode(sayReady) }

// ErrEnded is the error for a question about a process that has ended.
var ErrEnded = errors.New("the process has ended")

// ForeignListener describes a program that listens on the process's port and is no part
// of it, or returns "".
func (p *Process) ForeignListener(ctx context.Context) (string, error) {
	_ = json.NewEncoder(p.stdin).Encode(askListener) // it fails only if the guard has ended
	select {
	case listener := <-p.answers:
		return listener, nil
	case <-p.done:
		return "", ErrEnded
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// Done is closed when the process and its guard have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for the end, and says how it came.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// StopAll ends the processes and waits for them. If a guard was lost, it does
// that guard's work, by ending every descendant of the calling process.
func StopAll(processes []*Process) {
	for _, p := range processes {
		_ = p.stdin.Close()
	}
	lost := false
	for _, p := range processes {
		if p.Exit().Lost && len(p.spec.Command) > 0 {
			runQuietly(p.spec.Cleanup)
			runQuietly(p.spec.Restore)
			lost = true
		}
	}
	if lost {
		endDescendants()
	}
}
