package stream

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const maxDepth = 64

// A cursor walks one JSON text in place, checking its syntax as encoding/json
// does. A fault moves it to the end and sets bad, so callers check only once.
type cursor struct {
	b       []byte
	i       int
	depth   int
	bad     bool
	tooDeep bool
}

func (c *cursor) fail() { c.i, c.bad = len(c.b), true }

// end returns the outcome that a fault in the text would cause, or OK if the
// cursor has passed all of it.
func (c *cursor) end() Outcome {
	c.peek()
	switch {
	case c.tooDeep:
		return TooLarge
	case c.bad || c.i < len(c.b):
		return Malformed
	}
	return OK
}

// peek skips white space and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.i < len(c.b); c.i++ {
		if b := c.b[c.i]; b > ' ' || b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

// enter steps into a value that opens with bracket, and reports whether it has
// a first member. A value of another kind is skipped.
func (c *cursor) enter(bracket byte) bool {
	if c.peek() != bracket {
		c.skip()
		return false
	}
	if c.depth == maxDepth {
		c.tooDeep = true
		c.fail()
		return false
	}
	c.i++
	if c.peek() == bracket+2 { // in ASCII, the closing bracket
		c.i++
		return false
	}
	c.depth++
	return true
}

// next reports whether another member follows, and if not steps out past end.
func (c *cursor) next(end byte) bool {
	switch c.peek() {
	case ',':
		c.i++
		return true
	case end:
		c.i++
		c.depth--
	default:
		c.fail()
	}
	return false
}

// key reads a member's name and its colon.
func (c *cursor) key() []byte {
	name, escaped := c.quoted()
	if c.peek() != ':' {
		c.fail()
		return nil
	}
	c.i++
	if escaped {
		return appendUnquoted(nil, name)
	}
	return name
}

// str returns a string as written, less its quotes. A value of another kind is
// skipped, and gives nil.
func (c *cursor) str() []byte {
	if c.peek() != '"' {
		c.skip()
		return nil
	}
	s, _ := c.quoted()
	return s
}

// unescaped is str for a word that will be compared.
func (c *cursor) unescaped() []byte {
	s := c.str()
	if bytes.IndexByte(s, '\\') >= 0 {
		return appendUnquoted(nil, s)
	}
	return s
}

// strIn reads the string under one key of an object.
func (c *cursor) strIn(key string) (s []byte) {
	for more := c.enter('{'); more; more = c.next('}') {
		if string(c.key()) == key {
			s = c.str()
		} else {
			c.skip()
		}
	}
	return s
}

// isError passes over the value of a field named error, and reports whether it is one.
func (c *cursor) isError() bool {
	isObject := c.peek() == '{'
	return len(c.str()) > 0 || isObject
}

// isNumber passes over one value, and reports whether it is a number.
func (c *cursor) isNumber() bool {
	first := c.peek()
	c.skip()
	return first == '-' || first-'0' <= 9
}

func (c *cursor) quoted() (s []byte, escaped bool) {
	if c.peek() != '"' {
		c.fail()
		return nil, false
	}
	start := c.i + 1
	end, escaped := stringEnd(c.b, start)
	if end < 0 {
		c.fail()
		return nil, false
	}
	c.i = end + 1
	return c.b[start:end], escaped
}

// stringEnd returns the index of the quote that ends the string whose content
// starts at b[i], or -1 if it is unfinished or malformed.
func stringEnd(b []byte, i int) (end int, escaped bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i < len(b) {
		if len(b)-i >= 8 {
			// The lowest flagged byte is a quote, a backslash or a control character.
			w := binary.LittleEndian.Uint64(b[i:])
			flags := (((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones) | (w - ' '*ones)) &^ w & highs
			if flags == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(flags) / 8
		}
		switch {
		case b[i] == '"':
			return i, escaped
		case b[i] == '\\':
			_, n := escape(b[i:])
			if n == 0 {
				return -1, false
			}
			i, escaped = i+n, true
		case b[i] < ' ':
			return -1, false
		default:
			i++
		}
	}
	return -1, false
}

// escape decodes the escape that b starts with. Its length is 0 if there is none.
func escape(b []byte) (r rune, length int) {
	if len(b) < 2 || b[0] != '\\' {
		return 0, 0
	}
	if r := shortEscapes[b[1]]; r != 0 {
		return rune(r), 2
	}
	if b[1] != 'u' || len(b) < 6 {
		return 0, 0
	}
	for _, digit := range b[2:6] {
		v := hexValue(digit)
		if v < 0 {
			return 0, 0
		}
		r = r<<4 | rune(v)
	}
	return r, 6
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hexValue returns -1 for a byte that is no hexadecimal digit.
func hexValue(b byte) int {
	switch {
	case b-'0' < 10:
		return int(b - '0')
	case b|0x20-'a' < 6:
		return int(b|0x20-'a') + 10
	}
	return -1
}

// appendUnquoted decodes what [cursor.str] returned. As in encoding/json,
// invalid UTF-8 and lone surrogates become U+FFFD.
func appendUnquoted(dst, s []byte) []byte {
	for len(s) > 0 {
		r, n := escape(s)
		if n == 0 {
			r, n = utf8.DecodeRune(s)
		} else if utf16.IsSurrogate(r) {
			low, m := escape(s[n:])
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				n += m
			}
		}
		dst, s = utf8.AppendRune(dst, r), s[n:]
	}
	return dst
}

// count reads a whole number that is not negative. Any other value is skipped.
func (c *cursor) count() Count {
	first := c.peek()
	start := c.i
	c.skip()
	if first-'0' > 9 || c.bad {
		return Count{}
	}
	f, err := strconv.ParseFloat(string(c.b[start:c.i]), 64)
	if err != nil || f >= 1<<31 || f != float64(int(f)) {
		return Count{}
	}
	return Count{N: int(f), Known: true}
}

// countIn reads the count under one key of an object.
func (c *cursor) countIn(key string) (n Count) {
	for more := c.enter('{'); more; more = c.next('}') {
		if string(c.key()) == key {
			n = c.count()
		} else {
			c.skip()
		}
	}
	return n
}

// skipWords passes over one value, and reports whether it holds a string that
// is not empty.
func (c *cursor) skipWords() (found bool) {
	switch c.peek() {
	case '{':
		for more := c.enter('{'); more; more = c.next('}') {
			c.key()
			found = c.skipWords() || found
		}
	case '[':
		for more := c.enter('['); more; more = c.next(']') {
			found = c.skipWords() || found
		}
	default:
		found = len(c.str()) > 0
	}
	return found
}

// skip passes over one value of any kind.
func (c *cursor) skip() {
	switch c.peek() {
	case '"':
		c.quoted()
	case '{':
		for more := c.enter('{'); more; more = c.next('}') {
			c.key()
			c.skip()
		}
	case '[':
		for more := c.enter('['); more; more = c.next(']') {
			c.skip()
		}
	case 'n':
		c.literal("null")
	case 't':
		c.literal("true")
	case 'f':
		c.literal("false")
	default:
		c.number()
	}
}

func (c *cursor) literal(word string) {
	if len(c.b)-c.i < len(word) || string(c.b[c.i:c.i+len(word)]) != word {
		c.fail()
		return
	}
	c.i += len(word)
}

func (c *cursor) number() {
	c.accept('-')
	if !c.accept('0') {
		c.digits()
	}
	if c.accept('.') {
		c.digits()
	}
	if c.accept('e') || c.accept('E') {
		if !c.accept('+') {
			c.accept('-')
		}
		c.digits()
	}
}

func (c *cursor) accept(b byte) bool {
	if c.i < len(c.b) && c.b[c.i] == b {
		c.i++
		return true
	}
	return false
}

func (c *cursor) digits() {
	start := c.i
	for c.i < len(c.b) && c.b[c.i]-'0' < 10 {
		c.i++
	}
	if c.i == start {
		c.fail()
	}
}
