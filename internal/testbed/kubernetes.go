package testbed

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed kubernetes.sh
var clusterScript string

// imageScript makes the archive $2/image.tar of the image $3 from the folder $1.
const imageScript = `set -e; mkdir "$2/image"; cd "$2/image"; tar -C "$1" -cf layer.tar .
printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/bin"],"Cmd":["/bin/sleep","2147483647"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
	"$(dpkg --print-architecture)" "$(sha256sum layer.tar | cut -d' ' -f1)" >config.json
printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$3" >manifest.json
tar -cf ../image.tar .`

// A Cluster is a real Kubernetes of one node, n1, with 64 fake nvidia.com/gpu and
// one image, [Image]. Its network is its own.
type Cluster struct {
	tb testing.TB
	// Env makes "kubectl" mean this cluster, for a user named "user" who has no rights yet.
	Env []string

	dir string
	pid int
}

// Kubernetes gives the test a cluster of its own, from the parts that
// .ci/install-kubernetes put in the folder INFERSWEEP_KUBERNETES.
func Kubernetes(tb testing.TB) *Cluster {
	tb.Helper()
	parts := os.Getenv("INFERSWEEP_KUBERNETES")
	if parts == "" || os.Geteuid() != 0 {
		tb.Skip("needs root, and the folder of .ci/install-kubernetes in INFERSWEEP_KUBERNETES")
	}
	root := RootFS(tb)
	c := &Cluster{tb: tb, dir: shortTempDir(tb)}
	out, err := exec.Command("sh", "-c", imageScript, "sh", root, c.dir, Image).CombinedOutput()
	if err != nil {
		tb.Fatalf("make the image: %v\n%s", err, out)
	}
	c.start(parts)

	kubectl := fmt.Sprintf("#!/bin/sh\nexec nsenter --net=/proc/%d/ns/net %s/env/bin/kubectl \"$@\"\n", c.pid, parts)
	err = os.Mkdir(c.dir+"/bin", 0o755)
	if err == nil {
		err = os.WriteFile(c.dir+"/bin/kubectl", []byte(kubectl), 0o755)
	}
	if err != nil {
		tb.Fatal(err)
	}
	c.Env = []string{"PATH=" + c.dir + "/bin:" + os.Getenv("PATH"), "KUBECONFIG=" + c.dir + "/user.config", "KUBECACHEDIR=" + c.dir + "/cache"}
	return c
}

func (c *Cluster) start(parts string) {
	c.tb.Helper()
	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc", "bash", "-c", clusterScript, "bash", parts, c.dir)
	cmd.Env = append(os.Environ(), "KUBECACHEDIR="+c.dir+"/cache")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, _ := cmd.StdinPipe() // Start reports a lack of files too
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		c.tb.Fatal(err)
	}
	c.pid = cmd.Process.Pid
	stop := func() {
		_ = stdin.Close()
		_ = cmd.Wait() // its output says why it failed
	}
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		stop()
		c.tb.Fatalf("the cluster did not start:\n%s", &stderr)
	}
	c.tb.Cleanup(stop)
}

// Admin runs kubectl with all rights, and returns what it prints.
func (c *Cluster) Admin(stdin string, args ...string) (string, error) {
	cmd := exec.Command(c.dir+"/bin/kubectl", append([]string{"--kubeconfig=" + c.dir + "/admin.config", "--cache-dir=" + c.dir + "/cache"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %v: %w: %s", args, err, &stderr)
	}
	return string(out), nil
}

// KillAPIServer kills the cluster's API server, which starts again in some seconds.
func (c *Cluster) KillAPIServer() error {
	pid, err := os.ReadFile(filepath.Join(c.dir, "apiserver.pid"))
	if err != nil {
		return err
	}
	// The id is that of the cluster's own process namespace.
	namespace := fmt.Sprintf("--pid=/proc/%d/ns/pid_for_children", c.pid)
	return exec.Command("nsenter", namespace, "sh", "-c", `kill -KILL "$0"`, strings.TrimSpace(string(pid))).Run()
}
