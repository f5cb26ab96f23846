package testbed

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// SmallModel is the model that .ci/install-engines puts beside the engines.
const SmallModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// EnginesDir returns the folder that .ci/install-engines has filled.
func EnginesDir(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("INFERSWEEP_ENGINES")
	if dir == "" {
		tb.Skip("needs INFERSWEEP_ENGINES, the folder that .ci/install-engines fills")
	}
	return dir
}

// Engine returns the variables under which "vllm", "sglang" or "dynamo"
// is on the PATH, finds [SmallModel], and reports nothing to its makers.
func Engine(tb testing.TB, name string) []string {
	tb.Helper()
	dir := EnginesDir(tb)
	return []string{
		"PATH=" + filepath.Join(dir, name, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HF_HUB_CACHE=" + filepath.Join(dir, "hub"),
		"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1",
	}
}

// RunIsolated runs a test's body in a network namespace that has only loopback.
// A namespace belongs to a process, so the test program is started again there
// for this one test. It needs root.
func RunIsolated(t *testing.T, body func(*testing.T)) {
	t.Helper()
	Slow(t)
	const marker = "INFERSWEEP_TEST_ISOLATED"
	if os.Getenv(marker) != "" {
		body(t)
		return
	}
	if os.Geteuid() != 0 {
		t.Skip("needs root, for a network namespace")
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var pattern []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(name)+"$")
	}
	cmd := exec.CommandContext(t.Context(), Program(t, "unshare"), "--net", "sh", "-c", `"$0" link set lo up && exec "$@"`,
		Program(t, "ip"), program, "-test.v", "-test.run="+strings.Join(pattern, "/"))
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") { // a flag of the tests' own
			cmd.Args = append(cmd.Args, "-"+f.Name+"="+f.Value.String())
		}
	})
	cmd.Env = append(os.Environ(), marker+"=1")
	output, err := cmd.CombinedOutput()
	t.Logf("in the namespace:\n%s", output)
	switch {
	case err != nil:
		t.Fatal(err)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skip("skipped in the namespace")
	case !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Fatal("the test did not run in the namespace")
	}
}
