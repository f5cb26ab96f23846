package shellscan

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// parameter returns the values of $NAME or ${…}.
func (r *reader) parameter(p *syntax.ParamExp) []Word {
	if p.Param == nil {
		return []Word{r.opaque("")}
	}
	values, foreign := r.lookup(p)
	if e := p.Exp; e != nil && e.Op >= syntax.AlternateUnset && e.Op <= syntax.AssignUnsetOrNull {
		return r.fallBack(p, values, foreign)
	}
	values = present(values)
	if foreign.Possible() {
		values = append(values, Word{Text: unknown(p.Param.Value), When: foreign})
	}
	if p.Exp == nil && p.Repl == nil && p.Slice == nil && !p.Length && !p.Excl {
		return values
	}
	for i, w := range values {
		text, ok := r.edit(p, w.Text)
		values[i].Text = text
		if !ok || !r.spend(len(text)) {
			values[i].Text = r.opaque(w.Text).Text
		}
	}
	return values
}

// lookup is get for all kinds of parameter.
func (r *reader) lookup(p *syntax.ParamExp) ([]Word, Guard) {
	name, index := p.Param.Value, subscript(p)
	if values, ok := r.special(name); ok {
		return values, Never
	}
	position, err := strconv.Atoi(name)
	switch {
	case index == "@" || index == "*":
		return r.combine(r.elements(arrayName(p)), func(args []string) (string, bool) {
			return strings.Join(args, " "), !p.Length && !p.Excl
		}), Never
	case name == "BASH_SOURCE":
		return []Word{{Text: r.file.Name}}, Never
	case err == nil && position > 0:
		return r.element("@", position-1), Never
	case p.Index != nil:
		return []Word{r.opaque(Join(r.elements(name)))}, Never
	case !syntax.ValidName(name) && name != "0":
		return []Word{r.opaque("")}, Never
	}
	return r.get(name)
}

func (r *reader) element(array string, i int) []Word {
	if all := r.elements(array); r.Exact != nil && i < len(all) && r.certain(all[:i+1]) {
		return all[i : i+1]
	}
	return r.combine(r.elements(array), func(args []string) (string, bool) {
		if i < len(args) {
			return args[i], true
		}
		return unsetText, len(args) == 0 || Known(args[len(args)-1])
	})
}

// fallBack reads ${X:-v}, ${X:=v}, ${X:+v} and ${X:?v}, and their forms with no colon.
func (r *reader) fallBack(p *syntax.ParamExp, values []Word, foreign Guard) (out []Word) {
	operator := p.Exp.Op.String()
	kind, orNull := operator[len(operator)-1], operator[0] == ':'
	given, lacking := Never, Never
	for _, w := range values {
		if w.Text == unsetText || w.Text == "" && orNull {
			lacking = lacking.Or(w.When)
		} else {
			given, out = given.Or(w.When), append(out, w)
		}
	}
	var other []Word
	switch {
	case kind == '+':
		given = given.Or(foreign.And(r.condition("-n " + unknown(p.Param.Value))))
		r.under(given, func() { other = r.expand(p.Exp.Word, plain) })
		return within(append(other, Word{When: given.not()}), r.now())
	case kind == '?' || p.Exp.Word == nil: // ${X:-} only guards against `set -u`
		return within(append(out, Word{When: lacking}, Word{Text: unknown(p.Param.Value), When: foreign}), r.now())
	}
	r.under(lacking.Or(foreign), func() {
		other = r.expand(p.Exp.Word, plain)
		if kind == '=' {
			r.set(p.Param.Value, other)
		}
	})
	return append(out, other...)
}

// edit applies an operator such as ## or //, and reports whether it could.
func (r *reader) edit(p *syntax.ParamExp, text string) (string, bool) {
	const longest = 1 << 10
	if !Known(text) || len(text) > longest {
		return "", false
	}
	if p.Repl != nil {
		from, with := r.matcher(p.Repl.Orig, 0), r.expand(p.Repl.With, plain)
		if from == nil || len(with) != 1 || len(with[0].Text) > longest || !p.Repl.All {
			return "", false
		}
		return from.ReplaceAllLiteralString(text, with[0].Text), true
	}
	if p.Exp == nil {
		return "", false
	}
	switch operator := p.Exp.Op.String(); operator {
	case ",,":
		return strings.ToLower(text), true
	case "^^":
		return strings.ToUpper(text), true
	case "#", "##", "%", "%%":
		whole := r.matcher(p.Exp.Word, pattern.EntireString)
		if whole == nil || !r.spend(len(text)*len(text)) {
			return "", false
		}
		return trim(text, whole, operator[0] == '#', len(operator) == 2), true
	}
	return "", false
}

// trim removes the shortest or the longest start or end that matches.
func trim(text string, whole *regexp.Regexp, start, longest bool) string {
	for i := range len(text) + 1 {
		n := i
		if longest {
			n = len(text) - i
		}
		if start && whole.MatchString(text[:n]) {
			return text[n:]
		}
		if !start && whole.MatchString(text[len(text)-n:]) {
			return text[:len(text)-n]
		}
	}
	return text
}

// matcher returns a word as a pattern, or nil if it is not one known pattern.
func (r *reader) matcher(word *syntax.Word, m pattern.Mode) *regexp.Regexp {
	if values := r.expand(word, asPattern); len(values) == 1 {
		return compilePattern(values[0].Text, m)
	}
	return nil
}

func compilePattern(text string, m pattern.Mode) *regexp.Regexp {
	const longest = 256
	if !Known(text) || len(text) > longest {
		return nil
	}
	source, err := pattern.Regexp(text, m)
	if err != nil {
		return nil
	}
	compiled, _ := regexp.Compile(source) // nil is "cannot tell"
	return compiled
}
