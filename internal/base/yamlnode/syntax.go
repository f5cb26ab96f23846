package yamlnode

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	fixIndent = "indent this line like its neighbours"
	fixTab    = "indent with spaces: YAML allows no tabs there"

	touchingComment      = "comment without preceding whitespace"
	mostTouchingComments = 8 // each costs another pass over the file
)

// syntaxAdvice explains the YAML library's messages. Where the fault lies at
// the start of what was being read, and not where reading stopped, atStart is set.
var syntaxAdvice = []struct {
	library, message, fix string
	atStart               bool
}{
	{"expected ',' or ']'", "this list is not closed, or lacks a comma", "end it with ], and put a comma between its items", true},
	{"expected ',' or '}'", "this mapping is not closed, or lacks a comma", "end it with }, and put a comma between its fields", true},
	{"could not find expected ':'", "this key has no colon", "write it as key: value, with a space after the colon", true},
	{"unexpected end of stream", "this quote is not closed", "add the closing quote", true},
	{"unexpected document indicator", "this quote is not closed", "add the closing quote", true},
	{"mapping values are not allowed", "a colon cannot stand here", "quote a value that holds \": \"; or check this line's indent, and that the line above has its colon and a space", false},
	{"did not find expected key", "this does not fit the mapping around it", fixIndent + ", and check the quotes before it", false},
	{"expected '-' indicator", "this does not fit the list around it", "start each item with \"- \", and " + fixIndent, false},
	{"expected <document start>", "this does not fit the lines above it", fixIndent, false},
	{"block sequence entries", "a list cannot start here", "start the list on a line of its own, or quote the value", false},
	{"unknown escape", "this escape does not exist", "use single quotes, or double the backslash", false},
	{"cannot start any token", "a value cannot start with this character", "put the value in quotes", false},
	{"expected alphabetic or numeric", "a value that starts with * or & is read as an alias or an anchor", "put the value in quotes", true},
	{"unknown anchor", "this alias names no earlier anchor", "define it above with &name, or put the value in quotes", false},
	{"expected node content", "a value is missing here", "add the value, or remove the stray comma or bracket", false},
	{touchingComment, "this comment touches the value before it", "put a space before the #", false},
}

// spaceComment mends the comment that err refuses for touching its value, as in
// [1]#note. YAML forbids that, but PyYAML reads it. No value changes its place.
func spaceComment(text string, err error) (string, bool) {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || !strings.Contains(load.Message, touchingComment) {
		return text, false
	}
	characters := 0
	for i, r := range text {
		if characters == load.Mark.Index && r == '#' {
			return text[:i] + " " + text[i:], true
		}
		characters++
	}
	return text, false
}

// blameNoBreakSpace records a fault at the first of lines that has a no-break
// space where YAML needs a plain one, as text pasted from a web page does.
func (s *source) blameNoBreakSpace(lines ...int) bool {
	misplaced := regexp.MustCompile(`(^[ -]*|:)\x{A0}`)
	for _, line := range lines {
		text := s.place(line, 0).Source
		if span := misplaced.FindStringIndex(text); span != nil {
			s.faults.Add(s.place(line, utf8.RuneCountInString(text[:span[1]])), "bad-character", "this is a no-break space, which YAML reads as a letter", "type a plain space in its place")
			return true
		}
	}
	return false
}

// syntaxFault records an error of the YAML library, in words that say what to do.
func (s *source) syntaxFault(err error) {
	if at, ok := s.conflictMarker(); ok {
		s.faults.Add(at, "yaml-syntax", "this merge conflict is not resolved", "keep the right lines, and remove git's markers")
		return
	}
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		s.faults.Add(s.place(0, 0), "yaml-syntax", err.Error(), "")
		return
	}
	at := s.place(load.Mark.Line, load.Mark.Column)
	if strings.Contains(load.Message, "exceeded max depth") {
		s.faults.Add(at, "too-deep", tooDeep, fixTooDeep)
		return
	}
	if indent := at.Source[:len(at.Source)-len(strings.TrimLeft(at.Source, " \t"))]; strings.Contains(indent, "\t") {
		s.faults.Add(s.place(at.Line, strings.Index(indent, "\t")+1), "yaml-syntax", "this line is indented with a tab", fixTab)
		return
	}
	if strings.HasPrefix(at.Source, "```") {
		s.faults.Add(at, "yaml-syntax", "this is a Markdown fence", "remove it, and the one that pairs with it")
		return
	}
	if s.blameNoBreakSpace(at.Line, load.ContextMark.Line, at.Line-1) {
		return
	}
	message, fix := load.Message, "check the quotes, brackets and indents near here"
	for _, advice := range syntaxAdvice {
		if !strings.Contains(load.Message, advice.library) {
			continue
		}
		message, fix = advice.message, advice.fix
		if start := load.ContextMark; advice.atStart && start.Line > 0 {
			if at.Line > start.Line && strings.Contains(message, "comma") {
				message += fmt.Sprintf(" (reading stopped at line %d)", at.Line)
			}
			at = s.place(start.Line, start.Column)
		}
		break
	}
	s.faults.Add(at, "yaml-syntax", message, fix)
}
