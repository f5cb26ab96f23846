package bottleneck

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/model"
)

// The spellings of run --vary.
const (
	flagPrefix, variablePrefix = "arg.", "env."
	unset                      = "unset"
)

// testBoots is how often the printed call boots each variant, so that it can tell a gain from noise.
const testBoots = "3"

// limit puts a rule that holds into words, with the first advice that applies.
func (e Evidence) limit(r rule, g group, engine advice) *model.Bottleneck {
	l := &model.Bottleneck{Cause: r.cause, Message: r.sentence(g) + "; "}
	for _, t := range slices.Concat(engine.tries[r.cause], r.tries) {
		now, next := e.change(t, g)
		switch {
		case next == "":
			continue
		case e.Launch == nil: // its value is not known, and so neither is a better one
			l.Message += "the flag to try is " + spelled(t.vary)
		default:
			l.Message += fmt.Sprintf("try %s %s", spelled(t.vary), next)
			l.Command = e.command(r, t.vary, now, next)
		}
		if r.cost != "" {
			l.Message += ", at the cost of " + r.cost
		}
		return l
	}
	l.Message += r.otherwise
	return l
}

// change returns a setting as it is and as it should be. next is empty if the try does not apply.
func (e Evidence) change(t try, g group) (now, next string) {
	role := g.role
	if t.ofRouter {
		role = model.RoleRouter
	}
	now, hasProcess := e.setting(t.vary, role)
	text := now
	if now == "" && t.fallback != nil && (hasProcess || e.Launch == nil) {
		now, text = unset, textOf(t.fallback, withSetting(g.figures, ""))
	}
	variables := withSetting(g.figures, text)
	if text == "" || t.when != nil && !isTrue(t.when, variables) {
		return "", ""
	}
	next = textOf(t.next, variables)
	if next == text {
		return "", ""
	}
	return now, next
}

// spelled returns a setting's name as its engine or a config has it.
func spelled(vary string) string {
	if flag, isFlag := strings.CutPrefix(vary, flagPrefix); isFlag {
		return "--" + flag
	}
	return strings.TrimPrefix(vary, variablePrefix)
}

// setting returns the value that a setting has for a role's processes, or "", and
// whether the launch has such a process. With no role, it is that of the workers that decode.
func (e Evidence) setting(vary, role string) (value string, hasProcess bool) {
	if e.Launch == nil {
		return "", false
	}
	for _, p := range slices.Backward(e.Launch.Processes) {
		if p.Role != role && (role != "" || !p.IsWorker()) {
			continue
		}
		if variable, isVariable := strings.CutPrefix(vary, variablePrefix); isVariable {
			return p.Env[variable], true
		}
		if strings.HasPrefix(vary, flagPrefix) {
			return flagValue(model.SpellingOf(e.Launch.Engine), p.Command, spelled(vary)), true
		}
		return e.field(vary), true
	}
	return "", false
}

// field returns one of the row's.
func (e Evidence) field(name string) string {
	switch name {
	case "spec-decoding":
		return e.Point.SpecDecoding
	case "prefill.num-worker":
		return strconv.Itoa(e.Point.Prefill.Count)
	case "decode.num-worker":
		return strconv.Itoa(e.Point.Decode.Count)
	}
	return ""
}

// flagValue returns the last value of a flag, which is true for one that takes
// none. --flag.key may also be a key of the JSON that follows --flag.
func flagValue(spelling model.Spelling, command []string, flag string) (value string) {
	flag = spelling.Flag(flag)
	whole, key, isDotted := strings.Cut(flag, ".")
	for _, g := range spelling.Groups(command)[1:] {
		values := append(model.FlagValues(g.Words), "")
		var object ordered.Object
		switch {
		case g.Flag == flag:
			value = cmp.Or(values[0], strconv.FormatBool(!spelling.TurnsOff(g.Words[0])))
		case isDotted && g.Flag == whole && object.UnmarshalJSON([]byte(values[0])) == nil && ordered.At(object, key) != nil:
			value = fmt.Sprint(ordered.At(object, key))
		}
	}
	return value
}

// command returns the call that measures the point with both values of a setting.
func (e Evidence) command(r rule, vary, now, next string) string {
	if e.Rerun == nil {
		return ""
	}
	call := slices.Clone(e.Rerun)
	// The point of a variant has its own value of the setting in the call already.
	if i := slices.IndexFunc(call, func(word string) bool { return strings.HasPrefix(word, vary+"=") }); i > 0 {
		call = slices.Delete(call, i-1, i+1)
	}
	call = append(call, "--vary", vary+"="+now+","+next, "--repeat", testBoots)
	if r.maximize != "" {
		call = append(call, "--maximize", r.maximize)
	}
	return shell.Line(nil, call)
}
