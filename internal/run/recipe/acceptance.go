package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

const ruleAcceptance = "golden-acceptance"

// acceptanceSlots say how a preset's engine is made to accept drafts at a set rate.
type acceptanceSlots struct {
	drafts []slot // where a launch has its draft length
	set    []forcedValue
	unset  []slot
}

type forcedValue struct {
	slot  slot
	value *tree
}

func parseForcing(node *yamlnode.Node) (f acceptanceSlots) {
	fields := node.Fields()
	for _, name := range fields.Get("draft-tokens").Strings() {
		f.drafts = append(f.drafts, slot(name))
	}
	for _, pair := range fields.Get("set").Pairs() {
		f.set = append(f.set, forcedValue{slot(pair.Key.Scalar()), parseTree(pair.Value)})
	}
	for _, name := range fields.Get("unset").Strings() {
		f.unset = append(f.unset, slot(name))
	}
	fields.Done()
	return f
}

// An acceptanceChoice is what a recipe says of its golden acceptance length.
type acceptanceChoice struct {
	real        bool // nothing is forced
	curve, mode string
	drafts      int
}

func parseAcceptance(node *yamlnode.Node) (a acceptanceChoice) {
	if node.Kind() == yamlnode.String {
		return acceptanceChoice{real: node.OneOf("golden", "real") == "real"}
	}
	f := node.Fields()
	a.curve, a.mode, a.drafts = f.Get("curve").Text(), f.Get("mode").OneOf(policy.ThinkingOn, policy.ThinkingOff), f.Get("draft-tokens").IntFrom(1)
	f.Done()
	return a
}

// forces reports whether the row's engine is set to a golden acceptance length.
func (r *resolver) forces() bool {
	return r.row.Agentic() && !r.row.EvalOnly && r.row.SpecDecoding != "none" && !r.recipe.acceptance.real
}

// golden looks up the acceptance length for a process that b has built without
// one. It returns nil for one that drafts nothing, or after a fault.
func (r *resolver) golden(b *builder, p model.Process, requests ordered.Object) *agentic.Acceptance {
	choice, text := r.recipe.acceptance, fmt.Sprint(p.Command, p.Env, p.Options, requests)
	drafts := choice.drafts
	for _, s := range r.base.forcing.drafts {
		if n, err := strconv.Atoi(engineargs.Word(b.read(p, s))); err == nil {
			drafts = n
		}
	}
	const otherwise = "; or write replay: {acceptance: real}, whose points compare with no others"
	if drafts < 1 && p.Role == model.RolePrefill {
		return nil
	} else if drafts < 1 || r.base.forcing.set == nil && !b.used["acceptance_length"] {
		r.faults.Add(b.place, ruleAcceptance, r.row.Key+" speculates in an agentic row, and nothing says how to force its acceptance length",
			fmt.Sprintf("in %s, give replay.acceptance.draft-tokens and pass ${acceptance_length} to the engine%s", r.recipeFile(), otherwise))
		return nil
	}
	a := agentic.Acceptance{DraftTokens: drafts, Mode: cmp.Or(choice.mode, policy.GoldenMode(text))}
	curve := cmp.Or(choice.curve, r.lengths.Curve(r.row.ModelPrefix, text))
	var found bool
	if a.Length, found = r.lengths.Length(curve, a.Mode, drafts); found {
		a.File = curve + ".yaml"
		return &a
	}
	if !slices.Contains(r.lengths.Curves(), curve) {
		r.faults.Add(b.place, ruleAcceptance, fmt.Sprintf("%s speculates in an agentic row, and there is no golden curve for %q", r.row.Key, cmp.Or(curve, r.row.ModelPrefix)),
			fmt.Sprintf("add %s/%s_METHOD.yaml, or name a curve as replay.acceptance.curve in %s%s", policy.GoldenDir, r.row.ModelPrefix, r.recipeFile(), otherwise))
	} else {
		r.faults.Add(b.place, ruleAcceptance, fmt.Sprintf("the golden curve %s has no length for %s with %s", curve, diag.Count(drafts, "draft token"), a.Mode),
			"choose a draft length that it has"+otherwise)
	}
	return nil
}

// force sets the engine of a process to b's acceptance length.
func (r *resolver) force(b *builder, p *model.Process) {
	if found := forcedAcceptance.FindString(fmt.Sprint(*p)); found != "" && !b.used["acceptance_length"] {
		r.faults.Warn(b.place, ruleAcceptance, fmt.Sprintf("%s sets an acceptance length (%s), and the golden one, %v, takes its place", r.row.Key, found, b.AcceptanceLength), "remove that setting")
	}
	for _, s := range r.base.forcing.unset {
		b.write(p, s, nil)
	}
	for _, f := range r.base.forcing.set {
		b.write(p, f.slot, b.tree(f.value))
	}
}

// A slot names a place in a process: "env.NAME", "options.KEY.KEY", "--flag", or
// "--flag.KEY" for a key of the JSON object that is the flag's value.
type slot string

// read returns the value in a slot, or nil.
func (b *builder) read(p model.Process, s slot) any {
	head, rest, _ := strings.Cut(string(s), ".")
	switch head {
	case "env":
		return p.Env[rest]
	case "options":
		return ordered.At(p.Options, strings.Split(rest, ".")...)
	}
	start, end := b.span(p.Command, head)
	if start == end {
		return nil
	}
	value := strings.Join(model.FlagValues(p.Command[start:end]), " ")
	if rest == "" {
		return value
	}
	var object ordered.Object
	_ = object.UnmarshalJSON([]byte(value)) // what is no object has no keys
	return ordered.At(object, rest)
}

// write puts a value in a slot of the environment or the command. Nil removes a flag.
func (b *builder) write(p *model.Process, s slot, value any) {
	head, rest, _ := strings.Cut(string(s), ".")
	if head == "env" {
		if p.Env == nil {
			p.Env = map[string]string{}
		}
		p.Env[rest] = engineargs.Word(value)
		return
	}
	if rest != "" {
		var object ordered.Object
		_ = object.UnmarshalJSON([]byte(engineargs.Word(b.read(*p, slot(head))))) // the draft length was read from it
		object.Set(rest, value)
		value = object
	}
	start, end := b.span(p.Command, head)
	var words []string
	if value != nil {
		words = []string{head, engineargs.Word(value)}
	}
	p.Command = slices.Concat(p.Command[:start], words, p.Command[end:])
}

// span finds a flag and its value in a command, or else the command's end.
func (b *builder) span(command []string, flag string) (start, end int) {
	start = slices.IndexFunc(command, func(word string) bool { return strings.ReplaceAll(b.flag(word), "_", "-") == flag })
	switch {
	case start < 0:
		return len(command), len(command)
	case strings.Contains(command[start], "="):
		return start, start + 1
	}
	return start, min(start+2, len(command))
}
