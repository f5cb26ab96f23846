package scriptimport

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// This file is the judge of an import. It runs the script under Bash, and uses
// neither the script reader nor the importer's comparison.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(project fs.FS) *Importer {
	return &Importer{Project: project, Catalog: must(catalog.Load(project)), Book: recipe.Load(project, new(diag.List))}
}

// standIn takes the place of engines, the client, and all that would wait, install or download.
const standIn = `#!/bin/bash
name=${0##*/}
case "$name $*" in
*benchmark_serving.py*) printf '%s\0' "$@" >> client ;;
"python3 -m sglang.launch_server"* | "python3 -m atom"* | "vllm serve"* | "sglang serve"* | mpirun* | trtllm-serve*)
	env -0 > environment; printf '%s\0' "$name" "$@" >> engine; : > booted; exec /bin/sleep 600 ;;
"python3 "*) echo 163840 ;; # the library asks for the model's context
curl*) for _ in {1..6000}; do [ -e booted ] && break; /bin/sleep 0.01; done ;;
esac
`

// A shell runs scripts with stand-ins and a few harmless programs as its whole PATH.
type shell struct {
	bin     string
	wrapper []string
}

func newShell(t *testing.T, wrapper ...string) shell {
	t.Helper()
	s := shell{t.TempDir(), append(wrapper, testbed.Program(t, "bash"))}
	for name := range strings.FieldsSeq("python3 vllm sglang mpirun trtllm-serve curl hf pip pip3 sleep tail mkdir nvidia-smi") {
		must(0, os.WriteFile(filepath.Join(s.bin, name), []byte(standIn), 0o755))
	}
	for name := range strings.FieldsSeq("cat dirname env grep seq sort tee") {
		must(0, os.Symlink(testbed.Program(t, name), filepath.Join(s.bin, name)))
	}
	return s
}

// A boot is a launch and its load, in a form that does not depend on spelling or order.
type boot struct {
	Flags   map[string][]string
	Env     map[string]string
	Options any
	Load    map[string][]string
}

// run runs a target's script, with a temporary folder in place of /workspace.
func (s shell) run(t *testing.T, project fs.FS, script string, target recipe.Target, spelling model.Spelling) boot {
	t.Helper()
	dir := must(os.MkdirTemp(s.bin, "workspace")) //nolint:usetesting // a script splits the path of t.TempDir, which holds the test's name
	defer os.RemoveAll(dir)
	const noEval = "\nrun_eval() { :; }\nappend_lm_eval_summary() { :; }\n"
	for name, more := range map[string]string{benchscript.Library: noEval, script: ""} {
		text := strings.ReplaceAll(string(must(fs.ReadFile(project, name))), "/workspace", dir) + more
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	log := must(os.Create(filepath.Join(dir, "output")))
	defer log.Close()
	cmd := exec.Command(s.wrapper[0], append(slices.Clone(s.wrapper[1:]), script)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"PATH=" + s.bin}, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	for name, value := range recipe.ScriptEnv(target) {
		cmd.Env = append(cmd.Env, name+"="+recipe.Fill(value, map[string]string{recipe.LatePort: "1"}))
	}
	must(0, cmd.Start())
	_ = cmd.Wait()                                      // what counts is what it recorded
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the stand-in engine
	words := func(name string) []string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, must(os.ReadFile(log.Name())))
		}
		return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
	}
	b := boot{Flags: flagMap(spelling, words("engine")), Env: map[string]string{}}
	for _, v := range words("environment") {
		name, value, _ := strings.Cut(v, "=")
		if !slices.Contains(cmd.Env, v) && !slices.Contains([]string{"_", "PWD", "SHLVL", "GPU_METRICS_CSV", "PORT"}, name) {
			b.Env[name] = value
		}
	}
	if file := b.Flags[optionsFlag]; file != nil {
		must(0, yaml.Unmarshal(must(os.ReadFile(filepath.Join(dir, file[1]))), &b.Options))
		b.Flags[optionsFlag][1] = "${options_file}"
	}
	if !target.Row.EvalOnly {
		b.Load = flagMap(model.Spelling{}, words("client")[1:])
		for name := range strings.FieldsSeq("--base-url --save-result --percentile-metrics --result-dir --result-filename --trust-remote-code") {
			delete(b.Load, name)
		}
		if b.Load["--backend"][1] == "openai" {
			b.Load["--backend"][1] = "vllm"
		}
	}
	return b
}

var flagWord = regexp.MustCompile(`^--?[a-zA-Z]`)

// flagMap gives each use of a flag as "on" or "off", and then its values.
func flagMap(spelling model.Spelling, command []string) map[string][]string {
	all, flag := map[string][]string{}, ""
	for _, word := range command {
		if !flagWord.MatchString(word) {
			all[flag] = append(all[flag], word)
			continue
		}
		flag = spelling.Flag(word)
		state := "on"
		if spelling.TurnsOff(word) {
			state = "off"
		}
		all[flag] = append(all[flag], state)
		if _, value, joined := strings.Cut(word, "="); joined {
			all[flag] = append(all[flag], value)
		}
	}
	for _, address := range []string{"--host", "--port", "--server-port"} {
		if len(all[address]) <= 2 {
			delete(all, address)
		}
	}
	return all
}

func bootOf(r recipe.Resolved, evalOnly bool) boot {
	p, s := r.Launch.Processes[0], r.Bench
	b := boot{Flags: flagMap(r.Preset.Spelling, p.Command), Env: map[string]string{}}
	maps.Copy(b.Env, p.Env)
	if len(p.Options) > 0 {
		must(0, yaml.Unmarshal(must(engineargs.File(p.Options)), &b.Options))
	}
	if evalOnly {
		return b
	}
	client := fmt.Sprintf("--model %s --dataset-name random --request-rate inf --random-input-len %d --random-output-len %d --random-range-ratio %v --num-prompts %d --num-warmups %d --max-concurrency %d",
		s.Model, s.Prompts.InputLen, s.Prompts.OutputLen, s.Prompts.RangeRatio, s.Count, s.Warmups, s.Concurrency)
	for words, given := range map[string]bool{
		"--ignore-eos": s.IgnoreEOS, "--use-chat-template": s.Prompts.ChatTemplate, "--dsv4": s.Prompts.DSV4,
		"--tokenizer " + s.Prompts.Tokenizer: s.Prompts.Tokenizer != "", "--served-model-name " + s.ServedModel: s.ServedModel != "",
		"--backend vllm": s.Backend == "", "--endpoint /v1/chat/completions --backend " + s.Backend: s.Backend != "",
	} {
		if given {
			client += " " + words
		}
	}
	b.Load = flagMap(model.Spelling{}, strings.Fields(client))
	return b
}

// judge compares a draft, read as a file of a project, with its script in every
// row and every eval of the config. It returns how many those are.
func (s shell) judge(t *testing.T, im *Importer, d *Draft) (judged int) {
	t.Helper()
	var faults diag.List
	book := recipe.Load(fstest.MapFS{d.File: {Data: d.Text}}, &faults)
	for _, evals := range []matrix.Evals{matrix.NoEvals, matrix.AllEvals} {
		rows := must(matrix.TestConfig(im.Catalog, matrix.TestConfigOptions{Keys: []string{d.Key}, Options: matrix.Options{Evals: evals}}))
		for _, row := range rows {
			target := recipe.Target{Row: row, Conc: row.Conc[0], MaxConc: matrix.ConcurrenciesOf(rows).Max(row)}
			r, ok := book.Resolve(target, &faults)
			if !ok {
				t.Fatalf("%s\n%s", faults.Text(), d.Text)
			}
			want := s.run(t, im.Project, im.Book.Locate(row).File, target, r.Preset.Spelling)
			if diff := cmp.Diff(want, bootOf(r, row.EvalOnly)); diff != "" {
				t.Fatalf("%s, tp %d, conc %d, eval %v (-script +recipe):\n%s\n%s", d.Key, row.TP, target.Conc, row.EvalOnly, diff, d.Text)
			}
			judged++
		}
	}
	return judged
}
