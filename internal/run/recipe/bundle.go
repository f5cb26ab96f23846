package recipe

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// A bundle is a file in srt-slurm's format: one recipe, or a base with blocks
// that each make variants of it.
type bundle struct {
	variants []variant
	warnings diag.List
	err      error
}

// A variant is one whole recipe, named by its selector.
type variant struct {
	name string
	ordered.Object
}

// variants returns the recipes that a file's selector names.
func (c *checkout) variants(file, selector string, faults *diag.List) ([]variant, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b, known := c.bundles[file]
	if !known {
		b.variants, b.err = readBundle(c.files, file, &b.warnings)
		c.bundles[file] = b
	}
	if b.err != nil {
		return nil, b.err
	}
	*faults = append(*faults, b.warnings...)
	var chosen []variant
	var names []string
	for _, v := range b.variants {
		block, _, _ := strings.Cut(v.name, "[")
		matched, _ := path.Match(selector, block)
		if names = append(names, v.name); v.name == selector || v.name != "base" && (selector == "" || matched) {
			chosen = append(chosen, v)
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

func readBundle(files fs.FS, file string, warnings *diag.List) ([]variant, error) {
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
	base, ok := dig(top, "base").(ordered.Object)
	if !ok {
		return []variant{{"", top}}, nil
	}
	if schema, ok := top.Get("schema"); ok {
		base = overlay(ordered.Object{{Key: "schema", Value: schema}}, base)
	}
	all := []variant{{"base", base}}
	slices.SortFunc(top, func(a, b ordered.Member) int { return strings.Compare(a.Key, b.Key) })
	for _, m := range top {
		block, _ := m.Value.(ordered.Object)
		if strings.HasPrefix(m.Key, "override_") {
			all = append(all, variant{m.Key, overlay(base, block)})
		} else if strings.HasPrefix(m.Key, "zip_override_") {
			n, ok := zipLength(block, 1)
			if !ok {
				return nil, fmt.Errorf("the lists of %s are empty or differ in length", m.Key)
			}
			for i := range n {
				all = append(all, variant{fmt.Sprintf("%s[%d]", m.Key, i), overlay(base, unzip(block, i))})
			}
		}
	}
	return all, nil
}

// overlay returns base under block: mappings merge, lists replace, null deletes.
func overlay(base, block ordered.Object) ordered.Object {
	out := slices.Clone(base)
	for _, m := range block {
		under, isMapping := dig(out, m.Key).(ordered.Object)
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

// dig returns the value under a path of keys, or nil.
func dig(value any, keys ...string) any {
	for _, key := range keys {
		mapping, _ := value.(ordered.Object)
		value, _ = mapping.Get(key)
	}
	return value
}

func (v variant) mapping(keys ...string) ordered.Object {
	mapping, _ := dig(v.Object, keys...).(ordered.Object)
	return mapping
}

// count returns a whole number, or 0 if there is none.
func (v variant) count(keys ...string) int {
	n, _ := strconv.Atoi(v.text(keys...)) // srt-slurm takes it in quotes too
	return n
}

func (v variant) text(keys ...string) string { return asWord(dig(v.Object, keys...)) }

// asWord writes a value as one argument or variable.
func asWord(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	data, _ := pyjson.Style{}.Marshal(value) // it was read from YAML
	return string(data)
}
