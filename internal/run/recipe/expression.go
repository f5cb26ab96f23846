package recipe

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// variables are the names that an expression can use.
type variables struct {
	Key          string `expr:"config"`
	Image        string `expr:"image"`
	Model        string `expr:"model"`
	ModelPrefix  string `expr:"model_prefix"`
	Precision    string `expr:"precision"`
	Framework    string `expr:"framework"`
	Runner       string `expr:"runner"`
	SpecDecoding string `expr:"spec_decoding"`
	Disagg       bool   `expr:"disagg"`
	KVTransfer   string `expr:"kv_p2p_transfer"`
	ISL          int    `expr:"isl"`
	OSL          int    `expr:"osl"`
	MaxModelLen  int    `expr:"max_model_len"`
	Conc         int    `expr:"conc"`
	MaxConc      int    `expr:"max_conc"`
	Eval         bool   `expr:"eval"`
	// Since reports whether the engine is known to be this release or a later one.
	Since func(release string) bool `expr:"since"`
	// SharedPrefix is the share of each prompt that the load has in common.
	SharedPrefix float64 `expr:"shared_prefix"`

	// These are an agentic row's.
	KVOffloading     string  `expr:"kv_offloading"`
	KVOffloadBackend string  `expr:"kv_offload_backend"`
	TotalCPUDRAMGB   int     `expr:"total_cpu_dram_gb"`
	ShareBoot        bool    `expr:"share_boot"`
	AcceptanceLength float64 `expr:"acceptance_length"` // 0 where none is forced

	// These are the process's own in a deployment with roles.
	Role     string `expr:"role"`
	TP       int    `expr:"tp"`
	PP       int    `expr:"pp"`
	DCPSize  int    `expr:"dcp_size"`
	PCPSize  int    `expr:"pcp_size"`
	EP       int    `expr:"ep"`
	DPAttn   bool   `expr:"dp_attn"`
	GPUs     int    `expr:"gpus"`
	Nodes    int    `expr:"nodes"`
	NodeRank int    `expr:"node_rank"`
	// RouterMode is how a frontend routes to this worker, or "" if it has none.
	RouterMode string `expr:"router_mode"`

	// These are known only when the job runs, and stand for themselves until then.
	Host        string `expr:"host"`
	Port        string `expr:"port"`
	AuxPort     string `expr:"aux_port"`
	EventsPort  string `expr:"events_port"`
	LeaderHost  string `expr:"leader_host"`
	LeaderPort  string `expr:"leader_port"`
	OptionsFile string `expr:"options_file"`
	ScratchDir  string `expr:"scratch_dir"`
	Self        string `expr:"infersweep"`
}

func variableNames() []string {
	var names []string
	for field := range reflect.TypeFor[variables]().Fields() {
		names = append(names, field.Tag.Get("expr"))
	}
	return names
}

// An expression is compiled, and its names and types checked, when its file is read.
type expression struct {
	place   diag.Place
	source  string
	program *vm.Program
	uses    []string // the variables that it reads
}

const (
	ruleExpression     = "bad-expression"
	maxExpressionBytes = 1000
)

// compile records a fault at node and returns nil if source is wrong.
func compile(node *yamlnode.Node, source string, options ...expr.Option) *expression {
	if len(source) > maxExpressionBytes {
		node.Fail(ruleExpression, fmt.Sprintf("an expression is longer than %d bytes", maxExpressionBytes), "split it into several steps")
		return nil
	}
	e := &expression{place: node.Place(), source: source}
	var err error
	if e.program, err = expr.Compile(source, append(options, expr.Env(variables{}))...); err != nil {
		node.Fail(ruleExpression, fmt.Sprintf("in %q: %s", source, cause(err)), expressionFix(source, cause(err)))
		return nil
	}
	if tree, err := parser.Parse(source); err == nil {
		ast.Walk(&tree.Node, e)
	}
	return e
}

// Visit collects the variables that the expression reads.
func (e *expression) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok {
		e.uses = append(e.uses, name.Value)
	}
}

func cause(err error) string {
	if e, ok := errors.AsType[*file.Error](err); ok {
		return e.Message
	}
	return err.Error()
}

func expressionFix(source, message string) string {
	known := variableNames()
	for _, k := range known {
		if dashed := strings.ReplaceAll(k, "_", "-"); dashed != k && strings.Contains(source, dashed) {
			return fmt.Sprintf("write %s: a dash is a minus here", k)
		}
	}
	name, unknown := strings.CutPrefix(message, "unknown name ")
	if !unknown {
		return `write an expression such as max(16, conc) or spec_decoding == "mtp"`
	}
	if name == strings.ToUpper(name) && !slices.Contains(known, strings.ToLower(name)) {
		return fmt.Sprintf("write %s for a variable of your shell, or $${ for a literal ${", SecretReference(name))
	}
	if near, ok := diag.Nearest(name, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of " + strings.Join(known, ", ") + "; write $${ for a literal ${"
}

// A scope evaluates expressions for one process, and records their faults.
type scope struct {
	variables
	place  diag.Place // of the recipe, or with none of the config
	faults *diag.List
}

// value returns a string, a bool, an int or a float that is not whole.
func (s scope) value(e *expression) any {
	v, err := expr.Run(e.program, s.variables)
	if err != nil {
		s.faults.Add(e.place, ruleExpression, fmt.Sprintf("in %q: %s", e.source, cause(err)), "make it hold for every row of "+s.Key)
		return ""
	}
	switch v := v.(type) {
	case string, bool, int:
		return v
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 { // a division gives a float
			return int(v)
		} else if !math.IsInf(v, 0) && !math.IsNaN(v) {
			return v
		}
	}
	s.faults.Add(e.place, ruleExpression, fmt.Sprintf("%q gives %.40s for %s", e.source, fmt.Sprint(v), s.Key), "make it give text, a finite number or a boolean")
	return ""
}

func (s scope) text(t template) string {
	var b strings.Builder
	for i, text := range t.texts {
		b.WriteString(text)
		if i == len(t.exprs) {
			break
		}
		if v := s.value(t.exprs[i]); reflect.TypeOf(v).Kind() == reflect.Float64 {
			b.WriteString(strconv.FormatFloat(v.(float64), 'f', -1, 64))
		} else {
			fmt.Fprint(&b, v)
		}
	}
	return b.String()
}

func (s scope) texts(templates []template) []string {
	out := make([]string, len(templates))
	for i, t := range templates {
		out[i] = s.text(t)
	}
	return out
}

// typed is like text, but a template that is one expression keeps its type.
func (s scope) typed(t template) any {
	if slices.Equal(t.texts, []string{"", ""}) {
		return s.value(t.exprs[0])
	}
	return s.text(t)
}
