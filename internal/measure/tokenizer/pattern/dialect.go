package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// A look-ahead passes through regexp/syntax as a group of one of these names.
const (
	followedBy    = "followedBy"
	notFollowedBy = "notFollowedBy"
)

const longestExpression = 4096

// lexeme is one piece of an expression that may need translating.
var lexeme = regexp.MustCompile(`(?s)^(?:\\[pPx]\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\.|\(\?(?:[!=:]|i[:)])?|\[\^?|&&|.)`)

// translate rewrites an expression into the syntax of package regexp.
func translate(expr string) (string, error) {
	if len(expr) > longestExpression {
		return "", fmt.Errorf("it is longer than %d bytes", longestExpression)
	}
	var out strings.Builder
	for t := (translator{expr}); t.rest != ""; {
		piece, err := t.piece()
		if err != nil {
			return "", err
		}
		out.WriteString(piece)
	}
	return out.String(), nil
}

type translator struct{ rest string }

func (t *translator) next() string {
	s := lexeme.FindString(t.rest)
	t.rest = t.rest[len(s):]
	return s
}

func (t *translator) piece() (string, error) {
	switch s := t.next(); {
	case s == "(?=":
		return "(?P<" + followedBy + ">", nil
	case s == "(?!":
		return "(?P<" + notFollowedBy + ">", nil
	case s == "(?":
		return "", fmt.Errorf("the group (?%.2s is not supported", t.rest)
	case s[0] == '[':
		set, err := t.class(s == "[^")
		return "[" + set.String() + "]", err
	case s[0] == '\\':
		members, isSet, err := escape(s)
		if isSet {
			members = "[" + members + "]"
		}
		return members, err
	default:
		return s, nil
	}
}

// class reads to the closing bracket. Classes nest, and && intersects.
func (t *translator) class(negated bool) (runeSet, error) {
	var outside runeSet // what some operand of && lacks
	for members := ""; ; {
		var err error
		switch s := t.next(); {
		case s == "":
			return nil, errors.New("a [ is not closed")
		case s == "]" || s == "&&":
			var operand runeSet
			if operand, err = parseSet(members); err != nil {
				return nil, err
			}
			outside, members = outside.union(operand.complement()), ""
			if s == "]" && negated {
				return outside, nil
			} else if s == "]" {
				return outside.complement(), nil
			}
		case s[0] == '[' && strings.HasPrefix(t.rest, ":"):
			return nil, errors.New("a POSIX class is not supported")
		case s[0] == '[':
			var inner runeSet
			inner, err = t.class(s == "[^")
			members += inner.String()
		case s[0] == '\\':
			s, _, err = escape(s)
			members += s
		case s == "^":
			members += `\^`
		default:
			members += s
		}
		if err != nil {
			return nil, err
		}
	}
}

// escape translates an escape into what may stand inside a class.
func escape(s string) (members string, isSet bool, err error) {
	if len(s) == 1 {
		return "", false, errors.New(`it ends in \`)
	}
	var set runeSet
	switch letter := s[1]; {
	case letter == 's' || letter == 'S':
		set, err = parseSet(`\t-\r\x{85}\p{Z}`)
	case letter == 'd' || letter == 'D':
		set, err = property("Nd")
	case (letter == 'p' || letter == 'P') && len(s) > 2:
		set, err = property(s[3 : len(s)-1])
	case letter == 'u' && len(s) > 2:
		return `\x{` + s[2:] + "}", false, nil
	case strings.ContainsRune("rntfvx", rune(letter)) || !isAlphanumeric(letter):
		return s, false, nil
	default:
		return "", false, fmt.Errorf("%s is not supported", s)
	}
	if s[1] <= 'Z' {
		set = set.complement()
	}
	return set.String(), true, err
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// check refuses what regexp/syntax accepts and the table cannot do.
func check(tree *syntax.Regexp) error {
	switch tree.Op {
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText:
		return errors.New("^ and $ are not supported")
	case syntax.OpCapture:
		inner := tree.Sub[0]
		single := inner.Op == syntax.OpCharClass || inner.Op == syntax.OpLiteral && len(inner.Rune) == 1
		if tree.Name != "" && !single {
			return errors.New("a look-ahead of more than one character is not supported")
		}
	}
	for _, sub := range tree.Sub {
		if err := check(sub); err != nil {
			return err
		}
	}
	return nil
}

// shorten keeps the translated expression, which is huge, out of an error.
func shorten(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%s: %.20q", fault.Code, fault.Expr)
	}
	return err
}
