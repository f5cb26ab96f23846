// Package depot is what runs inside a Kubernetes cluster.
//
// A run keeps one small pod without GPUs in each pool, the depot. The run stages
// jobs there and collects them from there. A job's pods fetch this program from the
// depot and call it. Once all have called, the depot stages the job on them, starts
// it, and copies its files as they appear. So a queued job starts, and a finished
// one frees its GPUs, while the user's machine is away.
//
// The depot holds a job's secrets in memory. It and the pods talk over TLS, and
// accept only the depot's own key.
package depot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// Root is the folder of ours in every pod.
const Root = "/infersweep"

// The variables of a job's pod.
const (
	AddressVariable    = "INFERSWEEP_DEPOT"
	KeyVariable        = "INFERSWEEP_DEPOT_KEY"
	ProgramVariable    = "INFERSWEEP_SHA256"
	TryVariable        = "INFERSWEEP_TRY"
	OwnAddressVariable = "INFERSWEEP_POD_IP"
)

// The exit statuses of a job's pod that are no fault of the job.
const (
	// ExitMachine means that another try may succeed.
	ExitMachine = 69
	// ExitIncomplete means that the pod gave its GPUs back, since the job's other pods did not come.
	ExitIncomplete = 75
)

// The depot's ports.
const (
	programPort = "7470"
	podsPort    = "7471"
)

// AwaitScript is the command of the depot's pod. It becomes this program once that has arrived.
const AwaitScript = `trap exit TERM
while :; do
  for program in ` + Root + `/bin/*/infersweep; do
    [ -x "$program" ] && exec "$program" pod depot
  done
  sleep 0.2
done`

// JoinScript is the command of a job's pod. It gets this program with whichever tool the image has.
const JoinScript = `trap 'exit 69' TERM
host=$` + AddressVariable + ` hash=$` + ProgramVariable + ` program=` + Root + `/infersweep
case $host in *:*) url=[$host];; *) url=$host;; esac
url=http://$url:` + programPort + `/$hash
by_curl() { curl -gfsS -m 300 --connect-timeout 10 --noproxy '*' "$url"; }
by_wget() { http_proxy= timeout 300 wget -qO- "$url"; }
by_bash() { timeout 300 bash -c 'exec 3<>"/dev/tcp/$0/` + programPort + `" && printf "GET /$1 HTTP/1.0\r\n\r\n" >&3 && while read -r line <&3 && [ ${#line} -gt 1 ]; do :; done && cat <&3' "$host" "$hash"; }
for try in 1 2 3 4 5; do
  for get in by_curl by_wget by_bash; do
    $get >$program 2>/dev/null && echo "$hash  $program" | sha256sum -c >/dev/null && chmod +x $program && exec $program pod join
  done
  sleep 1
done
echo "cannot get infersweep from the run's depot at $url: that takes sha256sum, timeout, one of curl, wget and bash, and a network policy that lets the run's pods talk"
exit 69`

// A Ticket tells the depot which try of a job is the current one. It holds secrets.
type Ticket struct {
	// Try is the name of the Job.
	Try  string
	Task executor.Task
	// Gather is how long the first pod waits for the others.
	Gather time.Duration
}

// A Receipt is the depot's answer to a ticket.
type Receipt struct {
	// Key is the seed of the depot's key, in hexadecimal.
	Key string
	// Arch is the depot's processor.
	Arch string
}

// An Exit is the error of a pod that must end with a certain status.
type Exit struct {
	Status  int
	Message string
}

func (e Exit) Error() string { return e.Message }

// Main is the command `infersweep pod`.
func Main(ctx context.Context, task string, in io.Reader, out io.Writer) error {
	switch task {
	case "depot":
		return serve(ctx, Root, "")
	case "admit":
		return admit(ctx, Root, in, out)
	case "join":
		return joinFromPod(ctx)
	}
	return fmt.Errorf("a pod has no task %q", task)
}

func socketPath(root string) string { return filepath.Join(root, "tickets") }

// admit passes a ticket to the depot that runs in this pod, and its receipt back.
func admit(ctx context.Context, root string, in io.Reader, out io.Writer) error {
	var ticket Ticket
	if err := json.NewDecoder(in).Decode(&ticket); err != nil {
		return fmt.Errorf("read the ticket: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "unix", socketPath(root))
	for err != nil && remote.Pause(ctx, 20*time.Millisecond) { // it may be starting
		conn, err = dialer.DialContext(ctx, "unix", socketPath(root))
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	err = json.NewEncoder(conn).Encode(ticket)
	_, copyErr := io.Copy(out, conn)
	return errors.Join(err, copyErr)
}
