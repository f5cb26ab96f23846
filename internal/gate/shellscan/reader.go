package shellscan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// A reader walks a script once. It never forks: a branch is read under a
// narrower guard, and what it assigns replaces the old value only under that.
type reader struct {
	Options
	// coarse keeps fewer values of a word, and reads on past an exit or a return
	// that only some runs take. So it sees all that a fine reading does, and more.
	coarse bool
	table  *table
	trace  Trace
	err    error

	file *File
	// pinned, if not zero, is the line of all that is read, as for the text of an eval.
	pinned int
	via    int
	active []*File // the scripts that are being read, but the first

	branch, exited, returned Guard
	// blind is positive where conditions are not decided, as in a loop of unknown length.
	blind      int
	conditions map[string]Guard

	variables map[string]variable
	locals    map[string]variable // the outer values of the current function's own variables
	exportAll bool
	functions map[string]*function
	input     []Word // of the next command

	depth, steps, text, unknowns int
}

type function struct {
	file           *File
	body           *syntax.Stmt
	called, active bool
}

// now is the guard of the runs that come to the current statement.
func (r *reader) now() Guard { return r.branch.Unless(r.exited).Unless(r.returned) }

// under calls do for the runs that meet g too, if there are any.
func (r *reader) under(g Guard, do func()) {
	outer := r.branch
	r.branch = outer.And(g)
	if r.now().Possible() {
		do()
	}
	r.branch = outer
}

// spend counts a step and some bytes of text, and reports whether reading may go on.
func (r *reader) spend(bytes int) bool {
	r.steps, r.text = r.steps+1, r.text+bytes
	switch {
	case r.err != nil:
	case r.depth > maxDepth:
		r.err = fmt.Errorf("it nests deeper than the limit of %d", maxDepth)
	case r.steps > maxSteps || r.text > maxText || r.table.full():
		r.err = errors.New("it has too many steps or branches to follow")
	}
	return r.err == nil
}

// deeper is spend for a step that leave must end.
func (r *reader) deeper() bool { r.depth++; return r.spend(0) }
func (r *reader) leave()       { r.depth-- }

func (r *reader) line(pos syntax.Pos) int {
	if r.pinned != 0 {
		return r.pinned
	}
	return int(pos.Line())
}

// statements reads a list, and returns the guard under which its last one succeeds.
func (r *reader) statements(list []*syntax.Stmt) (ok Guard) {
	for _, s := range list {
		ok = r.statement(s)
	}
	return ok
}

func (r *reader) statement(s *syntax.Stmt) (ok Guard) {
	defer r.leave()
	if !r.deeper() || !r.now().Possible() {
		return ok
	}
	r.doubtStatement(s)
	if s.Background {
		return r.apart(func() Guard { return r.command(s) })
	}
	return r.command(s)
}

func (r *reader) command(s *syntax.Stmt) (ok Guard) {
	if call, simple := s.Cmd.(*syntax.CallExpr); simple {
		ok = r.simple(s, call)
	} else {
		if len(s.Redirs) > 0 {
			r.simple(s, &syntax.CallExpr{})
		}
		ok = r.compound(s.Cmd)
	}
	if s.Negated {
		return ok.not()
	}
	return ok
}

func (r *reader) compound(command syntax.Command) (ok Guard) {
	switch c := command.(type) {
	case *syntax.BinaryCmd:
		return r.binary(c)
	case *syntax.Block:
		return r.statements(c.Stmts)
	case *syntax.TestClause:
		return r.decided(r.test(c.X))
	case *syntax.ArithmCmd:
		return r.decided(r.compare("-ne", r.arithmetic(c.X), []Word{{Text: "0"}}))
	case *syntax.Subshell:
		r.subshell(func() { r.statements(c.Stmts) })
	case *syntax.IfClause:
		r.conditional(c)
	case *syntax.CaseClause:
		r.cases(c)
	case *syntax.ForClause:
		r.loop(c)
	case *syntax.WhileClause:
		r.while(c)
	case *syntax.FuncDecl:
		if c.Name != nil {
			r.functions[c.Name.Value] = r.declared(c)
		}
	case *syntax.DeclClause:
		r.declare(c)
	case *syntax.LetClause:
		for _, x := range c.Exprs {
			r.arithmetic(x)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return r.statement(c.Stmt)
		}
	case *syntax.CoprocClause:
		r.statement(c.Stmt)
	}
	return r.table.fresh()
}

func (r *reader) undecided() bool { return r.AllBranches || r.blind > 0 }

func (r *reader) mostValues() int {
	if r.coarse {
		return maxCoarseValues
	}
	return maxValues
}

// decided returns the outcome of a test, or a new condition where none is decided.
func (r *reader) decided(g Guard) Guard {
	if r.undecided() {
		return r.table.fresh()
	}
	return g
}

func (r *reader) binary(c *syntax.BinaryCmd) Guard {
	if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
		return r.pipe(c)
	}
	left, right := r.statement(c.X), Never
	if c.Op == syntax.AndStmt {
		r.under(left, func() { right = r.statement(c.Y) })
		return left.And(right)
	}
	r.under(left.not(), func() { right = r.statement(c.Y) })
	return left.Or(right)
}

func (r *reader) pipe(c *syntax.BinaryCmd) Guard {
	before := len(r.trace.Commands)
	r.apart(func() Guard { return r.statement(c.X) })
	if n := len(r.trace.Commands); n > before {
		last := r.trace.Commands[n-1]
		r.input = slices.Concat(last.Input, last.Words)
	}
	return r.apart(func() Guard { return r.statement(c.Y) })
}

func (r *reader) conditional(c *syntax.IfClause) {
	defer r.leave()
	if !r.deeper() {
		return
	}
	holds := r.statements(c.Cond) // an else has none, and holds
	r.under(holds, func() { r.statements(c.Then) })
	if c.Else != nil {
		r.under(holds.not(), func() { r.conditional(c.Else) })
	}
}

func (r *reader) cases(c *syntax.CaseClause) {
	subject, left, fallen := r.expand(c.Word, plain), Guard{}, Never
	for _, item := range c.Items {
		matches := Never
		for _, p := range item.Patterns {
			matches = matches.Or(r.compare("match", subject, r.expand(p, asPattern)))
		}
		taken := left.And(r.decided(matches))
		r.under(taken.Or(fallen), func() { r.statements(item.Stmts) })
		switch item.Op {
		case syntax.Break:
			left, fallen = left.Unless(taken), Never
		case syntax.Fallthrough:
			left, fallen = left.Unless(taken), taken.Or(fallen)
		default:
			fallen = Never
		}
	}
}

func (r *reader) loop(c *syntax.ForClause) {
	const mostTurns = 16
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		r.repeat(c.Do)
		return
	}
	items := r.fields(iter.Items)
	if !iter.InPos.IsValid() {
		items = r.elements("@")
	}
	if len(items) > mostTurns {
		items = []Word{r.opaque(Join(items))}
	}
	for _, item := range items {
		r.under(item.When, func() {
			r.set(iter.Name.Value, []Word{item})
			r.statements(c.Do)
		})
	}
}

// repeat reads once what may run any number of times.
func (r *reader) repeat(body []*syntax.Stmt) {
	r.blind++
	r.under(r.table.fresh(), func() { r.statements(body) })
	r.blind--
}

// subshell calls do, and then forgets its variables and its exit.
func (r *reader) subshell(do func()) {
	variables, locals, exited, returned := maps.Clone(r.variables), r.locals, r.exited, r.returned
	r.locals = nil
	if r.spend(len(variables) * 16) {
		do()
	}
	r.variables, r.locals, r.exited, r.returned = variables, locals, exited, returned
}

func (r *reader) call(fn *function, args []Word) {
	if fn.active {
		return
	}
	file, locals, returned := r.file, r.locals, r.returned
	fn.called, fn.active, r.file = true, true, fn.file
	r.locals = map[string]variable{"@": r.variables["@"]}
	r.variables["@"] = variable{values: args, array: true}
	r.statement(fn.body)
	maps.Copy(r.variables, r.locals)
	fn.active, r.file, r.locals, r.returned = false, file, locals, returned
}

// include reads another script in this shell.
func (r *reader) include(f *File, line int) {
	if f == r.file || slices.Contains(r.active, f) {
		return
	}
	file, pinned, via, returned := r.file, r.pinned, r.via, r.returned
	if via == 0 {
		r.via = line
	}
	r.file, r.pinned, r.active = f, 0, append(r.active, f)
	r.statements(f.tree.Stmts)
	r.file, r.pinned, r.via, r.returned, r.active = file, pinned, via, returned, r.active[:len(r.active)-1]
}

// inline reads a text as a script, such as the argument of eval.
func (r *reader) inline(texts []Word, line int) {
	for _, text := range texts {
		f, err := Parse("", []byte(text.Text))
		if !r.spend(len(text.Text)*16) || err != nil {
			continue
		}
		pinned := r.pinned
		r.pinned = line
		r.under(text.When, func() { r.statements(f.tree.Stmts) })
		r.pinned = pinned
	}
}
