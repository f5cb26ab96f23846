// Package pattern matches the regular expressions that tokenizers split text by.
//
// These need a look-ahead, which package regexp lacks, and they run over every
// byte of every prompt. So an expression is parsed by regexp/syntax and turned
// into a table of states, which costs one look-up a character. As in a
// backtracking engine, the first alternative that matches wins.
//
// The dialect is the part of Oniguruma's that tokenizers use: literals,
// classes (also with &&), \p, \s and \d over all of Unicode, groups, repeats,
// (?i:), and a look-ahead of one character. Anything else is refused.
package pattern

import (
	"fmt"
	"regexp/syntax"
	"unicode/utf8"
)

// A Pattern is a compiled expression. It may be used from many goroutines.
type Pattern struct {
	alphabet
	// moves has a row a state and a column a letter of the alphabet, then one
	// for the end of the text. An entry is the offset of the next state's row,
	// shifted left by one. Its low bit says that a match ends before the letter.
	moves []uint32
	start uint32
}

// Compile refuses an expression that is outside the dialect or can match empty text.
func Compile(expr string) (*Pattern, error) {
	p, err := compile(expr)
	if err != nil {
		return nil, fmt.Errorf("pattern %.80q: %w", expr, err)
	}
	return p, nil
}

func compile(expr string) (*Pattern, error) {
	expr, err := translate(expr)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, shorten(err)
	}
	if err := check(tree); err != nil {
		return nil, err
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	return tabulate(prog, tree.CapNames())
}

// Find returns the bounds of the first match in text, which is never empty.
// Without one, both are len(text). A byte that is not UTF-8 counts as U+FFFD.
func (p *Pattern) Find(text string) (start, end int) {
	moves := p.moves
	for start < len(text) {
		state, i := p.start, start
		for state != 0 && i < len(text) {
			letter, size := p.basic[text[i]], 1
			if text[i] >= utf8.RuneSelf {
				letter, size = p.decode(text[i:])
			}
			move := moves[state+uint32(letter)]
			if move&1 != 0 {
				end = i
			}
			state, i = move>>1, i+size
		}
		if moves[state+uint32(len(p.samples))]&1 != 0 {
			end = i
		}
		if end > 0 {
			return start, end
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		start += size
	}
	return len(text), len(text)
}
