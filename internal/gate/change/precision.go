package change

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// usualBits is the precision that an engine is taken to have where nothing sets it.
// It keeps a recurrent state or a sum in wideBits.
const usualBits, wideBits = 16, 32

var (
	// numberFormat matches names such as fp8, nvfp4, bfloat16, q4_0 and w4a16.
	numberFormat = regexp.MustCompile(`(?:^|[^a-z])(?:(?:mx|nv|b|u)?(?:fp|float|int|f)|nf|i?q|w)(2|3|4|5|6|8|16|32)(?:$|\D)`)
	fourBits     = regexp.MustCompile(`awq|gptq|bitsandbytes`)
	keptWide     = regexp.MustCompile(`ssm|mamba|state|accum|router`)
	quantizes    = regexp.MustCompile(`quantiz|(^|[^a-z])quant($|[^a-z])`)
	turnsOff     = regexp.MustCompile(`disable|(^|[^a-z])no[-_]`)
	checkpoint   = regexp.MustCompile(`(^|[ .]|--)(model|model[-_]path|revision)$`)
)

// AccuracyRisks returns the differences of a config that change its checkpoint or lower a precision.
func (c *Change) AccuracyRisks(config *Config) []FieldChange {
	return slices.DeleteFunc(c.Differences(config), func(d FieldChange) bool {
		return !checkpoint.MatchString(d.Field) && !lowersPrecision(d)
	})
}

// lowersPrecision goes by the number formats in a setting's name and values. A change
// between two formats of 8 bits or fewer counts too, since neither is plainly finer.
func lowersPrecision(d FieldChange) bool {
	name := strings.ToLower(d.Field)
	if name == "image" {
		return false
	}
	from, to := bitsOf(name, d.From), bitsOf(name, d.To)
	if from == to {
		return to < usualBits && formatsIn(d.From) != formatsIn(d.To)
	}
	return to < from
}

// formatsIn returns the words of a value that are about its number format.
func formatsIn(value string) string {
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(`"',:{}/ `, r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return statedBits(word) == 0 }), " ")
}

// bitsOf returns the precision that a setting has with a value, which is "" if it is not set.
func bitsOf(name, value string) int {
	unset := usualBits
	if keptWide.MatchString(name) {
		unset = wideBits
	}
	if stated := statedBits(strings.ToLower(value)); stated > 0 {
		return stated
	}
	// A switch such as --enable-fp8-kv has the format in its name.
	off := Setting{Value: value}.Off() || value == "auto"
	if off != turnsOff.MatchString(name) {
		return unset
	}
	if quantizes.MatchString(name) {
		return cmp.Or(statedBits(name), usualBits/2)
	}
	return cmp.Or(statedBits(name), unset)
}

// statedBits returns the fewest bits of a format that text names, or 0.
func statedBits(text string) (fewest int) {
	if fourBits.MatchString(text) {
		return 4
	}
	if text == "half" {
		return usualBits
	}
	for _, match := range numberFormat.FindAllStringSubmatch(text, -1) {
		bits, _ := strconv.Atoi(match[1])
		fewest = min(cmp.Or(fewest, bits), bits)
	}
	return fewest
}
