//go:build upstream

package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/testbed"
)

// These tests need INFERSWEEP_UPSTREAM, a clone of upstream at the pinned
// commit, and a Python with PyYAML and pydantic: INFERSWEEP_PYTHON or python3.

var matrixMasters = []string{"configs/amd-master.yaml", "configs/nvidia-master.yaml"}

func upstreamGenerator(tb testing.TB) (clone, python, scripts string) {
	tb.Helper()
	clone = os.Getenv("INFERSWEEP_UPSTREAM")
	if clone == "" {
		tb.Fatal("set INFERSWEEP_UPSTREAM to a clone of upstream at the pinned commit")
	}
	return clone, cmp.Or(os.Getenv("INFERSWEEP_PYTHON"), "python3"), filepath.Join(clone, "utils", "matrix_logic")
}

// generatorLoop answers each line of arguments with what upstream's main
// printed and its exit status. It loads each set of master files once.
const generatorLoop = `
import contextlib, functools, io, json, sys
sys.path.insert(0, sys.argv[1])
import generate_sweep_configs as g
load = functools.lru_cache(2)(g.load_config_files)
g.load_config_files = lambda files: load(tuple(files))
for line in sys.stdin:
    sys.argv[1:], out, status, error = json.loads(line), io.StringIO(), 0, ""
    try:
        with contextlib.redirect_stdout(out): g.main()
    except SystemExit as e: status = e.code
    except Exception as e: status, error = 1, str(e)[:300]
    print(json.dumps({"status": status, "stdout": out.getvalue(), "error": error}), flush=True)
`

// againstGenerator returns a function that gives one call to both programs,
// and the count of outcomes so far.
func againstGenerator(t *testing.T) (compare func(args []string), outcomes map[string]int) {
	t.Helper()
	_, python, scripts := upstreamGenerator(t)
	cmd := exec.CommandContext(t.Context(), python, "-B", "-c", generatorLoop, scripts)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	calls, answers, outcomes := json.NewEncoder(in), json.NewDecoder(out), map[string]int{}
	return func(args []string) {
		var want struct {
			Status        int
			Stdout, Error string
		}
		if err := cmp.Or(calls.Encode(args), answers.Decode(&want)); err != nil {
			t.Fatalf("upstream's generator does not answer: %v", err)
		}
		status, stdout, stderr := runMatrix(args...)
		switch {
		case status != want.Status || stdout != want.Stdout:
			t.Errorf("%q: exit %d and %d bytes, want %d and %d\n%.1000s\n%s", args, status, len(stdout), want.Status, len(want.Stdout), stderr, want.Error)
		case stdout == "[]\n":
			outcomes["empty"]++
		default:
			outcomes[fmt.Sprint("exit ", status)]++
		}
	}, outcomes
}

// randomMatrixCall draws a call whose values mostly come from one config, so
// that its filters can pass together.
func randomMatrixCall(r *rand.Rand, c *catalog.Catalog, files []string) []string {
	one := func(words ...string) string { return words[r.IntN(len(words))] }
	a, b := c.Configs[r.IntN(len(c.Configs))], c.Configs[r.IntN(len(c.Configs))]
	conc := func() string {
		return one("-1", "0", "1", "3", "4", "8", "16", "24", "32", "64", "100", "128", "256", "1024", "5000")
	}
	args := append([]string{one("full-sweep", "full-sweep", "test-config"), "--config-files"}, files...)
	maybe := func(percent int, words ...string) {
		if r.IntN(100) < percent {
			args = append(args, words...)
		}
	}
	maybe(20, "--scenario-type", one("fixed-seq-len", "agentic-coding"))
	maybe(20, "--seq-lens", one("1k1k", "8k1k"), one("1k1k", "8k1k"))
	maybe(15, "--runner-node-filter", one("", "_0", "_1", "amds", "nv", "cluster", "-"))
	maybe(15, "--no-evals")
	maybe(20, "--evals-only")
	maybe(20, "--all-evals")
	if args[0] == "test-config" {
		cut := r.IntN(len(b.Key))
		args = append(args, "--config-keys", a.Key, one(b.Key, b.Key[:cut]+"*", "*"+b.Key[cut:], "*-fp[!4]-*", "[a-k]*-?200-*", b.Key[:cut]+"?"+b.Key[cut+1:]))
		maybe(40, "--conc", conc(), conc(), conc(), conc())
		return args
	}
	maybe(40, "--model-prefix", a.Key[:1+r.IntN(8)], b.ModelPrefix)
	maybe(25, "--precision", a.Precision)
	maybe(25, "--framework", a.Framework, b.Framework)
	maybe(25, "--runner-type", a.Runner, b.Runner)
	maybe(20, "--single-node")
	maybe(20, "--multi-node")
	maybe(30, "--step-size", one("1", "2", "3", "3", "4", "5", "7", "1000"))
	maybe(35, "--min-conc", conc())
	maybe(35, "--max-conc", conc())
	maybe(25, "--max-tp", one("0", "1", "2", "4", "8"))
	maybe(25, "--max-ep", one("-1", "1", "2", "3", "4"))
	return args
}

func TestMatrixEqualsUpstreamOnRandomFlags(t *testing.T) {
	clone, _, _ := upstreamGenerator(t)
	t.Chdir(clone)
	c, err := catalog.Load(os.DirFS("."))
	if err != nil {
		t.Fatal(err)
	}
	compare, outcomes := againstGenerator(t)
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		compare(randomMatrixCall(r, c, matrixMasters))
	}
	t.Log(outcomes)
}

func TestMatrixEqualsUpstreamOnOlderCatalogs(t *testing.T) {
	const oldestReadable, every = "dbc515b38", 5 // the catalog before it has no kv-p2p-transfer
	clone, _, _ := upstreamGenerator(t)
	git := func(args ...string) []byte {
		out, err := exec.Command("git", append([]string{"-C", clone}, args...)...).Output()
		if err != nil {
			t.Fatalf("git %q: %v", args, err)
		}
		return out
	}
	commits := strings.Fields(string(git("rev-list", "--first-parent", oldestReadable+"~..HEAD", "--", "configs")))
	compare, outcomes := againstGenerator(t)
	r := rand.New(rand.NewPCG(3, 4))
	for chunk := range slices.Chunk(commits, every) {
		var paths []string
		dir := t.TempDir()
		for _, name := range slices.Concat(matrixMasters, []string{catalog.RunnersFile}) {
			paths = append(paths, filepath.Join(dir, filepath.Base(name)))
			if err := os.WriteFile(paths[len(paths)-1], git("show", chunk[len(chunk)-1]+":"+name), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		files := []string{paths[0], paths[1], "--runner-config", paths[2]}
		compare(append([]string{"full-sweep", "--config-files"}, files...))
		compare(append([]string{"full-sweep", "--all-evals", "--config-files"}, files...))
		if c, err := catalog.LoadFiles(catalog.Files{Masters: paths[:2], Runners: paths[2]}); err == nil {
			compare(randomMatrixCall(r, c, files))
			compare(randomMatrixCall(r, c, files))
		}
		outcomes["catalogs"]++
	}
	t.Log(outcomes)
}

// BenchmarkMatrixProcess takes turns at whole processes: upstream's script and
// ours on its catalog, and ours on ten copies of that for other models.
func BenchmarkMatrixProcess(b *testing.B) {
	clone, python, scripts := upstreamGenerator(b)
	binary, large := filepath.Join(b.TempDir(), "infersweep"), filepath.Join(b.TempDir(), "large.yaml")
	if out, err := exec.Command("go", "build", "-C", testbed.Root(b), "-o", binary, "./cmd/infersweep").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	var copies []byte
	names := regexp.MustCompile(`(?m)^(|  model: |  model-prefix: )(\w)`)
	for i := range 10 * len(matrixMasters) {
		master, err := os.ReadFile(filepath.Join(clone, matrixMasters[i%2]))
		if err != nil {
			b.Fatal(err)
		}
		copies = append(copies, names.ReplaceAll(master, fmt.Appendf(nil, "${1}c%d$2", i/2))...)
	}
	if err := os.WriteFile(large, copies, 0o644); err != nil {
		b.Fatal(err)
	}
	cpu := func(rows int, program, first string, files ...string) time.Duration {
		cmd := exec.Command(program, append([]string{first, "full-sweep", "--config-files"}, files...)...)
		cmd.Dir = clone
		out, err := cmd.Output()
		if got := strings.Count(string(out), `"exp-name"`); err != nil || got != rows {
			b.Fatalf("%s gives %d rows, want %d: %v", program, got, rows, err)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	var theirs, ours, tenfold time.Duration
	for b.Loop() {
		theirs += cpu(1820, python, filepath.Join(scripts, "generate_sweep_configs.py"), matrixMasters...)
		ours += cpu(1820, binary, "matrix", matrixMasters...)
		tenfold += cpu(18200, binary, "matrix", large)
	}
	b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "upstream-cpu-ms")
	b.ReportMetric(ours.Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(float64(theirs)/float64(ours), "upstream/ours")
	b.ReportMetric(float64(tenfold)/float64(ours), "tenfold/ours")
}
