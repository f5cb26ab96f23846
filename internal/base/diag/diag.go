// Package diag describes what is wrong with a user's files: where, why, and
// how to put it right.
//
// A reader collects every fault that it can find in a [List] instead of
// stopping at the first. A List with an error in it is itself an error.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/infersweep/infersweep/internal/base/secret"
)

// Severity says whether a fault stops the work.
type Severity string

// The severities. Only an Error makes a command fail.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Place is a span of one line. Lines and columns count from 1, columns in
// characters; zero means unknown.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Width  int    `json:"-"`
	// Source is the text of the line, without its line end.
	Source string `json:"source,omitempty"`
}

func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Fault is one thing that is wrong at one place.
type Fault struct {
	Place
	Severity Severity `json:"severity"`
	// Rule is a stable name that programs may match on, such as "unknown-field".
	Rule    string `json:"rule"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// newFault hides any credential in the line and the message, which may quote it.
func newFault(at Place, severity Severity, rule, message, fix string) Fault {
	at.Source = secret.Hide(at.Source)
	return Fault{at, severity, rule, secret.Hide(message), fix}
}

// A List is the faults of one pass. The zero value is ready to use.
type List []Fault

// Add records an error.
func (l *List) Add(at Place, rule, message, fix string) {
	*l = append(*l, newFault(at, Error, rule, message, fix))
}

// Warn records a warning.
func (l *List) Warn(at Place, rule, message, fix string) {
	*l = append(*l, newFault(at, Warning, rule, message, fix))
}

// Err returns the list if it holds an error, and nil if it holds only warnings.
func (l List) Err() error {
	if slices.ContainsFunc(l, func(f Fault) bool { return f.Severity == Error }) {
		return l
	}
	return nil
}

func (l List) Error() string { return strings.TrimSuffix(l.Text(), "\n") }

// Sorted returns the faults in order of place, each once. It is never nil.
func (l List) Sorted() List {
	out := append(List{}, l...)
	slices.SortStableFunc(out, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	seen := make(map[Fault]bool, len(out))
	return slices.DeleteFunc(out, func(f Fault) bool {
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
}

// Text renders the faults for a terminal, sorted, with a count at the end.
func (l List) Text() string { return l.Brief(len(l), "") }

// Brief is [List.Text] with only the first most faults of each rule. The others
// are counted, and rest says where to see them.
func (l List) Brief(most int, rest string) string {
	if len(l) == 0 {
		return ""
	}
	var b strings.Builder
	var cut []string
	sorted, counts := l.Sorted(), map[string]int{}
	for _, f := range sorted {
		counts[f.Rule]++
		if counts[f.Rule] <= most {
			f.write(&b)
		} else if counts[f.Rule] == most+1 {
			cut = append(cut, f.Rule)
		}
	}
	for i, rule := range cut {
		cut[i] = fmt.Sprintf("%d more [%s]", counts[rule]-most, rule)
	}
	if len(cut) > 0 {
		fmt.Fprintf(&b, "and %s; %s\n", strings.Join(cut, ", "), rest)
	}
	return b.String() + sorted.summary() + "\n"
}

func (f Fault) write(b *strings.Builder) {
	label := ""
	if f.Severity == Warning {
		label = "warning: "
	}
	fmt.Fprintf(b, "%s: %s%s [%s]\n", f.Place, label, Printable(f.Message), f.Rule)
	if f.Source != "" {
		source, column := excerpt(f.Source, f.Column)
		gutter := fmt.Sprintf("%3d", f.Line)
		fmt.Fprintf(b, "%s | %s\n", gutter, string(source))
		if column > 0 {
			tail := max(0, min(f.Width, len(source)-column+1)-1)
			fmt.Fprintf(b, "%*s | %*s^%s\n", len(gutter), "", column-1, "", strings.Repeat("~", tail))
		}
	}
	if f.Fix != "" {
		fmt.Fprintf(b, "  fix: %s\n", Printable(f.Fix))
	}
}

// excerpt cuts a long line down to the part around column, and returns the
// column's position in that part.
func excerpt(line string, column int) ([]rune, int) {
	const width = 160
	runes := []rune(Printable(line))
	start := 0
	if len(runes) > width {
		start = min(max(0, column-width/2), len(runes)-width)
	}
	return runes[start:min(len(runes), start+width)], column - start
}

// Printable replaces each control character by one visible one, so that text
// from a file or a server cannot drive the terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

func (l List) summary() string {
	counts := map[Severity]int{}
	files := map[string]bool{}
	for _, f := range l {
		counts[f.Severity]++
		files[f.File] = true
	}
	var parts []string
	if n := counts[Error]; n > 0 {
		parts = append(parts, Count(n, "fault"))
	}
	if n := counts[Warning]; n > 0 {
		parts = append(parts, Count(n, "warning"))
	}
	return strings.Join(parts, " and ") + " in " + Count(len(files), "file")
}

// Count writes n with a noun whose plural adds an s: "1 file", "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
