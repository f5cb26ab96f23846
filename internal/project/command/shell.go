package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// MaxSize is the bytes of the longest command, before and after its variables are filled in.
const MaxSize = 64 << 10

// mostScripts ends a script that reads itself.
const mostScripts = 16

// A reader expands the words of a script as a shell would.
type reader struct {
	expand.Config
	getenv              func(string) string
	readFile            func(string) (string, error)
	variables, exported map[string]string
	// exportAll is set by `set -a`.
	exportAll bool
	// words are those of the one command that starts a program.
	words []string
	// arguments are those of the script that is being read.
	arguments []string
	// size and scripts count what has been expanded and read.
	size, scripts int
}

func newReader(getenv func(string) string, readFile func(string) (string, error)) *reader {
	r := &reader{getenv: getenv, readFile: readFile, variables: map[string]string{}, exported: map[string]string{}}
	r.Config = expand.Config{NoUnset: true, CmdSubst: substitute, Env: r}
	return r
}

// Get gives a variable's value, or a reference to it if that is a credential.
func (r *reader) Get(name string) expand.Variable {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(r.arguments) {
		return expand.Variable{Set: true, Kind: expand.String, Str: r.arguments[n-1]}
	}
	if name == "@" || name == "*" {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, r.arguments...)}
	}
	value, set := r.variables[name]
	if !set {
		value = r.getenv(name)
		set = value != ""
	}
	if !set && secret.IsName(name) || secret.Is(name, value) {
		value, set = recipe.SecretReference(name), true
	}
	if !set {
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Each lists nothing, since no expansion that needs the list is allowed.
func (r *reader) Each(func(string, expand.Variable) bool) {}

// split returns the words of the one program that a text starts, and the variables that it is given.
func split(text string, getenv func(string) string, readFile func(string) (string, error)) (words []string, env map[string]string, err error) {
	r := newReader(getenv, readFile)
	return r.result(r.script(strings.TrimPrefix(strings.TrimSpace(text), "$ ")))
}

// splitWords is split for a command whose words are expanded already.
func splitWords(command []string, getenv func(string) string, readFile func(string) (string, error)) (words []string, env map[string]string, err error) {
	r := newReader(getenv, readFile)
	return r.result(r.run(command))
}

func (r *reader) result(err error) ([]string, map[string]string, error) {
	if err == nil && r.words == nil {
		err = errors.New("it starts no program")
	}
	return r.words, r.exported, err
}

func notSet(name string) error {
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		return diag.WithFix(fmt.Errorf("$%s is not set", name), "give that argument after the script's name")
	} else if !recipe.IsVariableName(name) {
		return diag.WithFix(fmt.Errorf("$%s is not known", name), "write its value in its place")
	}
	return diag.WithFix(fmt.Errorf("$%s is not set", name), "export it, or write its value in the command")
}

// notOne is the error for a further command, which what names.
func notOne(what string) error {
	return diag.WithFix(fmt.Errorf("it is not one command: %s cannot be placed", what),
		"give only the command that starts the server; do what comes before it in your shell or in the image, and for cd use -C")
}

func line(node syntax.Node) string { return fmt.Sprint("line ", node.Pos().Line()) }

// script reads the statements of a text.
func (r *reader) script(text string) error {
	if len(text) > MaxSize || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return fmt.Errorf("it is not text of at most %d KiB", MaxSize>>10)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok { // its own text may quote a secret
		return diag.WithFix(fmt.Errorf("a shell cannot read it at line %d, column %d", fault.Pos.Line(), fault.Pos.Col()), "check its quotes and backslashes")
	} else if err != nil {
		return errors.New("it is not in the syntax of Bash")
	}
	for _, statement := range file.Stmts {
		err := r.statement(statement)
		if unset, ok := errors.AsType[expand.UnsetParameterError](err); ok {
			return notSet(unset.Node.Param.Value)
		} else if err != nil {
			return err
		}
	}
	return nil
}

var (
	shellName  = regexp.MustCompile(`^(ba|da|z)?sh$`)
	scriptFlag = regexp.MustCompile(`^-[a-z]*c$`)
	// plainOption matches the options of a shell that change no word. -a exports every variable.
	plainOption = regexp.MustCompile(`^([-+][aeuxlo]+|pipefail|errexit|nounset|xtrace|allexport)$`)
	// wrappers only pass their words on.
	wrappers = []string{"sudo", "env", "exec", "nohup", "setsid"}
	// logFilters may follow the server in a pipe.
	logFilters = []string{"tee", "cat", "grep", "ts", "logger", "tail"}
)

// isScript reports whether words start a shell, a script or a wrapper, and so are not yet the engine's.
func isScript(words []string) bool {
	return len(words) > 0 && (shellName.MatchString(path.Base(words[0])) || path.Ext(words[0]) == ".sh" || slices.Contains(wrappers, path.Base(words[0])))
}

// run carries out a command as far as it only leads to another.
func (r *reader) run(words []string) error {
	if len(words) == 0 {
		return nil
	}
	name, value, assigns := strings.Cut(words[0], "=")
	switch program := path.Base(words[0]); {
	case assigns && recipe.IsVariableName(name):
		r.variables[name], r.exported[name] = value, value
		return r.run(words[1:])
	case program == "sudo" && len(words) > 1 && words[1] == "-E":
		return r.run(words[2:])
	case slices.Contains(wrappers, program) && len(words) > 1 && strings.HasPrefix(words[1], "-"):
		return diag.WithFix(fmt.Errorf("%s %.2s cannot be placed", program, words[1]), "leave it out")
	case slices.Contains(wrappers, program):
		return r.run(words[1:])
	case program == "echo", program == "wait":
		return nil
	case program == "set" && len(r.options(words[1:])) == 0:
		return nil
	case program == "shift" && len(words) == 1:
		r.arguments = r.arguments[min(1, len(r.arguments)):]
		return nil
	case shellName.MatchString(program):
		return r.shell(r.options(words[1:]))
	case program == "source" || program == ".":
		return r.file(words[1:], true)
	case path.Ext(program) == ".sh":
		return r.file(words, false)
	case r.words != nil:
		return notOne(r.words[0] + ", or " + words[0] + " after it,")
	}
	r.words = words
	return nil
}

// options follows the plain options that words start with, and returns the rest.
func (r *reader) options(words []string) []string {
	for ; len(words) > 0 && plainOption.MatchString(words[0]); words = words[1:] {
		if word := words[0]; word == "allexport" || strings.ContainsAny(word[:1], "-+") && strings.Contains(word, "a") {
			r.exportAll = word[0] != '+'
		}
	}
	return words
}

// hiddenReference stands for a reference in the script of sh -c, where that
// would be expanded again. Its marks are not characters, so no text has them.
var hiddenReference = regexp.MustCompile("\uFDD0(\\w+)\uFDD1")

func restoreReferences(text string) string {
	return hiddenReference.ReplaceAllString(text, "$${secrets.$1}")
}

func (r *reader) shell(words []string) error {
	if len(words) >= 2 && scriptFlag.MatchString(words[0]) {
		defer r.setArguments(words[min(3, len(words)):])() // the word after the script is its name
		return r.script(reference.ReplaceAllString(words[1], "\uFDD0$1\uFDD1"))
	}
	return r.file(words, false)
}

// setArguments gives a script its arguments, and returns what restores its caller's.
func (r *reader) setArguments(arguments []string) (restore func()) {
	outer := r.arguments
	r.arguments = arguments
	return func() { r.arguments = outer }
}

// file reads the script that the first word names. One that is sourced with no
// arguments has those of its caller.
func (r *reader) file(words []string, sourced bool) error {
	if len(words) == 0 || strings.HasPrefix(words[0], "-") {
		return diag.WithFix(errors.New("a shell's options cannot be placed, or it is given no script"), "give the command in the script that starts the server")
	}
	if !sourced || len(words) > 1 {
		defer r.setArguments(words[1:])()
	}
	r.scripts++
	if r.scripts > mostScripts {
		return fmt.Errorf("it reads more than %d scripts", mostScripts)
	}
	text, err := r.readFile(words[0])
	if err != nil {
		return err
	}
	if err := r.script(text); err != nil {
		return fmt.Errorf("in %s: %w", words[0], err)
	}
	return nil
}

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

func (r *reader) statement(s *syntax.Stmt) error {
	for _, redirect := range s.Redirs {
		if strings.HasPrefix(redirect.Op.String(), "<") && redirect.Word.Lit() != "/dev/null" {
			return notOne("the input on " + line(redirect))
		}
	}
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		return r.binary(c)
	case *syntax.DeclClause:
		if c.Variant.Value == "export" && r.words == nil {
			return r.assign(c.Args, true)
		}
	case *syntax.CallExpr:
		err := r.call(c)
		if err == nil && r.words == nil && len(s.Redirs) > 0 { // it may write a file that the server reads
			return notOne("the output on " + line(s))
		}
		return err
	}
	return notOne(line(s))
}

func (r *reader) binary(c *syntax.BinaryCmd) error {
	if err := r.statement(c.X); err != nil {
		return err
	}
	if c.Op == syntax.AndStmt {
		return r.statement(c.Y)
	}
	isLog := c.Op != syntax.OrStmt && r.words != nil
	if call, ok := c.Y.Cmd.(*syntax.CallExpr); ok && isLog && len(call.Args) > 0 && slices.Contains(logFilters, call.Args[0].Lit()) {
		return nil
	}
	return notOne("what follows " + c.Op.String() + " on " + line(c.Y))
}

func (r *reader) call(c *syntax.CallExpr) error {
	if len(c.Assigns) > 0 && r.words != nil {
		return notOne(line(c))
	}
	var words []string
	for _, arg := range c.Args {
		if err := r.allow(arg); err != nil {
			return err
		}
		for word, err := range expand.FieldsSeq(&r.Config, arg) {
			if err := cmp.Or(err, r.grow(word)); err != nil {
				return err
			}
			words = append(words, restoreReferences(word))
		}
	}
	if err := r.assign(c.Assigns, len(words) > 0); err != nil {
		return err
	}
	return r.run(words)
}

// allow refuses all expansions but the plain ones, which are of bounded size and change nothing.
func (r *reader) allow(word *syntax.Word) (err error) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.ParamExp:
			defaulted := n.Exp == nil || n.Exp.Op == syntax.DefaultUnset || n.Exp.Op == syntax.DefaultUnsetOrNull
			if n.Param != nil && defaulted && !n.Excl && !n.Length && n.Index == nil && n.Slice == nil && n.Repl == nil {
				v := r.Env.Get(n.Param.Value)
				err = cmp.Or(err, r.grow(v.Str+strings.Join(v.List, " ")))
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
	r.size += len(text) + 1
	if r.size > MaxSize {
		return fmt.Errorf("it expands to more than %d KiB", MaxSize>>10)
	}
	return nil
}

func (r *reader) assign(all []*syntax.Assign, export bool) (err error) {
	for _, a := range all {
		if a.Name == nil || a.Array != nil || a.Append {
			return notOne(line(a))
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
		value = restoreReferences(value)
		r.variables[a.Name.Value] = value
		if _, was := r.exported[a.Name.Value]; export || was || r.exportAll || r.getenv(a.Name.Value) != "" {
			r.exported[a.Name.Value] = value
		}
	}
	return nil
}
