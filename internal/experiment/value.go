package experiment

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/run/recipe"
)

// switchName matches the flags whose names show that they take no number.
var switchName = regexp.MustCompile(`^--(enable|disable|enforce|no)[-_]`)

// asPositions writes the values of an on/off flag as true and false. They stay as
// they are if any is no position, or if the flag takes such words as its value.
func asPositions(flag string, values []string) []string {
	if flag == "" || strings.Contains(flag, ".") || recipe.TakesOnOff(flag) {
		return values
	}
	on, off := []string{"true", "on", "yes"}, []string{"false", "off", "no"}
	if switchName.MatchString(flag) {
		on, off = append(on, "1"), append(off, "0")
	}
	positions := slices.Clone(values)
	for i, value := range values {
		switch word := strings.ToLower(value); {
		case slices.Contains(on, word):
			positions[i] = "true"
		case slices.Contains(off, word):
			positions[i] = "false"
		case value != unset && value != "":
			return values
		}
	}
	return positions
}

// sameValue reports whether two values are one text, or one number such as 64 and 064.
func sameValue(a, b string) bool {
	x, isNumber := numberOf(a)
	y, alsoNumber := numberOf(b)
	return a == b || isNumber && alsoNumber && x == y
}

func numberOf(value string) (float64, bool) {
	if n, err := strconv.ParseFloat(value, 64); err == nil {
		return n, true
	}
	n := recipe.ParseLength(value)
	return float64(n), n > 0
}

// weightsFlag matches the flags by which the engines name their weights.
var weightsFlag = regexp.MustCompile(`^(--model([-_]p(a|at|ath)?|[-_]url)?|--hf[-_](repo|file)|-m|-mu|-hf[rf]?)$`)
