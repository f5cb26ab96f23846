package sim

import (
	"context"
	"net"
	"testing"
	"time"
)

func TestArrivalIsBeforeALateRead(t *testing.T) {
	const late = 20 * time.Millisecond
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer l.Close()
	l = stampArrivals(l)
	client, err := net.Dial("tcp", l.Addr().String())
	must(err)
	defer client.Close()
	server, err := l.Accept()
	must(err)
	defer server.Close()
	// The kernel starts stamping a moment after the first socket asks for it.
	for range 500 {
		_, err := client.Write([]byte("x"))
		must(err)
		sent := time.Now()
		time.Sleep(late)
		_, err = server.Read(make([]byte, 1))
		must(err)
		if arrival(context.WithValue(t.Context(), connKey{}, server)).Sub(sent).Abs() < late/2 {
			return
		}
	}
	t.Error("every arrival had the time of its read")
}
