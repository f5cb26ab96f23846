package guard

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestAListenerThatTheGuardDidNotStartIsNamed(t *testing.T) {
	p, _ := start(t, Spec{Command: []string{"sleep", "600"}})
	if foreign, err := p.ForeignListener(t.Context()); foreign != "" || err != nil {
		t.Errorf("with no listener: %q, %v", foreign, err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(p.Ports[0]))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if foreign, err := p.ForeignListener(t.Context()); !strings.HasPrefix(foreign, fmt.Sprintf("process %d (", os.Getpid())) || err != nil {
		t.Errorf("got %q, %v", foreign, err)
	}
	if foreign := (Spec{}).foreignListener(t.Context(), p.Ports[0]); foreign != "" {
		t.Errorf("this process's own listener is %q", foreign)
	}
}

const socketTable = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:4E20 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 11 1
   1: 0100007F:4E20 0100007F:A000 01 00000000:00000000 00:00000000 00000000  1000        0 12 1
   2: 0100007F:4E21 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 13 1
   0: 00000000000000000000000000000000:4E20 00000000000000000000000000000000:0000 0A 0:0 0:0 0 0 0 14 1
`

func TestEverySocketThatSharesThePortIsFound(t *testing.T) {
	if got := fmt.Sprint(parseListeners(socketTable, 20000)); got != "map[socket:[11]:1000 socket:[14]:0]" {
		t.Errorf("got %s", got)
	}
}

func FuzzListeners(f *testing.F) {
	f.Add(socketTable)
	f.Fuzz(func(t *testing.T, table string) {
		if found := parseListeners(table, 20000); len(found) > strings.Count(table, ":4E20") {
			t.Errorf("got %v", found)
		}
	})
}
