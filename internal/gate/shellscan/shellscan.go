// Package shellscan reads a shell script for the commands that it would run, and
// runs none of them.
//
// Reading follows variables, arrays, functions, here-documents and the scripts
// that it calls. A condition on known values takes one branch. Any other takes
// both, and every word keeps the [Guard] under which it is there, so that values
// of one branch stay together. What only running could tell, such as the output
// of a program, stands in a word as an unknown part.
//
// ${X:-v} of a variable that nothing sets is v. A function that the script never
// calls is read as if it might be.
package shellscan

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// Limits of one script, and of one reading of it.
const (
	MaxBytes = 256 << 10
	maxDepth = 200
	maxSteps = 200_000
	maxText  = 64 << 20 // bytes of all words together
	// maxValues is how many values a word may have before it is unknown.
	maxValues, maxCoarseValues = 64, 6
)

// A File is a parsed script. It is never changed.
type File struct {
	Name  string
	lines []string
	tree  *syntax.File
}

// Parse parses a Bash script. The error is a [diag.List] of one fault.
func Parse(name string, data []byte) (*File, error) {
	fault := func(line int, message string) error {
		return diag.List{{Place: diag.Place{File: name, Line: line}, Severity: diag.Error, Rule: "unreadable-script", Message: message}}
	}
	if len(data) > MaxBytes {
		return nil, fault(0, fmt.Sprintf("it is larger than the limit of %d KiB", MaxBytes>>10))
	}
	data = []byte(textfile.Text(data))
	tree, err := syntax.NewParser().Parse(bytes.NewReader(data), "")
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fault(int(e.Pos.Line()), e.Text)
	} else if err != nil {
		return nil, fault(0, err.Error())
	}
	return &File{name, strings.Split(string(data), "\n"), tree}, nil
}

// Same reports whether two scripts differ only in comments and layout.
func Same(a, b *File) bool {
	var texts [2]strings.Builder
	for i, f := range []*File{a, b} {
		if syntax.NewPrinter(syntax.Minify(true)).Print(&texts[i], f.tree) != nil {
			return false
		}
	}
	return texts[0].String() == texts[1].String()
}

// Place returns a line of the file.
func (f *File) Place(line int) diag.Place {
	at := diag.Place{File: f.Name, Line: line}
	if line >= 1 && line <= len(f.lines) {
		at.Source = f.lines[line-1]
	}
	return at
}

// Find returns the first line that holds a text and is no comment, or else the file alone.
func (f *File) Find(text string) diag.Place {
	holds := func(line string) bool {
		return strings.Contains(line, text) && !strings.HasPrefix(strings.TrimSpace(line), "#")
	}
	return f.Place(slices.IndexFunc(f.lines, holds) + 1)
}

// Options say what a script starts with.
type Options struct {
	// Env holds the variables that are known. All others are unknown.
	Env map[string]string
	// AllBranches decides no condition, for a script that serves many callers.
	AllBranches bool
	// Include returns the script that a word names, or nil. It may be nil.
	Include func(word string) *File
	// Carry matches the text that an unknown part keeps of what it came from, so
	// that the output of `find /opt/engine` is known to be about /opt/engine.
	Carry *regexp.Regexp
	// Watch chooses the commands whose whole environment is recorded.
	Watch func([]Word) bool
	// Exact may be nil.
	Exact *Exact
}

// A Trace is what a script may do.
type Trace struct {
	Commands []Command
	// Assigned holds every assignment of a plain value, and Exported what is
	// exported at the end.
	Assigned, Exported []Variable
	// These are for an [Exact] reading. Tests are those that the script made of its named variables.
	Doubts []Doubt
	Tests  []Test
}

// A Command is one simple command.
type Command struct {
	Words []Word
	When  Guard
	// File, Line and EndLine are where it stands, with any here-document.
	File          *File
	Line, EndLine int
	// Via is the line of the first script that leads to it, if it is in another.
	Via int
	// Env holds its own assignments and, if it is Watched, all that is exported.
	Env     []Variable
	Watched bool
	// Input is a here-document, or else the words of the command that pipes into it.
	Input []Word
	// Writes are the files that its output is redirected to, and Dir its folder.
	Writes, Dir []Word
	// Redirects are the operators that send its output elsewhere, such as >> or 2>&.
	Redirects []string
	// Function is set if it calls one, and Captured if it stands inside $(…).
	Function, Captured bool
}

// Place returns the command's first line.
func (c Command) Place() diag.Place { return c.File.Place(c.Line) }

// A Variable is one value of a variable.
type Variable struct {
	Name string
	Word
}

// Read returns what the script may do. The error is for one that passes the limits.
func (f *File) Read(o Options) (*Trace, error) {
	return f.read(o, func(r *reader) { r.statements(f.tree.Stmts) })
}

// A Program is a command that is started without a shell, so that nothing in it is expanded.
type Program struct {
	Env  map[string]string
	Args []string
}

// ReadPrograms returns what some programs may do. It follows the scripts that they
// name and any text that they give a shell, as in sh -c TEXT. Their commands stand
// in a file with no name, which has a line for each program.
func ReadPrograms(programs []Program, o Options) (*Trace, error) {
	f := &File{}
	for _, p := range programs {
		f.lines = append(f.lines, shell.Line(p.Env, p.Args))
	}
	return f.read(o, func(r *reader) {
		for i, p := range programs {
			line := i + 1
			c := Command{When: r.now(), File: f, Line: line, EndLine: line}
			for _, arg := range p.Args {
				c.Words = append(c.Words, Word{Text: arg, When: c.When, File: f, Line: line})
			}
			for _, name := range slices.Sorted(maps.Keys(p.Env)) {
				c.Env = append(c.Env, Variable{name, Word{Text: p.Env[name], When: c.When, File: f, Line: line}})
			}
			r.record(c)
		}
	})
}

// read tries a fine reading, and then a coarse one.
func (f *File) read(o Options, walk func(*reader)) (*Trace, error) {
	if o.Exact != nil {
		return f.readOnce(o, false, walk)
	}
	if !o.AllBranches {
		if t, err := f.readOnce(o, false, walk); err == nil {
			return t, nil
		}
	}
	return f.readOnce(o, true, walk)
}

func (f *File) readOnce(o Options, coarse bool, walk func(*reader)) (*Trace, error) {
	r := &reader{
		Options: o, coarse: coarse, table: newTable(), file: f, variables: map[string]variable{}, functions: map[string]*function{},
		conditions: map[string]Guard{}, exited: Never, returned: Never,
	}
	for name, value := range o.Env {
		r.variables[name] = variable{values: []Word{{Text: value}}, exported: true}
	}
	r.variables["0"] = variable{values: []Word{{Text: f.Name}}}
	r.variables["@"] = variable{values: []Word{{Text: unknown("arguments")}}, array: true}
	if o.Exact != nil {
		r.startExact()
	}
	walk(r)
	r.trace.Exported = r.exported()
	r.exited, r.returned = Never, Never
	for _, name := range slices.Sorted(maps.Keys(r.functions)) {
		if fn := r.functions[name]; !fn.called && o.Exact == nil {
			r.child(Command{}, r.table.fresh(), func() { r.call(fn, []Word{{Text: unknown("arguments")}}) })
		}
	}
	if !r.spend(0) {
		return nil, diag.List{{Place: diag.Place{File: f.Name}, Severity: diag.Error, Rule: "unreadable-script", Message: r.err.Error()}}
	}
	return &r.trace, nil
}
