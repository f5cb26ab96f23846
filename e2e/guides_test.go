package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each sh block of a guide is run in order, in one folder.
// A block that only starts a server is the reader's other terminal.
func TestEveryGuideCanBeFollowed(t *testing.T) {
	parallel(t)
	// What a reader is told to expect.
	promised := map[string][]string{
		"endpoint.md":    {"simulated", "$/month"},
		"team.md":        {"3 points in 1 boot", "Launch", "official"},
		"performance.md": {"max-batch=4", "KERNEL", "infersweep bench"},
		"change.md":      {"my-model-fp8-sim-sim", "Verdict: PASS", "the changelog is right"},
		"ssh.md":         {"1 machine", "queued as job 1 on gpu1", "simulated"},
		"maintainer.md":  {"improvement", "official"},
	}
	paths, _ := filepath.Glob("../docs/guides/*.md")
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "kubernetes.md" }) // TestKubernetes follows it, on its cluster
	if len(paths) != len(promised) {
		t.Fatalf("the guides are %v", paths)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, gitIdentity...)
			if filepath.Base(path) == "ssh.md" {
				p.withHosts(nil, "gpu1")
			}
			var printed strings.Builder
			engine := "no-engine-was-started"
			for _, block := range shellBlock.FindAllStringSubmatch(p.read(path), -1) {
				switch words := strings.Fields(block[1]); strings.Join(words[:2], " ") {
				case "infersweep sim":
					_, engine = p.serve(words[1:]...)
				case "infersweep serve":
					_, url := p.serve(words[1:]...)
					p.contains(p.get(url+"/api/v1/runs"), `"simulated":true`)
				default:
					script := strings.ReplaceAll(block[1], "http://localhost:8000", engine)
					c := p.wait(p.start("sh", "-ec", script), 0)
					printed.WriteString(c.stdout.String() + c.stderr.String())
				}
			}
			p.contains(printed.String(), promised[filepath.Base(path)]...)
		})
	}
}
