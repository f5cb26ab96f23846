package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Keys returns the config keys in catalog order.
func (c *Catalog) Keys() []string {
	keys := make([]string, len(c.Configs))
	for i, config := range c.Configs {
		keys[i] = config.Key
	}
	return keys
}

// Config returns the config that has key, or nil.
func (c *Catalog) Config(key string) *Config { return c.byKey[key] }

// Match returns the configs that a key or a pattern selects, in catalog order.
// A pattern is a word that holds * or ?.
func (c *Catalog) Match(word string) []*Config {
	if !isPattern(word) {
		if config := c.byKey[word]; config != nil {
			return []*Config{config}
		}
		return nil
	}
	var matches []*Config
	for _, config := range c.Configs {
		if Matches(word, config.Key) {
			matches = append(matches, config)
		}
	}
	return matches
}

// Select returns what words match, in their order and each config once. A word
// that matches nothing is an error.
func (c *Catalog) Select(words []string) ([]*Config, error) {
	var selected []*Config
	seen := map[*Config]bool{}
	for _, word := range words {
		matches := c.Match(word)
		switch {
		case len(matches) > 0:
		case isPattern(word):
			return nil, diag.WithFix(fmt.Errorf("no config key matches %q", word), "a pattern covers the whole key, and case matters")
		default:
			return nil, diag.WithFix(fmt.Errorf("no config has the key %q", word), "%s", diag.Suggest(word, c.Keys()))
		}
		for _, config := range matches {
			if !seen[config] {
				seen[config] = true
				selected = append(selected, config)
			}
		}
	}
	return selected, nil
}

func isPattern(word string) bool { return strings.ContainsAny(word, "*?") }

// Matches reports whether a key fits a pattern of the shell's kind.
func Matches(pattern, key string) bool { return glob([]rune(pattern), []rune(key)) }

// glob matches as Python's fnmatch does. It differs from path.Match in that /
// and \ are ordinary, a class is negated by !, and no pattern is malformed.
func glob(pattern, text []rune) bool {
	p, t := 0, 0
	star, resume := -1, 0 // the last star, and where the text that it covers ends
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			star, resume = p, t
			p++
		} else if width, ok := matchOne(pattern[p:], text[t]); ok {
			p, t = p+width, t+1
		} else if star >= 0 {
			resume++
			p, t = star+1, resume
		} else {
			return false
		}
	}
	return strings.Trim(string(pattern[p:]), "*") == ""
}

// matchOne matches r against the start of pattern, and returns how much it used.
func matchOne(pattern []rune, r rune) (width int, ok bool) {
	if len(pattern) == 0 {
		return 0, false
	}
	if pattern[0] != '[' || len(pattern) < len("[a]") {
		return 1, pattern[0] == '?' || pattern[0] == r
	}
	first := 1
	if pattern[1] == '!' {
		first++
	}
	closing := slices.Index(pattern[first+1:], ']') // a ] that comes first is a member
	if closing < 0 {
		return 1, r == '['
	}
	end := first + 1 + closing
	for class := pattern[first:end]; len(class) > 0 && !ok; {
		if len(class) >= len("a-z") && class[1] == '-' {
			ok, class = class[0] <= r && r <= class[2], class[3:]
		} else {
			ok, class = class[0] == r, class[1:]
		}
	}
	return end + 1, ok != (pattern[1] == '!')
}
