// Package experiment measures variants of a config, and says which is better.
//
// A variant is one combination of the values of some axes. Its points carry its
// name as their label, so they lie on curves of their own, and its run can never
// be official. Variants are booted in turn, and intervals come from the spread
// between boots. A variant whose engine fails is infeasible: that is a finding,
// and no failure of the run.
//
// Package infer holds the statistics and the search, trial boots the jobs, and
// explain attributes the difference between two runs.
package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// MaxVariants is the size of the largest grid.
const MaxVariants = 1024

// An Axis is one thing that is varied.
type Axis struct {
	// Name is a row's field, "env." and a variable, or "arg." and a flag.
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// A Setting is one value of an axis.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

const (
	envPrefix, argPrefix = "env.", "arg."
	// unset leaves a flag or a variable out.
	unset = "unset"
)

// ParseAxes reads the values of --vary.
func ParseAxes(texts []string) ([]Axis, error) {
	var axes []Axis
	size := 1
	for _, text := range texts {
		a, err := parseAxis(text)
		if err != nil {
			return nil, diag.WithFix(fmt.Errorf("--vary %.60s: %w", diag.Printable(a.Name), err), "%s", diag.Fix(err))
		}
		if slices.ContainsFunc(axes, func(b Axis) bool { return b.Name == a.Name }) {
			return nil, diag.WithFix(fmt.Errorf("--vary names %s twice", a.Name), "give all its values at once, with commas between them")
		}
		axes, size = append(axes, a), size*len(a.Values)
		if size > MaxVariants {
			return nil, fmt.Errorf("--vary makes more than %d variants", MaxVariants)
		}
	}
	return axes, nil
}

func parseAxis(text string) (Axis, error) {
	name, list, ok := strings.Cut(text, "=")
	a := Axis{Name: name}
	if !ok || list == "" {
		return a, diag.WithFix(errors.New("it has no values"), "write NAME=A,B")
	}
	if err := a.checkName(); err != nil {
		return a, err
	}
	values, err := splitValues(list)
	if err := cmp.Or(a.checkSecrets(list, values), err); err != nil {
		return a, err
	}
	if numbers, ok := plainNumbers(a.Name, list); ok && a.IsField() {
		values = numbers
	}
	values = asPositions(flagOf(a.Name), values)
	// Beside 8 or fp8, false is no position of an on/off flag, and only leaves the flag out.
	takesValue := !slices.Contains(values, "true") && slices.ContainsFunc(values, func(v string) bool { return v != "false" && v != unset && v != "" })
	for _, value := range values {
		if value == "" && !a.IsField() || value == "false" && takesValue && flagOf(a.Name) != "" {
			value = unset
		}
		switch {
		case strings.ContainsFunc(value, unicode.IsControl):
			return a, errors.New("a value holds a control character")
		case slices.Contains(a.Values, value), !a.IsField() && slices.ContainsFunc(a.Values, func(v string) bool { return sameValue(v, value) }):
			return a, fmt.Errorf("it has the value %q twice", value)
		case a.IsField():
			if err := setField(&matrix.Row{}, a.Name, literal(value)); err != nil {
				return a, err
			}
		}
		a.Values = append(a.Values, value)
	}
	return a, nil
}

// checkName also gives the name its usual spelling.
func (a *Axis) checkName() error {
	variable, isEnv := strings.CutPrefix(a.Name, envPrefix)
	switch flag := flagOf(a.Name); {
	case isEnv && !recipe.IsVariableName(variable):
		return diag.WithFix(errors.New("that is not the name of a variable"), "use letters, digits and _")
	case isEnv && recipe.ChoosesDevices(variable):
		return diag.WithFix(errors.New("the run gives each job its GPUs"), "%s", recipe.DevicesFix)
	case weightsFlag.MatchString(flag):
		return diag.WithFix(errors.New("that loads other weights under the row's model, so the points would be mislabelled"), "vary the row's model: --vary model=A,B")
	case flag != "" && (recipe.Preset{}.Flag(flag) == "" || strings.ContainsFunc(flag, unicode.IsSpace)):
		return diag.WithFix(errors.New("that is not the name of a flag"), "write it as in arg.max-num-seqs, or arg.-ub")
	case flag != "":
		a.Name = ArgName(flag)
	case a.IsField():
		if a.Name = strings.ReplaceAll(a.Name, "_", "-"); !slices.Contains(fieldNames(), a.Name) {
			fix := "or write arg.FLAG for an engine's flag, or env.VARIABLE"
			if near, ok := diag.Nearest(a.Name, fieldNames()); ok {
				return diag.WithFix(errors.New("a row has no such field"), "write %s; %s", near, fix)
			}
			return diag.WithFix(errors.New("a row has no such field"), "use one of %s; %s", strings.Join(fieldNames()[:plainFields], ", "), fix)
		}
	}
	return nil
}

// checkSecrets refuses a credential in the values, or in the list that they were cut from.
func (a Axis) checkSecrets(list string, values []string) error {
	name := cmp.Or(flagOf(a.Name), strings.TrimPrefix(a.Name, envPrefix))
	if !secret.Is("", list) && !slices.ContainsFunc(values, func(v string) bool { return secret.Is(name, literal(v)) }) {
		return nil
	}
	err := errors.New("a value holds a secret, and a variant's values are stored with its results")
	if a.IsField() {
		return diag.WithFix(err, "remove it, and log in to the registry or the Hub instead")
	}
	variable := recipe.SecretVariable(name)
	return diag.WithFix(err, "export %s in your shell, and write %s in its place, within single quotes", variable, recipe.SecretReference(variable))
}

// IsField reports whether the axis is a field of the row, and not part of the recipe.
func (a Axis) IsField() bool { return Setting{Name: a.Name}.IsField() }

// IsField reports whether the setting is a field of the row.
func (s Setting) IsField() bool {
	return !strings.HasPrefix(s.Name, envPrefix) && !strings.HasPrefix(s.Name, argPrefix)
}

// flagOf returns the flag that an axis names, or "".
func flagOf(name string) string {
	switch flag, ok := strings.CutPrefix(name, argPrefix); {
	case !ok:
		return ""
	case strings.HasPrefix(flag, "-"):
		return flag
	case len(flag) == 1:
		return "-" + flag
	default:
		return "--" + flag
	}
}

// ArgName returns the name by which a flag is varied.
func ArgName(flag string) string {
	if short := argPrefix + strings.TrimLeft(flag, "-"); flagOf(short) == flag {
		return short
	}
	return argPrefix + flag
}

// splitValues cuts at the commas that stand outside quotes and brackets, so that
// a value may be JSON.
func splitValues(list string) (values []string, err error) {
	start, depth, quoted := 0, 0, false
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth == 0:
			values, start = append(values, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if quoted || depth != 0 {
		return nil, diag.WithFix(errors.New("its quotes or brackets do not match"), "put such a value in double quotes")
	}
	return append(values, strings.TrimSpace(list[start:])), nil
}

// literal takes a value out of its double quotes, if it has them.
func literal(value string) string {
	if text, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		return text
	}
	return value
}

func gridOf(axes []Axis) infer.Grid {
	var grid infer.Grid
	for _, a := range axes {
		var numbers []float64
		for _, value := range a.Values {
			if n, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(n) {
				numbers = append(numbers, n)
			}
		}
		slices.Sort(numbers)
		var f infer.Factor
		for _, value := range a.Values {
			place := math.NaN()
			if n, err := strconv.ParseFloat(value, 64); err == nil && len(numbers) > 1 && !math.IsNaN(n) {
				place = float64(slices.Index(numbers, n)) / float64(len(numbers)-1)
			}
			f.Places = append(f.Places, place)
		}
		grid = append(grid, f)
	}
	return grid
}

// combine returns the settings of each variant.
func combine(axes []Axis) [][]Setting {
	grid := gridOf(axes)
	all := make([][]Setting, grid.Size())
	for v := range all {
		all[v] = []Setting{}
		for i, level := range grid.Levels(v) {
			all[v] = append(all[v], Setting{axes[i].Name, axes[i].Values[level]})
		}
	}
	return all
}

// Variants returns what to plan for each combination of the axes' values.
func Variants(axes []Axis) (variants []sweep.Variant) {
	for _, settings := range combine(axes) {
		variants = append(variants, NewVariant(settings))
	}
	return variants
}

// NewVariant turns settings that [ParseAxes] has checked into a change of rows and launches.
func NewVariant(settings []Setting) sweep.Variant {
	v := sweep.Variant{Override: recipe.Override{Env: map[string]string{}}}
	var words []string
	for _, s := range settings {
		words = append(words, s.Name+"="+s.Value)
		o, flag := &v.Override, flagOf(s.Name)
		switch variable, isEnv := strings.CutPrefix(s.Name, envPrefix); {
		case isEnv && s.Value == unset:
			o.Env[variable] = ""
		case isEnv:
			o.Env[variable] = literal(s.Value)
		case flag == "":
		case s.Value == unset:
			o.Drop = append(o.Drop, flag)
		case s.Value == "true":
			o.On = append(o.On, flag)
		case s.Value == "false":
			o.Off = append(o.Off, flag)
		default:
			o.Args = append(o.Args, []string{flag, literal(s.Value)})
		}
	}
	v.Label, v.Settings = strings.Join(words, " "), words
	v.Row = func(row matrix.Row) matrix.Row {
		for _, s := range settings {
			if s.IsField() {
				_ = setField(&row, s.Name, literal(s.Value))
			}
		}
		return row
	}
	return v
}
