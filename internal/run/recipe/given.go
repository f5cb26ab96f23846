package recipe

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// Names reports whether word is this flag or its opposite, in any spelling or
// abbreviation that the engine takes. No other flag may be a beginning of flag.
func (p Preset) Names(word, flag string) bool {
	name, flag := strings.ReplaceAll(p.Flag(word), "_", "-"), strings.ReplaceAll(flag, "_", "-")
	return name != "" && (name == flag || p.Abbreviated && strings.HasPrefix(name, "--") && strings.HasPrefix(flag, name))
}

// Given returns the word by which a command last names a flag, and the value
// that follows. Both are empty if it does not name the flag.
func (p Preset) Given(command []string, flag string) (word, value string) {
	for i, candidate := range command {
		if !p.Names(candidate, flag) {
			continue
		}
		var joined bool
		word, value, joined = strings.Cut(candidate, "=")
		if !joined && i+1 < len(command) && !model.IsFlag(command[i+1]) {
			value = command[i+1]
		}
	}
	return word, value
}

// Value returns the last value that a command gives a flag, or "".
func (p Preset) Value(command []string, flag string) string {
	_, value := p.Given(command, flag)
	return value
}

func (p Preset) slots() servedSlots {
	if r, known := presets()[p.Name]; known {
		return r.served
	}
	return servedSlots{}
}

// Context returns the context in tokens that a command sets, or 0 if it leaves that to the engine.
func (p Preset) Context(command []string) int {
	return ParseLength(p.Value(command, string(p.slots().context)))
}

// Weights returns the model that a command names by a flag, or "".
func (p Preset) Weights(command []string) string {
	return p.Value(command, string(p.slots().weights))
}

var lengthForm = regexp.MustCompile(`^\+?(\d+(?:\.\d+)?)([kmg]|[KMG]i?)?$`)

// ParseLength reads a context as vLLM and SGLang take it: 32768, 32K, 32Ki or
// 32.8k. It gives 0 for other text, such as auto.
func ParseLength(text string) int {
	m := lengthForm.FindStringSubmatch(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
	if m == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(m[1], 64) // the pattern allows only numbers
	units := map[string]float64{"": 1, "k": 1e3, "K": 1 << 10, "m": 1e6, "M": 1 << 20, "g": 1e9, "G": 1 << 30}
	return int(min(n*units[strings.TrimSuffix(m[2], "i")], math.MaxInt32))
}

// TakesOnOff reports whether some engine takes the word on or off after this flag.
func TakesOnOff(flag string) bool {
	for _, r := range presets() {
		for _, known := range r.preset.OnOff {
			if r.preset.Flag(flag) == known {
				return true
			}
		}
	}
	return false
}
