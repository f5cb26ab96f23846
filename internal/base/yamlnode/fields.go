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
	node     *Node // nil if the value is absent or no mapping
	asked    []string
	missing  []string
	settled  []string // present, not asked for, and already reported
	tolerant bool
	room     [16]string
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

// Refuse records an error if a field is there that belongs somewhere else.
func (f *Fields) Refuse(name, message, fix string) {
	n := f.node.Lookup(name)
	if n == nil {
		return
	}
	f.settled = append(f.settled, name)
	if n.kind != Null {
		n.key.Fail("misplaced-field", message, fix)
	}
}

// Tolerate makes each unknown field a warning, and returns their names. It is
// for formats that others extend, and is called just before Done. A known
// field spelt with underscores stays an error.
func (f *Fields) Tolerate() []string {
	var names []string
	for _, key := range f.unknownKeys() {
		if f.underscored(key) {
			continue
		}
		fix := "if it is no mistake, use a newer infersweep"
		if _, near := diag.Nearest(key.text, f.asked); near {
			fix = diag.Suggest(key.text, f.asked)
		}
		key.Warn(RuleUnknownField, fmt.Sprintf("unknown field %q is ignored", short(key.text)), fix)
		names = append(names, key.text)
	}
	f.tolerant = true
	return names
}

func (f *Fields) unknownKeys() []*Node {
	if f.node == nil {
		return nil
	}
	var keys []*Node
	for _, p := range f.node.pairs {
		if !slices.Contains(f.asked, p.Key.text) && !slices.Contains(f.settled, p.Key.text) {
			keys = append(keys, p.Key)
		}
	}
	return keys
}

// Done records an error for each unknown field and each missing one. A
// misspelt field is one fault, not two.
func (f *Fields) Done() {
	if f.node == nil {
		return
	}
	for _, key := range f.unknownKeys() {
		if !f.tolerant || f.underscored(key) {
			f.unknown(key)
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

func (f *Fields) underscored(key *Node) bool {
	return slices.Contains(f.asked, strings.ReplaceAll(key.text, "_", "-"))
}
