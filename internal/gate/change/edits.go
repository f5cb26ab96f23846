package change

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

// SameMeaning reports whether a file differs between two sides only in comments and layout.
func SameMeaning(a, b *Side, name string) bool {
	before, was := a.Text(name)
	after, is := b.Text(name)
	switch {
	case !was || !is || before == after:
		return was == is
	case IsShell(name):
		x, err := a.script(name)
		y, errToo := b.script(name)
		return err == nil && errToo == nil && shellscan.Same(x, y)
	case path.Ext(name) == ".yaml" || path.Ext(name) == ".yml":
		return a.yaml(name) != nil && yamlnode.Equal(a.yaml(name), b.yaml(name))
	}
	return false
}

// IsShell reports whether a file is a shell script, by its name.
func IsShell(name string) bool { return path.Ext(name) == ".sh" || path.Ext(name) == ".slurm" }

// An Edit is a line that is added or removed. A removed one has the number of the
// line that follows it on the later side.
type Edit struct {
	diag.Place
	Added bool
}

// SameEdits reports whether two lists add and remove the same lines, wherever those stand.
func SameEdits(a, b []Edit) bool {
	return slices.EqualFunc(a, b, func(x, y Edit) bool { return x.Added == y.Added && x.Source == y.Source })
}

var hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)`)

// EditsBetween returns the lines of a file that differ between two sides, without
// blank lines and comments.
func EditsBetween(a, b *Side, name string) (edits []Edit) {
	before, _ := a.Text(name)
	after, _ := b.Text(name)
	line := 0
	for text := range strings.Lines(string(diff.Diff("", []byte(before), "", []byte(after)))) {
		if m := hunkHeader.FindStringSubmatch(text); m != nil {
			start, _ := strconv.Atoi(m[1]) // the pattern takes only digits
			line = max(1, start)
			continue
		}
		if line == 0 || text[0] == '\\' {
			continue
		}
		if source := strings.TrimSuffix(text[1:], "\n"); text[0] != ' ' && strings.TrimSpace(source) != "" && !isComment(source) {
			edits = append(edits, Edit{diag.Place{File: name, Line: line, Source: source}, text[0] == '+'})
		}
		if text[0] != '-' {
			line++
		}
	}
	return edits
}

// Edits returns the lines of a file that the change adds and removes.
func (c *Change) Edits(name string) []Edit { return EditsBetween(c.MergeBase, c.Head, name) }

// AddedLines returns the lines that the change adds to a file.
func (c *Change) AddedLines(name string) []Edit {
	return slices.DeleteFunc(c.Edits(name), func(e Edit) bool { return !e.Added })
}

// FirstEdit returns a file's first added line, or else its first removed one.
func (c *Change) FirstEdit(name string) diag.Place {
	if edits := slices.Concat(c.AddedLines(name), c.Edits(name)); len(edits) > 0 && c.Head.Has(name) {
		return edits[0].Place
	}
	return diag.Place{File: name}
}
