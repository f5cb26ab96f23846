package remote

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
)

// The members of a job talk over TLS, and each accepts only the job's own key. The
// first member keeps one connection to each other member, its peers, which end
// when that closes. Every command that the worker runs on a peer is one more.

// membersVariable gives a worker its job's members.
const membersVariable = "INFERSWEEP_MEMBERS"

type membership struct {
	Addresses []string
	Key       []byte
}

func readMembership() (m membership, err error) {
	if json.Unmarshal([]byte(os.Getenv(membersVariable)), &m) != nil {
		return m, errors.New("this worker was not started with other nodes")
	}
	return m, nil
}

// Nodes is [executor.Kind.Nodes] for a job that [Start] has started.
func Nodes(context.Context) (nodes []executor.Node, err error) {
	m, err := readMembership()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	for rank, address := range m.Addresses {
		var node executor.Node
		node.Address, _, _ = net.SplitHostPort(address) // Start has joined them
		if rank > 0 {
			node.Prefix, node.OwnDisk = []string{self, "agent", "on", address}, true
		}
		nodes = append(nodes, node)
	}
	return nodes, err
}

// TLSConfig serves both ends. Each has the same certificate, and trusts no other.
func TLSConfig(seed []byte) (*tls.Config, error) {
	const name = "member"
	if len(seed) != ed25519.SeedSize {
		return nil, errors.New("the job has no key")
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key) // Ed25519 signs alike every time
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, MinVersion: tls.VersionTLS13,
		RootCAs: trusted, ServerName: name, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

// A message is all that members say. The first on a connection has a command, or
// else is the first member's call. Its next one asks for the GPUs.
type message struct {
	Command []string
	// Data is input or output, or with Stderr a complaint.
	Data   []byte
	Stderr bool
	// End says that the input has ended, or the task, which failed if there is a Problem.
	End     bool
	Problem string
}

type channel struct {
	net.Conn
	decoder *gob.Decoder
	mu      sync.Mutex
	encoder *gob.Encoder
}

func newChannel(conn net.Conn) *channel {
	return &channel{Conn: conn, decoder: gob.NewDecoder(conn), encoder: gob.NewEncoder(conn)}
}

func (c *channel) send(m message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encoder.Encode(m)
}

func (c *channel) receive() (m message, err error) {
	err = c.decoder.Decode(&m)
	return m, err
}

// finish says how a task ended.
func (c *channel) finish(err error) {
	m := message{End: true}
	if err != nil {
		m.Problem = err.Error()
	}
	_ = c.send(m) // the other end may have gone
}

// awaitEnd passes on a task's output, and returns how it ended.
func (c *channel) awaitEnd(out, errOut io.Writer) error {
	for {
		m, err := c.receive()
		switch {
		case err != nil:
			return fmt.Errorf("the node %s was lost: %w", c.RemoteAddr(), err)
		case m.Problem != "":
			return errors.New(m.Problem)
		case m.End:
			return nil
		case m.Stderr:
			_, err = errOut.Write(m.Data)
		default:
			_, err = out.Write(m.Data)
		}
		if err != nil {
			return err
		}
	}
}

// A channelWriter sends what is written to it.
type channelWriter struct {
	*channel
	stderr bool
}

func (w channelWriter) Write(data []byte) (int, error) {
	return len(data), w.send(message{Data: data, Stderr: w.stderr})
}

func dialPeer(ctx context.Context, address string, key []byte, first message) (*channel, error) {
	config, err := TLSConfig(key)
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 30 * time.Second}, Config: config}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the job's first node cannot reach its node at %s: %w", address, err)
	}
	c := newChannel(conn)
	return c, c.send(first)
}

// runOnPeer runs a command on another member as if it ran here.
func runOnPeer(ctx context.Context, address string, command []string, in io.Reader, out, errOut io.Writer) error {
	m, err := readMembership()
	if err != nil {
		return err
	}
	c, err := dialPeer(ctx, address, m.Key, message{Command: command})
	if err != nil {
		return err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	go func() { // ends with the process, since this read cannot be cancelled
		_, _ = io.Copy(channelWriter{channel: c}, in)
		c.finish(nil)
	}()
	return c.awaitEnd(out, errOut)
}

// peers are the first member's connections to the others.
type peers []*channel

func (k *keeper) callPeers(ctx context.Context) (all peers, err error) {
	if len(k.Addresses) == 1 {
		return nil, nil
	}
	text, _ := json.Marshal(membership{k.Addresses, k.Key}) // plain data
	k.env[membersVariable] = string(text)
	for _, address := range k.Addresses[1:] {
		c, err := dialPeer(ctx, address, k.Key, message{})
		if err != nil {
			return all, err
		}
		all = append(all, c)
	}
	return all, nil
}

// admit has one peer after another take its GPUs. Jobs that list their members in
// the same order thus never wait for each other in a circle.
func (all peers) admit(ctx context.Context) error {
	defer context.AfterFunc(ctx, all.dismiss)()
	for _, c := range all {
		_ = c.send(message{}) // a failure shows in the answer
		if err := c.awaitEnd(io.Discard, io.Discard); err != nil {
			return err
		}
	}
	return nil
}

func (all peers) dismiss() {
	for _, c := range all {
		_ = c.Close()
	}
}

// servePeers is the work of a member other than the first.
func (k *keeper) servePeers(ctx context.Context) error {
	config, err := TLSConfig(k.Key)
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", k.Addresses[k.Rank], config)
	if err != nil {
		return err
	}
	var served sync.WaitGroup
	defer served.Wait()
	ctx, dismiss := context.WithCancel(ctx)
	defer dismiss()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	uncalled := time.AfterFunc(startPatience+time.Minute, dismiss)
	if err := k.report(State{Phase: Queued, Port: listener.Addr().(*net.TCPAddr).Port}); err != nil {
		return err
	}
	var admitted sync.RWMutex // admit sets what commands are made from
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil
		}
		served.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			c := newChannel(conn)
			_ = conn.SetDeadline(time.Now().Add(time.Minute)) // a stranger may have called
			first, err := c.receive()
			if err != nil || conn.SetDeadline(time.Time{}) != nil {
				return
			}
			if len(first.Command) > 0 {
				admitted.RLock()
				defer admitted.RUnlock()
				c.finish(k.runFor(ctx, c, first.Command))
				return
			}
			uncalled.Stop()
			k.follow(ctx, c, &admitted, dismiss)
		})
	}
}

// follow takes the GPUs when the first member asks, and ends the job when that
// hangs up or the deadline passes.
func (k *keeper) follow(ctx context.Context, c *channel, admitted sync.Locker, dismiss func()) {
	defer dismiss()
	if _, err := c.receive(); err != nil {
		return
	}
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() {
		_, _ = c.receive() // it says no more
		dismiss()
	})
	admitted.Lock()
	err := k.admit(ctx)
	admitted.Unlock()
	c.finish(err)
	if k.Admission == Placed { // a shared job may yet wait for other members
		time.AfterFunc(k.Task.TimeLimit+killAfter, dismiss)
	}
}

// runFor runs a command whose input and output are at the other end of c.
func (k *keeper) runFor(ctx context.Context, c *channel, command []string) error {
	cmd := k.command(ctx, command...)
	cmd.Stdout, cmd.Stderr = channelWriter{c, false}, channelWriter{c, true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	go func() { // ends when the caller closes c
		defer stdin.Close()
		_ = c.awaitEnd(stdin, io.Discard)
	}()
	return cmd.Run()
}
