package scriptimport

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/parser"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A program is a way in which scripts start the engine of a preset.
type program struct {
	preset string
	words  []string
	// presets is set for the one that the preset has too.
	presets bool
}

var programs = []program{
	{"sglang", []string{"python3", "-m", "sglang.launch_server"}, true},
	{"sglang", []string{"sglang", "serve"}, false},
	{"vllm", []string{"vllm", "serve"}, true},
	{"atom", []string{"python3", "-m", "atom.entrypoints.openai_server"}, true},
	{"trtllm", []string{"mpirun", "-n", "1", "--oversubscribe", "--allow-run-as-root", "trtllm-serve"}, true},
	{"trtllm", []string{"trtllm-serve"}, false},
}

func programOf(words []shellscan.Word) *program {
	for i, p := range programs {
		if startsWith(words, p.words...) {
			return &programs[i]
		}
	}
	return nil
}

const optionsFlag = "--extra_llm_api_options"

// addressFlags get their values from the run, through the preset.
var addressFlags = []string{"--host", "--port", "--server-port"}

// An engine is the server that a script starts.
type engine struct {
	command *shellscan.Command
	program *program
	// process is its launch, as a recipe must give it, and settings the same with formulas.
	process     model.Process
	settings    []setting
	port        string
	optionsFile string
}

// A setting is a flag, a variable or an option, and what a recipe writes for it in one row.
type setting struct {
	key
	// value is YAML. For a flag it is items of args, one a line.
	value string
	at    diag.Place
}

// A key names a setting. A flag has its usual name, and an option the keys that lead to it, one a line.
type key struct {
	kind model.SettingKind
	name string
}

func (r *scriptRun) findEngine() error {
	e := &r.engine
	for i, c := range r.trace.Commands {
		p := programOf(c.Words)
		if p == nil || c.Function {
			continue
		}
		if e.command != nil {
			return refuse(c.Place(), "the script may start a second engine here")
		}
		e.command, e.program = &r.trace.Commands[i], p
	}
	if e.command == nil {
		return r.refuseUnknownEngine()
	}
	if preset, _ := recipe.LookupPreset(r.target.Row.Framework); preset.Name != e.program.preset {
		return refuse(e.command.Place(), "the script starts %s, and the config's framework is %s", e.program.preset, r.target.Row.Framework)
	}
	if !e.command.When.Always() {
		return refuse(e.command.Place(), "only running the script could tell whether it comes to this line")
	}
	e.process = model.Process{Role: model.RoleWorker, Command: slices.Clone(e.program.words), Env: map[string]string{}}
	if err := r.readFlags(); err != nil {
		return err
	}
	if err := r.readEnv(); err != nil {
		return err
	}
	return r.readOptions()
}

// refuseUnknownEngine names the first command that may be the engine.
func (r *scriptRun) refuseUnknownEngine() error {
	for i, c := range r.trace.Commands {
		if len(c.Words) > 0 && !c.Function && !r.harmless(&r.trace.Commands[i]) {
			return refuse(c.Place(), "the script starts no engine in a way that a preset knows, and a recipe cannot run %s", shellscan.Show(c.Words[0].Text))
		}
	}
	return refuse(r.script.Place(0), "the script starts no engine")
}

// inCheckout matches the path of a file that only a script's workspace has.
var inCheckout = regexp.MustCompile(`(^|[\s"=:,])(/workspace\b|\.\.?/|(benchmarks|utils|golden_al_distribution)/)`)

// checkWord refuses a word of the engine's launch that the row alone does not give.
func (r *scriptRun) checkWord(w shellscan.Word, what string) error {
	switch at := r.placeOf(w); {
	case !w.When.Always() || !shellscan.Known(w.Text):
		return refuse(at, "%s depends on the machine or the image, and not on the row alone", what)
	case inCheckout.MatchString(w.Text):
		return refuse(at, "%s names a file of the checkout, which a recipe's engine does not have", what)
	}
	return nil
}

func (r *scriptRun) placeOf(w shellscan.Word) diag.Place {
	if w.File == nil {
		return r.engine.command.Place()
	}
	return w.Place()
}

func (r *scriptRun) readFlags() error {
	e := &r.engine
	words := e.command.Words[len(e.program.words):]
	for _, g := range model.SpellingOf(e.program.preset).Groups(texts(words)) {
		own := words[:len(g.Words)]
		words = words[len(g.Words):]
		if g.Flag == optionsFlag && len(model.FlagValues(g.Words)) == 1 && e.optionsFile == "" && own[len(own)-1].When.Always() {
			e.optionsFile = model.FlagValues(g.Words)[0]
			e.process.Command = append(e.process.Command, optionsFlag, "${"+recipe.LateOptionsFile+"}")
			continue
		}
		for _, w := range own {
			if err := r.checkWord(w, cmp.Or(g.Flag, "the model")); err != nil {
				return err
			}
		}
		e.process.Command = append(e.process.Command, g.Words...)
		switch {
		case g.Flag == "": // the preset passes the model
		case !slices.Contains(addressFlags, g.Flag):
			r.addFlag(g.Flag, own)
		case g.Flag == "--server-port", g.Flag == "--port" && e.port == "":
			e.port = strings.Join(model.FlagValues(g.Words), " ")
		}
	}
	return nil
}

func (r *scriptRun) addFlag(flag string, words []shellscan.Word) {
	var items []string
	for _, w := range words {
		items = append(items, quote(r.template(w)))
	}
	item := "[" + strings.Join(items, ", ") + "]"
	if len(items) == 1 {
		item = items[0]
	}
	e, k := &r.engine, key{model.FlagSetting, flag}
	if i := slices.IndexFunc(e.settings, func(s setting) bool { return s.key == k }); i >= 0 {
		e.settings[i].value += "\n" + item
		return
	}
	e.settings = append(e.settings, setting{k, item, r.placeOf(words[0])})
}

// added returns the variables that the script has set or changed for a command.
func (r *scriptRun) added(c *shellscan.Command) []shellscan.Variable {
	return slices.DeleteFunc(slices.Clone(c.Env), func(v shellscan.Variable) bool {
		given, ok := r.given[v.Name]
		// The GPU monitor and the port are the run's own.
		return ok && given == v.Text || v.Name == "GPU_METRICS_CSV" || v.Name == "PORT"
	})
}

func (r *scriptRun) readEnv() error {
	e := &r.engine
	for _, v := range r.added(e.command) {
		if err := r.checkWord(v.Word, v.Name); err != nil {
			return err
		}
		e.process.Env[v.Name] = v.Text
		e.settings = append(e.settings, setting{key{model.EnvSetting, v.Name}, quote(r.template(v.Word)), r.placeOf(v.Word)})
	}
	return nil
}

// template returns a word as a recipe writes it, with an expression for each part that follows the row.
func (r *scriptRun) template(w shellscan.Word) string {
	var b strings.Builder
	for _, part := range w.Parts() {
		if part.Formula == "" {
			b.WriteString(escape(part.Text))
		} else {
			b.WriteString(r.expression(part))
		}
	}
	return b.String()
}

func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func (r *scriptRun) expression(part shellscan.Part) string {
	// The library calculates an eval's context, which a recipe has by name.
	if r.target.Row.EvalOnly && part.Text == r.given["MAX_MODEL_LEN"] && !strings.Contains(part.Formula, "conc") {
		return "${max_model_len}"
	}
	tree, err := parser.Parse(part.Formula)
	if err != nil {
		return escape(part.Text)
	}
	return "${" + tree.Node.String() + "}" // which has no needless brackets
}
