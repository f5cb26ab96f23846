package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Image is the name of the image that [Podman] makes.
const Image = "localhost/busybox:test"

// RootFS returns a folder that is the root of a busybox system. Its bash is
// busybox's shell.
func RootFS(tb testing.TB) string {
	tb.Helper()
	busybox, root := Program(tb, "busybox"), tb.TempDir()
	program, err := os.ReadFile(busybox)
	for _, dir := range []string{"bin", "proc", "sys", "dev", "tmp", "etc"} {
		err = errors.Join(err, os.Mkdir(filepath.Join(root, dir), 0o755))
	}
	for name, text := range map[string]string{"bin/busybox": string(program), "bin/bash": "#!/bin/sh\nexec sh \"$@\"\n", "etc/passwd": "", "etc/group": ""} {
		err = errors.Join(err, os.WriteFile(filepath.Join(root, name), []byte(text), 0o755))
	}
	names, listErr := exec.Command(busybox, "--list").Output()
	for name := range strings.FieldsSeq(string(names)) {
		_ = os.Symlink("busybox", filepath.Join(root, "bin", name)) // busybox lists itself too
	}
	if err = errors.Join(err, listErr); err != nil {
		tb.Fatal(err)
	}
	return root
}

// Podman gives the test a podman of its own, with one image made by [RootFS].
// The result is a PATH variable under which "podman" means that one. The test
// fails if it leaves a container.
func Podman(tb testing.TB) string {
	tb.Helper()
	podman := Program(tb, "podman")
	Program(tb, "runc")
	dir := shortTempDir(tb)
	var files syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	// Podman's default limits may exceed what this machine allows.
	conf := fmt.Sprintf("[containers]\ndefault_ulimits = [\"nofile=%[1]d:%[1]d\", \"nproc=4096:4096\"]\n", min(files.Max, 20000))
	script := fmt.Sprintf("#!/bin/sh\nCONTAINERS_CONF=%[2]s/conf exec %[1]s --root %[2]s/root --runroot %[2]s/run --tmpdir %[2]s/scratch "+
		"--storage-driver vfs --runtime runc --cgroup-manager=cgroupfs --events-backend=file \"$@\"\n", podman, dir)
	own := filepath.Join(dir, "bin", "podman")
	err = errors.Join(err, os.Mkdir(filepath.Dir(own), 0o755), os.WriteFile(own, []byte(script), 0o755), os.WriteFile(dir+"/conf", []byte(conf), 0o644))
	if err != nil {
		tb.Fatal(err)
	}
	if out, err := exec.Command("sh", "-c", `tar -C "$1" -c . | "$2" import - "$3"`, "sh", RootFS(tb), own, Image).CombinedOutput(); err != nil {
		tb.Fatalf("make the image: %v\n%s", err, out)
	}
	tb.Cleanup(func() {
		if left, _ := exec.Command(own, "ps", "--all", "--format={{.Names}}").Output(); len(left) > 0 {
			tb.Errorf("containers were left: %s", left)
			_ = exec.Command(own, "rm", "--all", "--force", "--time=0").Run()
		}
	})
	return "PATH=" + filepath.Dir(own) + ":" + os.Getenv("PATH")
}

// shortTempDir is a temporary folder for sockets, whose paths hold 107 bytes at most.
func shortTempDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "bed") //nolint:usetesting // TempDir's path is too long
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
