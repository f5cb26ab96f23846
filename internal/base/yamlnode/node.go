// Package yamlnode reads YAML files that people write, and keeps the place of
// every value so that each fault can be shown where it is.
//
// The dialect is PyYAML's, which upstream uses: plain yes, no, on and off are
// booleans, 1_000 is an integer, 1e3 is a string. Aliases and merge keys are
// resolved by [Parse], so readers never see them.
//
// Reading never stops at a fault. A method that finds the wrong type records a
// fault in the list given to Parse and returns a zero value. A nil *Node is an
// absent value: its methods return zero values and record nothing.
//
//	var faults diag.List
//	f := yamlnode.Parse("pool.yaml", data, &faults).Fields()
//	pool.Executor = f.Need("executor").OneOf("local", "slurm")
//	pool.GPUs = f.Get("gpus").IntFrom(1)
//	f.Done()
//	return pool, faults.Err()
package yamlnode

import (
	"slices"
	"unicode/utf8"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

// Kind is the type of a value.
type Kind uint8

// The kinds of value. An absent value is Null too.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	Date
	List
	Mapping
)

func (k Kind) String() string {
	return [...]string{"nothing", "true or false", "an integer", "a number", "text", "a date", "a list", "a mapping"}[k]
}

// A Node is one value of a file.
type Node struct {
	kind         Kind
	quoted       bool
	inList       bool
	line, column int32
	text         string
	items        []*Node
	pairs        []Pair
	key          *Node // of the nearest mapping entry that holds this value
	src          *source
}

// A Pair is one entry of a mapping. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// Kind returns the type of n.
func (n *Node) Kind() Kind {
	if n == nil {
		return Null
	}
	return n.kind
}

// Place returns where n starts.
func (n *Node) Place() diag.Place {
	if n == nil {
		return diag.Place{}
	}
	at := n.src.place(int(n.line), int(n.column))
	at.Width = utf8.RuneCountInString(n.text)
	if n.quoted {
		at.Width += len(`""`)
	}
	return at
}

// KeyPlace returns where the key of n stands, or n's own place if it is an
// item of a list or the root.
func (n *Node) KeyPlace() diag.Place {
	if n == nil || n.key == nil || n.inList {
		return n.Place()
	}
	return n.key.Place()
}

// Fail records an error at n.
func (n *Node) Fail(rule, message, fix string) {
	if n != nil {
		n.src.faults.Add(n.Place(), rule, message, fix)
	}
}

// Warn records a warning at n.
func (n *Node) Warn(rule, message, fix string) {
	if n != nil {
		n.src.faults.Warn(n.Place(), rule, message, fix)
	}
}

// Lookup returns the value of key, even a null one, or nil if n is no mapping
// or lacks the key. It records no fault.
func (n *Node) Lookup(key string) *Node {
	if n == nil {
		return nil
	}
	for _, p := range n.pairs {
		if p.Key.text == key {
			return p.Value
		}
	}
	return nil
}

// Value returns n as the values that [ordered.Decode] gives: nil, bool, int64, float64,
// string, []any and ordered.Object. Dates, keys, integers beyond 64 bits and
// numbers that are not finite are given as their text.
func (n *Node) Value() any {
	switch n.Kind() {
	case Null:
		return nil
	case Bool:
		return isTrue(n.text)
	case Int:
		if i, ok := parseInt(n.text); ok {
			return i
		}
	case Float:
		if f := parseFloat(n.text); isFinite(f) {
			return f
		}
	case List:
		out := make([]any, len(n.items))
		for i, item := range n.items {
			out[i] = item.Value()
		}
		return out
	case Mapping:
		out := make(ordered.Object, len(n.pairs))
		for i, p := range n.pairs {
			out[i] = ordered.Member{Key: p.Key.text, Value: p.Value.Value()}
		}
		return out
	}
	return n.text
}

// Equal reports whether a and b hold the same data, whatever its layout,
// spelling and order of keys.
func Equal(a, b *Node) bool {
	if a.Kind() != b.Kind() {
		return false
	}
	switch a.Kind() {
	case Null:
		return true
	case List:
		return slices.EqualFunc(a.items, b.items, Equal)
	case Mapping:
		others := make(map[string]*Node, len(b.pairs))
		for _, p := range b.pairs {
			others[p.Key.text] = p.Value
		}
		return len(a.pairs) == len(b.pairs) && !slices.ContainsFunc(a.pairs, func(p Pair) bool {
			other, ok := others[p.Key.text]
			return !ok || !Equal(p.Value, other)
		})
	}
	return a.text == b.text || a.Value() == b.Value()
}
