//go:build upstream && linux

package benchmarks

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// floorArg makes the test binary act as the floor.
const floorArg = "floor"

func TestMain(m *testing.M) {
	var err error
	switch role := append(os.Args, "")[1]; role {
	case floorArg:
		err = readAndDiscard(strings.Join(os.Args[2:], " "))
	case serverArg:
		err = serve(os.Args[2], os.Args[3], os.Args[4])
	case spinArg:
		spin()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// readAndDiscard is the floor: a goroutine a stream, which sends one fixed
// request on a connection that it keeps, and looks at nothing but the end of
// each read. It reads no clock and keeps nothing.
func readAndDiscard(args string) error {
	var address string
	var l load
	if _, err := fmt.Sscan(args, &address, &l.streams, &l.requests, &l.tokens); err != nil {
		return err
	}
	body := fmt.Sprintf(`{"prompt":%q,"max_tokens":%d,"stream":true,"stream_options":{"include_usage":true}}`,
		strings.Repeat("word ", promptTokens), l.tokens)
	request := fmt.Appendf(nil, "POST /v1/completions HTTP/1.1\r\nHost: sim\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	conns := make([]net.Conn, l.streams)
	for i := range conns {
		var err error
		if conns[i], err = net.Dial("tcp", address); err != nil {
			return err
		}
	}
	var sent atomic.Int64
	var g errgroup.Group
	for _, c := range conns {
		g.Go(func() error {
			buf := make([]byte, 64<<10)
			for sent.Add(1) <= int64(l.requests) {
				if _, err := c.Write(request); err != nil {
					return err
				}
				for n := 0; !bytes.HasSuffix(buf[:n], []byte("0\r\n\r\n")); {
					var err error
					if n, err = c.Read(buf); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return g.Wait()
}
