// Package numeral writes figures for people, the same way in every table and
// report, and reads the numbers that people type.
package numeral

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Change writes a change with its sign.
func Change(change float64) string { return fmt.Sprintf("%+.1f%%", 100*change) }

// Figure writes a number to three significant digits or as a whole one, and 0 as a dash.
func Figure(v float64) string {
	if v <= 0 {
		return "-"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}

// Seconds writes seconds as a duration.
func Seconds(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Amount is [Figure] with the thousands marked.
func Amount(v float64) string {
	if v >= 99.95 {
		return message.NewPrinter(language.English).Sprintf("%.0f", v)
	}
	return Figure(v)
}
