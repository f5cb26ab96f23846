package diag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type fixError struct {
	error
	fix string
}

func (e fixError) Unwrap() error { return e.error }

// WithFix attaches advice to an error that has no place in a file.
func WithFix(err error, format string, args ...any) error {
	return fixError{err, fmt.Sprintf(format, args...)}
}

// Fix returns the outermost advice that [WithFix] attached to err, or "".
func Fix(err error) string {
	e, _ := errors.AsType[fixError](err)
	return e.fix
}

// Suggest is the fix for a word that is not among known: the nearest one, or
// else the choices when they are few.
func Suggest(word string, known []string) string {
	const mostListed = 24
	if near, ok := Nearest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch related := Related(word, known); {
	case len(known) == 0:
		return "remove it"
	case len(known) > mostListed && len(related) > 0:
		return `did you mean "` + strings.Join(related, `" or "`) + `"?`
	case len(known) > mostListed:
		return fmt.Sprintf("use one of the %d known names, such as %q", len(known), known[0])
	}
	return "use one of " + strings.Join(known, ", ")
}

// Nearest returns the first of known that is fewest edits from word, if it is
// close enough to be a slip of the hand. Case is ignored.
func Nearest(word string, known []string) (string, bool) {
	const longest = 256
	if len(word) > longest {
		return "", false
	}
	best, bestEdits := "", max(1, len(word)/3)+1
	for _, k := range known {
		if max(len(k)-len(word), len(word)-len(k)) >= bestEdits {
			continue
		}
		if n := edits(strings.ToLower(word), strings.ToLower(k)); n < bestEdits {
			best, bestEdits = k, n
		}
	}
	return best, best != ""
}

// Related returns the first few of known that have each of word's parts, or a
// short form of it: "max-concurrency" and "conc" for "concurrency". Dashes and
// underscores separate parts.
func Related(word string, known []string) (related []string) {
	const most, shortest = 3, 4
	parts := func(s string) []string {
		return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return r == '-' || r == '_' })
	}
	typed := parts(word)
	for _, k := range known {
		theirs := parts(k)
		lacks := func(a string) bool {
			return !slices.ContainsFunc(theirs, func(b string) bool {
				return a == b || min(len(a), len(b)) >= shortest && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
			})
		}
		if len(related) < most && len(typed) > 0 && !slices.ContainsFunc(typed, lacks) {
			related = append(related, k)
		}
	}
	return related
}

// edits counts insertions, deletions, replacements and swaps of neighbours.
func edits(a, b string) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range len(b) {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
