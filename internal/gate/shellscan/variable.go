package shellscan

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A variable's values are its alternatives or, for an array, its elements in
// order. Where no guard of a plain one holds, it has what the environment gave.
type variable struct {
	values          []Word
	array, exported bool
}

// unsetText is the value of a variable that is known not to be set.
const unsetText = "\ue003"

// within returns the words that are there under g, with their guards narrowed to it.
func within(words []Word, g Guard) []Word {
	out := make([]Word, 0, len(words))
	for _, w := range words {
		if w.When = w.When.And(g); w.When.Possible() {
			out = append(out, w)
		}
	}
	return out
}

// set replaces a variable's values in the runs that come here.
func (r *reader) set(name string, values []Word) {
	v, now := r.variables[name], r.now()
	v.values = append(within(v.values, now.not()), within(values, now)...)
	v.exported = v.exported || r.exportAll
	if r.spend(len(v.values) * 16) {
		r.variables[name] = v
	}
}

// elements returns an array, or a plain variable as an array of one.
func (r *reader) elements(name string) []Word {
	return slices.DeleteFunc(within(r.variables[name].values, r.now()), func(w Word) bool { return w.Text == unsetText })
}

// get returns a variable's values, and the guard of the runs in which the script
// has given it none.
func (r *reader) get(name string) (values []Word, foreign Guard) {
	v := r.variables[name]
	values = within(v.values, r.now())
	if v.array {
		values = After(values, -1)
	}
	foreign = r.now()
	for _, w := range values {
		foreign = foreign.Unless(w.When)
	}
	return values, foreign
}

func (r *reader) exported() (env []Variable) {
	for _, name := range slices.Sorted(maps.Keys(r.variables)) {
		if v := r.variables[name]; v.exported && !v.array {
			for _, w := range r.elements(name) {
				env = append(env, Variable{name, w})
			}
		}
	}
	return env
}

func (r *reader) assign(a *syntax.Assign) {
	name := a.Name.Value
	if a.Array == nil && a.Index == nil && (!a.Append || !r.variables[name].array) {
		values := r.assigned(a)
		if a.Append {
			old, foreign := r.get(name)
			values = r.concat(append(present(old), Word{When: foreign, File: r.file, Line: r.line(a.Pos())}), values)
		}
		r.set(name, values)
		for _, w := range values {
			r.trace.Assigned = append(r.trace.Assigned, Variable{name, w})
		}
		return
	}
	var elements []Word
	if a.Append || a.Index != nil {
		elements = r.elements(name)
	}
	if a.Array == nil {
		elements = append(elements, r.assigned(a)...)
	} else {
		for _, e := range a.Array.Elems {
			if e.Value != nil {
				elements = append(elements, r.fields([]*syntax.Word{e.Value})...)
			}
		}
	}
	r.set(name, elements)
	v := r.variables[name]
	v.array = true
	r.variables[name] = v
}

// assigned returns the values on the right of an assignment.
func (r *reader) assigned(a *syntax.Assign) []Word {
	if a.Value == nil {
		return []Word{{When: r.now(), File: r.file, Line: r.line(a.Pos())}}
	}
	return r.expand(a.Value, plain)
}

// present returns values with nothing in place of "not set".
func present(values []Word) []Word {
	for i := range values {
		if values[i].Text == unsetText {
			values[i].Text = ""
		}
	}
	return values
}

func (r *reader) declare(c *syntax.DeclClause) {
	export, local := c.Variant.Value == "export", c.Variant.Value == "local" && r.locals != nil
	for _, a := range c.Args {
		if a.Name == nil {
			export = r.declareWord(a.Value, export)
			continue
		}
		name := a.Name.Value
		if _, saved := r.locals[name]; local && !saved {
			r.locals[name] = r.variables[name]
			if a.Naked && r.Exact != nil {
				r.set(name, []Word{{Text: unsetText}})
			}
		}
		if !a.Naked {
			r.assign(a)
		}
		if export {
			r.export(name)
		}
	}
}

// declareWord reads an argument of a declaration that is an option or is quoted,
// and reports whether the following ones are exported.
func (r *reader) declareWord(word *syntax.Word, export bool) bool {
	for _, w := range r.fields([]*syntax.Word{word}) {
		name, value, assigns := strings.Cut(w.Text, "=")
		if strings.HasPrefix(name, "-") {
			export = export || strings.Contains(name, "x")
			continue
		}
		if assigns {
			w.Text = value
			r.under(w.When, func() { r.set(name, []Word{w}) })
		}
		if export {
			r.export(name)
		}
	}
	return export
}

func (r *reader) export(name string) {
	v := r.variables[name]
	v.exported = true
	r.variables[name] = v
}
