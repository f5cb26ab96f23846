package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// parseTime reads a duration, or a bare number of seconds.
func parseTime(text string) (time.Duration, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("that is not a time, such as 90, 500ms or 5m")
	}
	return d, nil
}

// timeFlag is a time whose range its command checks.
type timeFlag struct{ value *time.Duration }

func (t timeFlag) Type() string { return "TIME" }

func (t timeFlag) String() string {
	if *t.value == 0 {
		return ""
	}
	return t.value.String()
}

func (t timeFlag) Set(text string) (err error) {
	*t.value, err = parseTime(text)
	return err
}

// timeVar stands in for pflag's DurationVar, which refuses a bare number.
func timeVar(cmd *cobra.Command, value *time.Duration, name string, usual time.Duration, usage string) {
	*value = usual
	cmd.Flags().Var(timeFlag{value}, name, usage)
}

// secondsFlag is a time above zero.
type secondsFlag timeFlag

func (s secondsFlag) Type() string   { return timeFlag(s).Type() }
func (s secondsFlag) String() string { return timeFlag(s).String() }

func (s secondsFlag) Set(text string) error {
	if timeFlag(s).Set(text) != nil || *s.value <= 0 {
		return errors.New("give a positive time, as in 90, 90s or 5m")
	}
	return nil
}

// secondsValue is a time that is kept as a number of seconds.
type secondsValue struct{ value *float64 }

func (s secondsValue) Type() string   { return "TIME" }
func (s secondsValue) String() string { return strconv.FormatFloat(*s.value, 'g', -1, 64) }

func (s secondsValue) Set(text string) error {
	d, err := parseTime(text)
	*s.value = d.Seconds()
	return err
}
