package sim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ApplyEffect changes the engine's speed by an effect written as CHANGE% or as
// NAME=VALUE,...:CHANGE%, which holds where all those variables have those values.
func (c *Config) ApplyEffect(effect string, getenv func(string) string) error {
	cut := strings.LastIndexByte(effect, ':')
	change, err := ParsePercent(effect[cut+1:])
	if err != nil || change <= -0.99 || change > 100 {
		return fmt.Errorf("%q does not end in a change of speed above -99%%, such as -10%%", effect)
	}
	holds := true
	for condition := range strings.SplitSeq(effect[:max(cut, 0)], ",") {
		name, value, ok := strings.Cut(condition, "=")
		if !ok && cut >= 0 {
			return fmt.Errorf("%q is not a condition, such as KERNEL=slow", condition)
		}
		holds = holds && (!ok || getenv(name) == value)
	}
	if holds {
		c.ScaleSpeed(1 + change)
	}
	return nil
}

// ParsePercent reads "-10%" as -0.1.
func ParsePercent(text string) (float64, error) {
	number, ok := strings.CutSuffix(text, "%")
	v, err := strconv.ParseFloat(number, 64)
	if !ok || err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%q is not a percentage, such as 2%%", text)
	}
	return v / 100, nil
}

// ScaleSpeed multiplies the engine's speed by factor.
func (c *Config) ScaleSpeed(factor float64) {
	for _, d := range []*time.Duration{&c.TTFT, &c.TPOT, &c.WeightTime, &c.DecodeTime, &c.PrefillTime, &c.SyncTime} {
		*d = time.Duration(float64(*d) / factor)
	}
}
