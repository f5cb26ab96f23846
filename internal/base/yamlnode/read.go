package yamlnode

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Name says what n is, for a message: its key, "an item of" its key, or "the file".
func (n *Node) Name() string {
	switch {
	case n == nil || n.key == nil && !n.inList:
		return "the file"
	case n.key == nil:
		return "an entry"
	case n.inList:
		return "an item of " + n.key.text
	}
	return n.key.text
}

// is reports whether n is present and of the kind wanted, and records a fault
// if it is of another.
func (n *Node) is(want Kind) bool {
	if n != nil && n.kind != want {
		n.wrongType(want)
	}
	return n != nil && n.kind == want
}

func (n *Node) wrongType(want Kind) {
	got := n.kind.String()
	switch n.kind {
	case Null:
		got = "empty"
	case String:
		got = "the text " + strconv.Quote(short(n.text))
	case Int, Float:
		got = "the number " + short(n.text)
	case Bool:
		got = "the boolean " + n.text
	}
	n.Fail("wrong-type", fmt.Sprintf("%s must be %s, but is %s", n.Name(), want, got), n.typeFix(want))
}

func (n *Node) typeFix(want Kind) string {
	isScalar := n.kind != Null && n.kind < List
	unquoted := plainKind(n.text)
	switch {
	case want == String && isScalar:
		return "put it in quotes: " + strconv.Quote(short(n.text))
	case want == String && n.kind == Mapping && n.inList:
		return "put the item in quotes, since it holds \": \""
	case n.quoted && (unquoted == want || unquoted == Int && want == Float):
		return "remove the quotes"
	case want == Int && n.kind == Float:
		return "write it without a decimal point"
	case want == List && isScalar:
		return fmt.Sprintf("put it in brackets: [%s]", short(n.text))
	case want == List:
		return "start each item with \"- \""
	case want == Mapping && n.kind == Null:
		return "add its fields, as name: value"
	case want == Mapping:
		return "write fields as name: value, with a space after the colon"
	}
	return "write " + want.String()
}

func short(text string) string {
	const longest = 60
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// Str returns a string, which may be empty.
func (n *Node) Str() string {
	if !n.is(String) {
		return ""
	}
	return n.text
}

// Text returns a string that must not be empty.
func (n *Node) Text() string {
	if n.Kind() == String && n.text == "" {
		n.Fail("bad-value", n.Name()+" is empty", "give it a value")
	}
	return n.Str()
}

// Scalar returns any scalar as it is written, less its quotes: 0.50 stays "0.50".
func (n *Node) Scalar() string {
	if n.Kind() >= List {
		n.wrongType(String)
	}
	if n == nil {
		return ""
	}
	return n.text
}

// OneOf returns a string that must be among allowed.
func (n *Node) OneOf(allowed ...string) string {
	if !n.is(String) {
		return ""
	}
	if !slices.Contains(allowed, n.text) {
		n.Fail("bad-value", fmt.Sprintf("%s cannot be %q", n.Name(), short(n.text)), diag.Suggest(n.text, allowed))
		return ""
	}
	return n.text
}

// Bool returns a boolean.
func (n *Node) Bool() bool { return n.is(Bool) && isTrue(n.text) }

// Int returns an integer.
func (n *Node) Int() int { return n.IntIn(math.MinInt, math.MaxInt) }

// IntFrom returns an integer that must be at least low.
func (n *Node) IntFrom(low int) int { return n.IntIn(low, math.MaxInt) }

// IntIn returns an integer that must lie between low and high, both included.
func (n *Node) IntIn(low, high int) int {
	if !n.is(Int) {
		return 0
	}
	i, ok := parseInt(n.text)
	switch {
	case ok && i < int64(low), !ok && n.text[0] == '-':
		n.Fail("bad-value", fmt.Sprintf("%s cannot be %s", n.Name(), short(n.text)), fmt.Sprintf("use %d or more", low))
	case !ok || i > int64(high):
		n.Fail("bad-value", fmt.Sprintf("%s cannot be %s", n.Name(), short(n.text)), fmt.Sprintf("use %d or less", high))
	default:
		return int(i)
	}
	return 0
}

// Float returns a finite number, which may be written as an integer.
func (n *Node) Float() float64 {
	if n.Kind() == Int {
		return float64(n.Int())
	}
	if !n.is(Float) {
		return 0
	}
	f := parseFloat(n.text)
	if !isFinite(f) {
		n.Fail("bad-value", fmt.Sprintf("%s cannot be %s", n.Name(), short(n.text)), "use a finite number")
		return 0
	}
	return f
}

// Items returns the items of a list.
func (n *Node) Items() []*Node {
	if !n.is(List) {
		return nil
	}
	return n.items
}

// Strings returns a list of strings. It is nil only if n is no list.
func (n *Node) Strings() []string {
	if !n.is(List) {
		return nil
	}
	out := make([]string, len(n.items))
	for i, item := range n.items {
		out[i] = item.Str()
	}
	return out
}

// Pairs returns the entries of a mapping whose keys the user chooses, in order.
func (n *Node) Pairs() []Pair {
	if !n.is(Mapping) {
		return nil
	}
	return n.pairs
}
