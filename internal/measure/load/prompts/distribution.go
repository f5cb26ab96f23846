package prompts

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mathext"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// A distribution gives lengths or times. A draw outside Min and Max takes that bound.
type distribution struct {
	Kind               string
	Mean, SD, Min, Max float64
}

// parameters has what each kind of distribution needs.
var parameters = map[string][]string{
	"uniform": {"min", "max"}, "normal": {"mean", "sd"}, "lognormal": {"mean", "sd"}, "exponential": {"mean"},
}

// A quantity is what a distribution gives.
type quantity struct {
	unit        numeral.Unit
	least, most float64
	example     string
}

var (
	tokens  = quantity{numeral.Tokens, 1, MaxLength, "lognormal:mean=1000,sd=800,max=8k"}
	seconds = quantity{numeral.Time, 0, dataset.MaxThink, "exponential:mean=5s"}
)

// parse reads the value of a flag: one number, or a kind with its parameters.
// It returns nil for no text.
func (q quantity) parse(flag, text string) (*distribution, error) {
	if text == "" {
		return nil, nil
	}
	d, err := q.read(text)
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("%s %q: %w", flag, text, err),
			"give a number, or uniform (min, max), normal or lognormal (mean, sd) or exponential (mean), as in %s", q.example)
	}
	return &d, nil
}

func (q quantity) number(text string) (float64, error) {
	n, err := q.unit.Float(text)
	if err == nil && (n < 0 || n > q.most) {
		err = numeral.ErrRange
	}
	return n, err
}

func (q quantity) read(text string) (d distribution, err error) {
	kind, list, hasKind := strings.Cut(text, ":")
	if !hasKind {
		n, err := q.number(text)
		if err == nil && n < q.least {
			err = numeral.ErrRange
		}
		return distribution{Kind: "uniform", Min: n, Max: n}, err
	}
	d = distribution{Kind: strings.ToLower(strings.TrimSpace(kind)), Min: q.least, Max: q.most}
	given, err := q.readParameters(&d, list)
	if err != nil {
		return d, err
	}
	switch {
	case d.Min < q.least || d.Min > d.Max:
		return d, fmt.Errorf("min must be from %g to max", q.least)
	case d.Kind == "uniform":
		return d, nil
	case d.Mean <= 0 || d.Mean < d.Min || d.Mean > d.Max:
		return d, errors.New("the mean must be above 0, and from min to max")
	case d.Kind == "normal" && !given["min"] && d.Mean-2*d.SD < 0:
		return d, errors.New("many draws would be below 0, so it needs a min, or lognormal")
	}
	if !given["max"] {
		d.Max = d.quantile(0.999) // so that a context can be sized
	}
	return d, nil
}

func (q quantity) readParameters(d *distribution, list string) (given map[string]bool, err error) {
	needed, known := parameters[d.Kind]
	if !known {
		return nil, fmt.Errorf("the kinds are %s", strings.Join(slices.Sorted(maps.Keys(parameters)), ", "))
	}
	fields := map[string]*float64{"mean": &d.Mean, "sd": &d.SD, "min": &d.Min, "max": &d.Max}
	given = map[string]bool{}
	for pair := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if given[name] || name != "min" && name != "max" && !slices.Contains(needed, name) {
			return nil, fmt.Errorf("%s takes no %q here", d.Kind, pair)
		}
		if *fields[name], err = q.number(value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		given[name] = true
	}
	if slices.ContainsFunc(needed, func(name string) bool { return !given[name] }) {
		return nil, fmt.Errorf("%s needs %s", d.Kind, strings.Join(needed, " and "))
	}
	return given, nil
}

// quantile returns the value below which the share u of the draws lie.
func (d *distribution) quantile(u float64) float64 {
	const edge = 1e-12 // where the normal's is still finite
	u = min(max(u, edge), 1-edge)
	v := d.Min + u*(d.Max-d.Min)
	switch d.Kind {
	case "normal":
		v = d.Mean + d.SD*mathext.NormalQuantile(u)
	case "lognormal":
		sigma := math.Sqrt(math.Log1p(min(d.SD/d.Mean, 1e9) * min(d.SD/d.Mean, 1e9)))
		v = d.Mean * math.Exp(sigma*mathext.NormalQuantile(u)-sigma*sigma/2)
	case "exponential":
		v = -d.Mean * math.Log1p(-u)
	}
	return min(max(v, d.Min), d.Max)
}

func (d *distribution) length(u float64) int { return int(math.Round(d.quantile(u))) }

// A part of a mix is a pair of lengths, and its share of the requests.
type part struct {
	Input, Output int
	Share         float64
}

type mix []part

// parseMix reads a text such as "1k/128:70,8k/1k:30".
func parseMix(text string) (m mix, err error) {
	var total float64
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		lengths, weight, _ := strings.Cut(item, ":")
		input, output, _ := strings.Cut(lengths, "/")
		in, inErr := numeral.Tokens.Int(input)
		out, outErr := numeral.Tokens.Int(output)
		share, shareErr := numeral.Percent.Float(weight)
		if errors.Join(inErr, outErr, shareErr) != nil || min(in, out) < 1 || max(in, out) > MaxLength || !(share > 0 && share < 1e12) {
			return nil, errBadMix(item)
		}
		m = append(m, part{in, out, share})
		total += share
	}
	if m == nil && text != "" {
		return nil, errBadMix(text)
	}
	for i := range m {
		m[i].Share /= total
	}
	slices.SortStableFunc(m, func(a, b part) int { return a.Input - b.Input })
	return m, nil
}

func errBadMix(item string) error {
	return diag.WithFix(fmt.Errorf("--length-mix has %q, which is not INPUT/OUTPUT:WEIGHT", item), "write it like 1k/128:70,8k/1k:30")
}

// quantile returns the part at the share u of the requests, the shortest prompts first.
func (m mix) quantile(u float64) part {
	for _, p := range m {
		u -= p.Share
		if u < 0 {
			return p
		}
	}
	return m[len(m)-1]
}
