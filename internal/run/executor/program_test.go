package executor

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestOnlyThisVersionsBuildForAPlatformIsItsWorker(t *testing.T) {
	self, _ := os.Executable()
	if got, err := Program(ThisPlatform()); got != self || err != nil {
		t.Errorf("for this platform: %s, %v", got, err)
	}
	builds, other := t.TempDir(), PlatformOf("Linux", "riscv64")
	t.Setenv(BuildsVariable, builds)
	path := filepath.Join(builds, "infersweep-linux-riscv64")
	if _, err := Program(other); !strings.Contains(diag.Fix(err), "GOARCH=riscv64 go build -o "+path) {
		t.Errorf("with no build: %v, %s", err, diag.Fix(err))
	}
	if err := os.Symlink(self, path); err != nil {
		t.Fatal(err)
	}
	if _, err := Program(other); err == nil || !strings.Contains(err.Error(), "is for "+ThisPlatform().String()) {
		t.Errorf("with a misnamed build: %v", err)
	}
	build := func(version string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: []debug.BuildSetting{{Key: "GOOS", Value: "linux"}, {Key: "GOARCH", Value: "arm64"}}}
	}
	arm := PlatformOf("Linux", "aarch64")
	if checkBuild(build("v1.0.0"), build("v1.0.0"), arm) != nil || checkBuild(build("v1.0.1"), build("v1.0.0"), arm) == nil {
		t.Error("only the same version must pass")
	}
}

func TestEachInputHasAPlaceOfItsOwnInTheProject(t *testing.T) {
	seen := map[string]bool{}
	for _, input := range []string{"data/x", "/data/x", "../data/x", "/other/x"} {
		staged := StagedPath(input)
		if seen[staged] || !filepath.IsLocal(staged) || filepath.Base(staged) != "x" || StagedPath(staged) != staged {
			t.Errorf("%s lies at %s", input, staged)
		}
		seen[staged] = true
	}
}
