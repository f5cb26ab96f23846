//go:build upstream

package recipe

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

func upstreamRows(t *testing.T, keys ...string) (string, []matrix.Row) {
	t.Helper()
	clone := os.Getenv("INFERSWEEP_UPSTREAM")
	if clone == "" {
		t.Fatal("set INFERSWEEP_UPSTREAM to a checkout of InferenceX")
	}
	return clone, must(matrix.TestConfig(must(catalog.Load(os.DirFS(clone))), matrix.TestConfigOptions{Keys: keys, Options: matrix.Options{Evals: matrix.NoEvals}}))
}

// standIn takes the place of engines, the client, and all that would wait or download.
const standIn = `#!/bin/bash
name=${0##*/}
await() { for _ in {1..1500}; do [ -e $1 ] && break; /bin/sleep 0.02; done; }
case "$name $*" in
*benchmark_serving.py*) printf '%s\0' "$@" > client; : > measured ;;
"python3 -m sglang.launch_server"* | "python3 -m atom"* | "vllm serve"* | "sglang serve"* | mpirun*)
	env -0 > environment; printf '%s\0' "$name" "$@" > engine; : > booted; await measured ;;
curl*) await booted ;;
esac
`

// A recording is what a script passed to the engine and to the client.
type recording struct {
	dir            string
	engine, client []string
	env            map[string]string // what the script added
}

// record runs a row's script, with a temporary folder in place of /workspace.
func record(t *testing.T, clone string, launch model.Launch) recording {
	t.Helper()
	r := recording{dir: t.TempDir(), env: map[string]string{}}
	write := func(name, text string) {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755) // the write fails if this did
		must(0, os.WriteFile(filepath.Join(r.dir, name), []byte(strings.ReplaceAll(text, "/workspace", r.dir)), 0o755))
	}
	for _, name := range []string{benchscript.Library, launch.Script.Path} {
		write(name, string(must(os.ReadFile(filepath.Join(clone, name)))))
	}
	for name := range strings.FieldsSeq("python3 vllm sglang mpirun curl hf pip pip3 sleep tail nvidia-smi") {
		write("bin/"+name, standIn)
	}
	p := launch.Processes[0]
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + r.dir + "/bin:/usr/bin:/bin"}
	for name, value := range p.Env {
		cmd.Env = append(cmd.Env, name+"="+Fill(value, map[string]string{LatePort: "1"}))
	}
	out, _ := cmd.CombinedOutput() // what counts is what it recorded
	words := func(name string) []string {
		data, err := os.ReadFile(filepath.Join(r.dir, name))
		if err != nil {
			t.Fatalf("%s: %v\n%s", launch.Script.Path, err, out)
		}
		return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
	}
	r.engine, r.client = words("engine"), words("client")
	for _, v := range words("environment") {
		// The shell's own variables, and that of upstream's GPU monitor.
		if name, value, _ := strings.Cut(v, "="); !slices.Contains(cmd.Env, v) && !slices.Contains([]string{"_", "PWD", "SHLVL", "GPU_METRICS_CSV"}, name) {
			r.env[name] = value
		}
	}
	return r
}

// flags maps each flag, in its usual spelling, to its values. "" has the words before the first.
func flags(preset Preset, command []string) map[string][]string {
	out, flag := map[string][]string{}, ""
	for _, word := range command {
		if !strings.HasPrefix(word, "--") {
			out[flag] = append(out[flag], word)
			continue
		}
		flag = (&builder{preset: preset}).flag(word)
		out[flag] = append(out[flag], model.FlagValues([]string{word})...)
	}
	delete(out, "--host")
	delete(out, "--port")
	return out
}

func TestExampleRecipesLaunchWhatTheScriptsDo(t *testing.T) {
	files, keys := folder(), []string{}
	for _, file := range must(filepath.Glob("../../../examples/upstream-recipes/*.yaml")) {
		maps.Copy(files, folder(Dir+"/"+filepath.Base(file), string(must(os.ReadFile(file)))))
		keys = append(keys, strings.TrimSuffix(filepath.Base(file), ".yaml"))
	}
	clone, rows := upstreamRows(t, keys...)
	var faults diag.List
	ours, theirs := Load(files, &faults), Load(os.DirFS(clone), &faults)
	for _, row := range rows {
		target := Target{Row: row, Conc: row.Conc[0], MaxConc: 1024}
		r, ok := ours.Resolve(target, &faults)
		script, found := theirs.Resolve(target, &faults)
		if !ok || !found {
			t.Fatal(faults.Text())
		}
		seen, p := record(t, clone, script.Launch), r.Launch.Processes[0]
		want, got := flags(r.Preset, seen.engine), flags(r.Preset, p.Command)
		if file := want["--extra_llm_api_options"]; file != nil {
			options := must(yamlnode.ReadFile(os.DirFS(seen.dir), file[0], &faults)).Value()
			want["--extra_llm_api_options"] = []string{engineargs.Word(ordered.Sorted(options))}
			got["--extra_llm_api_options"] = []string{engineargs.Word(ordered.Sorted(p.Options))}
		}
		client := flags(Preset{}, seen.client)
		wantLoad := []any{client["--num-prompts"][0], client["--num-warmups"][0], client["--random-range-ratio"][0], slices.Contains(seen.client, "--use-chat-template"), slices.Contains(seen.client, "--dsv4")}
		gotLoad := []any{engineargs.Word(r.Bench.Count), engineargs.Word(r.Bench.Warmups), engineargs.Word(r.Bench.Prompts.RangeRatio), r.Bench.Prompts.ChatTemplate, r.Bench.Prompts.DSV4}
		if diff := cmp.Diff([]any{want, seen.env, wantLoad}, []any{got, p.Env, gotLoad}); diff != "" {
			t.Errorf("%s tp %d conc %d (-script +recipe):\n%s", row.Key, row.TP, target.Conc, diff)
		}
	}
	t.Logf("%d rows of %d configs", len(rows), len(keys))
}

func TestUpstreamsRowsFindTheirScripts(t *testing.T) {
	clone, rows := upstreamRows(t, "*")
	book, ran, rules := Load(os.DirFS(clone), &diag.List{}), map[string]bool{}, map[string]int{}
	// This one passes a stray word to run_benchmark_serving, which then measures nothing.
	const broken = "/qwen3.5_fp8_mi325x_mtp.sh"
	for _, row := range rows {
		var faults diag.List
		r, ok := book.Resolve(Target{Row: row, Conc: row.Conc[0]}, &faults)
		if !ok {
			rules[faults[0].Rule]++
			continue
		}
		if row.Agentic() {
			rules["agentic"]++ // such a script installs its own client
			continue
		}
		rules[r.Launch.Engine]++
		if r.Launch.Script != nil && !ran[r.File] && !strings.HasSuffix(r.File, broken) {
			ran[r.File] = true
			// The contract is enough for the script to start its engine and its client.
			if client := record(t, clone, r.Launch).client; !slices.Contains(client, benchscript.ResultFile) {
				t.Errorf("%s calls the client with %q", r.File, client)
			}
		}
	}
	t.Logf("rows: %v; scripts run: %d", rules, len(ran))
	if rules["no-script"] != 15 || rules[engineScript] != 690 {
		t.Error("want 690 rows with a script that runs, and 15 with none")
	}
}
