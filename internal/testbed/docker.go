package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// dockerdScript starts the daemon in a mount namespace of its own, with an empty
// /run, so that it neither meets the machine's containerd nor leaves mounts behind.
// It has no bridge and sets no firewall rule.
const dockerdScript = `mount -t tmpfs run /run && exec dockerd --config-file "$1/daemon.json" --host "unix://$1/docker.sock" \
	--data-root "$1/data" --exec-root "$1/exec" --pidfile "$1/pid" --group root \
	--bridge=none --iptables=false --ip-forward=false --ip-masq=false >"$1/log" 2>&1`

// Docker gives the test a Docker engine of its own, with one image, [Image], made
// by [RootFS]. Its containers can have the host's network or none. The result is
// the DOCKER_HOST variable that names it, which root and [Nobody] may use. The test fails
// if it leaves a container.
func Docker(tb testing.TB) string {
	tb.Helper()
	for _, program := range []string{"dockerd", "docker", "unshare"} {
		Program(tb, program)
	}
	if os.Geteuid() != 0 {
		tb.Skip("needs root, to start a Docker engine")
	}
	root, dir := RootFS(tb), shortTempDir(tb)
	host := "unix://" + dir + "/docker.sock"
	docker := func(args ...string) *exec.Cmd {
		return exec.Command("docker", append([]string{"--host", host}, args...)...)
	}
	// Docker 20.10 would write its key to /etc/docker.
	if err := os.WriteFile(dir+"/daemon.json", fmt.Appendf(nil, `{"deprecated-key-path": %q}`, dir+"/key.json"), 0o644); err != nil {
		tb.Fatal(err)
	}
	daemon := exec.Command("unshare", "--mount", "sh", "-c", dockerdScript+" --oom-score-adjust=0", "sh", dir)
	if err := daemon.Start(); err != nil {
		tb.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = daemon.Wait() // its log says why
		close(ended)
	}()
	tb.Cleanup(func() {
		left, _ := docker("ps", "--all", "--format={{.Names}}").Output()
		for name := range bytes.FieldsSeq(left) {
			tb.Errorf("the container %s was left", name)
			_ = docker("rm", "--force", string(name)).Run()
		}
		_ = daemon.Process.Signal(syscall.SIGTERM)
		<-ended
	})
	for deadline := time.After(2 * time.Minute); docker("version").Run() != nil; {
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-ended:
		case <-deadline:
		}
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		tb.Fatalf("dockerd did not start:\n%s", log)
	}
	out, err := exec.Command("sh", "-c", `tar -C "$1" -c . | docker --host "$2" import - "$3"`, "sh", root, host, Image).CombinedOutput()
	if err = errors.Join(err, os.Chmod(dir, 0o755), os.Chown(dir+"/docker.sock", Nobody, 0)); err != nil {
		tb.Fatalf("make the image: %v\n%s", err, out)
	}
	return "DOCKER_HOST=" + host
}
