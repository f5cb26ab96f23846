package tokenizer

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const replacement = "\uFFFD"

// A decoder has done at loading all that can be done to one token alone, so
// that decoding only joins pieces and repairs UTF-8.
type decoder struct {
	pieces tokenList
	// isByte marks the tokens that are one fallback byte. It is nil if the
	// decoder has no such step.
	isByte []bool

	byteLevel    bool
	replacements []part
	// The text loses up to stripCount of stripText from its front.
	stripText  []byte
	stripCount int
}

// newDecoder knows the two kinds in use: ByteLevel alone, and the steps of
// SentencePiece in their usual order.
func newDecoder(steps []part) (decoder, error) {
	var d decoder
	if len(steps) == 0 {
		return d, unsupported("a tokenizer without a decoder")
	}
	order := []string{"Replace", "ByteFallback", "Fuse", "Strip"}
	before := ""
	for _, p := range steps {
		switch {
		case p.Type == "ByteLevel" && len(steps) == 1:
			d.byteLevel = true
		case !slices.Contains(order, p.Type):
			return d, unsupported("the decoder %.40q", p.Type)
		case slices.Index(order, p.Type) < slices.Index(order, before):
			return d, unsupported("the decoder %s after %s", p.Type, before)
		case p.Type == "Replace" && p.Pattern.String != "":
			d.replacements = append(d.replacements, p)
		case p.Type == "ByteFallback":
			d.isByte = []bool{}
		case p.Type == "Strip" && before == "Fuse" && p.Stop == 0:
			d.stripText, d.stripCount = []byte(p.Content), p.Start
		case p.Type != "Fuse":
			return d, unsupported("this form of the decoder %s", p.Type)
		}
		before = p.Type
	}
	return d, nil
}

// set gives id the piece of a token as the file spells it.
func (d *decoder) set(id int32, token []byte) {
	if d.byteLevel {
		var buffer [64]byte
		if raw, ok := appendUnspelled(buffer[:0], token); ok {
			token = raw
		}
	}
	for _, p := range d.replacements {
		token = bytes.ReplaceAll(token, []byte(p.Pattern.String), []byte(p.Content))
	}
	if d.isByte != nil {
		b, ok := fallbackByte(token)
		d.isByte = append(d.isByte, make([]bool, max(0, int(id)+1-len(d.isByte)))...)
		d.isByte[id] = ok
		if ok {
			token = []byte{b}
		}
	}
	d.pieces.set(id, token)
}

// fallbackByte reads a token such as <0x0A>.
func fallbackByte(token []byte) (byte, bool) {
	if len(token) != len("<0x00>") || string(token[:3]) != "<0x" || token[5] != '>' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(token[3:5]), 16, 8)
	return byte(n), err == nil
}

func (d *decoder) decode(dst []byte, ids []int32) []byte {
	start := len(dst)
	if d.isByte == nil {
		for _, id := range ids {
			dst = append(dst, d.pieces.get(id)...)
		}
		dst = repairSubparts(dst, start)
	} else {
		dst = d.joinWithFallback(dst, ids)
	}
	for n := 0; n < d.stripCount && len(d.stripText) > 0 && bytes.HasPrefix(dst[start:], d.stripText); n++ {
		dst = slices.Delete(dst, start, start+len(d.stripText))
	}
	return dst
}

func (d *decoder) joinWithFallback(dst []byte, ids []int32) []byte {
	run := len(dst) // where the current run of fallback bytes starts
	for _, id := range ids {
		switch piece := d.pieces.get(id); {
		case len(piece) == 0:
		case d.isByte[id]:
			dst = append(dst, piece...)
		default:
			dst = append(repairRun(dst, run), piece...)
			run = len(dst)
		}
	}
	return repairRun(dst, run)
}

// repairRun replaces every byte of text[start:] unless all of it is UTF-8.
func repairRun(text []byte, start int) []byte {
	if utf8.Valid(text[start:]) {
		return text
	}
	return append(text[:start], strings.Repeat(replacement, len(text)-start)...)
}

// repairSubparts puts one U+FFFD for each maximal invalid subpart of
// text[start:], as Rust and Python do. bytes.ToValidUTF8 puts one for a run.
func repairSubparts(text []byte, start int) []byte {
	if utf8.Valid(text[start:]) {
		return text
	}
	// The repaired text is built after the broken one, then moved over it.
	end, copied := len(text), start
	for i := start; i < end; {
		r, size := utf8.DecodeRune(text[i:end])
		if r == utf8.RuneError && size == 1 {
			for i+size < end && !utf8.FullRune(text[i:i+size+1]) {
				size++
			}
			text = append(append(text, text[copied:i]...), replacement...)
			copied = i + size
		}
		i += size
	}
	text = append(text, text[copied:end]...)
	return append(text[:start], text[end:]...)
}

// A byte-level file spells each byte as a visible character: itself if it is
// one, and otherwise the next from U+0100 on.
var byteChars, charBytes = func() (chars [256]rune, back [0x144]int16) {
	for i := range back {
		back[i] = -1
	}
	spare := rune(0x100)
	for b := range rune(256) {
		chars[b] = b
		if b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			chars[b] = spare
			spare++
		}
		back[chars[b]] = int16(b)
	}
	return chars, back
}()

// appendUnspelled appends the bytes that token spells, if it spells bytes.
func appendUnspelled(dst, token []byte) ([]byte, bool) {
	for _, r := range string(token) {
		if int(r) >= len(charBytes) || charBytes[r] < 0 {
			return dst, false
		}
		dst = append(dst, byte(charBytes[r]))
	}
	return dst, true
}
