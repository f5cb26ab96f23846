// Package remote runs jobs on a machine that shares no disk with this one, over
// any command that carries a byte stream there, such as ssh or kubectl exec.
//
// A [Link] sends this program there and starts it as an agent, which answers
// calls on that stream. A job is a process of its own, the keeper, so it goes on
// when the link is cut. The keeper holds the job's secrets in memory, starts the
// worker, and stops it at the deadline. All lies in one folder there:
//
//	bin/HASH/infersweep    each build that was sent
//	blobs/HASH             each input that was sent
//	cache/                 what outlives a job, such as compiled kernels
//	jobs/RUN/JOB/project/  the copy of the project that the job runs in
//	jobs/RUN/JOB/          the keeper's state, and the pipe that it listens on
package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
)

// callPatience is how long an answer may take before the link counts as cut, unless the
// call has a later deadline.
const callPatience = 3 * time.Minute

// ErrNoLink is wrapped by the error of a call that did not get through.
var ErrNoLink = errors.New("cannot reach")

// A Link reaches one machine. It connects when it is first used, and again after
// it was cut. Its methods may be called from many goroutines.
type Link struct {
	name, root string
	shell      func(script string) *exec.Cmd

	staging sync.Mutex // so that two jobs do not both send an input

	mu       sync.Mutex
	conn     *connection
	failure  error // of the last try to connect
	failedAt time.Time
}

// NewLink returns a link to the machine called name. shell returns a command that
// runs a script of one line there, in sh. root is the folder to use there; a
// relative one starts where that shell does.
func NewLink(name, root string, shell func(script string) *exec.Cmd) *Link {
	return &Link{name: name, root: root, shell: shell}
}

// NewDirectLink returns a link over a stream that has [Serve] at its other end.
// Once cut, it stays so.
func NewDirectLink(name string, stream io.ReadWriteCloser) *Link {
	conn := &connection{client: rpc.NewClient(stream), ended: make(chan struct{})}
	conn.close = sync.OnceFunc(func() {
		_ = stream.Close()
		close(conn.ended)
	})
	return &Link{name: name, conn: conn}
}

// Describe asks the machine what it has.
func (l *Link) Describe(ctx context.Context) (Host, error) {
	return ask[Host](ctx, l, "Describe", none{})
}

// Run returns the end of a command's output on the machine, or its complaint if it fails.
func (l *Link) Run(ctx context.Context, command ...string) (string, error) {
	return ask[string](ctx, l, "Run", command)
}

type imageRequest = struct {
	Settings container.Settings
	Name     string
}

// FetchImage is [container.Settings.Fetch] on the machine. It may take until ctx's deadline.
func (l *Link) FetchImage(ctx context.Context, settings container.Settings, name string) (container.Image, error) {
	return ask[container.Image](ctx, l, "FetchImage", imageRequest{settings, name})
}

// Close ends the connection, and leaves the jobs running.
func (l *Link) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.close()
		l.conn = nil
	}
	return nil
}

// ask is [Link.call] for a call with an answer.
func ask[Reply any](ctx context.Context, l *Link, method string, request any) (Reply, error) {
	var reply, zero Reply
	if err := l.call(ctx, method, request, &reply); err != nil {
		return zero, err // reply may still be written to
	}
	return reply, nil
}

func (l *Link) call(ctx context.Context, method string, request, reply any) error {
	conn, err := l.connect(ctx)
	if err != nil {
		return err
	}
	patience := callPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = max(patience, time.Until(deadline))
	}
	overdue := time.AfterFunc(patience, conn.close)
	defer overdue.Stop()
	answered := make(chan error, 1)
	go func() { answered <- conn.client.Call(agentName+"."+method, request, reply) }() // ends with the connection at the latest
	select {
	case err = <-answered:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[rpc.ServerError](err); ok {
		return fmt.Errorf("%s: %s", l.name, printable(string(refusal)))
	} else if err != nil {
		conn.close()
		return l.unreachable(conn, err)
	}
	return nil
}

// unreachable explains the failure of a connection that has been closed.
func (l *Link) unreachable(conn *connection, err error) error {
	return fmt.Errorf("%w %s: %s", ErrNoLink, l.name, cmp.Or(printable(string(conn.complaints)), err.Error()))
}

// printable makes one line of text from the far side, which cannot steer a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r >= 0x7f && r <= 0x9f }), " ")
}

func (l *Link) connect(ctx context.Context) (*connection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil && !l.conn.closed() {
		return l.conn, nil
	}
	if l.shell == nil {
		return nil, fmt.Errorf("%w %s: the connection has ended", ErrNoLink, l.name)
	}
	if time.Since(l.failedAt) < time.Second { // all the jobs share one try
		return nil, l.failure
	}
	conn, err := l.dial(ctx)
	if err != nil && ctx.Err() == nil {
		l.failure, l.failedAt = err, time.Now()
	}
	l.conn = conn
	return conn, err
}

// bootScript names the platform, is told a build, gets that if it lacks it, and becomes its agent.
const bootScript = `(umask 077; mkdir -p "$root") && cd -P "$root" || exit; ` +
	`echo; echo infersweep-on $(uname -sm); read hash size || exit; p=$PWD/bin/$hash/infersweep; ` +
	`if [ -x "$p" ] && [ $(wc -c <"$p") -eq $size ]; then echo have; else echo send; ` +
	`mkdir -p "bin/$hash" && head -c $size >"$p.$$" && [ $(wc -c <"$p.$$") -eq $size ] && chmod 755 "$p.$$" && mv "$p.$$" "$p" || { rm -f "$p.$$"; exit 1; }; fi; ` +
	`exec "$p" agent serve $hash`

func (l *Link) dial(ctx context.Context) (*connection, error) {
	conn, err := open(l.shell("root=" + shell.Line(nil, []string{l.root}) + "; " + bootScript))
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrNoLink, l.name, err)
	}
	const patience = 15 * time.Minute // the program may have to cross a slow link
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, conn.close)()
	platform, err := conn.readPlatform()
	if err != nil {
		conn.close()
		return nil, l.unreachable(conn, err)
	}
	program, err := executor.Program(platform)
	if err != nil {
		conn.close()
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	if err := conn.startAgent(program); err != nil {
		conn.close()
		return nil, l.unreachable(conn, err)
	}
	conn.client = rpc.NewClient(stream{conn.out, conn.in})
	return conn, nil
}

// A connection is one run of the link's command.
type connection struct {
	in         io.WriteCloser
	out        *bufio.Reader
	client     *rpc.Client
	complaints tail // may be read after close
	ended      chan struct{}
	close      func()
}

// A stream joins the two ends of a conversation.
type stream struct {
	io.Reader
	io.WriteCloser
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 1500
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(data), nil
}

func open(cmd *exec.Cmd) (*connection, error) {
	c := &connection{ended: make(chan struct{})}
	// Out of the reach of Ctrl-C, after which the jobs must still be cancelled.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Stderr, cmd.WaitDelay = &c.complaints, time.Second
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, outEnd := io.Pipe()
	cmd.Stdout = outEnd
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c.in, c.out = in, bufio.NewReader(out)
	go func() {
		_ = cmd.Wait() // its complaints say more than its status
		close(c.ended)
		_ = outEnd.Close()
	}()
	c.close = sync.OnceFunc(func() {
		_, _ = in.Close(), out.Close()
		select {
		case <-c.ended:
		case <-time.After(time.Second):
			_ = cmd.Process.Kill()
			<-c.ended
		}
	})
	return c, nil
}

func (c *connection) closed() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// readPlatform skips what the account's start-up files print.
func (c *connection) readPlatform() (executor.Platform, error) {
	for range 1000 {
		line, err := c.out.ReadSlice('\n')
		if err != nil {
			return executor.Platform{}, err
		}
		if words := strings.Fields(printable(string(line))); len(words) == 3 && words[0] == "infersweep-on" {
			return executor.PlatformOf(words[1], words[2]), nil
		}
	}
	return executor.Platform{}, errors.New("its shell did not run our script")
}

func (c *connection) startAgent(program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	hash, err := hashOnce(program, info)
	if err != nil {
		return err
	}
	fmt.Fprintln(c.in, hash, info.Size()) // a failure shows in the answer
	answer, err := c.out.ReadSlice('\n')
	if string(answer) == "send\n" {
		_, err = io.Copy(c.in, file)
	}
	if err != nil {
		return err
	}
	answer, _ = c.out.ReadSlice('\n')
	if string(answer) != agentReady {
		return errors.New("infersweep did not start there")
	}
	return nil
}
