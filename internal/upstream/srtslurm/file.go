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
			return nil, fmt.Errorf("line %d: %s", f.Line, f.Message)
		}
		warnings.Warn(f.Place, f.Rule, f.Message, f.Fix)
	}
	top, ok := root.Value().(ordered.Object)
	if !ok {
		return nil, errors.New("it is not a mapping")
	}
	base, ok := ordered.At(top, "base").(ordered.Object)
	if !ok {
		return []Recipe{{"", top}}, nil
	}
	if schema, ok := top.Get("schema"); ok {
		base = overlay(ordered.Object{{Key: "schema", Value: schema}}, base)
	}
	all := []Recipe{{"base", base}}
	slices.SortFunc(top, func(a, b ordered.Member) int { return strings.Compare(a.Key, b.Key) })
	for _, m := range top {
		block, _ := m.Value.(ordered.Object)
		if strings.HasPrefix(m.Key, "override_") {
			all = append(all, Recipe{m.Key, overlay(base, block)})
		} else if strings.HasPrefix(m.Key, "zip_override_") {
			n, ok := zipLength(block, 1)
			if !ok {
				return nil, fmt.Errorf("the lists of %s are empty or differ in length", m.Key)
			}
			for i := range n {
				all = append(all, Recipe{fmt.Sprintf("%s[%d]", m.Key, i), overlay(base, unzip(block, i))})
			}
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
