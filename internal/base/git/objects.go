package git

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// MaxFileSize is the most bytes that a file read from a commit may hold.
const MaxFileSize = 64 << 20

type object struct {
	id, kind string
	data     []byte
}

// objects is one `git cat-file --batch`, asked one question at a time.
type objects struct {
	mu     sync.Mutex
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
	ended  error
	trees  sync.Map // object id to []entry
	// unread is the first failure to read an object that a tree names.
	unread atomic.Pointer[error]
}

func startObjects(cmd *exec.Cmd) (*objects, error) {
	o := &objects{cmd: cmd}
	cmd.Stderr = &o.stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if o.in, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	o.out = bufio.NewReader(out)
	return o, cmd.Start()
}

// read returns the object that name resolves to, or [fs.ErrNotExist].
func (o *objects) read(name string) (object, error) {
	if name == "" || strings.ContainsAny(name, "\n\r\x00") {
		return object{}, fs.ErrNotExist
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ended != nil {
		return object{}, o.ended
	}
	if _, err := io.WriteString(o.in, name+"\n"); err != nil {
		return object{}, o.fail(err)
	}
	header, err := o.out.ReadString('\n')
	if err != nil {
		return object{}, o.fail(err)
	}
	// The answer is "ID KIND SIZE", or the name and then a word such as "missing".
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return object{}, fs.ErrNotExist
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return object{}, fs.ErrNotExist
	}
	if size > MaxFileSize {
		if _, err := o.out.Discard(size + 1); err != nil {
			return object{}, o.fail(err)
		}
		return object{}, fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)
	}
	data := make([]byte, size+1) // a newline follows the content
	if _, err := io.ReadFull(o.out, data); err != nil {
		return object{}, o.fail(err)
	}
	return object{fields[0], fields[1], data[:size]}, nil
}

// fail ends a process that has stopped answering, and gives git's reason.
func (o *objects) fail(err error) error {
	_ = o.in.Close()
	_ = o.cmd.Wait()
	o.ended = fmt.Errorf("git cat-file: %w", err)
	if o.stderr.Len() > 0 {
		o.ended = fmt.Errorf("git cat-file: %s", firstLine(o.stderr.Bytes()))
	}
	return o.ended
}

func (o *objects) close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ended != nil {
		return nil
	}
	o.ended = fs.ErrClosed
	_ = o.in.Close()
	return o.cmd.Wait()
}
