package shellscan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Exact asks for the one run that a script makes with no arguments, in place of
// all that it may do. Loops are followed turn by turn, a function that is never
// called is not read, and [Trace.Doubts] has what Bash may read otherwise.
type Exact struct {
	// Unset names the variables that are known to have no value, and Unknown those
	// that may have one, so that the script's default for them need not apply.
	Unset, Unknown []string
	// Names gives variables of Env the names that they have in a [Part]'s formula.
	Names map[string]string
	// Stubs holds functions that are read in place of an included script's of the same name.
	Stubs *File
}

// Always reports whether every run meets g.
func (g Guard) Always() bool { return g.node == nodeTrue }

func (r *reader) startExact() {
	r.variables["@"] = variable{array: true}
	for _, name := range r.Exact.Unset {
		r.variables[name] = variable{values: []Word{{Text: unsetText}}}
	}
	for _, name := range r.Exact.Unknown {
		r.variables[name] = variable{values: []Word{{Text: unknown(name)}}}
	}
	for name, formula := range r.Exact.Names {
		if value, given := r.Env[name]; given {
			r.variables[name] = variable{values: []Word{Word{Text: value}.givenBy(formula)}, exported: true}
		}
	}
}

// declared returns the function that a declaration makes.
func (r *reader) declared(c *syntax.FuncDecl) *function {
	if r.Exact != nil && r.Exact.Stubs != nil && r.via != 0 {
		for _, s := range r.Exact.Stubs.tree.Stmts {
			if stub, ok := s.Cmd.(*syntax.FuncDecl); ok && stub.Name.Value == c.Name.Value {
				return &function{file: r.Exact.Stubs, body: stub.Body}
			}
		}
	}
	return &function{file: r.file, body: c.Body}
}

// while follows a loop for as long as its condition is decided.
func (r *reader) while(c *syntax.WhileClause) {
	for r.Exact != nil && !r.undecided() && r.now().Possible() && r.spend(0) {
		holds := r.statements(c.Cond)
		if c.Until {
			holds = holds.not()
		}
		if !r.now().And(holds).Possible() {
			return
		}
		if r.now().Unless(holds).Possible() {
			break
		}
		r.statements(c.Do)
	}
	r.repeat(slices.Concat(c.Cond, c.Do))
}

// apart reads a statement that Bash gives a process of its own.
func (r *reader) apart(read func() Guard) (ok Guard) {
	if r.Exact == nil {
		return read()
	}
	r.subshell(func() { read() })
	return r.table.fresh()
}

// certain reports whether each word is there in every run that comes here.
func (r *reader) certain(words []Word) bool {
	return !slices.ContainsFunc(words, func(w Word) bool { return r.now().Unless(w.When).Possible() })
}

// special returns the value of $# and $!, and reports whether it could.
func (r *reader) special(name string) ([]Word, bool) {
	switch {
	case r.Exact == nil:
	case name == "#" && r.certain(r.elements("@")):
		return []Word{{Text: strconv.Itoa(len(r.elements("@")))}}, true
	case name == "!": // it is unknown, and not empty
		return []Word{{Text: "1" + r.opaque("").Text}}, true
	}
	return nil, false
}

// printed returns what some commands write, or nil unless that follows from their words.
func (r *reader) printed(commands []Command) []Word {
	var writers []Command
	for _, c := range commands {
		silent := c.Function && len(c.Redirects) == 0 || c.Captured || len(c.Words) > 0 && slices.Contains([]string{"[", "test", "true", ":", "return"}, c.Words[0].Text)
		if !silent {
			writers = append(writers, c)
		}
	}
	if len(writers) != 1 {
		return nil
	}
	c := writers[0]
	if c.Function || c.When != r.now() || len(c.Words) == 0 || len(c.Redirects) > 0 || !r.certain(c.Words) {
		return nil
	}
	switch name, args := c.Words[0].Text, c.Words[1:]; {
	case name == "pwd" && len(args) == 0:
		return r.elements("PWD")
	case name == "seq":
		return r.combine(args, sequence)
	case name == "printf":
		return r.combine(args, printEach)
	case name == "echo" && len(args) > 0 && echoOption.MatchString(args[0].Text):
		return nil
	case name == "echo" && len(args) == 1:
		return trimmed(args)
	case name == "echo", name == "dirname", name == "cat":
		return r.output(c)
	}
	return nil
}

var echoOption = regexp.MustCompile(`^-[neE]+$`)

// sequence gives the output of seq FIRST STEP LAST.
func sequence(args []string) (string, bool) {
	const most = 4096
	if len(args) != 3 {
		return "", false
	}
	var n [3]int64
	for i, arg := range args {
		value, err := strconv.ParseInt(arg, 10, 32)
		if err != nil {
			return "", false
		}
		n[i] = value
	}
	if n[1] < 1 || (n[2]-n[0])/n[1] > most {
		return "", false
	}
	var lines []string
	for value := n[0]; value <= n[2]; value += n[1] {
		lines = append(lines, strconv.FormatInt(value, 10))
	}
	return strings.Join(lines, "\n"), true
}

// printEach gives the output of printf for a format with one %s, which is used again for each argument.
func printEach(args []string) (string, bool) {
	if len(args) < 2 {
		return "", false
	}
	before, after, found := strings.Cut(args[0], "%s")
	plain := found && !strings.ContainsAny(before+after, `%\`) && !strings.HasPrefix(before, "-")
	return strings.TrimRight(before+strings.Join(args[1:], after+before)+after, "\n"), plain
}
