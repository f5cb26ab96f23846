package yamlnode

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// A source is one file, in UTF-8 with LF line ends.
type source struct {
	file   string
	text   string
	lines  func() []string
	faults *diag.List
}

func newSource(file string, data []byte, faults *diag.List) *source {
	text := string(textfile.Decode(data))
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	return &source{file, text, sync.OnceValue(func() []string { return splitLines(text) }), faults}
}

// splitLines breaks text where the YAML scanner counts a new line.
func splitLines(text string) []string {
	for _, rare := range []string{"\u0085", "\u2028", "\u2029"} {
		text = strings.ReplaceAll(text, rare, "\n")
	}
	return strings.Split(text, "\n")
}

// place leaves out the text of a vast line, which each of its many faults
// would otherwise carry.
func (s *source) place(line, column int) diag.Place {
	const longestShown = 4096
	at := diag.Place{File: s.file, Line: line, Column: column}
	if lines := s.lines(); line >= 1 && line <= len(lines) && len(lines[line-1]) <= longestShown {
		at.Source = lines[line-1]
	}
	return at
}

func (s *source) placeOfByte(offset int) diag.Place {
	before := splitLines(s.text[:offset])
	return s.place(len(before), utf8.RuneCountInString(before[len(before)-1])+1)
}

// checkCharacters reports the first character that YAML forbids. The YAML
// library finds it too, but does not say on which line.
func (s *source) checkCharacters() bool {
	if i := strings.IndexByte(s.text, 0); i >= 0 {
		s.faults.Add(s.placeOfByte(i), "bad-character", "the file holds NUL bytes, so it may be UTF-16 with no byte order mark", "save it as UTF-8")
		return false
	}
	for i, r := range s.text {
		switch {
		case r >= ' ' && r <= '~', r == '\n', r == '\t', r == '\u0085':
		case r == utf8.RuneError && !strings.HasPrefix(s.text[i:], "\uFFFD"):
			s.faults.Add(s.placeOfByte(i), "bad-character", fmt.Sprintf("byte 0x%02X is not UTF-8", s.text[i]), "save the file as UTF-8")
			return false
		case r < '\u00A0', r == '\uFFFE', r == '\uFFFF':
			s.faults.Add(s.placeOfByte(i), "bad-character", fmt.Sprintf("the control character %U is not allowed in YAML", r), "remove it")
			return false
		}
	}
	return true
}

// conflictMarker finds the first line that git wrote to mark a conflict.
func (s *source) conflictMarker() (diag.Place, bool) {
	span := regexp.MustCompile(`(?m)^<{7}( |$)`).FindStringIndex(s.text)
	if span == nil {
		return diag.Place{}, false
	}
	return s.placeOfByte(span[0]), true
}
