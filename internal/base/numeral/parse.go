package numeral

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
)

// A Unit says what may be typed around a number. In every unit the number is
// decimal, and its thousands may be marked by underscores or spaces. The zero
// value is [Plain].
type Unit struct {
	// factors has what each suffix multiplies by, in lower case.
	factors map[string]string
	// names are the suffixes that only repeat the unit.
	names []string
	// small is set where a comma is more likely a decimal one than a mark of thousands.
	small bool
	// listed is set where other commands take a list, so that 4,128 may be two numbers.
	listed bool
}

var thousands = map[string]string{"k": "1e3", "m": "1e6"}

// The units. A k of Tokens is 1,024, as in the workload 8k/1k, and Time is in seconds.
var (
	Plain       = Unit{}
	Concurrency = Unit{listed: true}
	Count       = Unit{factors: thousands, names: []string{"users", "requests", "prompts", "questions"}}
	Tokens      = Unit{factors: map[string]string{"k": "1024"}, names: []string{"tokens", "tok"}}
	TokenRate   = Unit{factors: thousands, names: []string{"tok/s/user", "tokens/s/user", "tokens/sec", "tokens/s", "tok/sec", "tok/s", "t/s", "tps"}}
	RequestRate = Unit{factors: thousands, names: []string{"requests/s", "req/s", "rps", "qps", "/s"}}
	Dollars     = Unit{names: []string{"$", "usd"}, small: true}
	Megawatts   = Unit{factors: map[string]string{"kw": "1e-3", "mw": "1", "gw": "1e3"}, small: true}
	Share       = Unit{factors: map[string]string{"%": "1e-2"}, small: true}
	Percent     = Unit{names: []string{"%"}, small: true}
	Time        = Unit{factors: map[string]string{"ms": "1e-3", "s": "1", "sec": "1", "m": "60", "min": "60"}, small: true}
	Ratio       = Unit{names: []string{"x"}, small: true}
)

// ErrRange is the error of a number that its flag or parameter cannot hold.
var ErrRange = errors.New("that number is out of range")

var (
	typedNumber = regexp.MustCompile(`^([-+]?)([\d,_ ]*\d)?(\.\d*)?(e[-+]?\d{1,3})? ?(\D*)$`)
	grouped     = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}((,\d{3})+|( \d{3})+)|\d+(_\d+)+)$`)
	otherSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ")
)

// Float reads a number such as "2,000", "50 tok/s" or "inf".
func (u Unit) Float(text string) (float64, error) {
	if word := strings.TrimPrefix(strings.ToLower(text), "+"); word == "inf" || word == "infinity" {
		return math.Inf(1), nil
	}
	exact, err := u.parse(text)
	if err != nil {
		return 0, err
	}
	n, _ := exact.Float64()
	if math.IsInf(n, 0) {
		return 0, ErrRange
	}
	return n, nil
}

// Int reads a whole number such as "2,000" or "8k".
func (u Unit) Int(text string) (int, error) {
	exact, err := u.parse(text)
	switch {
	case err != nil:
		return 0, err
	case !exact.IsInt() || thousandsByPoint.MatchString(text):
		return 0, errors.New("that is not a whole number")
	case !exact.Num().IsInt64():
		return 0, ErrRange
	}
	return int(exact.Num().Int64()), nil
}

// thousandsByPoint matches 2.000, which is two thousand in many countries.
var thousandsByPoint = regexp.MustCompile(`^\s*\d{1,3}\.000\s*$`)

func (u Unit) parse(text string) (*big.Rat, error) {
	text = strings.TrimSpace(otherSpaces.Replace(strings.ToLower(text)))
	for _, name := range u.names {
		if name == "$" {
			text = strings.TrimPrefix(text, name)
		}
		if rest, ok := strings.CutSuffix(text, name); ok {
			text = strings.TrimSpace(rest)
			break
		}
	}
	m := typedNumber.FindStringSubmatch(text)
	if m == nil || m[2] == "" && len(m[3]) < 2 {
		return nil, errors.New("that is not a number")
	}
	sign, whole, fraction, exponent, suffix := m[1], m[2], m[3], m[4], m[5]
	switch {
	case u.listed && len(Split(whole)) > 1:
		return nil, errors.New("give one number here, with no comma")
	case !grouped.MatchString(whole), u.small && strings.Contains(whole, ","):
		return nil, errors.New("give one number, with a point before any decimals, as in 2.5")
	case suffix != "" && u.factors[suffix] == "":
		return nil, fmt.Errorf("write the number in full, without %q", suffix)
	}
	digits := strings.NewReplacer(",", "", "_", "", " ", "").Replace(whole)
	n, ok := new(big.Rat).SetString(sign + "0" + digits + "." + strings.TrimPrefix(fraction, ".") + "0" + exponent)
	if !ok {
		return nil, ErrRange
	}
	if suffix != "" {
		factor, _ := new(big.Rat).SetString(u.factors[suffix]) // the tables hold numbers
		n.Mul(n, factor)
	}
	return n, nil
}

var (
	zeroLedGroup = regexp.MustCompile(`^0\d\d$`)
	leadingPart  = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})*$`)
)

// Split returns the items of a list that is written with commas or spaces. A
// comma marks thousands only where no item could follow it: "4,128" is two
// items, and "512,1,024" is 512 and 1,024.
func Split(words ...string) (items []string) {
	for word := range strings.FieldsSeq(strings.Join(words, " ")) {
		first := len(items)
		for piece := range strings.SplitSeq(word, ",") {
			last := len(items) - 1
			if last >= first && zeroLedGroup.MatchString(piece) && leadingPart.MatchString(items[last]) {
				items[last] += "," + piece
			} else if piece != "" {
				items = append(items, piece)
			}
		}
	}
	return items
}

// Switch reads true or false, in the words that people use for them.
func Switch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "1", "yes", "on":
		return true, nil
	case "false", "f", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("that is neither true nor false")
}
