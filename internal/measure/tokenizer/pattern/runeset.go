package pattern

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strconv"
	"unicode"
)

// A runeSet is ranges of characters, in order of their first. They may overlap.
type runeSet []runeRange

type runeRange struct{ first, last rune }

// parseSet reads the inside of a class in the syntax of package regexp.
func parseSet(members string) (runeSet, error) {
	tree, err := syntax.Parse("["+members+"]", syntax.Perl)
	if err != nil {
		return nil, shorten(err)
	}
	// The parser makes a literal of a small class, and a dot of a large one.
	var set runeSet
	switch tree.Op {
	case syntax.OpAnyChar:
		set = set.complement()
	case syntax.OpAnyCharNotNL:
		set = runeSet{{'\n', '\n'}}.complement()
	case syntax.OpLiteral:
		r := tree.Rune[0]
		set = runeSet{{r, r}}
		if other := unicode.SimpleFold(r); tree.Flags&syntax.FoldCase != 0 {
			set = set.union(runeSet{{other, other}})
		}
	default:
		for pair := range slices.Chunk(tree.Rune, 2) {
			set = append(set, runeRange{pair[0], pair[1]})
		}
	}
	return set, nil
}

func (s runeSet) union(other runeSet) runeSet {
	return slices.SortedFunc(slices.Values(slices.Concat(s, other)), func(a, b runeRange) int { return cmp.Compare(a.first, b.first) })
}

func (s runeSet) complement() runeSet {
	var gaps runeSet
	next := rune(0)
	for _, r := range s {
		if r.first > next {
			gaps = append(gaps, runeRange{next, r.first - 1})
		}
		next = max(next, r.last+1)
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, runeRange{next, unicode.MaxRune})
	}
	return gaps
}

// String writes the set as the inside of a class.
func (s runeSet) String() string {
	var out []byte
	for _, r := range s {
		out = strconv.AppendInt(append(out, `\x{`...), int64(r.first), 16)
		out = strconv.AppendInt(append(out, `}-\x{`...), int64(r.last), 16)
		out = append(out, '}')
	}
	return string(out)
}
