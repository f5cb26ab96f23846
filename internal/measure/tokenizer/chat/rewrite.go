package chat

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const stringForm = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	tagStart = regexp.MustCompile(`\{[{%#][-+]?`)
	rawEnd   = regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
	// codePiece is a string, the end of a tag, a bracket, or a stray quote.
	codePiece = regexp.MustCompile(`(?s)` + stringForm + `|%\}|[{}'"]`)
)

// rewrite turns a template into one that the library renders as Jinja would
// render the original with trim_blocks and lstrip_blocks. All trimming is done
// here, and text becomes a string in a tag, where the library leaves it alone.
// Tags stay on their lines, so the library's errors name the right one.
func rewrite(source string) (string, error) {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	source = strings.TrimSuffix(source, "\n")
	var out strings.Builder
	var last tag
	for at := 0; ; at = last.end {
		next, err := nextTag(source, at, last.code == "raw" && last.kind == '%')
		if err != nil {
			return "", fmt.Errorf("line %d: %w", 1+strings.Count(source[:next.start], "\n"), err)
		}
		whole := source[at:next.start]
		kept := trimText(whole, last, next)
		if whole != "" {
			fmt.Fprintf(&out, `{{ "%s" %s}}`, escapeQuotes.Replace(kept), strings.Repeat("\n", strings.Count(whole, "\n")-strings.Count(kept, "\n")))
		}
		if next.kind == 0 {
			return out.String(), nil
		}
		lines := strings.Repeat("\n", strings.Count(source[next.start:next.end], "\n")-strings.Count(next.code, "\n"))
		switch {
		case next.kind == '{':
			fmt.Fprintf(&out, "{{ (%s)|%sstring %s}}", fixCode(next.code), filterPrefix, lines)
		case next.kind == '%' && !isMarker(next.code):
			fmt.Fprintf(&out, "{%% %s %s%%}", fixCode(next.code), lines)
		default:
			fmt.Fprintf(&out, `{{ "" %s}}`, lines)
		}
		last = next
	}
}

// isMarker reports whether a statement leaves what it encloses as it is.
func isMarker(code string) bool {
	name := strings.TrimPrefix(code, "end")
	return name == "raw" || name == "generation"
}

// A tag is {{ }}, {% %} or {# #}. The zero kind stands for an end of the source.
type tag struct {
	kind        byte // its second character
	start, end  int
	left, right byte   // the trim marks: '-', '+' or 0
	code        string // none for a comment
}

func (t tag) isBlock() bool { return t.kind == '%' || t.kind == '#' }

func nextTag(source string, at int, inRaw bool) (tag, error) {
	if inRaw {
		end := rawEnd.FindStringIndex(source[at:])
		if end == nil {
			return tag{start: at}, errors.New("{% raw %} is not closed")
		}
		at += end[0]
	}
	found := tagStart.FindStringIndex(source[at:])
	if found == nil {
		return tag{start: len(source)}, nil
	}
	t := tag{start: at + found[0], kind: source[at+found[0]+1]}
	inside := at + found[1]
	if inside-t.start > len("{{") {
		t.left = source[inside-1]
	}
	length := closerAt(source[inside:], t.kind)
	if length < 0 {
		return t, fmt.Errorf("{%c is not closed", t.kind)
	}
	t.end, t.code = inside+length+len("}}"), source[inside:inside+length]
	if strings.HasSuffix(t.code, "-") || t.isBlock() && strings.HasSuffix(t.code, "+") {
		t.right, t.code = t.code[length-1], t.code[:length-1]
	}
	t.code = strings.TrimSpace(t.code)
	if t.kind == '#' {
		t.code = ""
	}
	return t, nil
}

// closerAt finds the end of a tag, outside strings and dictionaries, or is -1.
func closerAt(rest string, kind byte) int {
	if kind == '#' {
		return strings.Index(rest, "#}")
	}
	for at, depth := 0, 0; ; {
		found := codePiece.FindStringIndex(rest[at:])
		if found == nil {
			return -1
		}
		start := at + found[0]
		at += found[1]
		switch piece := rest[start:at]; {
		case kind == '%' && piece == "%}", kind == '{' && depth == 0 && strings.HasPrefix(rest[start:], "}}"):
			return start
		case piece == "'" || piece == `"`:
			return -1
		case piece == "{":
			depth++
		case piece == "}":
			depth--
		}
	}
}

// trimText applies Jinja's rules for spaces to the text between two tags.
func trimText(text string, before, after tag) string {
	startsLine := before.kind == 0
	if before.right == '-' {
		text = strings.TrimLeftFunc(text, IsSpace)
	} else if before.isBlock() && before.right != '+' && before.code != "raw" {
		text, startsLine = strings.CutPrefix(text, "\n")
	}
	if after.left == '-' {
		return strings.TrimRightFunc(text, IsSpace)
	}
	line := strings.LastIndexByte(text, '\n') + 1
	if after.isBlock() && after.left != '+' && (line > 0 || startsLine) && strings.TrimFunc(text[line:], IsSpace) == "" {
		return text[:line]
	}
	return text
}
