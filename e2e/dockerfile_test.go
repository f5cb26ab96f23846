package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed"
)

// baseImages makes the two images that the Dockerfile starts from, since tests
// reach no registry. Both are the Debian system in $1, and the first also has
// this machine's Go and its downloaded modules. GOGC and GOFLAGS there only make
// the compiler quicker.
const baseImages = `set -e -o pipefail
tar -C "$1" -c . | docker import --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin' - debian:12-slim
container=$(docker create debian:12-slim true)
docker cp "$(go env GOROOT)/." "$container:/usr/local/go"
docker cp "$(go env GOMODCACHE)/cache/download" "$container:/modules"
docker commit --change 'ENV PATH=/usr/local/go/bin:/usr/bin GOPROXY=file:///modules GOGC=400 GOFLAGS=-gcflags=all=-l' "$container" golang:1.26
docker rm "$container"`

func TestDockerfileBuildsAnImageThatRunsASweep(t *testing.T) {
	debian := os.Getenv("INFERSWEEP_DEBIAN_ROOT")
	if debian == "" {
		t.Skip("needs INFERSWEEP_DEBIAN_ROOT, a Debian system with git, as .ci/run makes it")
	}
	parallel(t)
	p := newProject(t, testbed.Docker(t))
	p.patience = 15 * time.Minute
	docker := func(args ...string) string {
		p.Helper()
		return p.wait(p.start("docker", args...), 0).stdout.String()
	}
	p.wait(p.start("bash", "-c", baseImages, "bash", debian), 0)
	docker("build", "--force-rm", "--network=none", "--tag=infersweep", testbed.Root(t))

	run := []string{"run", "--rm", "--network=none"}
	p.contains(docker(append(run, "infersweep")...), "Continuous benchmarking")
	inside := docker(append(run, "--entrypoint=sh", "infersweep", "-ec",
		"id -u; ls /usr/share/doc/infersweep; infersweep init --engine sim --model m --precision fp8; infersweep run --conc 1")...)
	if !strings.HasPrefix(inside, "10001\n") {
		t.Errorf("the image does not run as its own user:\n%s", inside)
	}
	p.contains(inside, "LICENSE", "THIRD-PARTY-NOTICES.txt", "Tok/s/GPU", "(simulated)")
}
