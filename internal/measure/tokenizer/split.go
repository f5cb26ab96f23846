package tokenizer

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/tokenizer/pattern"
)

// A splitter is a pre-tokenizer.
type splitter interface {
	// split hands each piece of text to e.split, with next as the step.
	split(e *encoder, next int, text string)
}

// byteLevelPattern is what ByteLevel splits by with use_regex.
const byteLevelPattern = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// digitPattern is Rust's char::is_numeric, which knows Unicode 17.
const digitPattern = `[\p{N}\x{11DE0}-\x{11DE9}\x{16FF4}-\x{16FF6}]`

// newSplitters returns the steps that a pre-tokenizer is made of.
func newSplitters(p part) ([]splitter, error) {
	var steps []splitter
	expr, behavior := "", "Isolated"
	switch p.Type {
	case "Split":
		expr, behavior = cmp.Or(p.Pattern.Regex, regexp.QuoteMeta(p.Pattern.String)), p.Behavior
		if expr == "" {
			return nil, unsupported("a Split without a pattern")
		}
	case "Digits":
		expr = digitPattern
		if !p.IndividualDigits {
			expr += "+"
		}
	case "ByteLevel":
		if isTrue(p.AddPrefixSpace) {
			steps = append(steps, spaceMarker{mark: " ", prepend: "always"})
		}
		if isTrue(p.UseRegex) {
			expr = byteLevelPattern
		}
	case "Metaspace":
		marker := spaceMarker{p.Replacement, cmp.Or(p.PrependScheme, "always")}
		if !isTrue(p.AddPrefixSpace) {
			marker.prepend = "never"
		}
		steps = append(steps, marker)
		if isTrue(p.Split) {
			expr, behavior = regexp.QuoteMeta(p.Replacement), "MergedWithNext"
		}
	default:
		return nil, unsupported("the pre-tokenizer %.40q", p.Type)
	}
	if expr == "" {
		return steps, nil
	}
	last, err := newPatternSplitter(expr, behavior, p.Invert)
	return append(steps, last), err
}

// isTrue reads a setting that is true unless the file says otherwise.
func isTrue(setting *bool) bool { return setting == nil || *setting }

// A spaceMarker writes each space as mark, and may put one in front.
type spaceMarker struct {
	mark    string
	prepend string // "always", "never", or "first" for the start of the whole text
}

func (s spaceMarker) split(e *encoder, next int, text string) {
	text = strings.ReplaceAll(text, " ", s.mark)
	if (s.prepend == "always" || s.prepend == "first" && len(e.out) == e.base) && !strings.HasPrefix(text, s.mark) {
		text = s.mark + text
	}
	e.split(next, text)
}

// A patternSplitter sees text as delimiters, which are the matches, and the
// gaps between them. invert swaps the two.
type patternSplitter struct {
	pattern *pattern.Pattern
	invert  bool
	remove  bool // delimiters are dropped
	// joins says whether a span stays with the one before it, by whether that
	// one and this one are delimiters.
	joins [2][2]bool
}

func newPatternSplitter(expr, behavior string, invert bool) (splitter, error) {
	compiled, err := pattern.Compile(expr)
	if err != nil {
		return nil, refuse(err)
	}
	s := &patternSplitter{pattern: compiled, invert: invert}
	switch behavior {
	case "Isolated":
	case "Removed":
		s.remove = true
	case "MergedWithPrevious":
		s.joins[gap][delimiter] = true
	case "MergedWithNext":
		s.joins[delimiter][gap] = true
	case "Contiguous":
		s.joins[gap][gap], s.joins[delimiter][delimiter] = true, true
	default:
		return nil, unsupported("the Split behavior %.40q", behavior)
	}
	return s, nil
}

const (
	gap = iota
	delimiter
)

func (s *patternSplitter) split(e *encoder, next int, text string) {
	unmatched, matched := gap, delimiter
	if s.invert {
		unmatched, matched = delimiter, gap
	}
	// text[from:to] is the piece so far, and last the kind of its last span.
	from, to, last := 0, 0, gap
	add := func(size, kind int) {
		if size == 0 {
			return
		}
		if !s.joins[last][kind] {
			e.split(next, text[from:to])
			from = to
		}
		to, last = to+size, kind
		if s.remove && kind == delimiter {
			from = to
		}
	}
	for to < len(text) {
		start, end := s.pattern.Find(text[to:])
		add(start, unmatched)
		add(end-start, matched)
	}
	e.split(next, text[from:])
}
