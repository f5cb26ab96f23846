package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/run/executor/local"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// asNobody gives the project to a user who is not root, and returns what starts
// infersweep as that user.
func (p *project) asNobody() func(args ...string) *call {
	setpriv, program, id := testbed.Program(p, "setpriv"), p.openToOthers(), strconv.Itoa(testbed.Nobody)
	p.env = append(p.env, "HOME="+p.dir, local.LockDirVariable+"="+filepath.Join(p.dir, "locks"))
	p.check(filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, testbed.Nobody, testbed.Nobody)
	}))
	return func(args ...string) *call {
		return p.start(setpriv, append([]string{"--reuid=" + id, "--regid=" + id, "--clear-groups", program}, args...)...)
	}
}

func TestDocker(t *testing.T) {
	parallel(t)
	docker := testbed.Docker(t)

	t.Run("the engine runs in the image with its caches", func(t *testing.T) {
		p := newContainerProject(t, "docker", docker)
		p.addContained(testbed.Image, "")
		p.runContained()
	})

	t.Run("a cancel leaves no container", func(t *testing.T) {
		p := newContainerProject(t, "docker", docker)
		p.addContained(testbed.Image, hangSecondPoint, hangFault)
		run := p.start("infersweep", "run")
		p.await("a point", func() bool { return len(p.results()) == 1 || run.ended() })
		p.run(0, "runs", "cancel", "latest")
		p.wait(run, 1)
		p.states(p.report(0, "runs", "show"), "interrupted 1")
		if left := p.wait(p.start("docker", "ps", "--all", "--quiet"), 0).stdout.String(); left != "" {
			t.Errorf("containers left: %s", left)
		}
	})

	t.Run("a user who is not root keeps what the container wrote", func(t *testing.T) {
		p := newContainerProject(t, "docker", docker)
		p.addContained(testbed.Image, "")
		p.wait(p.asNobody()("run"), 0)
		var written []string
		p.check(filepath.Walk(p.dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Sys().(*syscall.Stat_t).Uid != testbed.Nobody {
				t.Errorf("%s is not the user's", path)
			}
			written = append(written, filepath.Base(path))
			return err
		}))
		p.contains(strings.Join(written, " "), "weights", "kernel", "at-home")
	})

	t.Run("another of root's servers on the port is not measured", func(t *testing.T) {
		p := newContainerProject(t, "docker", docker)
		p.addContained(testbed.Image, "")
		p.write("engine", "#!/bin/sh\necho $2 > \"$HF_HUB_CACHE/port\"\nexec sleep 600")
		start := p.asNobody()
		run := start("run")
		stop := p.takePort("hub/port", run) // root's, like the engine
		defer stop()
		p.contains(p.wait(run, 1).stderr.String(), "a process of user 0 listens on it")
	})

	t.Run("a fork is measured, and reaches nothing of the host's", func(t *testing.T) {
		testForkIsIsolated(t, testbed.Image, "container: docker, "+hostLibraries, docker)
	})

	t.Run("a fork's router reaches its workers", func(t *testing.T) {
		repo := botRepo(t, testbed.Image, ", container: docker, "+hostLibraries)
		w := newWorkflow(t, repo, docker)
		const workers = "{num-worker: 1, tp: 1, ep: 1, dp-attn: false}"
		config := strings.NewReplacer("multinode: false", "multinode: true, disagg: true, kv-p2p-transfer: sim", "tp: 1,", "prefill: "+workers+", decode: "+workers+",")
		propose(repo, "fork", steady(20)+`roles:
  router:
    command: [sh, -c, 'wget -qO /dev/null "$2" && echo "reached a worker"; exec "$0" sim --ttft=200ms --tpot=20ms --listen=$1', '${infersweep}', '${host}:${port}']
    args: [{each: decode, args: ['http://${host}:${port}/health']}]
`, map[string]string{"configs/test-master.yaml": config.Replace(repo.Git("show", "main:configs/test-master.yaml"))})
		comment, log := w.label(forgetest.Proposal{Number: 2, Author: "sam", Branch: "fork", Fork: true})
		w.contains(log+comment, "reached a worker")
		w.states(w.report(0, "runs", "show"), "done 2")
	})
}

// testForkIsIsolated has the bot measure a fork in an image.
func testForkIsIsolated(t *testing.T, image, pool string, env ...string) {
	repo := botRepo(t, image, ", "+pool)
	w := newWorkflow(t, repo, env...)
	propose(repo, "fork", `engine: [sh, -c, 'echo "shell $(readlink /bin/sh) $(readlink /proc/self/ns/net) $(readlink /proc/self/ns/ipc)"; env;
  touch "$HF_HUB_CACHE/poison"; touch "$XDG_CACHE_HOME/kernel" && echo compiled;
  exec "$0" sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1', '${infersweep}', '${port}']
bench: {tokenizer: none}
`, nil)
	comment, log := w.label(forgetest.Proposal{Number: 2, Author: "sam", Branch: "fork", Fork: true})
	w.contains(log+comment, "shell busybox net:[", "poison: Read-only file system", "compiled")
	for _, kind := range []string{"net", "ipc"} {
		if host, err := os.Readlink("/proc/self/ns/" + kind); err != nil || strings.Contains(log, host) {
			t.Errorf("the fork has the host's %s (%v)", host, err)
		}
	}
	if r := w.report(0, "runs", "show"); r.State != runfolder.StateDone || r.Valid+r.Suspect != 2 {
		t.Errorf("the run is %s: %+v", r.State, r.Jobs)
	}
}
