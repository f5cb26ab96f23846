package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
)

const columnsFix = "name the columns, as in --log-columns time=arrival,input=prompt_len,output=reply_len, and add unit=ms if the times are not seconds"

// The columns of a log.
const (
	timeColumn = iota
	inputColumn
	outputColumn
)

var roles = []string{"time", "input", "output"}

// usualNames are those of Azure's traces and BurstGPT, and other common ones, as [plainName] gives them.
var usualNames = [3][]string{
	{"timestamp", "time", "arrivaltime", "arrivedat", "timestamputc", "timestamps", "times", "timestampms", "timems", "arrivaltimems"},
	{"contexttokens", "requesttokens", "inputtokens", "prompttokens", "inputlength", "inputlen", "numprefilltokens"},
	{"generatedtokens", "responsetokens", "outputtokens", "completiontokens", "outputlength", "outputlen", "numdecodetokens"},
}

var secondsIn = map[string]float64{"d": 24 * 60 * 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}

// Columns names the columns of a log. What is empty is found by its usual names.
type Columns struct {
	names [3]string
	unit  float64 // the seconds in one unit of a time that is a number
}

// ParseColumns reads a text such as "time=at,input=in,output=out,unit=ms".
func ParseColumns(text string) (c Columns, err error) {
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch role := slices.Index(roles, key); {
		case role >= 0 && value != "":
			c.names[role] = value
		case key == "unit" && secondsIn[value] > 0:
			c.unit = secondsIn[value]
		default:
			return c, diag.WithFix(fmt.Errorf("--log-columns cannot have %q", pair), "it takes time=NAME, input=NAME, output=NAME, and unit= with d, s, ms, us or ns")
		}
	}
	return c, nil
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// A layout is where a log has its columns, and how it writes them.
type layout struct {
	comma rune
	at    [3]int
	unit  float64
	// clock is the form of the first time: "" for a number.
	clock string
	begun bool
	// unitGuessed is set if neither the user nor the header gave the unit of a number.
	unitGuessed bool
}

// find returns the layout of a header. Its error is nil if all three columns are
// there once, and found counts those that are.
func (c Columns) find(header []string) (l layout, found int, err error) {
	for role, names := range usualNames {
		if c.names[role] != "" {
			names = []string{plainName(c.names[role])}
		}
		var matches []int
		for i, name := range header {
			if slices.Contains(names, plainName(name)) {
				matches = append(matches, i)
			}
		}
		switch len(matches) {
		case 0:
			err = fmt.Errorf("no column for %s is among %.200q", roles[role], header[:min(len(header), 20)])
		case 1:
			l.at[role] = matches[0]
			found++
		default:
			err = fmt.Errorf("both %q and %q may be the column for %s", header[matches[0]], header[matches[1]], roles[role])
		}
	}
	l.unit = c.unit
	if err == nil && l.unit == 0 && strings.HasSuffix(plainName(header[l.at[timeColumn]]), "ms") {
		l.unit = secondsIn["ms"]
	}
	return l, found, err
}

// row reads one request.
func (l *layout) row(cells []string) (r Row, err error) {
	if need := slices.Max(l.at[:]) + 1; len(cells) < need {
		return r, fmt.Errorf("the row has %s, and needs %d", diag.Count(len(cells), "column"), need)
	}
	if r.Seconds, err = l.seconds(strings.TrimSpace(cells[l.at[timeColumn]])); err != nil {
		return r, err
	}
	if r.Input, err = length(cells[l.at[inputColumn]]); err != nil {
		return r, err
	}
	r.Output, err = length(cells[l.at[outputColumn]])
	return r, err
}

func length(cell string) (int32, error) {
	n, err := strconv.Atoi(cell)
	if err != nil {
		n, err = numeral.Plain.Int(cell)
	}
	if err != nil || n < 0 || n > MaxLength {
		return 0, fmt.Errorf("the length %.40q is not a whole number from 0 to %d", cell, MaxLength)
	}
	return int32(n), nil
}

// clocks are the forms of a time that is no number. A fraction of a second may
// follow the seconds. One with no zone is taken as UTC.
var clocks = []string{
	time.DateTime, "2006-01-02 15:04:05Z07:00", time.RFC3339, "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z0700", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 UTC", "2006/01/02 15:04:05",
}

// seconds reads a time, which must have the form of the first.
func (l *layout) seconds(cell string) (float64, error) {
	if !l.begun {
		if i := slices.IndexFunc(clocks, func(clock string) bool { _, err := time.Parse(clock, cell); return err == nil }); i >= 0 {
			l.clock = clocks[i]
		}
	}
	if l.clock != "" {
		l.begun = true
		t, err := time.Parse(l.clock, cell)
		if err != nil {
			return 0, fmt.Errorf("the time %.40q is not written like the first", cell)
		}
		return float64(t.Unix()) + float64(t.Nanosecond())/1e9, nil
	}
	digits := cell
	if l.comma == ';' { // which a spreadsheet chooses where the comma marks decimals
		digits = strings.Replace(cell, ",", ".", 1)
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(math.Abs(n) < 1e20) {
		return 0, fmt.Errorf("the time %.40q is not a number, nor written like 2024-05-10 13:00:00.25", cell)
	}
	if l.unit == 0 {
		l.unit, l.unitGuessed = unitOf(n), true
	}
	l.begun = true
	return n * l.unit, nil
}

// unitOf knows a Unix time in a smaller unit by its size: as seconds it would be
// after the year 5000.
func unitOf(n float64) float64 {
	unit := 1.0
	for n*unit > 1e11 {
		unit /= 1000
	}
	return unit
}

// mayBeDays reports whether times may be a spreadsheet's dates, which count the days
// since 1900: they would lie in this century, and within a year.
func mayBeDays(earliest, latest float64) bool {
	const year2000, year2100, daysInYear = 36526, 73051, 366
	return earliest >= year2000 && latest < year2100 && latest-earliest <= daysInYear
}
