package tokenizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// nfc is NFC as Python's tokenizers has it. That differs from norm.NFC in two
// ways: it stops at Unicode 9, and it puts no U+034F into a long run of marks.
func nfc(text string) string {
	var out strings.Builder
	for {
		start := norm.NFC.QuickSpanString(text)
		if start == len(text) && out.Len() == 0 {
			return text
		}
		out.WriteString(text[:start])
		if text = text[start:]; text == "" {
			return out.String()
		}
		_, end := utf8.DecodeRuneInString(text)
		for end < len(text) && !norm.NFC.PropertiesString(text[end:]).BoundaryBefore() {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		out.WriteString(string(compose(decompose(text[:end]))))
		text = text[end:]
	}
}

// A codePoint has its canonical combining class, which is 0 for a starter.
type codePoint struct {
	r     rune
	class uint8
}

func decompose(text string) []codePoint {
	var points []codePoint
	for _, r := range text {
		if isAfterUnicode9(r) {
			points = append(points, codePoint{r, 0})
			continue
		}
		for _, piece := range norm.NFD.String(string(r)) {
			points = append(points, codePoint{piece, norm.NFD.PropertiesString(string(piece)).CCC()})
		}
	}
	for start, end := 0, 0; end <= len(points); end++ {
		if end == len(points) || points[end].class == 0 {
			slices.SortStableFunc(points[start:end], func(a, b codePoint) int { return cmp.Compare(a.class, b.class) })
			start = end + 1
		}
	}
	return points
}

func compose(points []codePoint) []rune {
	var out []rune
	starter, lastClass := -1, uint8(0)
	for _, p := range points {
		if blocked := starter < 0 || starter < len(out)-1 && lastClass >= p.class; !blocked {
			if both, ok := composite(out[starter], p.r); ok {
				out[starter] = both
				continue
			}
		}
		if p.class == 0 {
			starter = len(out)
		}
		out, lastClass = append(out, p.r), p.class
	}
	return out
}

func composite(a, b rune) (rune, bool) {
	pair := string([]rune{a, b})
	joined := norm.NFC.String(pair)
	r, size := utf8.DecodeRuneInString(joined)
	return r, size == len(joined) && !isAfterUnicode9(r) && norm.NFD.String(joined) == norm.NFD.String(pair)
}

func isAfterUnicode9(r rune) bool {
	return slices.ContainsFunc(afterUnicode9, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

// afterUnicode9 are the later characters that normalizing would move or compose.
var afterUnicode9 = [][2]rune{
	{0x7FD, 0x7FD}, {0x898, 0x89F}, {0x8CA, 0x8D3}, {0x9FE, 0x9FE}, {0xC3C, 0xC3C},
	{0xD3B, 0xD3C}, {0xEBA, 0xEBA}, {0x1715, 0x1715}, {0x1ABF, 0x1ACE}, {0x1DF6, 0x1DFA},
	{0xA82C, 0xA82C}, {0x10D24, 0x10D27}, {0x10EAB, 0x10EAC}, {0x10EFD, 0x10EFF}, {0x10F46, 0x10F50},
	{0x10F82, 0x10F85}, {0x11070, 0x11070}, {0x1133B, 0x1133B}, {0x1145E, 0x1145E}, {0x11839, 0x1183A},
	{0x11938, 0x11938}, {0x1193D, 0x1193E}, {0x11943, 0x11943}, {0x119E0, 0x119E0}, {0x11A34, 0x11A34},
	{0x11A47, 0x11A47}, {0x11A99, 0x11A99}, {0x11D42, 0x11D42}, {0x11D44, 0x11D45}, {0x11D97, 0x11D97},
	{0x11F41, 0x11F42}, {0x16FF0, 0x16FF1}, {0x1E08F, 0x1E08F}, {0x1E130, 0x1E136}, {0x1E2AE, 0x1E2AE},
	{0x1E2EC, 0x1E2EF}, {0x1E4EC, 0x1E4EF},
}
