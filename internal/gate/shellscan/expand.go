package shellscan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// A mode says how the parts of a word are read.
type mode int

const (
	plain      mode = iota // not quoted, and not split
	asFields               // not quoted: expansions split at spaces
	asPattern              // not quoted: what is quoted matches only itself
	inQuotes               // in double quotes
	asDocument             // in a here-document
	verbatim               // in a here-document with a quoted delimiter
)

var (
	escapes = map[mode]*strings.Replacer{
		inQuotes:   strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", ""),
		asDocument: strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", ""),
	}
	anyEscape = regexp.MustCompile(`(?s)\\(.)`)
	spaces    = strings.NewReplacer(" ", splitHere, "\t", splitHere, "\n", splitHere)
	cEscapes  = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`, `\'`, `'`, `\"`, `"`)
)

// fields expands the words of a command or an array.
func (r *reader) fields(words []*syntax.Word) (out []Word) {
	for _, word := range words {
		if elements, quoted, ok := r.wholeArray(word); ok {
			for _, e := range elements {
				if !quoted {
					e = e.splittable()
				}
				out = appendFields(out, e, quoted)
			}
			r.spend(len(elements) * 16)
			continue
		}
		r.doubtFields(word)
		quoted := slices.ContainsFunc(word.Parts, isQuoted)
		for _, w := range r.expand(word, asFields) {
			out = appendFields(out, w, quoted)
		}
	}
	return out
}

func isQuoted(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.DblQuoted, *syntax.SglQuoted:
		return true
	}
	return false
}

func appendFields(out []Word, w Word, quoted bool) []Word {
	if w.Text == "" && quoted {
		return append(out, w)
	}
	marked := strings.Split(w.marked(), splitHere)
	for i, text := range strings.Split(w.Text, splitHere) {
		if text != "" {
			w.Text = text
			if w.formulas != "" {
				w.formulas = marked[i]
			}
			out = append(out, w)
		}
	}
	return out
}

// wholeArray returns the elements of a word such as "${A[@]}" or ${A[@]+"${A[@]}"}.
func (r *reader) wholeArray(word *syntax.Word) (elements []Word, quoted, ok bool) {
	parts := word.Parts
	if len(parts) == 1 {
		if inner, is := parts[0].(*syntax.DblQuoted); is {
			parts, quoted = inner.Parts, true
		}
	}
	if len(parts) != 1 {
		return nil, false, false
	}
	p, is := parts[0].(*syntax.ParamExp)
	if !is || p.Param == nil || p.Length || p.Excl || p.Repl != nil {
		return nil, false, false
	}
	all := subscript(p)
	if all != "@" && (all != "*" || quoted) {
		return nil, false, false
	}
	return r.elements(arrayName(p)), quoted || p.Exp != nil, true
}

// subscript returns "@" or "*" for an expansion of a whole array, or else the index if it is literal.
func subscript(p *syntax.ParamExp) string {
	if index, ok := p.Index.(*syntax.Word); ok {
		return index.Lit()
	}
	if name := p.Param.Value; name == "@" || name == "*" {
		return name
	}
	return ""
}

func arrayName(p *syntax.ParamExp) string { return strings.Replace(p.Param.Value, "*", "@", 1) }

// expand returns the values of a word in the runs that come here.
func (r *reader) expand(word *syntax.Word, m mode) []Word {
	if word == nil {
		return []Word{{When: r.now()}}
	}
	return r.parts(word.Parts, r.line(word.Pos()), m)
}

func (r *reader) parts(parts []syntax.WordPart, line int, m mode) []Word {
	defer r.leave()
	values := []Word{{When: r.now(), File: r.file, Line: line}}
	if !r.deeper() {
		return values
	}
	for _, part := range parts {
		next := r.part(part, m)
		if len(parts) == 1 && len(next) > 0 && !slices.ContainsFunc(next, func(w Word) bool { return w.File == nil }) {
			return within(next, r.now())
		}
		values = r.concat(values, next)
	}
	return values
}

func (r *reader) part(part syntax.WordPart, m mode) (values []Word) {
	switch p := part.(type) {
	case *syntax.Lit:
		return []Word{{Text: unescape(p.Value, m)}}
	case *syntax.SglQuoted:
		values = []Word{{Text: p.Value}}
		if p.Dollar {
			values[0].Text = cEscapes.Replace(p.Value)
		}
	case *syntax.DblQuoted:
		values = r.parts(p.Parts, r.line(p.Pos()), inQuotes)
	case *syntax.ParamExp:
		values = r.parameter(p)
	case *syntax.CmdSubst:
		values = r.substitute(p.Stmts)
	case *syntax.ArithmExp:
		values = r.arithmetic(p.X)
	case *syntax.ProcSubst:
		values = []Word{r.opaque(Join(r.substitute(p.Stmts)))}
	default:
		values = []Word{r.opaque("")}
	}
	for i, w := range values {
		if quoted := isQuoted(part); quoted && m == asPattern {
			values[i].Text = pattern.QuoteMeta(w.Text, 0)
		} else if !quoted && m == asFields {
			values[i] = w.splittable()
		}
	}
	return values
}

func unescape(text string, m mode) string {
	switch {
	case m == verbatim || m == asPattern || !strings.Contains(text, `\`):
		return text
	case escapes[m] != nil:
		return escapes[m].Replace(text)
	}
	return anyEscape.ReplaceAllString(text, "$1")
}

// concat joins each value with each next one that can be there with it.
func (r *reader) concat(values, next []Word) (out []Word) {
	for _, a := range values {
		for _, b := range next {
			if g := a.When.And(b.When); g.Possible() && r.spend(len(a.Text)+len(b.Text)) {
				w := Word{Text: a.Text + b.Text, When: g, File: a.File, Line: a.Line}
				if a.formulas != "" || b.formulas != "" {
					w.formulas = a.marked() + b.marked()
				}
				out = append(out, w)
			}
		}
	}
	return r.few(out)
}

// few merges equal values, and gives an unknown one in place of too many.
func (r *reader) few(values []Word) []Word {
	if len(values) < 2 {
		return values
	}
	var out []Word
	for _, w := range values {
		if i := slices.IndexFunc(out, func(o Word) bool { return o.Text == w.Text }); i >= 0 {
			out[i].When = out[i].When.Or(w.When)
		} else if out = append(out, w); len(out) > r.mostValues() {
			return []Word{r.opaque(Join(values))}
		}
	}
	return out
}

// opaque returns a new unknown value that was made from a text.
func (r *reader) opaque(from string) Word {
	r.unknowns++
	name := strconv.Itoa(r.unknowns)
	if r.Carry != nil {
		kept := r.Carry.FindAllString(from, 16)
		slices.Sort(kept)
		for _, text := range slices.Compact(kept) {
			name += "," + strings.ReplaceAll(text, " ", "_")
		}
	}
	return Word{Text: unknown(name), When: r.now()}
}

// combine applies a function to each list of arguments that words can be.
func (r *reader) combine(words []Word, apply func([]string) (string, bool)) []Word {
	type list struct {
		args []string
		when Guard
	}
	lists := []list{{when: r.now()}}
	for _, w := range words {
		var next []list
		for _, l := range lists {
			if g := l.when.And(w.When); g.Possible() && r.spend(len(l.args)*16+len(w.Text)) {
				next = append(next, list{append(slices.Clip(l.args), w.Text), g})
			}
			if g := l.when.Unless(w.When); g.Possible() {
				next = append(next, list{l.args, g})
			}
		}
		if lists = next; len(lists) > r.mostValues() {
			return []Word{r.opaque(Join(words))}
		}
	}
	var out []Word
	for _, l := range lists {
		text, ok := apply(l.args)
		if !r.spend(len(text)) || !ok {
			text = r.opaque(strings.Join(l.args, " ")).Text
		}
		out = append(out, Word{Text: text, When: l.when})
	}
	return r.few(out)
}
