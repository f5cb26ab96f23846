package guard

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestARelayCarriesRequestsToAnEngineUntilItEnds(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "got ", r.URL.Path) }))
	defer engine.Close()
	_, enginePort, _ := net.SplitHostPort(engine.Listener.Addr().String())
	port, reservation, err := reservePort(lowPort, portCount)
	if err != nil {
		t.Fatal(err)
	}
	defer reservation.Close()
	dir := t.TempDir()
	socket, finish := filepath.Join(dir, "socket"), filepath.Join(dir, "finish")
	stop, err := openRelay(socket, port)
	if err := errors.Join(err, syscall.Mkfifo(finish, 0o600)); err != nil {
		t.Fatal(err)
	}
	defer stop()
	ended := make(chan error)
	go func() { ended <- Relay(socket, enginePort, []string{"sh", "-c", `cat "$0"; exit 3`, finish}) }()

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, path := range []string{"/a", "/b"} {
		response, err := client.Get("http://127.0.0.1:" + strconv.Itoa(port) + path)
		if err != nil {
			t.Error(err)
			break
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); string(body) != "got "+path || err != nil {
			t.Errorf("%s gave %q, %v", path, body, err)
		}
	}
	if err := os.WriteFile(finish, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("the relay ended with %v", err)
	}
}
