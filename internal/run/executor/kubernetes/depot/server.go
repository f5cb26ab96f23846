package depot

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// A server is the depot.
type server struct {
	root string
	key  []byte
	// work counts the goroutines.
	work sync.WaitGroup

	mu    sync.Mutex
	tries map[string]*try // the current one of each job, by the job's name
}

// serve listens on the address host, or if that is "" on all, until ctx ends.
func serve(ctx context.Context, root, host string) error {
	s := &server{root: root, key: make([]byte, ed25519.SeedSize), tries: map[string]*try{}}
	rand.Read(s.key)
	config, err := remote.TLSConfig(s.key)
	if err != nil {
		return err
	}
	programs, err := net.Listen("tcp", net.JoinHostPort(host, programPort))
	if err != nil {
		return err
	}
	defer programs.Close()
	pods, err := tls.Listen("tcp", net.JoinHostPort(host, podsPort), config)
	if err != nil {
		return err
	}
	defer pods.Close()
	tickets, err := net.Listen("unix", socketPath(root))
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{hash}", s.sendProgram)
	web := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	s.work.Go(func() { _ = web.Serve(programs) }) // until it is closed
	s.work.Go(func() { s.accept(ctx, pods, s.meetPod) })
	s.work.Go(func() { s.accept(ctx, tickets, s.takeTicket) })
	<-ctx.Done()
	_, _, _ = web.Close(), pods.Close(), tickets.Close()
	s.work.Wait()
	return nil
}

// sendProgram answers anybody, since a build of this program is no secret.
func (s *server) sendProgram(w http.ResponseWriter, r *http.Request) {
	hash, err := hex.DecodeString(r.PathValue("hash"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	http.ServeFile(w, r, filepath.Join(s.root, "bin", hex.EncodeToString(hash), "infersweep"))
}

func (s *server) accept(ctx context.Context, listener net.Listener, handle func(context.Context, net.Conn)) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			remote.Pause(ctx, 100*time.Millisecond)
			continue
		}
		s.work.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			handle(ctx, conn)
		})
	}
}

// takeTicket answers once the job's earlier try can no longer write to its folder.
func (s *server) takeTicket(ctx context.Context, conn net.Conn) {
	var ticket Ticket
	if json.NewDecoder(conn).Decode(&ticket) != nil {
		return
	}
	ticket.Task = remote.AsStaged(s.root, ticket.Task)
	ctx, revoke := context.WithCancel(ctx)
	t := &try{Ticket: ticket, revoke: revoke, callers: make(chan caller), ended: make(chan struct{})}
	s.work.Go(func() { t.run(ctx) })
	s.mu.Lock()
	earlier := s.tries[ticket.Task.Name]
	s.tries[ticket.Task.Name] = t
	s.mu.Unlock()
	if earlier != nil {
		earlier.revoke()
		<-earlier.ended
	}
	_ = json.NewEncoder(conn).Encode(Receipt{Key: hex.EncodeToString(s.key), Arch: runtime.GOARCH}) // the run asks again
}

func (s *server) find(name string) *try {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tries {
		if t.Try == name {
			return t
		}
	}
	return nil
}

// meetPod returns when the depot has no more use for the connection.
func (s *server) meetPod(_ context.Context, conn net.Conn) {
	var g greeting
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // a stranger may have called
	if json.NewDecoder(conn).Decode(&g) != nil || conn.SetDeadline(time.Time{}) != nil {
		return
	}
	c := caller{Conn: conn, address: g.Address, dismissed: make(chan struct{})}
	t := s.find(g.Try)
	if t == nil {
		c.answer(replaced)
		return
	}
	callers := t.callers
	if g.Leaving {
		callers = nil
	}
	select {
	case callers <- c:
		<-c.dismissed
	case <-t.ended:
		if t.exit.Status == 0 && !g.Leaving {
			c.answer(replaced)
		} else {
			c.answer(t.exit)
		}
	}
}
