package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

// hostLibraries lets a test binary that is not static run in the test image.
const hostLibraries = "mounts: ['/lib:/lib:ro', '/lib64:/lib64:ro']"

// newContainerProject returns a project whose pool is this machine, with the
// runtime that the variable env names.
func newContainerProject(t *testing.T, runtime, env string) *project {
	p := newProject(t, env)
	p.write("infersweep.yaml", "pools: {box: {executor: local, container: "+runtime+", "+hostLibraries+"}}")
	return p
}

// addContained gives the project a config whose engine, in the image, says what it sees.
func (p *project) addContained(image, bench string, simArgs ...string) {
	p.env = append(p.env, "HF_TOKEN=hf_0123456789")
	p.write("engine", `#!/bin/sh
echo "shell: $(readlink /bin/sh), token: $HF_TOKEN, mode: $MODE"
touch "$HF_HUB_CACHE/weights" "$XDG_CACHE_HOME/kernel" "$HOME/at-home"
touch intruder
exec "$1" sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$2 `+strings.Join(simArgs, " "))
	p.add("key", twoPoints, "engine: [./engine, '${infersweep}', '${port}']\nenv: {MODE: 'a, $b', GORACE: atexit_sleep_ms=0}\nbench: {tokenizer: none, "+bench+"}")
	p.write("configs/test-master.yaml", strings.Replace(p.configs, "image: none", "image: '"+image+"'", 1))
}

func (p *project) runContained() {
	p.Helper()
	r := p.report(0, "run")
	p.states(r, "done 2")
	p.contains(p.read(r.Jobs[0].Log), "shell: busybox, token: [secret], mode: a, $b", "intruder: Read-only file system")
	kernels, _ := filepath.Glob(filepath.Join(p.dir, ".infersweep/compile-cache/*/kernel"))
	homes, _ := filepath.Glob(filepath.Join(p.dir, ".infersweep/compile-cache/*/home/at-home"))
	if _, err := os.Stat(filepath.Join(p.dir, "hub/weights")); err != nil || len(homes) != 1 || len(kernels) != 1 || len(r.Points[0].ImageDigest) != len("sha256:")+64 {
		p.Errorf("Hub cache: %v; compile cache: %v; digest: %q", err, kernels, r.Points[0].ImageDigest)
	}
}

func TestPodman(t *testing.T) {
	testbed.Slow(t)
	podman := testbed.Podman(t)
	const pool = "container: podman, " + hostLibraries

	t.Run("the engine runs in the image with its caches", func(t *testing.T) {
		p := newContainerProject(t, "podman", podman)
		p.addContained(testbed.Image, "")
		p.runContained()
	})

	t.Run("an eval asks the engine in the image", func(t *testing.T) {
		p := newContainerProject(t, "podman", podman)
		p.addContained(testbed.Image, "")
		p.write("recipes/key.yaml", p.read(p.dir+"/recipes/key.yaml")+"\neval: {max-tokens: 8}")
		if record := p.runEval(); !strings.HasPrefix(record.ImageDigest, "sha256:") {
			t.Errorf("the image's digest is %q", record.ImageDigest)
		}
	})

	t.Run("a project that cannot be mounted is refused", func(t *testing.T) {
		p := newContainerProject(t, "podman", podman)
		p.addContained(testbed.Image, "")
		p.check(os.Rename(p.dir, p.dir+":1"))
		p.dir += ":1"
		p.contains(p.run(1, "run").stderr.String(), "[cannot-mount]", "nothing was started")
	})

	t.Run("on Slurm the node gets the image", func(t *testing.T) {
		p := newSlurmProject(t, testbed.Slurm(t), pool)
		p.env = append(p.env, podman)
		p.addContained(testbed.Image, "")
		p.runContained()
	})

	t.Run("a fork is measured, and reaches nothing of the host's", func(t *testing.T) {
		testForkIsIsolated(t, testbed.Image, pool, podman)
	})

	for _, victim := range []string{"run", "worker", "guard"} {
		t.Run("a killed "+victim+" leaves no container", func(t *testing.T) {
			p := newContainerProject(t, "podman", podman)
			p.addContained(testbed.Image, hangSecondPoint, hangFault)
			run := p.start("infersweep", "run", "--retries", "0")
			p.await("a point", func() bool { return len(p.results()) == 1 || run.ended() })
			p.check(syscall.Kill(p.pids(victim)[0], syscall.SIGKILL))
			p.await("all processes to end", func() bool { return len(p.processes()) == 0 })
			if left := p.wait(p.start("sh", "-c", "podman ps --all --quiet"), 0).stdout.String(); left != "" {
				t.Errorf("containers left: %s", left)
			}
		})
	}
}

func TestApptainer(t *testing.T) {
	parallel(t)
	testbed.Program(t, "apptainer")
	p, images := newProject(t), t.TempDir()
	p.wait(p.start("apptainer", "--quiet", "build", "image.sif", testbed.RootFS(t)), 0)
	p.write("infersweep.yaml", "pools: {box: {executor: local, container: apptainer, container-options: [--no-privs], "+hostLibraries+"}}")
	p.addContained("image.sif", "")
	p.runContained()

	t.Run("a fork is isolated", func(t *testing.T) {
		p.check(os.Rename(filepath.Join(p.dir, "image.sif"), images+"/image.sif"))
		mounts := strings.Replace(hostLibraries, "[", "['"+images+"', ", 1)
		testForkIsIsolated(t, images+"/image.sif", "container: apptainer, container-options: [--no-privs], "+mounts)
	})
}
