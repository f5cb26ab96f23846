package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// MaxSize is the bytes of the longest command, before and after its variables are filled in.
const MaxSize = 64 << 10

// withheld stands for the value of a secret variable. No shell word can hold it.
const withheld = "\uFDD0"

var errNotOne = diag.WithFix(errors.New("it is not one command"), "give only the command that starts the server; put what must run before it into the image")

// A reader expands the words of a script as a shell would.
type reader struct {
	expand.Config
	variables, exported map[string]string
	words               []string
	size                int
}

// split returns the words of the one command of a script, and the variables that it is given.
func split(text string, getenv func(string) string) (words []string, env map[string]string, err error) {
	if len(text) > MaxSize || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, nil, fmt.Errorf("it is not text of at most %d KiB", MaxSize>>10)
	}
	text = strings.TrimPrefix(strings.TrimSpace(strings.TrimPrefix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\ufeff")), "$ ")
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok { // its own text may quote a secret
		return nil, nil, diag.WithFix(fmt.Errorf("a shell cannot read it at line %d, column %d", fault.Pos.Line(), fault.Pos.Col()), "check its quotes and backslashes")
	} else if err != nil {
		return nil, nil, errors.New("it is not in the syntax of Bash")
	}
	r := reader{variables: map[string]string{}, exported: map[string]string{}}
	r.Config = expand.Config{NoUnset: true, CmdSubst: substitute, Env: expand.FuncEnviron(func(name string) string {
		if recipe.LooksSecret(name) {
			return withheld
		}
		return cmp.Or(r.variables[name], getenv(name))
	})}
	for _, statement := range file.Stmts {
		if err := r.read(statement.Cmd); err != nil {
			if unset, ok := errors.AsType[expand.UnsetParameterError](err); ok {
				err = diag.WithFix(fmt.Errorf("$%s is not set", unset.Node.Param.Value), "export it, or write its value in the command")
			}
			return nil, nil, err
		}
	}
	for len(r.words) > 0 {
		if name, value, assigns := strings.Cut(r.words[0], "="); assigns && recipe.IsVariableName(name) {
			r.exported[name] = value
		} else if !wrappers[r.words[0]] {
			return r.words, r.exported, nil
		}
		r.words = r.words[1:]
	}
	return nil, nil, errors.New("it starts no program")
}

// wrappers only pass their words on.
var wrappers = map[string]bool{"sudo": true, "env": true, "exec": true, "nohup": true}

// substitute knows $(pwd), and runs nothing.
func substitute(w io.Writer, s *syntax.CmdSubst) error {
	if len(s.Stmts) == 1 {
		if call, ok := s.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) == 1 && call.Args[0].Lit() == "pwd" {
			dir, err := os.Getwd()
			_, _ = io.WriteString(w, dir) // into memory
			return err
		}
	}
	return diag.WithFix(fmt.Errorf("line %d needs the output of another command, and none is run", s.Pos().Line()), "write that output in its place")
}

func (r *reader) read(command syntax.Command) (err error) {
	switch c := command.(type) {
	case *syntax.BinaryCmd:
		switch c.Op {
		case syntax.AndStmt:
			return cmp.Or(r.read(c.X.Cmd), r.read(c.Y.Cmd))
		case syntax.Pipe, syntax.PipeAll: // into a log
			return r.read(c.X.Cmd)
		}
	case *syntax.DeclClause:
		if c.Variant.Value == "export" {
			return r.assign(c.Args, true)
		}
	case *syntax.CallExpr:
		if len(c.Args) == 0 {
			return r.assign(c.Assigns, false)
		} else if r.words != nil {
			break
		}
		for _, arg := range c.Args {
			if err := r.allow(arg); err != nil {
				return err
			}
			for word, err := range expand.FieldsSeq(&r.Config, arg) {
				if err := cmp.Or(err, r.grow(word)); err != nil {
					return err
				}
				r.words = append(r.words, word)
			}
		}
		return r.assign(c.Assigns, true)
	}
	return errNotOne
}

// allow refuses all expansions but the plain ones, which are of bounded size and change nothing.
func (r *reader) allow(word *syntax.Word) (err error) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.ParamExp:
			defaulted := n.Exp == nil || n.Exp.Op == syntax.DefaultUnset || n.Exp.Op == syntax.DefaultUnsetOrNull
			if n.Param != nil && defaulted && !n.Excl && !n.Length && n.Index == nil && n.Slice == nil && n.Repl == nil {
				err = cmp.Or(err, r.grow(r.Env.Get(n.Param.Value).Str))
				return true
			}
		case *syntax.ArithmExp, *syntax.ProcSubst, *syntax.ExtGlob:
		default:
			return true
		}
		err = diag.WithFix(fmt.Errorf("line %d, column %d: only plain variables are filled in", node.Pos().Line(), node.Pos().Col()), "write the value in its place")
		return false
	})
	return err
}

func (r *reader) grow(text string) error {
	if r.size += len(text) + 1; r.size > MaxSize {
		return fmt.Errorf("it expands to more than %d KiB", MaxSize>>10)
	}
	return nil
}

func (r *reader) assign(all []*syntax.Assign, export bool) (err error) {
	for _, a := range all {
		if a.Name == nil || a.Array != nil || a.Append {
			return errNotOne
		}
		value := ""
		if a.Naked {
			value = r.Env.Get(a.Name.Value).Str
		} else if a.Value != nil {
			if err = r.allow(a.Value); err == nil {
				value, err = expand.Literal(&r.Config, a.Value)
			}
		}
		if err != nil {
			return err
		}
		r.variables[a.Name.Value] = value
		if _, was := r.exported[a.Name.Value]; export || was {
			r.exported[a.Name.Value] = value
		}
	}
	return nil
}
