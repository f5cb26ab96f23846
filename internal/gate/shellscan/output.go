package shellscan

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// substitute returns the values of $(…): the output of one command whose output
// follows from its words, or else an unknown.
func (r *reader) substitute(body []*syntax.Stmt) []Word {
	before, input := len(r.trace.Commands), r.input
	r.input = nil
	r.subshell(func() { r.statements(body) })
	r.input = input
	commands := r.trace.Commands[before:]
	defer func() {
		for i := range commands {
			r.trace.Commands[before+i].Captured = true
		}
	}()
	if r.Exact != nil {
		if values := r.printed(commands); values != nil {
			return values
		}
	} else if n := len(commands); n > 0 && len(body) == 1 {
		if _, simple := body[0].Cmd.(*syntax.CallExpr); simple && r.functions[firstWord(body[0])] == nil {
			if values := r.output(commands[n-1]); values != nil {
				return values
			}
		}
	}
	var from strings.Builder
	for _, c := range commands {
		if !r.spend(len(c.Words)*16 + from.Len()/16) {
			break
		}
		from.WriteString(Join(c.Words) + " " + Join(c.Input) + "\n")
	}
	return []Word{r.opaque(from.String())}
}

func firstWord(s *syntax.Stmt) string {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

func (r *reader) output(c Command) []Word {
	if len(c.Words) == 0 {
		return nil
	}
	args := c.Words[1:]
	switch c.Words[0].Text {
	case "echo":
		return r.combine(args, joined)
	case "printf":
		return r.combine(args, printf)
	case "dirname":
		return r.combine(args, func(args []string) (string, bool) {
			name := strings.Join(args, " ")
			return path.Dir(name), len(args) == 1 && Known(path.Base(name))
		})
	case "cat":
		if len(args) == 0 && len(c.Input) > 0 {
			return r.concat([]Word{{File: c.Input[0].File, Line: c.Input[0].Line}}, trimmed(c.Input))
		}
	case "awk", "python", "python3":
		if len(c.Input) == 0 {
			return r.combine(args, printedNumber)
		}
	}
	return nil
}

func trimmed(words []Word) (out []Word) {
	for _, w := range words {
		w.Text = strings.TrimRight(w.Text, "\n")
		out = append(out, w)
	}
	return out
}

var verb = regexp.MustCompile(`%[-+ #0]?\d{0,2}(\.\d{1,2})?[a-z%]`)

// printf gives the output of the program, for one pass over its format.
func printf(args []string) (text string, ok bool) {
	if len(args) == 0 {
		return "", false
	}
	rest := args[1:]
	text = verb.ReplaceAllStringFunc(cEscapes.Replace(args[0]), func(v string) string {
		if v == "%%" || len(rest) == 0 {
			return strings.Repeat("%", strings.Count(v, "%%"))
		}
		arg := rest[0]
		rest = rest[1:]
		if number, err := strconv.ParseFloat(arg, 64); err == nil && strings.HasSuffix(v, "f") {
			return fmt.Sprintf(v, number)
		}
		return arg
	})
	return strings.TrimRight(text, "\n"), len(rest) == 0
}

var printsSum = regexp.MustCompile(`^(?:-c )?(?:BEGIN *\{ *)?print(?:f *"(%\.\df)(?:\\n)?" *,)?([-+*/(). \d]{1,200});? *\}?$`)

// printedNumber gives the output of a one-line calculation in awk or Python,
// which is how a script divides.
func printedNumber(args []string) (string, bool) {
	m := printsSum.FindStringSubmatch(strings.Join(args, " "))
	if m == nil {
		return "", false
	}
	x, err := parser.ParseExpr(m[2])
	if err != nil || strings.Contains(m[2], "//") || strings.Contains(m[2], "/*") {
		return "", false
	}
	format := "%.6g"
	if m[1] != "" {
		format = m[1]
	}
	value, ok := evaluate(x)
	return fmt.Sprintf(format, value), ok
}

func evaluate(x ast.Expr) (float64, bool) {
	switch x := x.(type) {
	case *ast.ParenExpr:
		return evaluate(x.X)
	case *ast.BasicLit:
		n, err := strconv.ParseFloat(x.Value, 64)
		return n, err == nil
	case *ast.BinaryExpr:
		a, ok := evaluate(x.X)
		b, okToo := evaluate(x.Y)
		n, known := map[token.Token]float64{token.ADD: a + b, token.SUB: a - b, token.MUL: a * b, token.QUO: a / b}[x.Op]
		return n, ok && okToo && known
	}
	return 0, false
}
