package yamlnode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
)

// Limits of one file. What its aliases repeat has a second allowance of
// MaxBytes, in which each value counts as its text and valueBytes more. MaxMarks
// bounds the memory of the parser, which keeps hundreds of bytes for each value.
const (
	MaxBytes   = 16 << 20
	MaxMarks   = 500_000
	MaxDepth   = 64
	valueBytes = 16

	tooDeep    = "values are nested more than 64 deep"
	fixTooDeep = "flatten them"
)

// RuleRepeatedKey is the rule of the error for a key that stands twice in one
// mapping. The value is still usable: the last one wins, as in PyYAML.
const RuleRepeatedKey = "repeated-key"

// Parse reads the one YAML document of a file, in UTF-8 or UTF-16 with any
// line ends. Its faults, and those that the nodes' methods find later, go to
// faults. The result is nil if the file cannot be read at all, and a null node
// if it is empty.
func Parse(file string, data []byte, faults *diag.List) *Node {
	if len(data) > MaxBytes {
		faults.Add(diag.Place{File: file}, "too-large", fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20), "split it")
		return nil
	}
	src := newSource(file, data, faults)
	if countMarks(src.text) > MaxMarks {
		message := fmt.Sprintf("the file has too many values: more than %s commas, colons, dashes and brackets", numeral.Amount(MaxMarks))
		faults.Add(diag.Place{File: file}, "too-large", message, "split it")
		return nil
	}
	if !src.checkCharacters() {
		return nil
	}
	root, err := src.compose(src.text)
	for text, tries := src.text, mostTouchingComments; err != nil && tries > 0; tries-- {
		var found bool
		if text, found = spaceComment(text, err); !found {
			break
		}
		root, err = src.compose(text)
	}
	if err != nil {
		src.syntaxFault(err)
		return nil
	}
	if root == nil {
		return &Node{line: 1, column: 1, src: src}
	}
	b := builder{src: src, anchors: map[*yaml.Node]anchor{}}
	if n := b.node(root, nil, 0); !b.stopped {
		return n
	}
	return nil
}

// countMarks counts the characters that may start a value, without parsing.
func countMarks(text string) (n int) {
	for _, mark := range []string{",", ":", "?", "[", "{", "- ", "-\t", "-\n", "-\u0085", "-\u2028", "-\u2029"} {
		n += strings.Count(text, mark)
	}
	return n
}

// ReadFile parses a file of fsys, and reads no more of it than the limit. The
// error is that of opening or reading it; what is wrong inside goes to faults.
func ReadFile(fsys fs.FS, name string, faults *diag.List) (*Node, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil {
		data.Grow(int(min(info.Size(), MaxBytes)) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(io.LimitReader(f, MaxBytes+1)); err != nil {
		return nil, err
	}
	return Parse(name, data.Bytes(), faults), nil
}

// compose returns the library's tree of the document, or nil if there is none.
func (s *source) compose(text string) (*yaml.Node, error) {
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		var doc yaml.Node
		switch err := loader.Load(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case root != nil:
			s.faults.Add(s.place(doc.Line, doc.Column), "yaml-syntax", "a second document starts here", "remove the ---: a file holds one document")
			return root, nil
		case len(doc.Content) > 0:
			root = doc.Content[0]
		}
	}
}

// A builder turns the library's tree into nodes. An alias shares the children
// of its anchor, so building costs no more than the file is long; the limits
// protect those who then walk the nodes.
type builder struct {
	src     *source
	anchors map[*yaml.Node]anchor
	spare   []Node
	size    int // of all values so far, aliases expanded
	aliased int // the part of size that aliases added
	deepest int
	stopped bool
}

type anchor struct {
	node         *Node
	size, height int
}

func (b *builder) stop(n *Node, rule, message, fix string) {
	if !b.stopped {
		n.Fail(rule, message, fix)
	}
	b.stopped = true
}

func (b *builder) node(y *yaml.Node, key *Node, depth int) *Node {
	if len(b.spare) == 0 {
		b.spare = make([]Node, 64)
	}
	n := &b.spare[0]
	b.spare = b.spare[1:]
	*n = Node{line: int32(y.Line), column: int32(y.Column), key: key, src: b.src}
	if depth > MaxDepth {
		b.stop(n, "too-deep", tooDeep, fixTooDeep)
	}
	if b.stopped {
		return n
	}

	sizeBefore, deepestBefore := b.size, b.deepest
	b.size, b.deepest = b.size+valueBytes+len(y.Value), depth
	switch y.Kind {
	case yaml.AliasNode:
		b.alias(n, y, depth)
	case yaml.SequenceNode:
		n.kind, n.items = List, make([]*Node, len(y.Content))
		for i, item := range y.Content {
			n.items[i] = b.node(item, key, depth+1)
			n.items[i].inList = true
		}
	case yaml.MappingNode:
		n.kind, n.pairs = Mapping, b.pairs(y, depth+1)
	default:
		scalar(n, y)
	}
	if y.Anchor != "" {
		b.anchors[y] = anchor{n, b.size - sizeBefore, b.deepest - depth}
	}
	b.deepest = max(b.deepest, deepestBefore)
	return n
}

func (b *builder) alias(n *Node, y *yaml.Node, depth int) {
	to, finished := b.anchors[y.Alias]
	b.size, b.aliased, b.deepest = b.size+to.size, b.aliased+to.size, depth+to.height
	switch {
	case !finished:
		b.stop(n, "too-deep", fmt.Sprintf("the alias *%s stands inside its own anchor", y.Value), "write the value out")
	case b.deepest > MaxDepth:
		b.stop(n, "too-deep", tooDeep, fixTooDeep)
	case b.aliased > MaxBytes:
		b.stop(n, "too-large", fmt.Sprintf("aliases expand to more than %d MiB", MaxBytes>>20), "use fewer aliases inside anchors")
	default:
		n.kind, n.text, n.items, n.pairs = to.node.kind, to.node.text, to.node.items, to.node.pairs
	}
}

var taggedKinds = map[string]Kind{"!!null": Null, "!!bool": Bool, "!!int": Int, "!!float": Float, "!!timestamp": Date}

func scalar(n *Node, y *yaml.Node) {
	n.text, n.kind = y.Value, String
	n.quoted = y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	switch {
	case y.Style == 0:
		n.kind = plainKind(n.text)
	case y.Style&yaml.TaggedStyle == 0, y.Tag == "!!str":
	default:
		kind, known := taggedKinds[y.Tag]
		if plain := plainKind(n.text); known && (plain == kind || plain == Int && kind == Float) {
			n.kind = kind
		} else {
			n.Fail("yaml-syntax", fmt.Sprintf("the tag %s does not fit this value", y.Tag), "remove the tag, or put all of the value in quotes")
		}
	}
}

// pairs builds a mapping as PyYAML does: merged entries come first, and a later
// entry replaces the value of an earlier one in its position.
func (b *builder) pairs(y *yaml.Node, depth int) []Pair {
	var merged []Pair
	own := pairSet{pairs: make([]Pair, 0, len(y.Content)/2)}
	for i := 0; i+1 < len(y.Content) && !b.stopped; i += 2 {
		key := b.node(y.Content[i], nil, depth)
		value := b.node(y.Content[i+1], key, depth)
		switch {
		case key.kind >= List:
			key.Fail("yaml-syntax", "a key cannot be "+key.kind.String(), "put a value that starts with { or [ in quotes")
		case key.text == "<<" && !key.quoted:
			merged = append(merged, mergedPairs(value)...)
		default:
			if first := own.set(Pair{key, value}); first != nil {
				key.Fail(RuleRepeatedKey, fmt.Sprintf("%q is already on line %d, and this one hides it", key.text, first.line), "remove or rename one of them")
			}
		}
	}
	if merged == nil {
		return own.pairs
	}
	var all pairSet
	for _, p := range append(merged, own.pairs...) {
		all.set(p)
	}
	return all.pairs
}

// mergedPairs returns what a merge key brings in, the winning entries last.
func mergedPairs(value *Node) []Pair {
	from := []*Node{value}
	if value.kind == List {
		from = value.items
	}
	var pairs []Pair
	for _, n := range slices.Backward(from) {
		pairs = append(pairs, n.Pairs()...)
	}
	return pairs
}

// A pairSet holds each key once. It searches while it is small.
type pairSet struct {
	pairs []Pair
	index map[string]int
}

// set adds p, and returns the key of the entry that it replaced, if any.
func (s *pairSet) set(p Pair) *Node {
	const searched = 16
	if s.index == nil && len(s.pairs) == searched {
		s.index = make(map[string]int)
		for i, q := range s.pairs {
			s.index[q.Key.text] = i
		}
	}
	i, found := s.index[p.Key.text]
	if s.index == nil {
		i = slices.IndexFunc(s.pairs, func(q Pair) bool { return q.Key.text == p.Key.text })
		found = i >= 0
	}
	if found {
		replaced := s.pairs[i].Key
		s.pairs[i] = p
		return replaced
	}
	if s.index != nil {
		s.index[p.Key.text] = len(s.pairs)
	}
	s.pairs = append(s.pairs, p)
	return nil
}
