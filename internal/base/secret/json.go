package secret

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// HideKnownInJSON returns JSON, or lines of it, without the values that this
// process knows. Keys, numbers and layout stay as they are, and so does all that
// only looks like a credential, such as code in a model's answer.
func HideKnownInJSON(data []byte) []byte {
	s := Known()
	if !s.occursIn(data) {
		return data
	}
	return mapStrings(data, func(_, text string) string { return s.hideValues(text) })
}

// HideJSON is [Hide] for JSON, or lines of it. A credential that the document
// states in one place, such as a launch, is hidden in its messages too. Keys,
// numbers and layout stay as they are.
func HideJSON(data []byte) []byte { return Known().HideJSON(data) }

// HideJSON is [HideJSON] for the values of this set.
func (s *Set) HideJSON(data []byte) []byte {
	found := FindInJSON(data)
	if len(found) == 0 && !s.occursIn(data) {
		return data
	}
	s = s.With(found...)
	names := nameCache{}
	return mapStrings(data, func(name, text string) string {
		if names.isNamed(name, text) {
			return Mark
		}
		return hideFound(s.hideValues(text))
	})
}

// occursIn spares most documents a second reading.
func (s *Set) occursIn(data []byte) bool {
	occurs := func(value string) bool { return bytes.Contains(data, []byte(value)) }
	return slices.ContainsFunc(s.distinct, occurs) || slices.ContainsFunc(s.words, occurs)
}

// hideValues hides the set's values in one string of a document. A string with
// no space is a label, which may equal a short value by chance.
func (s *Set) hideValues(text string) string {
	text = s.hideDistinct(text)
	if strings.Contains(text, " ") {
		return s.hideWords(text)
	}
	return text
}

// FindInJSON returns the credentials that JSON, or lines of it, states at any depth.
func FindInJSON(data []byte) []string {
	var values []string
	names := nameCache{}
	mapStrings(data, func(name, text string) string {
		if names.isNamed(name, text) {
			values = append(values, text)
		} else {
			values = append(values, valuesIn(text)...)
		}
		return text
	})
	return longestFirst(values)
}

// A nameCache keeps the answers of [IsName], since a document repeats its keys.
type nameCache map[string]bool

func (c nameCache) isNamed(name, value string) bool {
	is, seen := c[name]
	if !seen {
		is = mayBeName(name) && isOneName(name) && IsName(name)
		c[name] = is
	}
	isNextFlag := strings.HasPrefix(name, "-") && strings.HasPrefix(value, "-")
	return is && !isNextFlag && fitsName(name, value)
}

// mapStrings replaces each string of a document that is no key by what change
// makes of it. The name is the string's key or, in a list, the flag before it.
// It returns data itself if nothing changes. It works on bytes, since decoding
// would lose the order of keys and Python's NaN.
func mapStrings(data []byte, change func(name, text string) string) []byte {
	var changed []byte
	var objects []string // the names of those that are open
	copied, name := 0, ""
	for at := 0; ; {
		start, end := nextString(data, at)
		if end < 0 {
			break
		}
		objects, name = follow(data[at:start], objects, name)
		at = end
		text := string(data[start+1 : end-1])
		if strings.Contains(text, `\`) {
			_ = json.Unmarshal(data[start:end], &text) // a broken string is taken as it is written
		}
		if bytes.HasPrefix(bytes.TrimLeft(data[end:], " \t\r\n"), []byte(":")) {
			name = text
			if len(objects) > 0 {
				name = FieldName(objects[len(objects)-1], text)
			}
			continue
		}
		if hidden := change(name, text); hidden != text {
			changed = append(append(changed, data[copied:start]...), quoteJSON(hidden)...)
			copied = end
		}
		if strings.HasPrefix(text, "-") {
			name = text
		} else if strings.HasPrefix(name, "-") && !takesSeveral(name) {
			name = ""
		}
	}
	if copied == 0 {
		return data
	}
	return append(changed, data[copied:]...)
}

// follow returns the open objects and the name in force after what stands between two strings.
func follow(between []byte, objects []string, name string) ([]string, string) {
	for _, c := range between {
		switch c {
		case '{':
			objects, name = append(objects, name), ""
		case '}':
			objects, name = objects[:max(0, len(objects)-1)], ""
		case ']':
			name = ""
		}
	}
	return objects, name
}

// nextString returns the bounds of the first string at or after from, with its quotes, or -1.
func nextString(data []byte, from int) (start, end int) {
	n := bytes.IndexByte(data[from:], '"')
	if n < 0 {
		return -1, -1
	}
	start = from + n
	for end = start + 1; end < len(data); end++ {
		switch data[end] {
		case '\\':
			end++
		case '"':
			return start, end + 1
		}
	}
	return -1, -1
}
