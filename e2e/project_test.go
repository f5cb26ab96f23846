package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/infersweep/infersweep/internal/cli"
	"github.com/infersweep/infersweep/internal/run/executor/local"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// TestMain puts this test binary on the PATH as "infersweep".
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"infersweep":  func() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
		"test-router": router,
	})
}

var gitIdentity = []string{"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com"}

// A project is a folder, and every process that was started in it.
type project struct {
	testing.TB
	dir string
	// env's first variable marks those processes, which all inherit it.
	env     []string
	configs string
	// patience is the longest wait for anything.
	patience time.Duration
}

// parallel runs a slow test beside others. Such tests mostly wait, and share
// nothing: each has its own folders, ports, GPU locks and servers.
func parallel(t *testing.T) {
	t.Helper()
	testbed.Slow(t)
	t.Parallel()
}

// newProject returns an empty project, or skips the test under -short. When the
// test ends, none of its processes may be left, and none may have had a data race.
func newProject(tb testing.TB, env ...string) *project {
	tb.Helper()
	testbed.Slow(tb)
	races := filepath.Join(tb.TempDir(), "race")
	p := &project{TB: tb, dir: filepath.Join(tb.TempDir(), "Zoë's 5% 実験")} // a name that needs quoting everywhere
	p.patience = 4 * time.Minute
	p.check(os.Mkdir(p.dir, 0o755))
	p.env = append([]string{"INFERSWEEP_TEST=" + p.dir, "GORACE=atexit_sleep_ms=0 log_path=" + strconv.Quote(races),
		"INFERSWEEP_GSM8K_URL=none", "HF_HUB_OFFLINE=1", "HF_HUB_CACHE=" + filepath.Join(p.dir, "hub"),
		local.LockDirVariable + "=" + tb.TempDir()}, env...) // each project has a machine of its own
	tb.Cleanup(func() {
		defer func() {
			for pid := range p.processes() {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}()
		p.await("all processes to end", func() bool { return tb.Failed() || len(p.processes()) == 0 })
		logs, _ := filepath.Glob(races + ".*")
		for _, log := range logs {
			tb.Error(p.read(log))
		}
	})
	return p
}

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.Helper()
	path := filepath.Join(p.dir, name)
	p.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)))
}

func (p *project) read(path string) string {
	p.Helper()
	data, err := os.ReadFile(path)
	p.check(err)
	return string(data)
}

// quick is a recipe for a simulated engine whose points take a moment.
func quick(args ...string) string {
	return fmt.Sprintf("args: [--ttft=5ms, --tpot=2ms, %s]\nbench: {num-prompts: '${4 * conc}', num-warmups: '${conc}'}\n", strings.Join(args, ", "))
}

// add gives the project a config of pool "box", with one search-space item.
func (p *project) add(key, item, recipe string) {
	p.Helper()
	nodes := "multinode: false"
	if strings.Contains(item, "prefill") {
		nodes = "multinode: true, disagg: true, kv-p2p-transfer: sim"
	}
	p.configs += fmt.Sprintf(`%s: {image: none, model: %[1]s, model-prefix: %[1]s, precision: fp8, framework: sim, runner: box, %s,
  scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{%s}]}]}}
`, key, nodes, item)
	p.write("configs/test-master.yaml", p.configs)
	p.write("configs/runners.yaml", "labels: {box: [localhost]}")
	p.write("recipes/"+key+".yaml", recipe)
}

// A call is a command that has been started.
type call struct {
	*exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// start runs a program in the project, in a process group of its own as a shell would.
func (p *project) start(program string, args ...string) *call {
	p.Helper()
	c := &call{Cmd: exec.Command(program, args...), done: make(chan struct{})}
	c.Dir, c.Env = p.dir, append(os.Environ(), p.env...)
	c.Stdout, c.Stderr, c.SysProcAttr = &c.stdout, &c.stderr, &syscall.SysProcAttr{Setpgid: true}
	p.check(c.Start())
	go func() {
		_ = c.Wait() // the status is read by wait
		close(c.done)
	}()
	return c
}

func (c *call) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// interrupt is Ctrl-C, which reaches the whole foreground group.
func (c *call) interrupt() { _ = syscall.Kill(-c.Process.Pid, syscall.SIGINT) }

// kill ends the command and its children at once.
func (c *call) kill() { _ = syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }

func (p *project) wait(c *call, status int) *call {
	p.Helper()
	select {
	case <-c.done:
	case <-time.After(p.patience):
		p.Fatalf("waited in vain for %v; running: %v", c.Args, p.processes())
	}
	if got := c.ProcessState.ExitCode(); got != status {
		p.Fatalf("%v exited %d, want %d\n%s%s", c.Args, got, status, &c.stdout, &c.stderr)
	}
	return c
}

func (p *project) run(status int, args ...string) *call {
	p.Helper()
	return p.wait(p.start("infersweep", args...), status)
}

// report runs a command that prints a run's report.
func (p *project) report(status int, args ...string) sweep.Report {
	p.Helper()
	var r sweep.Report
	p.check(json.Unmarshal([]byte(p.run(status, append(args, "--format", "json")...).stdout.String()), &r))
	return r
}

// await calls ready until it is true. Most calls read many files, so they become
// rarer as the wait goes on, and leave the cores to what is awaited.
func (p *project) await(what string, ready func() bool) {
	p.Helper()
	began := time.Now()
	for !ready() {
		waited := time.Since(began)
		if waited > p.patience {
			p.Fatalf("waited in vain for %s; running: %v", what, p.processes())
		}
		time.Sleep(min(10*time.Millisecond+waited/10, 100*time.Millisecond))
	}
}

// files returns the content of the files of all runs that match a pattern under jobs/, by path.
func (p *project) files(pattern string) map[string]string {
	paths, _ := filepath.Glob(filepath.Join(p.dir, runfolder.RunsDir, "[0-9]*", "jobs", pattern))
	files := map[string]string{}
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			files[path] = string(data)
		}
	}
	return files
}

func (p *project) results() map[string]string { return p.files("*/*/" + runfolder.RecordFile) }

// processes returns the command lines of the project's live processes, by id.
// It finds them on Linux only.
func (p *project) processes() map[int][]string {
	found := map[int][]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environ, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if bytes.Contains(environ, []byte(p.env[0]+"\x00")) {
			line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			found[pid] = strings.Split(string(line), "\x00")
		}
	}
	return found
}

// pids returns the project's processes that run an infersweep command, in order.
func (p *project) pids(command string) []int {
	var pids []int
	for pid, args := range p.processes() {
		if len(args) > 1 && filepath.Base(args[0]) == "infersweep" && args[1] == command {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

func (p *project) contains(text string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.Errorf("missing %q in:\n%s", want, text)
		}
	}
}

// states sums up a report's jobs: "done 2, failed 0" is their states and measured points.
func (p *project) states(r sweep.Report, want string) {
	p.Helper()
	var got []string
	for _, job := range r.Jobs {
		got = append(got, fmt.Sprint(job.State, " ", job.Measured))
	}
	if strings.Join(got, ", ") != want {
		data, _ := json.MarshalIndent(r.Jobs, "", " ")
		p.Fatalf("jobs are %q, want %q\n%s", got, want, data)
	}
}
