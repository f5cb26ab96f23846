package shellscan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// simple reads a simple command, and returns the guard under which it succeeds.
func (r *reader) simple(s *syntax.Stmt, call *syntax.CallExpr) Guard {
	c := Command{When: r.now(), File: r.file, Line: r.line(s.Pos()), EndLine: r.line(s.End()), Via: r.via, Input: r.input}
	r.input = nil
	c.Words, c.Dir = r.fields(call.Args), r.elements("PWD")
	for _, a := range call.Assigns {
		if len(call.Args) == 0 {
			r.assign(a)
			continue
		}
		for _, w := range r.assigned(a) {
			c.Env = append(c.Env, Variable{a.Name.Value, w})
		}
	}
	r.redirect(&c, s.Redirs)
	if len(c.Words) == 0 && len(c.Writes) == 0 {
		return r.table.fresh()
	}
	return r.record(c)
}

// record adds a command to the trace and follows it. It returns the guard under which it succeeds.
func (r *reader) record(c Command) Guard {
	c.Watched = r.Watch != nil && r.Watch(c.Words)
	if c.Watched {
		own := func(v Variable) bool {
			return slices.ContainsFunc(c.Env, func(o Variable) bool { return o.Name == v.Name })
		}
		c.Env = append(slices.DeleteFunc(r.exported(), own), c.Env...)
	}
	c.Function = len(c.Words) > 0 && c.Words[0].When == c.When && r.functions[c.Words[0].Text] != nil
	r.trace.Commands = append(r.trace.Commands, c)
	if len(c.Words) == 0 || !r.spend(len(c.Env)*16) {
		return r.table.fresh()
	}
	if c.Function {
		r.call(r.functions[c.Words[0].Text], c.Words[1:])
		return r.table.fresh()
	}
	if c.Words[0].When == c.When {
		if ok, is := r.builtin(c); is {
			return ok
		}
	}
	r.follow(c)
	return r.table.fresh()
}

func (r *reader) redirect(c *Command, redirects []*syntax.Redirect) {
	for _, to := range redirects {
		if operator := to.Op.String(); strings.Contains(operator, ">") {
			if to.N != nil {
				operator = to.N.Value + operator
			}
			c.Redirects = append(c.Redirects, operator)
		}
		switch to.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			if to.Hdoc == nil {
				continue
			}
			mode := asDocument
			if delimiter := to.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				mode = verbatim
			}
			c.Input, c.EndLine = r.expand(to.Hdoc, mode), max(c.EndLine, r.line(to.Hdoc.End()))
			for i := range c.Input {
				c.Input[i].File, c.Input[i].Line = r.file, r.line(to.Hdoc.Pos())
			}
		case syntax.WordHdoc:
			c.Input = r.expand(to.Word, plain)
		case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
			c.Writes = append(c.Writes, r.expand(to.Word, plain)...)
		default:
			r.expand(to.Word, plain) // for the commands in it
		}
	}
}

// builtin follows a command that acts on the shell itself, and reports whether c is one.
func (r *reader) builtin(c Command) (ok Guard, is bool) {
	args := c.Words[1:]
	switch c.Words[0].Text {
	case "true", ":", "echo":
	case "false":
		return Never, true
	case "[", "test":
		return r.decided(r.classicTest(args)), true
	case "exit":
		// If every run seems to end here, some value was misread; and the rest must be seen.
		if all := r.exited.Or(c.When); all.not().Possible() && !r.coarse {
			r.exited = all
		}
	case "return":
		if !r.coarse {
			r.returned = r.returned.Or(c.When)
		}
	case "cd", "pushd":
		r.changeDir(args)
	case "shift":
		r.shift(args)
	case "set":
		r.setOptions(args)
	case "unset":
		for _, name := range args {
			r.under(name.When, func() { r.set(name.Text, []Word{{Text: unsetText}}) })
		}
	case "read", "mapfile", "readarray":
		for _, name := range args {
			if syntax.ValidName(name.Text) {
				r.set(name.Text, []Word{r.opaque(Join(c.Input))})
			}
		}
		return r.table.fresh(), true
	case "printf":
		if len(args) > 2 && args[0].Text == "-v" {
			r.set(args[1].Text, r.combine(args[2:], printf))
		}
	case "eval":
		r.inline(r.combine(args, joined), c.Line)
		return r.table.fresh(), true
	default:
		return ok, false
	}
	return ok, true
}

func joined(args []string) (string, bool) { return strings.Join(args, " "), true }

func (r *reader) changeDir(args []Word) {
	var dirs []Word
	for _, to := range Last(args) {
		if strings.HasPrefix(to.Text, "/") || strings.HasPrefix(to.Text, unknownStart) {
			dirs = append(dirs, to)
			continue
		}
		from, foreign := r.get("PWD")
		for _, dir := range within(append(from, Word{Text: ".", When: foreign}), to.When) {
			dir.Text = path.Join(dir.Text, to.Text)
			dirs = append(dirs, dir)
		}
	}
	r.set("PWD", r.few(dirs))
}

func (r *reader) shift(args []Word) {
	rest := r.elements("@")
	n, ok := integer(cmp.Or(Join(args), "1"))
	switch {
	case r.Exact != nil && ok && n >= 0 && n <= int64(len(rest)) && r.certain(rest):
		r.set("@", rest[n:])
	case ok && n == 1 && len(rest) > 0 && rest[0].When == r.now() && Known(rest[0].Text):
		r.set("@", rest[1:])
	default:
		r.set("@", []Word{r.opaque(Join(rest))})
	}
}

func (r *reader) setOptions(args []Word) {
	for i, w := range args {
		switch {
		case w.Text == "--":
			r.set("@", args[i+1:])
			return
		case len(w.Text) > 1 && (w.Text[0] == '+' || w.Text[0] == '-') && strings.Contains(w.Text, "a"):
			r.exportAll = w.Text[0] == '-'
		}
	}
}

// follow reads the scripts that a command names, and the text that it gives a shell.
func (r *reader) follow(c Command) {
	name := c.Words[0].Text
	for i, w := range c.Words {
		base := path.Base(w.Text)
		if base == "bash" || base == "sh" {
			r.followShell(c, i)
		}
		if r.Include == nil || !strings.HasSuffix(base, ".sh") || slices.Contains([]string{"chmod", "ls", "cat", "grep", "rm"}, name) {
			continue
		}
		f := r.Include(w.Text)
		switch {
		case f == nil:
		case name == "source" || name == ".":
			r.under(w.When, func() { r.include(f, c.Line) })
		default:
			r.child(c, w.When, func() {
				r.set("0", []Word{{Text: f.Name}})
				r.set("@", c.Words[i+1:])
				r.include(f, c.Line)
			})
		}
	}
}

func (r *reader) followShell(c Command, shell int) {
	for i := shell + 1; i < len(c.Words) && strings.HasPrefix(c.Words[i].Text, "-"); i++ {
		if option := c.Words[i].Text; !strings.HasPrefix(option, "--") && strings.Contains(option, "c") {
			r.child(c, Guard{}, func() { r.inline(After(c.Words, i), c.Line) })
			return
		}
	}
	documents := slices.DeleteFunc(slices.Clone(c.Input), func(w Word) bool { return !strings.Contains(w.Text, "\n") })
	r.child(c, Guard{}, func() { r.inline(documents, c.Line) })
}

// child calls do as the process that c starts.
func (r *reader) child(c Command, g Guard, do func()) {
	r.under(g, func() {
		r.subshell(func() {
			for _, v := range c.Env {
				r.under(v.When, func() { r.set(v.Name, []Word{v.Word}) })
				r.export(v.Name)
			}
			do()
		})
	})
}
