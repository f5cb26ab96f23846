package depot

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// A greeting is the first line that a pod says.
type greeting struct {
	Try, Address string
	// Leaving is set on its second call, which asks how the job ended.
	Leaving bool
}

// A pod is one machine of a job.
type pod struct {
	root, depot string
	key         []byte
	greeting
}

func joinFromPod(ctx context.Context) error {
	key, err := hex.DecodeString(os.Getenv(KeyVariable))
	if err != nil {
		return fmt.Errorf("read %s: %w", KeyVariable, err)
	}
	if err := os.Unsetenv(KeyVariable); err != nil {
		return err
	}
	p := pod{root: Root, depot: os.Getenv(AddressVariable), key: key}
	p.Try, p.Address = os.Getenv(TryVariable), os.Getenv(OwnAddressVariable)
	return p.join(ctx)
}

// join serves the depot until that hangs up. It does not wait for the job's
// processes, which end with the pod.
func (p pod) join(ctx context.Context) error {
	err := p.call(ctx, func(in io.Reader, out io.Writer) error { return remote.Serve(ctx, p.root, in, out) })
	if err != nil {
		return err
	}
	p.Leaving = true
	return p.call(ctx, func(io.Reader, io.Writer) error { return nil })
}

// call greets the depot, and goes on with talk unless it is told to exit.
func (p pod) call(ctx context.Context, talk func(io.Reader, io.Writer) error) error {
	lost := func(err error) error {
		if ctx.Err() != nil {
			return Exit{ExitMachine, "the pod was told to stop"}
		}
		return Exit{ExitMachine, "the pod lost the run's depot: " + err.Error()}
	}
	config, err := remote.TLSConfig(p.key)
	if err != nil {
		return err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 10 * time.Second}, Config: config}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(p.depot, podsPort))
	if err != nil {
		return lost(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = json.NewEncoder(conn).Encode(p.greeting) // a failure shows in the answer
	in := bufio.NewReader(conn)
	line, err := in.ReadBytes('\n')
	var answer Exit
	if err == nil {
		err = json.Unmarshal(line, &answer)
	}
	switch {
	case err != nil:
		return lost(err)
	case answer.Status != 0:
		return answer
	}
	return talk(in, conn)
}
