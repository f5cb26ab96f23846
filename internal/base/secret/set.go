package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Set holds secret values, in each spelling that they may be written in. It
// never changes, so many goroutines may use it.
type Set struct {
	// distinct values cannot occur by chance, and words can. Each list has the longest first.
	distinct, words []string
}

// usualWords are given as keys to servers that ask for none, and occur in every log.
var usualWords = wordSet(`vllm sglang ollama lm-studio llama.cpp openai infersweep test local localhost token secret password api-key apikey default`)

// With returns a set that also holds values, less placeholders.
func (s *Set) With(values ...string) *Set {
	const shortestWord, shortestNumber = 4, 6
	if len(values) == 0 {
		return s
	}
	next := &Set{distinct: slices.Clone(s.distinct), words: slices.Clone(s.words)}
	for _, value := range values {
		value = scheme.ReplaceAllString(strings.TrimSpace(value), "")
		switch {
		case len(value) < shortestWord, IsPlaceholder(value) && !isDistinct(value), placeholders[value], usualWords[strings.ToLower(value)]:
		case strings.Contains(value, Mark), strings.Contains(Mark, value), number.MatchString(value) && len(value) < shortestNumber:
		case isDistinct(value):
			next.distinct = slices.Concat(next.distinct, spellings(value), inBase64(value))
			// A log may put its own prefix before each line of a private key.
			for line := range strings.Lines(value) {
				if line = strings.TrimSpace(line); len(line) >= longWord && isDistinct(line) {
					next.distinct = append(next.distinct, line)
				}
			}
		default:
			next.words = append(next.words, spellings(value)...)
			next.distinct = append(next.distinct, inBase64(value)...)
		}
	}
	next.distinct, next.words = longestFirst(next.distinct), longestFirst(next.words)
	return next
}

// longWord is the length from which even a word of one case is no label.
const longWord = 16

func isDistinct(value string) bool {
	const shortest = 8
	if len(value) < shortest || number.MatchString(value) {
		return false
	}
	hasDigit := strings.ContainsFunc(value, unicode.IsDigit)
	mixedCase := strings.ContainsFunc(value[1:], unicode.IsUpper) && strings.ContainsFunc(value, unicode.IsLower)
	return hasDigit || mixedCase || len(value) >= longWord
}

func longestFirst(values []string) []string {
	slices.Sort(values)
	slices.SortStableFunc(values, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(values)
}

// spellings returns value as it is written in a URL, a shell, Python, Go and
// JSON, and each of those inside a JSON string.
func spellings(value string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	all := []string{
		value, url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		strings.TrimPrefix(url.UserPassword("", value).String(), ":"),
		strings.ReplaceAll(value, "'", `'\''`), strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(value),
		unquoted(strconv.Quote(value)), unquoted(strconv.QuoteToASCII(value)), strings.ReplaceAll(unquoted(string(quoteJSON(value))), "/", `\/`),
	}
	if decoded, err := url.PathUnescape(value); err == nil && isDistinct(decoded) {
		all = append(all, decoded)
	}
	for range 2 {
		all = longestFirst(all)
		for _, spelling := range all {
			forHTML, _ := json.Marshal(spelling) // a string always encodes
			all = append(all, unquoted(string(forHTML)), unquoted(string(quoteJSON(spelling))))
		}
	}
	return all
}

// inBase64 returns what stands for value in the base64 of any text that holds it,
// such as "user:value". That depends on how many bytes come before it.
func inBase64(value string) (all []string) {
	const shortest, lineLength = 6, 76
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			// A character holds six bits, and those at the edges share theirs with the neighbours.
			first, end := (8*before+5)/6, 8*(before+len(value))/6
			all = append(all, encoded[first:end], encoded[first:])
			if before == 0 {
				for line := range slices.Chunk([]byte(encoded[:end]), lineLength) {
					all = append(all, string(line))
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(text string) bool { return len(strings.TrimRight(text, "=")) < shortest })
}

func quoteJSON(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}

// Hide returns a message or a log without the values that this process knows,
// and without the credentials that [Find] finds. Call it before a text is cut
// short, which could leave half a secret.
func Hide(text string) string { return Known().Hide(text) }

// Hide is [Hide] for the values of this set.
func (s *Set) Hide(text string) string { return hideFound(s.hideWords(s.hideDistinct(text))) }

func (s *Set) hideDistinct(text string) string {
	for _, value := range s.distinct {
		text = strings.ReplaceAll(text, value, Mark)
	}
	return text
}

func (s *Set) hideWords(text string) string {
	for _, word := range s.words {
		var hidden strings.Builder
		copied := 0
		for from := 0; ; {
			n := strings.Index(text[from:], word)
			if n < 0 {
				break
			}
			start := from + n
			from = start + len(word)
			if standsAlone(text, start, from) {
				hidden.WriteString(text[copied:start] + Mark)
				copied = from
			}
		}
		if copied > 0 {
			text = hidden.String() + text[copied:]
		}
	}
	return text
}

// standsAlone reports whether text[start:end] is no part of a longer word, number or path.
func standsAlone(text string, start, end int) bool {
	before, after := text[:start], strings.TrimLeft(text[end:], ".")
	afterEscape := strings.HasSuffix(before, `\n`) || strings.HasSuffix(before, `\t`)
	joins := func(c byte) bool { return isNameByte(c) || c == '/' }
	return (before == "" || afterEscape || !joins(before[start-1])) && (after == "" || !joins(after[0]))
}

func hideFound(text string) string {
	var hidden strings.Builder
	copied := 0
	for _, f := range Find(text) {
		if !f.maybeProse {
			hidden.WriteString(text[copied:f.Start] + Mark)
			copied = f.end()
		}
	}
	if copied == 0 {
		return text
	}
	return hidden.String() + text[copied:]
}
