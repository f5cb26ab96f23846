package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/numeral"
)

// flagUnits gives the unit of each numeric flag that has one, in every command.
var flagUnits = map[string]numeral.Unit{
	"interactivity": numeral.TokenRate, "demand": numeral.TokenRate,
	"users": numeral.Count, "num-prompts": numeral.Count, "limit": numeral.Count, "eval-limit": numeral.Count,
	"conc": numeral.Concurrency, "megawatts": numeral.Megawatts, "gpu-hour-price": numeral.Dollars, "max-cost": numeral.Dollars,
	"input-price": numeral.Dollars, "cached-price": numeral.Dollars, "output-price": numeral.Dollars, "max-spend": numeral.Dollars,
	"attainment": numeral.Share, "random-range-ratio": numeral.Share, "shared-prefix": numeral.Share,
	"min-score": numeral.Share, "failed-request-threshold": numeral.Share, "min-effect": numeral.Percent,
	"burstiness": numeral.Ratio, "time-scale": numeral.Ratio, "acceptance-length": numeral.Ratio,
	"isl": numeral.Tokens, "osl": numeral.Tokens,
	"random-prefix-len": numeral.Tokens, "max-tokens": numeral.Tokens, "max-context-length": numeral.Tokens,
	"max-model-len": numeral.Tokens, "max-step-tokens": numeral.Tokens, "kv-tokens": numeral.Tokens, "block-size": numeral.Tokens,
}

// readValuesAsTyped makes every numeric and boolean flag of a command, and of
// those below it, read what people type and explain what it cannot read.
func readValuesAsTyped(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		switch kind := f.Value.Type(); {
		case kind == "bool":
			f.Value = switchValue{f.Value}
		case kind == "float64":
			f.Value = numberValue{f.Value, flagUnits[f.Name]}
		case strings.HasPrefix(strings.TrimPrefix(kind, "u"), "int") && !strings.HasSuffix(kind, "Slice") && !strings.HasSuffix(kind, orList):
			f.Value = integerValue{f.Value, flagUnits[f.Name]}
		}
	})
	for _, sub := range cmd.Commands() {
		readValuesAsTyped(sub)
	}
}

type switchValue struct{ pflag.Value }

func (v switchValue) Set(text string) error {
	on, err := numeral.Switch(text)
	if err != nil {
		return err
	}
	return v.Value.Set(strconv.FormatBool(on))
}

type numberValue struct {
	pflag.Value
	unit numeral.Unit
}

func (v numberValue) Set(text string) error {
	n, err := v.unit.Float(text)
	if err != nil {
		return err
	}
	return v.Value.Set(strconv.FormatFloat(n, 'g', -1, 64))
}

type integerValue struct {
	pflag.Value
	unit numeral.Unit
}

func (v integerValue) Set(text string) error {
	n, err := v.unit.Int(text)
	if err != nil {
		return err
	}
	err = v.Value.Set(strconv.Itoa(n))
	if errors.As(err, new(*strconv.NumError)) {
		return numeral.ErrRange
	}
	return err
}
