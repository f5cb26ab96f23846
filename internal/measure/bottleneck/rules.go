package bottleneck

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

const rulesFile = "presets/limits/causes.yaml"

// A rule is one item of [rulesFile].
type rule struct {
	cause   string
	perRole bool
	when    *vm.Program
	says    string
	// tries hold for any engine, and otherwise is the advice if none applies.
	tries     []try
	otherwise string
	// maximize is the figure that the advice should raise, unless that is the throughput.
	maximize string
	// cost is what the advice may make worse.
	cost string
}

// advice is what a preset has under limits.
type advice struct {
	known bool
	// batchLimit names the setting of the most requests that run at once.
	batchLimit      string
	ranksShareLimit bool
	tries           map[string][]try // by cause
}

// A try is a setting to change. It applies if the launch has that setting or
// there is a default, and its condition holds. Its expressions have the figures,
// and the setting as it is now: value as a number, and text.
type try struct {
	// vary is the setting's name in run --vary.
	vary string
	// ofRouter is set for a flag of the router.
	ofRouter             bool
	fallback, when, next *vm.Program
}

func parseFile(name string, faults *diag.List) *yamlnode.Node {
	data, _ := model.Presets.ReadFile(name) // an empty one lacks its fields
	return yamlnode.Parse(name, data, faults)
}

// mustBeSound panics at a fault of the embedded data, which this package's tests read.
func mustBeSound(faults *diag.List) {
	if len(*faults) > 0 {
		panic(*faults)
	}
}

var rules = sync.OnceValue(func() (all []rule) {
	var faults diag.List
	defer mustBeSound(&faults)
	for _, item := range parseFile(rulesFile, &faults).Items() {
		f := item.Fields()
		all = append(all, rule{
			cause: f.Need("cause").Text(), perRole: f.Get("per-role").Bool(), when: compile(f.Need("when")), says: f.Need("says").Text(),
			tries: parseTries(f.Get("try")), otherwise: f.Need("otherwise").Text(), maximize: f.Get("maximize").Text(), cost: f.Get("cost").Text(),
		})
		f.Done()
	}
	return all
})

var presets = sync.OnceValue(func() map[string]advice {
	var faults diag.List
	defer mustBeSound(&faults)
	var causes []string
	for _, r := range rules() {
		causes = append(causes, r.cause)
	}
	all, wrapped := map[string]advice{}, map[string]string{}
	files, _ := fs.Glob(model.Presets, "presets/*.yaml") // the pattern is well formed
	for _, file := range files {
		name, preset := strings.TrimSuffix(path.Base(file), ".yaml"), parseFile(file, &faults).Lookup("preset")
		all[name], wrapped[name] = parseAdvice(preset.Lookup("limits"), causes), preset.Lookup("wraps").Text()
	}
	for name, engine := range wrapped {
		all[name] = all[name].over(all[engine])
	}
	return all
})

func adviceFor(preset string) advice { return presets()[preset] }

func parseAdvice(node *yamlnode.Node, causes []string) advice {
	f := node.Fields()
	a := advice{known: node != nil, batchLimit: f.Get("batch-limit").Text(), ranksShareLimit: f.Get("ranks-share-limit").Bool(), tries: map[string][]try{}}
	for _, pair := range f.Get("try").Pairs() {
		a.tries[pair.Key.OneOf(causes...)] = parseTries(pair.Value)
	}
	f.Done()
	return a
}

// over fills in what a leaves out from the preset that it wraps.
func (a advice) over(wrapped advice) advice {
	if a.batchLimit == "" {
		a.batchLimit, a.ranksShareLimit = wrapped.batchLimit, wrapped.ranksShareLimit
	}
	tries := map[string][]try{}
	maps.Copy(tries, wrapped.tries)
	maps.Copy(tries, a.tries)
	a.tries = tries
	return a
}

func parseTries(node *yamlnode.Node) (all []try) {
	for _, item := range node.Items() {
		f := item.Fields()
		all = append(all, try{
			vary: f.Need("vary").Text(), ofRouter: f.Get("of-router").Bool(),
			fallback: compile(f.Get("default")), when: compile(f.Get("if")), next: compile(f.Need("to")),
		})
		f.Done()
	}
	return all
}

func compile(node *yamlnode.Node) *vm.Program {
	if node == nil {
		return nil
	}
	program, err := expr.Compile(node.Scalar(), expr.Env(withSetting(figures{}, "")))
	if err != nil {
		node.Fail("bad-expression", err.Error(), "")
	}
	return program
}

// withSetting returns the variables of a try.
func withSetting(f figures, text string) map[string]any {
	variables := f.variables()
	variables["text"], variables["value"] = text, numberOf(text)
	return variables
}

func (r rule) holds(f figures) bool { return isTrue(r.when, f.variables()) }

func isTrue(program *vm.Program, variables map[string]any) bool {
	result, err := expr.Run(program, variables)
	return err == nil && result == true
}

// textOf returns an expression's result as a flag takes it, or "" if it has none.
func textOf(program *vm.Program, variables map[string]any) string {
	result, err := expr.Run(program, variables)
	number, isNumber := result.(float64)
	switch {
	case err != nil, isNumber && (math.IsNaN(number) || math.IsInf(number, 0)):
		return ""
	case isNumber:
		return strconv.FormatFloat(math.Round(1000*number)/1000, 'f', -1, 64)
	}
	return fmt.Sprint(result)
}

// numberOf returns NaN for a text that is no number. A percentage is the number before its sign.
func numberOf(text string) float64 {
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

var placeholder = regexp.MustCompile(`\{(\w+)(%?)\}`)

// sentence fills in the rule's words.
func (r rule) sentence(g group) string {
	return placeholder.ReplaceAllStringFunc(r.says, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		switch value := g.figures.get(parts[1]); {
		case parts[1] == "role":
			return strings.TrimLeft(g.role+" ", " ")
		case parts[2] != "":
			return fmt.Sprintf("%.0f%%", 100*value)
		case value == math.Trunc(value):
			return fmt.Sprintf("%.0f", value)
		default:
			return numeral.Figure(value)
		}
	})
}
