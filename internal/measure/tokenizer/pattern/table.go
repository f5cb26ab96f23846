package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Real patterns need under 200 instructions, 40 letters and 100 states.
const (
	mostInstructions = 2000
	mostLetters      = 256
	mostStates       = 2000
	endOfText        = -1
)

var errTooComplex = errors.New("it is too complex")

// An alphabet gives one letter to all characters that an expression cannot tell apart.
type alphabet struct {
	basic   *[1 << 16]uint8 // the letters of the Basic Multilingual Plane
	starts  []rune          // where each run of like characters starts
	letters []uint8         // the letter of each run
	samples []rune          // one character of each letter
}

func (a *alphabet) decode(text string) (letter uint8, size int) {
	r, size := utf8.DecodeRuneInString(text)
	if int(r) < len(a.basic) {
		return a.basic[r], size
	}
	next, _ := slices.BinarySearch(a.starts, r+1)
	return a.letters[next-1], size
}

func newAlphabet(prog *syntax.Prog) (alphabet, error) {
	var tests []*syntax.Inst
	starts := []rune{0}
	for i := range prog.Inst {
		if inst := &prog.Inst[i]; len(inst.Rune) > 0 {
			tests, starts = append(tests, inst), appendEdges(starts, inst)
		}
	}
	slices.Sort(starts)
	a := alphabet{basic: new([1 << 16]uint8), starts: slices.Clone(slices.Compact(starts))}

	known := map[string]uint8{}
	answers := make([]byte, len(tests))
	for _, r := range a.starts {
		for i, inst := range tests {
			answers[i] = 0
			if inst.MatchRune(r) {
				answers[i] = 1
			}
		}
		if _, ok := known[string(answers)]; !ok {
			if len(known) == mostLetters {
				return a, errTooComplex
			}
			known[string(answers)] = uint8(len(known))
			a.samples = append(a.samples, r)
		}
		a.letters = append(a.letters, known[string(answers)])
	}
	run := 0
	for r := range a.basic {
		if run+1 < len(a.starts) && int(a.starts[run+1]) == r {
			run++
		}
		a.basic[r] = a.letters[run]
	}
	return a, nil
}

// appendEdges adds the characters at which inst may change its answer.
func appendEdges(edges []rune, inst *syntax.Inst) []rune {
	if len(inst.Rune) > 1 {
		for i, r := range inst.Rune {
			edges = append(edges, r+rune(i%2))
		}
		return edges
	}
	for r := unicode.SimpleFold(inst.Rune[0]); ; r = unicode.SimpleFold(r) {
		edges = append(edges, r, r+1)
		if r == inst.Rune[0] {
			return edges
		}
	}
}

// tabulate does the subset construction. A state is the instructions that are
// still alive, best first.
func tabulate(prog *syntax.Prog, groupNames []string) (*Pattern, error) {
	if len(prog.Inst) > mostInstructions {
		return nil, errTooComplex
	}
	letters, err := newAlphabet(prog)
	if err != nil {
		return nil, err
	}
	columns := append(slices.Clone(letters.samples), endOfText)
	p := &Pattern{alphabet: letters, start: uint32(len(columns))}
	states := [][]uint32{nil, {uint32(prog.Start)}}
	rows := map[string]int{fmt.Sprint(states[0]): 0}
	for row := 0; row < len(states); row++ {
		if len(states) > mostStates {
			return nil, errTooComplex
		}
		for _, r := range columns {
			s := step{prog: prog, groupNames: groupNames, char: r, seen: make([]bool, len(prog.Inst))}
			for _, pc := range states[row] {
				s.follow(pc)
			}
			key := fmt.Sprint(s.next)
			if _, ok := rows[key]; !ok {
				rows[key], states = len(states), append(states, s.next)
			}
			move := uint32(rows[key]*len(columns)) << 1
			if s.matched && row == 1 {
				return nil, errors.New("it can match empty text")
			} else if s.matched {
				move |= 1
			}
			p.moves = append(p.moves, move)
		}
	}
	return p, nil
}

// A step moves one state over one character.
type step struct {
	prog       *syntax.Prog
	groupNames []string
	char       rune
	seen       []bool
	next       []uint32
	matched    bool
}

func (s *step) follow(pc uint32) {
	if s.matched || s.seen[pc] { // a match ends every alternative that is worse
		return
	}
	s.seen[pc] = true
	switch inst := &s.prog.Inst[pc]; inst.Op {
	case syntax.InstMatch:
		s.matched = true
	case syntax.InstAlt, syntax.InstAltMatch:
		s.follow(inst.Out)
		s.follow(inst.Arg)
	case syntax.InstNop:
		s.follow(inst.Out)
	case syntax.InstCapture:
		name := s.groupNames[inst.Arg/2]
		if inst.Arg%2 == 1 || name != followedBy && name != notFollowedBy {
			s.follow(inst.Out)
		} else if test := &s.prog.Inst[inst.Out]; test.MatchRune(s.char) == (name == followedBy) {
			s.follow(test.Out)
		}
	default:
		if inst.MatchRune(s.char) {
			s.next = append(s.next, inst.Out)
		}
	}
}
