package executor

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// BuildsVariable names the folder with builds of this program for other
// platforms. Without it, they lie beside this program.
const BuildsVariable = "INFERSWEEP_BUILDS"

// A Platform is a system and a processor, by Go's names.
type Platform struct{ OS, Arch string }

// ThisPlatform returns the platform of this program.
func ThisPlatform() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

// PlatformOf returns the platform that uname describes with these words.
func PlatformOf(system, processor string) Platform {
	goNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	return Platform{strings.ToLower(system), cmp.Or(goNames[processor], processor)}
}

func (p Platform) String() string { return p.OS + "-" + p.Arch }

// Program returns the path of the build that is the worker on a platform. One of
// another version is refused, since it might measure in another way.
func Program(p Platform) (string, error) {
	self, err := os.Executable()
	if err != nil || p == ThisPlatform() {
		return self, err
	}
	path := filepath.Join(cmp.Or(os.Getenv(BuildsVariable), filepath.Dir(self)), "infersweep-"+filepath.Base(p.String()))
	ours, _ := debug.ReadBuildInfo()
	theirs, err := buildinfo.ReadFile(path)
	if err == nil {
		err = checkBuild(theirs, ours, p)
	}
	if err != nil {
		return "", diag.WithFix(fmt.Errorf("the worker needs a build of infersweep for %s: %w", p, err),
			"put that build of this release at %s, or make it from this version's source with: CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -o %[1]s ./cmd/infersweep", path, p.OS, p.Arch)
	}
	return path, nil
}

func checkBuild(theirs, ours *debug.BuildInfo, want Platform) error {
	if got := (Platform{setting(theirs, "GOOS"), setting(theirs, "GOARCH")}); got != want {
		return fmt.Errorf("the one found is for %s", got)
	}
	if theirs.Main.Path != ours.Main.Path || theirs.Main.Version != ours.Main.Version {
		return fmt.Errorf("the one found is %s %s, and this is %s", theirs.Main.Path, theirs.Main.Version, ours.Main.Version)
	}
	return nil
}

func setting(info *debug.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}
