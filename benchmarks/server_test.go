//go:build upstream && linux

package benchmarks

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/sim"
)

const (
	// serverArg makes the test binary act as the server, and spinArg as one of a crowd.
	serverArg, spinArg = "server", "spin"

	logFile, certificateFile = "served.jsonl", "certificate.pem"
)

func startServer(ctx context.Context, dir string, l load) (url string, stop func(), err error) {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", serverArg, l.ttft.String(), l.tpot.String(), l.protocol)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	// It logs a request before the response's last bytes, so a kill loses nothing.
	stop = func() { kill(cmd) }
	if url, err = bufio.NewReader(out).ReadString('\n'); err != nil {
		stop()
		return "", nil, fmt.Errorf("read the server's address: %w", err)
	}
	return strings.TrimSpace(url), stop, nil
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// serve runs the simulated engine on a fixed schedule, and prints its address.
func serve(ttft, tpot, protocol string) error {
	config := sim.Defaults()
	config.NoPrefixCache = true
	var faults [3]error
	config.TTFT, faults[0] = time.ParseDuration(ttft)
	config.TPOT, faults[1] = time.ParseDuration(tpot)
	config.Log, faults[2] = os.Create(logFile)
	err := errors.Join(faults[:]...)
	scheme := "http"
	if err == nil && protocol != "" {
		scheme = "https"
		config.TLS, err = selfSigned(protocol)
	}
	if err != nil {
		return err
	}
	server, err := sim.New(config)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("%s://%s\n", scheme, listener.Addr())
	return server.Serve(context.Background(), listener)
}

// selfSigned borrows httptest's certificate, and writes it for the client to trust.
func selfSigned(protocol string) (*tls.Config, error) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	return &tls.Config{Certificates: lender.TLS.Certificates, NextProtos: []string{protocol}}, os.WriteFile(certificateFile, certificate, 0o644)
}

// crowd starts four busy processes a core.
func crowd() (disperse func()) {
	var spinners []*exec.Cmd
	for range 4 * runtime.NumCPU() {
		cmd := exec.Command("/proc/self/exe", spinArg)
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if cmd.Start() == nil {
			spinners = append(spinners, cmd)
		}
	}
	return func() {
		for _, cmd := range spinners {
			kill(cmd)
		}
	}
}

func spin() {
	for end := time.Now().Add(3 * time.Minute); time.Now().Before(end); {
		runtime.KeepAlive(end)
	}
}
