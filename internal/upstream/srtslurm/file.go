package srtslurm

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// RuleUnusedKey is the rule of the warning about keys of a recipe that have no effect.
const RuleUnusedKey = "unused-srt-key"

// ReadFile returns every recipe of a file: its only one, or the base and then each variant.
func ReadFile(files fs.FS, file string, warnings *diag.List) ([]Recipe, error) {
	var faults diag.List
	root, err := yamlnode.ReadFile(files, file, &faults)
	if err != nil {
		return nil, err
	}
	for _, f := range faults {
		// Upstream measures with recipes that repeat a key, and there the last one wins.
		if f.Severity == diag.Error && f.Rule != yamlnode.RuleRepeatedKey {
			return nil, &KeyError{f.Place, f.Message}
		}
		warnings.Warn(f.Place, f.Rule, f.Message, f.Fix)
	}
	top, ok := root.Value().(ordered.Object)
	if !ok {
		return nil, errors.New("it is not a mapping")
	}
	base, ok := ordered.At(top, "base").(ordered.Object)
	if !ok {
		return []Recipe{{"", top, []*yamlnode.Node{root}}}, nil
	}
	if schema, ok := top.Get("schema"); ok {
		base = overlay(ordered.Object{{Key: "schema", Value: schema}}, base)
	}
	baseNode := root.Lookup("base")
	all := []Recipe{{"base", base, []*yamlnode.Node{baseNode}}}
	slices.SortFunc(top, func(a, b ordered.Member) int { return strings.Compare(a.Key, b.Key) })
	for _, m := range top {
		block, _ := m.Value.(ordered.Object)
		layers := []*yamlnode.Node{root.Lookup(m.Key), baseNode}
		switch {
		case m.Key == "base", m.Key == "schema":
		case strings.HasPrefix(m.Key, "override_"):
			all = append(all, Recipe{m.Key, overlay(base, block), layers})
		case strings.HasPrefix(m.Key, "zip_override_"):
			n, ok := zipLength(block, 1)
			if !ok {
				return nil, &KeyError{layers[0].KeyPlace(), "the lists of " + m.Key + " are empty or differ in length"}
			}
			for i := range n {
				all = append(all, Recipe{fmt.Sprintf("%s[%d]", m.Key, i), overlay(base, unzip(block, i)), layers})
			}
		default:
			warnings.Warn(layers[0].KeyPlace(), RuleUnusedKey, m.Key+" is outside base and the overrides, so it is in no recipe", "move it into base, unless it only holds anchors")
		}
	}
	return all, nil
}

// overlay returns base under block: mappings merge, lists replace, null deletes.
func overlay(base, block ordered.Object) ordered.Object {
	out := slices.Clone(base)
	for _, m := range block {
		under, isMapping := ordered.At(out, m.Key).(ordered.Object)
		switch over, ok := m.Value.(ordered.Object); {
		case m.Value == nil:
			out = out.Without(m.Key)
		case ok && isMapping:
			out.Set(m.Key, overlay(under, over))
		default:
			out.Set(m.Key, m.Value)
		}
	}
	return out
}

// zipLength returns the length that a block's lists share, given that of the
// lists so far. A list of one goes with any.
func zipLength(block ordered.Object, n int) (int, bool) {
	for _, m := range block {
		ok := true
		switch v := m.Value.(type) {
		case ordered.Object:
			n, ok = zipLength(v, n)
		case []any:
			n, ok = max(n, len(v)), len(v) > 0 && (n == 1 || len(v) == 1 || len(v) == n)
		}
		if !ok {
			return 0, false
		}
	}
	return n, true
}

// unzip replaces each list of a block by its item i.
func unzip(block ordered.Object, i int) ordered.Object {
	out := slices.Clone(block)
	for k, m := range out {
		switch v := m.Value.(type) {
		case ordered.Object:
			out[k].Value = unzip(v, i)
		case []any:
			out[k].Value = v[min(i, len(v)-1)]
		}
	}
	return out
}

// Select returns those of a file's recipes that a selector names. The selector is a
// variant's name or a pattern of block names. With none, it is all but the base.
func Select(all []Recipe, selector string) ([]Recipe, error) {
	var chosen []Recipe
	var names []string
	for _, r := range all {
		names = append(names, r.Name)
		block, _, _ := strings.Cut(r.Name, "[")
		matched, _ := path.Match(selector, block)
		if r.Name == selector || r.Name != "base" && (selector == "" || matched) {
			chosen = append(chosen, r)
		}
	}
	switch {
	case len(chosen) > 0:
		return chosen, nil
	case names[0] == "":
		return nil, fmt.Errorf("it is one recipe, and has no variant %q", selector)
	}
	return nil, fmt.Errorf("it has no variant %q, only %s", selector, strings.Join(names, ", "))
}
