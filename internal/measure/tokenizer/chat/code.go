package chat

import (
	"regexp"
	"strconv"
	"strings"
)

// fixable finds, inside a tag, what the library reads otherwise than Jinja.
// Each alternative starts with another character.
var fixable = regexp.MustCompile(`(?s)` + stringForm +
	`|\|\s*\w+` +
	`|\}` +
	`|\.\w+\(` +
	`|\bis\s+(?:not\s+)?(?:sequence\b|sameas\s+\w+)` +
	`|\bdict\([\w.]+,\s*\*\*`)

func fixCode(code string) string {
	return fixable.ReplaceAllStringFunc(code, func(piece string) string {
		switch piece[0] {
		case '|':
			if name := strings.TrimSpace(piece[1:]); filters[name] != nil {
				return strings.TrimSuffix(piece, name) + filterPrefix + name
			}
		case '.': // to the library, a filter binds as tightly as a method
			if methods[piece[1:len(piece)-1]] != nil {
				return "|" + filterPrefix + piece[1:]
			}
		case '}': // two together would end the tag
			return "} "
		case 'i':
			if test, operand, ok := strings.Cut(piece, "sameas"); ok {
				return test + "sameas(" + operand + ")"
			}
			return strings.TrimSuffix(piece, "sequence") + "iterable" // strings and dictionaries count too
		case 'd':
			return strings.TrimSuffix(piece, "**")
		default:
			return `"` + escapeForm.ReplaceAllStringFunc(piece[1:len(piece)-1], fixEscape) + `"`
		}
		return piece
	})
}

var (
	escapeForm   = regexp.MustCompile(`(?s)\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.)|"`)
	escapeQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// fixEscape rewrites a quote, or an escape of Python's, of which the library knows few.
func fixEscape(escape string) string {
	var r rune
	switch n, err := strconv.ParseUint(escape[1:], 8, 16); {
	case escape == `"`, escape == `\"`, escape == `\'`:
		return `\` + escape[len(escape)-1:]
	case escape == "\\\n":
		return ""
	case err == nil:
		r = rune(n)
	default:
		if r, _, _, err = strconv.UnquoteChar(escape, 0); err != nil {
			return `\` + escape // Python keeps an unknown one
		}
	}
	if r == '\n' {
		return `\n`
	}
	return escapeQuotes.Replace(string(r))
}
