package yamlnode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// RuleUnknownField is the rule of the fault for a field that no reader asked for.
const RuleUnknownField = "unknown-field"

// Fields reads a mapping whose keys are fixed. The fields that exist are those
// that the reader asks for, so it asks for every one and then calls Done.
type Fields struct {
	node    *Node // nil if the value is absent or no mapping
	asked   []string
	missing []string
	room    [16]string
}

// Fields starts to read a mapping.
func (n *Node) Fields() *Fields {
	f := &Fields{}
	f.asked = f.room[:0]
	if n.is(Mapping) {
		f.node = n
	}
	return f
}

// Get returns an optional field, or nil if it is absent or null.
func (f *Fields) Get(name string) *Node {
	f.asked = append(f.asked, name)
	if n := f.node.Lookup(name); n.Kind() != Null {
		return n
	}
	return nil
}

// Need returns a field that must be there.
func (f *Fields) Need(name string) *Node {
	n := f.Get(name)
	if n == nil {
		f.missing = append(f.missing, name)
	}
	return n
}

// Done records an error for each unknown field and each missing one. A
// misspelt field is one fault, not two.
func (f *Fields) Done() {
	if f.node == nil {
		return
	}
	for _, p := range f.node.pairs {
		if !slices.Contains(f.asked, p.Key.text) {
			f.unknown(p.Key)
		}
	}
	for _, name := range f.missing {
		if empty := f.node.Lookup(name); empty != nil {
			f.node.src.faults.Add(empty.KeyPlace(), "missing-field", name+" has no value", "give it one")
		} else {
			f.node.src.faults.Add(f.node.KeyPlace(), "missing-field", fmt.Sprintf("%s lacks the field %q", f.node.Name(), name), "add it")
		}
	}
}

func (f *Fields) unknown(key *Node) {
	fix := diag.Suggest(key.text, f.asked)
	meant, near := diag.Nearest(key.text, f.asked)
	if before, _, touching := strings.Cut(key.text, ":"); touching && slices.Contains(f.asked, before) {
		meant, near, fix = before, true, "put a space after the colon"
	}
	if near {
		f.missing = slices.DeleteFunc(f.missing, func(name string) bool { return name == meant })
	}
	key.Fail(RuleUnknownField, fmt.Sprintf("unknown field %q", short(key.text)), fix)
}
