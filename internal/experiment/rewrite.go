package experiment

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// Rewrite returns a recipe with a variant's flags and variables written into it,
// and its comments kept. measured is a process that the variant launched. The
// recipe has been read without a fault.
func Rewrite(text []byte, o recipe.Override, preset recipe.Preset, measured model.Process) ([]byte, error) {
	text, o = textfile.Decode(text), preset.Spell(o, measured.Command)
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	var comments []byte
	if len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode { // it is empty
		doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
		for line := range bytes.Lines(text) {
			if line[0] == '#' {
				comments = append(append(comments, bytes.TrimSpace(line)...), '\n')
			}
		}
	}
	root := doc.Content[0]
	o, ofRouter := preset.SplitOverride(o)
	if len(ofRouter.Flags()) > 0 {
		add(root, "roles", yaml.MappingNode)
		add(field(root, "roles"), model.RoleRouter, yaml.MappingNode)
		router := field(field(root, "roles"), model.RoleRouter)
		eraser{preset, ofRouter}.layer(router)
		addFlags(router, ofRouter, nil)
	}
	e := eraser{preset, o}
	e.layer(root)
	if roles := field(root, "roles"); roles != nil {
		for _, role := range []string{model.RoleWorker, model.RolePrefill, model.RoleDecode} {
			e.layer(field(roles, role))
		}
	}
	addFlags(root, o, measured.Command)
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		if o.Env[name] != "" {
			add(root, "env", yaml.MappingNode, scalar(name), scalar(o.Env[name]))
		}
	}
	out := bytes.NewBuffer(comments)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&doc), encoder.Close())
	return out.Bytes(), err
}

// addFlags writes the flags of an override into a layer of a recipe.
func addFlags(layer *yaml.Node, o recipe.Override, measured []string) {
	for _, words := range o.Args {
		// A flag keeps the form in which it was measured.
		item := scalar(strings.Join(words, "="))
		if !slices.Contains(measured, strings.Join(words, "=")) && len(words) > 1 {
			item = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{scalar(words[0]), scalar(words[1])}}
		}
		add(layer, "args", yaml.SequenceNode, item)
	}
	for _, flag := range o.Drop {
		add(layer, "drop", yaml.SequenceNode, scalar(flag))
	}
}

// scalar quotes only what YAML would read as something other than this text or a whole number.
func scalar(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: recipe.Literal(text), Tag: "!!str"}
	if text != "" && strings.Trim(text, "0123456789") == "" && (text[0] != '0' || text == "0") {
		node.Tag = ""
	} else if slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(text)) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func field(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// add appends to a field, which it makes if need be.
func add(mapping *yaml.Node, name string, kind yaml.Kind, items ...*yaml.Node) {
	node := field(mapping, name)
	if node == nil {
		node = &yaml.Node{}
		mapping.Content = append(mapping.Content, scalar(name), node)
	}
	if node.Kind != kind || len(node.Content) == 0 {
		*node = yaml.Node{Kind: kind, Anchor: node.Anchor, LineComment: node.LineComment}
	}
	node.Content = append(node.Content, items...)
}

// An eraser takes out of a recipe all that an override replaces.
type eraser struct {
	preset recipe.Preset
	recipe.Override
}

func (e eraser) layer(node *yaml.Node) {
	if env := field(node, "env"); env != nil {
		for i := len(env.Content) - 2; i >= 0; i -= 2 {
			if _, replaced := e.Env[env.Content[i].Value]; replaced {
				env.Content = slices.Delete(env.Content, i, i+2)
			}
		}
	}
	for _, name := range []string{"engine", "command", "args"} {
		if list := field(node, name); list != nil && list.Kind == yaml.SequenceNode {
			e.words(list, name == "args")
		}
	}
}

// words erases flags with their values: in args all that follow, and in a command the first.
func (e eraser) words(list *yaml.Node, isArgs bool) {
	replaced := func(word string) bool {
		flag := e.preset.Flag(word)
		return flag != "" && slices.ContainsFunc(e.Flags(), func(f string) bool { return e.preset.Flag(f) == flag })
	}
	erasing := false
	list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
		switch {
		case item.Kind == yaml.MappingNode:
			e.layer(item)
			erasing = false
		case item.Kind == yaml.SequenceNode:
			erasing = false
			return len(item.Content) > 0 && replaced(item.Content[0].Value)
		case e.preset.Flag(item.Value) != "":
			erasing = replaced(item.Value) && (isArgs || !strings.Contains(item.Value, "="))
			return replaced(item.Value)
		case erasing:
			erasing = isArgs
			return true
		}
		return false
	})
}
