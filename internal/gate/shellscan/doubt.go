package shellscan

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A Doubt is a place that an [Exact] reading came to, and where Bash may do
// something else than the trace says.
type Doubt struct {
	diag.Place
	// What names the form, such as "a pattern of files".
	What string
}

func (r *reader) doubt(at syntax.Node, what string) {
	if r.Exact != nil && what != "" {
		r.trace.Doubts = append(r.trace.Doubts, Doubt{r.file.Place(r.line(at.Pos())), what})
	}
}

// doubtStatement checks a statement, apart from the statements inside it.
func (r *reader) doubtStatement(s *syntax.Stmt) {
	if r.Exact == nil {
		return
	}
	syntax.Walk(s, func(node syntax.Node) bool {
		if inner, ok := node.(*syntax.Stmt); ok && inner != s {
			return false
		}
		if node != nil {
			r.doubt(node, r.looseForm(node))
		}
		return true
	})
}

// looseForm names a form that reading follows only roughly, or returns "".
func (r *reader) looseForm(node syntax.Node) string {
	switch n := node.(type) {
	case *syntax.Assign:
		return r.looseAssignment(n)
	case *syntax.ParamExp:
		return looseParameter(n)
	case *syntax.DeclClause:
		hasOption := slices.ContainsFunc(n.Args, func(a *syntax.Assign) bool { return a.Name == nil })
		if hasOption || n.Variant.Value != "export" && n.Variant.Value != "local" {
			return "a declaration other than a plain export or local"
		}
	case *syntax.CallExpr:
		if len(n.Assigns) > 0 && len(n.Args) > 0 && r.functions[n.Args[0].Lit()] != nil {
			return "a variable that is set for one call of a function"
		}
	case *syntax.ArrayElem:
		if n.Index != nil {
			return "an array's element that is set by its index"
		}
	case *syntax.SglQuoted:
		if n.Dollar {
			return "a text in $'…'"
		}
	case *syntax.Redirect:
		if n.Op == syntax.DashHdoc {
			return "a here-document with <<-"
		}
	case *syntax.CStyleLoop, *syntax.LetClause, *syntax.CoprocClause:
		return "a loop with a counter, a let or a coproc"
	}
	return ""
}

func (r *reader) looseAssignment(a *syntax.Assign) string {
	switch {
	case a.Name == nil || a.Naked:
	case a.Name.Value == "IFS":
		return "a change of IFS"
	case a.Index != nil || a.Array == nil && r.variables[a.Name.Value].array:
		return "an array's element that is set by its index"
	case a.Value != nil && homeFolder.MatchString(bare(a.Value)):
		return "a ~ for the home folder"
	}
	return ""
}

func looseParameter(p *syntax.ParamExp) string {
	switch {
	case p.Param == nil:
	case p.Repl != nil:
		return "a replacement inside a variable"
	case subscript(p) != "" && (p.Exp != nil || p.Slice != nil) && p.Param.Value != "BASH_SOURCE":
		return "a part of an array, or a default for it"
	case p.Exp != nil && p.Exp.Word != nil && p.Exp.Op >= syntax.UpperFirst:
		return "a change of case by a pattern"
	}
	return ""
}

var (
	homeFolder = regexp.MustCompile(`(^|:)~`)
	manyWords  = regexp.MustCompile(`^~|[*?]|\[.+\]|\{.*(,|\.\.).*\}`)
	octal      = regexp.MustCompile(`^\s*-?0\d`)
)

// bare returns the characters of a word that are not quoted, with _ for each other part.
func bare(word *syntax.Word) (text string) {
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text += anyEscape.ReplaceAllString(lit.Value, "_")
		} else {
			text += "_"
		}
	}
	return text
}

// doubtFields checks a word that Bash may make into several.
func (r *reader) doubtFields(word *syntax.Word) {
	if r.Exact == nil {
		return
	}
	if manyWords.MatchString(bare(word)) {
		r.doubt(word, "a pattern of files, a ~ or a list in braces")
	}
	for _, part := range word.Parts {
		if p, ok := part.(*syntax.ParamExp); ok && p.Exp != nil && p.Exp.Word != nil && slices.ContainsFunc(p.Exp.Word.Parts, isQuoted) {
			r.doubt(word, "quotes inside an expansion that is not quoted")
		}
		if inner, ok := part.(*syntax.DblQuoted); ok && slices.ContainsFunc(inner.Parts, isEachElement) {
			r.doubt(word, "an array that is joined to other text")
		}
	}
}

func isEachElement(part syntax.WordPart) bool {
	p, ok := part.(*syntax.ParamExp)
	return ok && p.Param != nil && !p.Length && subscript(p) == "@"
}

// doubtNumber checks the values of an operand.
func (r *reader) doubtNumber(at syntax.Node, values []Word) []Word {
	if r.Exact != nil && slices.ContainsFunc(values, func(w Word) bool { return octal.MatchString(w.Text) }) {
		r.doubt(at, "a number with a leading zero")
	}
	return values
}
