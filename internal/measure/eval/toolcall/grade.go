package toolcall

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A Check is one thing that is asked of every case.
type Check string

// The checks.
const (
	Function     Check = "function"      // the right functions, or none
	Arguments    Check = "arguments"     // they, or a structured reply, meet the schema and hold the given text
	FinishReason Check = "finish-reason" // it fits the reply
	Streamed     Check = "streamed"      // the result is the same streamed or not
)

// Checks lists them in order.
var Checks = []Check{Function, Arguments, FinishReason, Streamed}

// A Miss is a check that a case did not pass.
type Miss struct {
	Check Check
	Why   string
	// ByServer is set if no answer of a model could explain it.
	ByServer bool
}

// Grade returns what is wrong with the two replies to a case.
func (c Case) Grade(whole, streamed Reply) []Miss {
	// vLLM gives the reason "tool_calls" for a streamed call that the limit has cut.
	cut := whole.CutOff() || streamed.CutOff()
	misses := c.grade(whole, cut)
	for _, miss := range c.grade(streamed, cut) {
		if !slices.Contains(misses, miss) {
			miss.Why = "streamed, " + miss.Why
			misses = append(misses, miss)
		}
	}
	switch {
	case whole.Failure != "" || streamed.Failure != "":
		misses = append(misses, Miss{Check: Streamed, Why: "there are not two replies to compare"})
	case whole.String() != streamed.String():
		misses = append(misses, Miss{Check: Streamed, Why: fmt.Sprintf("whole it is %.150s, and streamed %.150s", whole, streamed)})
	}
	return misses
}

// grade blames no server for what a cut by the limit on tokens may explain.
func (c Case) grade(r Reply, cut bool) (misses []Miss) {
	if r.Failure != "" {
		return []Miss{{Function, r.Failure, true}, {Arguments, r.Failure, false}, {FinishReason, r.Failure, false}}
	}
	for _, miss := range []Miss{c.checkFunctions(r), c.checkArguments(r), c.checkFinishReason(r)} {
		if miss.Why != "" {
			miss.ByServer = miss.ByServer && !cut
			misses = append(misses, miss)
		}
	}
	return misses
}

func (c Case) checkFunctions(r Reply) Miss {
	var got, want, ids []string
	for _, call := range r.Calls {
		if call.ID == "" || slices.Contains(ids, call.ID) {
			return Miss{Function, "a call has no id of its own", true}
		}
		got, ids = append(got, call.Name), append(ids, call.ID)
	}
	for _, call := range c.Calls {
		want = append(want, call.Name)
	}
	slices.Sort(got)
	slices.Sort(want)
	if slices.Equal(got, want) {
		return r.checkMarkup()
	}
	// The server must enforce tool_choice.
	disobeyed := c.Choice == "none" || c.Choice != "" && got == nil || c.namesFunction() && !slices.Contains(got, c.Choice)
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "nothing") }
	return Miss{Function, fmt.Sprintf("it calls %.150s, and should call %s", list(got), list(want)), disobeyed}
}

// checkMarkup blames no server, since a model may write a stray mark beside a sound call.
func (r Reply) checkMarkup() Miss {
	markup := r.leakedMarkup()
	if markup == "" {
		return Miss{}
	}
	return Miss{Check: Function, Why: fmt.Sprintf("the text beside its call holds the markup %.50q", markup)}
}

// Leak returns the markup in the text of a reply that should call a function, whether or
// not a call was read from it. A call that the limit on tokens has cut is no leak.
func (c Case) Leak(whole, streamed Reply) string {
	if c.Calls == nil || whole.CutOff() || streamed.CutOff() {
		return ""
	}
	return cmp.Or(whole.markup(), streamed.markup())
}

func (c Case) checkArguments(r Reply) Miss {
	if c.Format != "" {
		value, err := validate(c.Format, r.Content)
		if err != nil { // the server must enforce the schema
			return Miss{Arguments, fmt.Sprintf("the reply does not meet its schema: %.200v", err), true}
		}
		return lacks(value, c.Says)
	}
	for _, call := range r.Calls {
		if !json.Valid([]byte(call.Arguments)) {
			return Miss{Arguments, fmt.Sprintf("the arguments of %.50s are not JSON: %.150q", call.Name, call.Arguments), true}
		}
	}
	if c.Calls == nil {
		return lacks(r.Content, c.Says)
	}
	for _, want := range c.Calls {
		if miss := want.findIn(r.Calls); miss.Why != "" {
			return miss
		}
	}
	return Miss{}
}

// findIn returns no miss if one of calls is the expected one.
func (want ExpectedCall) findIn(calls []Call) Miss {
	miss := Miss{Check: Arguments, Why: "there is no call of " + want.Name}
	for _, call := range calls {
		if call.Name != want.Name {
			continue
		}
		value, err := validate(call.Name, call.Arguments)
		if err != nil {
			return Miss{Check: Arguments, Why: fmt.Sprintf("the arguments of %s do not meet its schema: %.200v", call.Name, err)}
		}
		miss = lacks(value, want.Holds)
		if miss.Why == "" {
			break
		}
	}
	return miss
}

func (c Case) checkFinishReason(r Reply) Miss {
	want := "stop"
	if len(r.Calls) > 0 {
		want = "tool_calls"
	}
	// OpenAI itself says "stop" after a call that tool_choice has named.
	if r.FinishReason == want || c.namesFunction() && r.FinishReason == "stop" {
		return Miss{}
	}
	return Miss{FinishReason, fmt.Sprintf("the finish reason is %.50q, and should be %q", r.FinishReason, want), true}
}

// validate reads JSON text, and holds it against the schema of that name.
func validate(name, text string) (value any, err error) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := ordered.Convert(loaded().Schemas[name], &schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return value, resolved.Validate(value)
}

// lacks returns a miss unless some string in value holds text, in any letter case.
func lacks(value any, text string) Miss {
	if text == "" || holds(value, strings.ToLower(text)) {
		return Miss{}
	}
	return Miss{Check: Arguments, Why: fmt.Sprintf("it lacks the text %q", text)}
}

func holds(value any, text string) bool {
	switch v := value.(type) {
	case string:
		return strings.Contains(strings.ToLower(v), text)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return holds(item, text) })
	case map[string]any:
		for _, item := range v {
			if holds(item, text) {
				return true
			}
		}
	}
	return false
}

// Expected says in a few words what a reply must be.
func (c Case) Expected() string {
	var parts []string
	for _, call := range c.Calls {
		parts = append(parts, call.Name+"("+call.Holds+")")
	}
	if c.Format != "" {
		return fmt.Sprintf("JSON of the schema %s(%s)", c.Format, c.Says)
	}
	return cmp.Or(strings.Join(parts, " "), c.Says)
}
