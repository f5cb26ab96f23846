package yamlnode

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// patterns are the number and date forms of YAML 1.1, as PyYAML narrows them.
var patterns = sync.OnceValue(func() map[Kind]*regexp.Regexp {
	return map[Kind]*regexp.Regexp{
		Int:   regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`),
		Float: regexp.MustCompile(`^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`),
		Date:  regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`),
	}
})

// plainKind types a scalar that has no quotes and no tag.
func plainKind(text string) Kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON",
		"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return Bool
	}
	switch c := text[0]; {
	case c > '9' || c < '+':
		return String
	case c >= '1' && strings.Trim(text, "0123456789") == "":
		return Int
	}
	for _, kind := range []Kind{Int, Float, Date} {
		if patterns()[kind].MatchString(text) {
			return kind
		}
	}
	return String
}

func isTrue(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "yes") || strings.EqualFold(text, "on")
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// parseInt reads a scalar of kind Int. It fails beyond 64 bits.
func parseInt(text string) (int64, bool) {
	text = strings.ReplaceAll(text, "_", "")
	if strings.Contains(text, ":") {
		f := parseFloat(text)
		return int64(f), math.Abs(f) < 1<<53
	}
	i, err := strconv.ParseInt(text, 0, 64)
	return i, err == nil
}

// parseFloat reads a scalar of kind Float, or any number in base 60.
func parseFloat(text string) float64 {
	text, negative := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(text, "_", "")), "-")
	text = strings.TrimPrefix(text, "+")
	if text == ".inf" || text == ".nan" {
		text = text[1:]
	}
	var sum float64
	for digit := range strings.SplitSeq(text, ":") {
		f, _ := strconv.ParseFloat(digit, 64) // too large is infinite, as in Python
		sum = sum*60 + f
	}
	if negative {
		return -sum
	}
	return sum
}
