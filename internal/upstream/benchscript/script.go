// Package benchscript knows the contract of upstream's benchmark scripts: where
// they lie in a checkout, what they read of it, and the variables that they get.
//
// All paths start at upstream's project root.
package benchscript

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"strings"
)

// The parts of a checkout that scripts depend on.
const (
	// Library is sourced by every script. A project that has it is a checkout of upstream.
	Library = "benchmarks/benchmark_lib.sh"
	// ClientDir holds the client of the fixed-length scripts.
	ClientDir = "utils/bench_serving"
	// AIPerfDir is the submodule with the client of the agentic scripts.
	AIPerfDir = "utils/aiperf"
	// MultiNodeDir holds the multi-node scripts and recipes.
	MultiNodeDir = "benchmarks/multi_node"
)

// ResultFile is the file that a script leaves in its workspace. Upstream's own
// name spells out the row, and can be too long for a file.
const ResultFile = "infersweep-result.json"

// A Name is what upstream's launchers make a script's path from.
type Name struct {
	ExpName, Precision, Framework, SpecDecoding string
	// Runner is the config's label, and not one of its nodes.
	Runner  string
	Agentic bool
}

func (n Name) stem() string {
	model, _, _ := strings.Cut(n.ExpName, "_")
	hardware, _, _ := strings.Cut(strings.TrimPrefix(n.Runner, "cluster:"), "-")
	return model + "_" + n.Precision + "_" + hardware
}

// SingleNodePaths returns where the script of a single-node row may be: first the
// one for its framework, then the one for any.
func (n Name) SingleNodePaths() []string {
	base := "benchmarks/single_node/" + scenarioFolder(n.Agentic) + n.stem()
	end := ".sh"
	if n.SpecDecoding == "mtp" {
		end = "_mtp.sh"
	}
	return []string{base + "_" + n.Framework + end, base + end}
}

// MultiNodePaths returns where the script of a multi-node row may be, best first.
func (n Name) MultiNodePaths() (paths []string) {
	folders := []string{MultiNodeDir + "/"}
	if n.Agentic {
		folders = []string{MultiNodeDir + "/agentic/", MultiNodeDir + "/"}
	}
	for _, folder := range folders {
		base := folder + n.stem() + "_" + n.Framework
		paths = append(paths, base+".sh", base+"-disagg.sh")
	}
	return paths
}

func scenarioFolder(agentic bool) string {
	if agentic {
		return "agentic/"
	}
	return "fixed_seq_len/"
}

// Digest hashes a script, its library and upstream's client.
func Digest(checkout fs.FS, script string) (string, error) {
	client, _ := fs.Glob(checkout, ClientDir+"/*.py")
	hash := sha256.New()
	for _, name := range append([]string{script, Library}, client...) {
		data, err := fs.ReadFile(checkout, name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(data))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
