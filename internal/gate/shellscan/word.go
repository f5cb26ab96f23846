package shellscan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A Word is a text that is there in some runs. In a list of words, the values of
// one word of the script follow each other, with guards that exclude each other.
type Word struct {
	Text string
	When Guard
	// File and Line are where it was written, or where the variable was set that
	// it wholly is. A value from the environment has no file.
	File *File
	Line int

	formulas string // Text, with the formulas of [Word.Parts] marked in it
}

// Place returns where the word was written.
func (w Word) Place() diag.Place {
	if w.File == nil {
		return diag.Place{}
	}
	return w.File.Place(w.Line)
}

// These runes, which Unicode leaves to private use, enclose an unknown part and
// mark where a word splits.
const (
	unknownStart = "\ue000"
	unknownEnd   = "\ue001"
	splitHere    = "\ue002"
)

// Unknown stands for each unknown part in the result of [Show].
const Unknown = "…"

var unknownPart = regexp.MustCompile(unknownStart + "[^" + unknownEnd + "]*" + unknownEnd)

func unknown(name string) string { return unknownStart + name + unknownEnd }

// Known reports whether a text, shown or not, has no unknown part.
func Known(text string) bool {
	return !strings.Contains(text, unknownStart) && !strings.Contains(text, Unknown)
}

// Show returns a text with [Unknown] for each unknown part.
func Show(text string) string {
	if !strings.Contains(text, unknownStart) {
		return text
	}
	return unknownPart.ReplaceAllLiteralString(text, Unknown)
}

// After returns the words that can come straight after words[i], each with the
// guard under which it does. With i = -1 they are those that can be first.
func After(words []Word, i int) (next []Word) {
	var left Guard
	if i >= 0 {
		left = words[i].When
	} else {
		left = Never
		for _, w := range words {
			left = left.Or(w.When)
		}
	}
	for _, w := range words[i+1:] {
		if g := left.And(w.When); g.Possible() {
			left, w.When = left.Unless(w.When), g
			next = append(next, w)
		}
		if !left.Possible() {
			break
		}
	}
	return next
}

// Last returns the words that can be last.
func Last(words []Word) []Word {
	reversed := slices.Clone(words)
	slices.Reverse(reversed)
	return After(reversed, -1)
}

// OnlyMentions reports whether a command does not act on its arguments, as echo and grep do not.
func OnlyMentions(words []Word) bool {
	return len(words) == 0 || slices.Contains([]string{"echo", "printf", "grep", "pkill", "pgrep", "[", "test", "which", "command", "ls"}, words[0].Text)
}

// Join returns the texts of words with a space between them, whatever their guards.
func Join(words []Word) string {
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(w.Text)
	}
	return b.String()
}
