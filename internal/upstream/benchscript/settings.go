package benchscript

import (
	"strconv"
	"strings"
)

// Settings are the additional-settings of a multi-node row. Each is NAME=value,
// and upstream's workflow exports them to its launcher in order.
type Settings []string

// SplitSetting returns the name of one setting, and its value less any quotes around it.
func SplitSetting(setting string) (name, value string) {
	name, value, _ = strings.Cut(setting, "=")
	return name, strings.Trim(value, `"'`)
}

// Value returns what a variable holds once all settings are exported: its last value, or "".
func (s Settings) Value(name string) (last string) {
	for _, setting := range s {
		if n, value := SplitSetting(setting); n == name && strings.Contains(setting, "=") {
			last = value
		}
	}
	return last
}

// Count returns a variable's value if that is a whole number and not negative. It
// takes the first value, as upstream's generator does when it counts nodes.
func (s Settings) Count(name string) (int, bool) {
	for _, setting := range s {
		if text, ok := strings.CutPrefix(setting, name+"="); ok {
			n, err := strconv.Atoi(text)
			return n, err == nil && n >= 0
		}
	}
	return 0, false
}

// ConfigFile returns the recipe of srt-slurm that the settings name, or "", and
// the selector of its variant.
func (s Settings) ConfigFile() (file, selector string) {
	file, selector, _ = strings.Cut(s.Value("CONFIG_FILE"), ":")
	return file, selector
}

// SyntheticAcceptance reports whether upstream's launcher would write a set
// acceptance length into the recipe.
func (s Settings) SyntheticAcceptance() bool {
	return strings.EqualFold(s.Value("SYNTHETIC_ACCEPTANCE"), "true")
}
