package recipe

import (
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A template is text with ${expressions} in it. The zero value is no text at all.
type template struct {
	place diag.Place
	texts []string // one more than there are expressions
	exprs []*expression
}

func parseTemplate(node *yamlnode.Node) template {
	if node == nil {
		return template{}
	}
	t := template{place: node.Place(), texts: []string{""}}
	for rest := node.Scalar(); rest != ""; {
		before, after, found := strings.Cut(rest, "${")
		last := &t.texts[len(t.texts)-1]
		if escaped, ok := strings.CutSuffix(before, "$"); ok && found {
			*last, rest = *last+escaped+"${", after
			continue
		}
		*last += before
		if !found {
			break
		}
		end := closingBrace(after)
		if end < 0 {
			node.Fail(ruleExpression, "${ is never closed", "add the }, or write $${ for a literal ${")
			break
		}
		if reference := "${" + strings.TrimSpace(after[:end]) + "}"; secretReference.FindString(reference) == reference {
			*last += reference
		} else if e := compile(node, after[:end]); e != nil {
			t.exprs, t.texts = append(t.exprs, e), append(t.texts, "")
		}
		rest = after[end+1:]
	}
	return t
}

// closingBrace finds the brace that ends an expression, past nested ones and strings.
func closingBrace(s string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return i
		case c == '}':
			depth--
		}
	}
	return -1
}

func (t template) uses() []string {
	var names []string
	for _, e := range t.exprs {
		names = append(names, e.uses...)
	}
	return names
}
