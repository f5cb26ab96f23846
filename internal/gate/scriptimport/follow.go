package scriptimport

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

const (
	workspace  = "/workspace"
	scriptPort = "8888"
)

//go:embed stubs.sh
var stubsText []byte

var stubs = sync.OnceValue(func() *shellscan.File {
	f, err := shellscan.Parse("stubs.sh", stubsText)
	if err != nil {
		panic(err) // embedded data, which every test of this package reads
	}
	return f
})

// expressionNames gives the name that each variable of a script has in a recipe.
var expressionNames = map[string]string{
	"MODEL": "model", "CONC": "conc", "ISL": "isl", "OSL": "osl", "MAX_MODEL_LEN": "max_model_len",
	"TP": "tp", "PP_SIZE": "pp", "DCP_SIZE": "dcp_size", "PCP_SIZE": "pcp_size", "EP_SIZE": "ep", "DP_ATTENTION": "dp_attn", "GPU_COUNT": "gpus",
}

// neverGiven are variables that scripts look for. Upstream's launchers set them to
// place the weights, choose GPUs and profile, all of which a run does by itself.
var neverGiven = []string{"MODEL_PATH", "ROCR_VISIBLE_DEVICES", "PROFILE"}

// ofTheMachine are variables that the shell, the image or the run may set. For any
// other that the row does not give, a default in the script is taken to apply.
var ofTheMachine = strings.Fields(`PATH HOME USER HOSTNAME RANDOM TMPDIR PYTHONPATH LD_LIBRARY_PATH LD_PRELOAD CUDA_HOME ROCM_PATH
	HF_HOME HF_HUB_CACHE HF_TOKEN CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES SLURM_JOB_ID SLURMD_NODENAME`)

// A scriptRun is what a script does for one target.
type scriptRun struct {
	target recipe.Target
	script *shellscan.File
	given  map[string]string // the variables that it starts with
	trace  *shellscan.Trace

	engine engine
	// ready is set once the script has waited for the engine.
	ready bool
	// measures is the client or the eval, and load what the client is asked for.
	measures *shellscan.Command
	load     load
}

// follow reads a script for one target, and refuses all that a recipe cannot say.
func follow(t recipe.Target, script, library *shellscan.File) (*scriptRun, error) {
	r := &scriptRun{target: t, script: script, given: recipe.ScriptEnv(t)}
	r.given["PORT"], r.given["PWD"] = scriptPort, workspace
	var err error
	r.trace, err = script.Read(shellscan.Options{
		Env:   r.given,
		Exact: &shellscan.Exact{Unset: neverGiven, Unknown: ofTheMachine, Names: expressionNames, Stubs: stubs()},
		Watch: func(words []shellscan.Word) bool { return programOf(words) != nil || startsWith(words, "run_eval") },
		Include: func(word string) *shellscan.File {
			if isLibrary(word) {
				return library
			}
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	if err := r.findEngine(); err != nil {
		return nil, err
	}
	for i := range r.trace.Commands {
		if err := r.step(&r.trace.Commands[i]); err != nil {
			return nil, err
		}
	}
	if r.measures == nil {
		return nil, refuse(script.Find("run_benchmark_serving"), "at %s the script measures nothing", r.point())
	}
	if doubts := r.trace.Doubts; len(doubts) > 0 {
		return nil, refuse(doubts[0].Place, "this line has %s, which cannot be followed exactly", doubts[0].What)
	}
	return r, r.checkInherited()
}

func isLibrary(word string) bool {
	return strings.HasSuffix("/"+path.Clean(word), "/"+benchscript.Library)
}

// point names the target in a message.
func (r *scriptRun) point() string {
	row := r.target.Row
	name := fmt.Sprintf("%s, tp %d, conc %d", row.Workload(), row.TP, r.target.Conc)
	if row.EvalOnly {
		return "the eval of " + name
	}
	return name
}

func texts(words []shellscan.Word) (all []string) {
	for _, w := range words {
		all = append(all, w.Text)
	}
	return all
}

func startsWith(words []shellscan.Word, start ...string) bool {
	return len(words) >= len(start) && slices.Equal(texts(words[:len(start)]), start)
}

// step takes the next command of the script.
func (r *scriptRun) step(c *shellscan.Command) error {
	if err := r.checkWrites(c); err != nil {
		return err
	}
	switch {
	case c == r.engine.command:
		r.ready = false
	case c.Function && startsWith(c.Words, "wait_for_server_ready"):
		r.ready = c.When.Always()
	case c.Function && startsWith(c.Words, "run_eval"), isClient(c):
		return r.measure(c)
	case c.Function || len(c.Words) == 0:
	case startsWith(c.Words, "exit") && r.measures == nil:
		return refuse(c.Place(), "at %s the script may end here", r.point())
	case !r.harmless(c):
		return refuse(c.Place(), "a recipe cannot run %s, which may change what is measured", shellscan.Show(c.Words[0].Text))
	}
	return nil
}

// lineOf returns the line of the script that a command is on, or whose call of the library leads to it.
func (r *scriptRun) lineOf(c *shellscan.Command) (at diag.Place) {
	for i := range r.trace.Commands {
		earlier := &r.trace.Commands[i]
		if earlier.File == r.script {
			at = earlier.Place()
		}
		if earlier == c {
			break
		}
	}
	return at
}

func (r *scriptRun) measure(c *shellscan.Command) (err error) {
	switch {
	case r.measures != nil:
		return refuse(r.lineOf(c), "the script measures a second time")
	case !r.ready || !c.When.Always():
		return refuse(r.lineOf(c), "it is not certain that this runs, and after the engine is ready")
	case c.Function != r.target.Row.EvalOnly:
		return refuse(r.lineOf(c), "at %s a recipe would not run this", r.point())
	}
	r.measures = c
	if c.Function {
		return r.checkEval(c)
	}
	r.load, err = r.readLoad(c)
	return err
}

var (
	// quiet are the programs that only read, print, wait or steer the script.
	quiet       = strings.Fields(": [ test true false echo return exit shift pwd dirname seq cat ls grep head tail date mkdir sleep wait tee")
	shellOption = regexp.MustCompile(`^([-+][euxo]+|pipefail)$`)
)

// harmless reports whether a command leaves the engine and the load as they would be without it.
func (r *scriptRun) harmless(c *shellscan.Command) bool {
	name, args := c.Words[0].Text, texts(c.Words[1:])
	if len(shellscan.After(c.Words, -1)) > 1 {
		return false
	}
	switch name {
	case "nvidia-smi", "rocm-smi", "env", "sort":
		return len(args) == 0
	case "printf":
		return !slices.Contains(args, "-v")
	case "source", ".":
		return len(args) == 1 && isLibrary(args[0])
	case "set":
		return !slices.ContainsFunc(args, func(arg string) bool { return !shellOption.MatchString(arg) })
	case "unset": // a name in capitals may be the image's
		return len(args) == 1 && args[0] == strings.ToLower(args[0]) && c.File != r.script
	case "kill":
		return r.measures != nil
	case "hf":
		return slices.Equal(args, []string{"download", r.target.Row.Model})
	case "pip", "pip3":
		// These are for upstream's client: the engine has started, or does not look there.
		unseen := slices.Contains(args, "--user") && r.engine.process.Env["PYTHONNOUSERSITE"] != ""
		return len(args) > 0 && args[0] == "install" && (r.ready || unseen)
	}
	return slices.Contains(quiet, name)
}

// written returns the files that a command writes.
func written(c *shellscan.Command) []string {
	files := texts(c.Writes)
	if startsWith(c.Words, "tee") {
		files = append(files, slices.DeleteFunc(texts(c.Words[1:]), func(arg string) bool { return arg == "-a" })...)
	}
	return files
}

// checkWrites refuses a file other than a log and the engine's options, which are read with the engine.
func (r *scriptRun) checkWrites(c *shellscan.Command) error {
	for _, file := range written(c) {
		if file != "/dev/null" && path.Ext(file) != ".log" && file != r.engine.optionsFile {
			return refuse(c.Place(), "a recipe cannot write the file %s", shellscan.Show(file))
		}
	}
	return nil
}

// inherited matches the variables that an image is likely to export, so that an assignment alone reaches the engine.
var inherited = regexp.MustCompile(`^(PATH|HOME|PYTHONPATH|(LD|HF|OMP|NCCL|RCCL|HSA|HIP|TORCH|PYTORCH|VLLM)_\w+|\w+_VISIBLE_DEVICES)$`)

func (r *scriptRun) checkInherited() error {
	for _, v := range r.trace.Assigned {
		_, exported := r.engine.process.Env[v.Name]
		if !exported && inherited.MatchString(v.Name) {
			return refuse(r.script.Find(v.Name+"="), "whether the engine gets this value of %s depends on the image", v.Name)
		}
	}
	return nil
}
