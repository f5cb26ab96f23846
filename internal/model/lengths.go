package model

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	lengthPair = regexp.MustCompile(`^(\d{1,9})(?:(k)\s*[/_x×:-]?|\s*[/_x×:-])\s*(\d{1,9})(k?)$`)
	thousands  = regexp.MustCompile(`,(\d{3})`)
)

// ParseLengths returns the input and output lengths in a name such as 8k1k, 8K/1K,
// "8K / 1K", 8192_1024 or 8,192x1,024. A k is 1,024 tokens.
func ParseLengths(name string) (isl, osl int, ok bool) {
	name = thousands.ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "$1")
	m := lengthPair.FindStringSubmatch(name)
	if m == nil {
		return 0, 0, false
	}
	isl, osl = parseLength(m[1], m[2]), parseLength(m[3], m[4])
	if isl == 0 || osl == 0 {
		return 0, 0, false
	}
	return isl, osl, true
}

func parseLength(digits, unit string) int {
	n, _ := strconv.Atoi(digits) // the pattern allows only digits that fit
	if unit == "k" {
		return n * 1024
	}
	return n
}
