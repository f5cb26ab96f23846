package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/local"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// TestMain lets the test binary stand in as the agent, and as a worker that runs
// the script in $WORK in its job's folder, on its job's last node.
func TestMain(m *testing.M) {
	var err error
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "agent":
		err = Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	case "worker":
		words := []string{"sh", "-c", os.Getenv("WORK")}
		if nodes, err := Nodes(context.Background()); err == nil {
			words = append(nodes[len(nodes)-1].Prefix, words...)
		}
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = args[2], os.Stdin, os.Stdout, os.Stderr
		err = cmd.Run()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
}

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || (err != nil) != (want == "") {
		t.Errorf("%s holds %.100q (%v), want %.100q", filepath.Base(path), got, err, want)
	}
}

func newTask(t *testing.T, name, work string) executor.Task {
	project := t.TempDir()
	task := executor.Task{
		Name: name, Project: project, Dir: filepath.Join(project, jobDirInProject(jobID{"7", name})),
		TimeLimit: time.Hour, Env: map[string]string{"WORK": work},
	}
	write(t, runfolder.JobPath(task.Dir), "{}")
	return task
}

// A countedStream counts the bytes of both directions.
type countedStream struct {
	net.Conn
	bytes atomic.Int64
}

func (s *countedStream) Read(data []byte) (int, error) {
	n, err := s.Conn.Read(data)
	s.bytes.Add(int64(n))
	return n, err
}

func (s *countedStream) Write(data []byte) (int, error) {
	s.bytes.Add(int64(len(data)))
	return s.Conn.Write(data)
}

// directLink reaches an agent in this process.
func directLink(t *testing.T) (link *Link, root string, stream *countedStream) {
	ours, theirs := net.Pipe()
	root, stream = t.TempDir(), &countedStream{Conn: ours}
	served := make(chan error)
	go func() { served <- Serve(context.Background(), root, theirs, theirs) }()
	link = NewDirectLink("far", stream)
	t.Cleanup(func() { must(t, link.Close(), <-served) })
	return link, root, stream
}

func TestAnInputIsSentOnceAndAgainIfAJobChangesIt(t *testing.T) {
	link, root, stream := directLink(t)
	large, outside := strings.Repeat("x", 2*chunkSize), filepath.Join(t.TempDir(), "data")
	write(t, outside+"/real", large)
	must(t, os.Symlink("real", outside+"/link"), os.Symlink(".", outside+"/loop"), os.Symlink("nothing", outside+"/broken"))
	for i, wantSent := range []bool{true, false, true} {
		task := newTask(t, fmt.Sprint(i), "")
		task.Inputs = []string{outside}
		stream.bytes.Store(0)
		must(t, link.Stage(t.Context(), task))
		if copies := stream.bytes.Load() / int64(len(large)); (copies == 1) != wantSent || copies > 1 {
			t.Errorf("job %d sent the input %d times", i, copies)
		}
		far := AsStaged(root, task)
		copied := filepath.Join(far.Project, far.Inputs[0], "link")
		expectFile(t, copied, large)
		if i == 1 {
			write(t, copied, "spoiled")
		}
	}
}

func TestADamagedInputIsRefused(t *testing.T) {
	link, root, _ := directLink(t)
	must(t, os.Mkdir(root+"/blobs", 0o755))
	err := link.call(t.Context(), "Put", []chunk{{Blob: strings.Repeat("0", 64), Data: []byte("a"), Last: true}}, new(none))
	if left, _ := os.ReadDir(root + "/blobs"); err == nil || len(left) > 0 {
		t.Errorf("got %v, and the blobs %v", err, left)
	}
}

func TestCollectingMirrorsAJobButKeepsItsResults(t *testing.T) {
	link, root, stream := directLink(t)
	task := newTask(t, "a", "")
	far := AsStaged(root, task).Dir
	must(t, link.Stage(t.Context(), task))
	const valid, failed = `{"verdict": "valid"}`, `{"verdict": "failed"}`
	boot := strings.Repeat("boot\n", 100_000)
	for name, text := range map[string]string{
		"engine.log": boot, "status.json": "{}", "good/eval.json": valid, "bad/eval.json": failed, "job.json": "changed", "workspace/big": "x", "scratch/raw.gz": "x",
	} {
		write(t, filepath.Join(far, name), text)
	}
	must(t, os.Symlink("/etc/hostname", far+"/link.log"), link.Collect(t.Context(), task))
	for name, want := range map[string]string{"engine.log": boot, "status.json": "{}", "bad/eval.json": failed, "job.json": "{}", "workspace/big": "", "scratch/raw.gz": "", "link.log": ""} {
		expectFile(t, filepath.Join(task.Dir, name), want)
	}

	write(t, far+"/engine.log", boot+"more")
	write(t, far+"/good/eval.json", failed)
	must(t, os.RemoveAll(far+"/bad"))
	stream.bytes.Store(0)
	must(t, link.Collect(t.Context(), task))
	if n := stream.bytes.Load(); n > 10_000 {
		t.Errorf("four more bytes of a log took %d", n)
	}
	for name, want := range map[string]string{"engine.log": boot + "more", "good/eval.json": valid, "bad/eval.json": ""} {
		expectFile(t, filepath.Join(task.Dir, name), want)
	}

	write(t, far+"/engine.log", "a new try: "+boot)
	must(t, link.Collect(t.Context(), task), link.Remove(t.Context(), task), link.Collect(t.Context(), task))
	expectFile(t, task.Dir+"/engine.log", "a new try: "+boot)
	if left, _ := os.ReadDir(root + "/jobs"); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestARefusedRecordIsKeptAsNoResult(t *testing.T) {
	link, root, _ := directLink(t)
	task := newTask(t, "a", "")
	task.CheckRecord = func(name string, data []byte) error {
		_, err := os.Stat(filepath.Join(task.Dir, filepath.Dir(name), string(data)))
		return err
	}
	far := AsStaged(root, task).Dir
	must(t, link.Stage(t.Context(), task))
	for name, text := range map[string]string{
		"good/result.json": "z", "good/z": "z", "bad/result.json": "x", "loud/EVAL.JSON": "x", "attempts/1-bad/result.json": "x",
	} {
		write(t, filepath.Join(far, name), text)
	}
	must(t, link.Collect(t.Context(), task), os.RemoveAll(far+"/bad"), link.Collect(t.Context(), task))
	for name, want := range map[string]string{
		"good/result.json": "z", "bad/result.json": "", "bad/result.json.refused": "x", "loud/EVAL.JSON": "", "attempts/1-bad/result.json": "x",
	} {
		expectFile(t, filepath.Join(task.Dir, name), want)
	}
}

func TestARecordComesAfterItsPointsOtherFiles(t *testing.T) {
	changed, _ := compare([]farFile{{Name: "p/eval.json"}, {Name: "p/result.json"}, {Name: "p/samples.jsonl"}}, nil)
	if changed[0].Name != "p/samples.jsonl" || len(changed) != 3 {
		t.Errorf("the order is %v", changed)
	}
}

func TestAListingThatCouldDoHarmIsRefused(t *testing.T) {
	for _, f := range []farFile{
		{Name: "../x"}, {Name: "/x"}, {Name: "p/../job.json"}, {Name: "JOB.json"}, {Name: "lock"}, {Name: "."}, {Name: "a\x1b[2J"},
		{Name: "x", Size: -1}, {Name: "p/result.json", Size: runfolder.MaxFileSize + 1}, {Name: "x.csv", Size: 1<<63 - 1},
	} {
		if check([]farFile{{Name: "first", Size: 1}, f}) == nil {
			t.Errorf("%+v passed", f)
		}
	}
	logs := []farFile{{Name: "engine.log", Size: 1 << 40}}
	if err := check(logs); err != nil || logs[0].Size != maxLogSize {
		t.Errorf("an endless log gave %v, %v", logs, err)
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("p/result.json")
	f.Add("p/../../x")
	f.Fuzz(func(t *testing.T, name string) {
		if path := filepath.Join("/job", name); check([]farFile{{Name: name}}) == nil && (!strings.HasPrefix(path, "/job/") || path == "/job/job.json") {
			t.Errorf("%q passed", name)
		}
	})
}

// shellLink reaches this machine through sh, as ssh would reach another.
func shellLink(t *testing.T, root string) *Link {
	testbed.Slow(t)
	t.Setenv(local.LockDirVariable, t.TempDir())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	link := NewLink("far", root, func(script string) *exec.Cmd { return exec.Command("sh", "-c", "printf Welcome; "+script) })
	t.Cleanup(func() { must(t, link.RemoveRun(context.Background(), "7"), link.Close()) })
	return link
}

func awaitPhase(t *testing.T, link *Link, task executor.Task, phase Phase) (state State) {
	t.Helper()
	for state.Phase = Staged; state.Phase < phase; {
		var err error
		state, err = link.Await(t.Context(), task, state)
		must(t, err)
	}
	return state
}

func TestAJobEndsAsItsKeeperSays(t *testing.T) {
	link := shellLink(t, filepath.Join(t.TempDir(), "it's far"))
	for _, tc := range []struct {
		name, work string
		limit      time.Duration
		want       executor.Outcome
	}{
		{"done", "true", time.Hour, executor.Outcome{}},
		{"crashed", "false", time.Hour, executor.Outcome{Problem: "the worker exited with status 1", Machine: true}},
		{"forgotten", "cat", 200 * time.Millisecond, executor.Outcome{Problem: "the job was stopped at its deadline of 200ms"}},
	} {
		task := newTask(t, tc.name, tc.work)
		task.TimeLimit = tc.limit
		must(t, link.Stage(t.Context(), task), Start(t.Context(), task, []Member{{Link: link}}, Placed), link.Close())
		if got := awaitPhase(t, link, task, Ended).Outcome; got != tc.want {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
	}
}

func TestSharedJobsStartInOrderOnceTheyAreAwaited(t *testing.T) {
	link := shellLink(t, t.TempDir())
	first, second := newTask(t, "first", "cat"), newTask(t, "second", `printf "$CUDA_VISIBLE_DEVICES" >gpus.log`)
	second.GPUs, second.Pool.GPUsPerNode = 2, 4
	for _, task := range []executor.Task{first, second} {
		must(t, link.Stage(t.Context(), task), Start(t.Context(), task, []Member{{Link: link}}, Shared))
	}
	awaitPhase(t, link, second, Queued)
	if state, err := link.State(t.Context(), first); state.Phase != Queued || err != nil {
		t.Errorf("a job that nobody awaits is %+v, %v", state, err)
	}
	awaitPhase(t, link, first, Running)
	if state, err := link.State(t.Context(), second); state.Phase != Queued || err != nil {
		t.Errorf("the job behind a running one is %+v, %v", state, err)
	}
	must(t, link.Cancel(t.Context(), first))
	awaitPhase(t, link, second, Ended)
	must(t, link.Collect(t.Context(), second))
	expectFile(t, second.Dir+"/gpus.log", "0,1")
}

func TestOnlyAJobsOwnKeyRunsCommandsOnItsPeer(t *testing.T) {
	peerRoot := t.TempDir()
	members := []Member{{shellLink(t, t.TempDir()), "127.0.0.1"}, {shellLink(t, peerRoot), "127.0.0.1"}}
	task := newTask(t, "a", `echo "$SECRET in $(pwd -P)"; echo complaint >&2`)
	task.Env["SECRET"] = "a secret"
	must(t, members[0].Link.Stage(t.Context(), task), members[1].Link.Stage(t.Context(), task), Start(t.Context(), task, members, Shared))

	peer, err := (&agent{root: peerRoot}).site(idOf(task)).state(1)
	must(t, err)
	if c, err := dialPeer(t.Context(), fmt.Sprint("127.0.0.1:", peer.Port), bytes.Repeat([]byte{1}, 32), message{Command: []string{"true"}}); err == nil {
		t.Errorf("another key was let in: %v", c.awaitEnd(io.Discard, io.Discard))
	}

	if state := awaitPhase(t, members[0].Link, task, Ended); state.Outcome.Problem != "" {
		t.Error(state.Outcome.Problem)
	}
	must(t, members[0].Link.Collect(t.Context(), task))
	said, _ := os.ReadFile(runfolder.WorkerLogPath(task.Dir))
	if !strings.Contains(string(said), "a secret in ") || !strings.Contains(string(said), peerRoot) || !strings.Contains(string(said), "complaint") {
		t.Errorf("the peer said %q", said)
	}
}

func TestALinkSaysWhyItFails(t *testing.T) {
	for script, want := range map[string]string{
		"echo 'Permission denied' >&2; exit 255": "cannot reach far: Permission denied",
		"echo infersweep-on Plan9 mips; cat":     "a build of infersweep for plan9-mips",
	} {
		link := NewLink("far", "root", func(string) *exec.Cmd { return exec.Command("sh", "-c", script) })
		if _, err := link.Describe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
