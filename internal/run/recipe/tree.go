package recipe

import (
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A tree is any YAML value whose strings are templates.
type tree struct {
	kind     yamlnode.Kind
	constant any
	text     template
	keys     []string // of a mapping
	children []*tree
}

func parseTree(node *yamlnode.Node) *tree {
	t := &tree{kind: node.Kind()}
	switch t.kind {
	case yamlnode.String:
		t.text = parseTemplate(node)
	case yamlnode.List:
		for _, item := range node.Items() {
			t.children = append(t.children, parseTree(item))
		}
	case yamlnode.Mapping:
		for _, pair := range node.Pairs() {
			t.keys, t.children = append(t.keys, pair.Key.Scalar()), append(t.children, parseTree(pair.Value))
		}
	default:
		t.constant = node.Value()
	}
	return t
}

// parseMapping is parseTree for an optional value that must be a mapping.
func parseMapping(node *yamlnode.Node) *tree {
	if node.Kind() != yamlnode.Mapping {
		node.Pairs() // records the fault
		return nil
	}
	return parseTree(node)
}

func (t *tree) uses() []string {
	names := t.text.uses()
	for _, child := range t.children {
		names = append(names, child.uses()...)
	}
	return names
}

func (s scope) tree(t *tree) any {
	switch t.kind {
	case yamlnode.String:
		return s.typed(t.text)
	case yamlnode.List:
		items := []any{}
		for _, child := range t.children {
			items = append(items, s.tree(child))
		}
		return items
	case yamlnode.Mapping:
		return s.merge(ordered.Object{}, t)
	}
	return t.constant
}

// merge sets the keys of a mapping in into. Nested mappings merge too.
func (s scope) merge(into ordered.Object, mapping *tree) ordered.Object {
	for i, key := range mapping.keys {
		old, _ := into.Get(key)
		if nested, ok := old.(ordered.Object); ok && mapping.children[i].kind == yamlnode.Mapping {
			into.Set(key, s.merge(nested, mapping.children[i]))
		} else {
			into.Set(key, s.tree(mapping.children[i]))
		}
	}
	return into
}
