package workload

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// commandLine is a program and its arguments.
type commandLine []string

// add leaves out a flag whose value is empty or false.
func (c *commandLine) add(flag string, value any) {
	switch v := value.(type) {
	case ordered.Object:
		data, err := v.MarshalJSON()
		if err == nil && len(v) > 0 {
			*c = append(*c, flag, string(data))
		}
	case bool:
		if v {
			*c = append(*c, flag)
		}
	default:
		if text := fmt.Sprint(v); text != "" {
			*c = append(*c, flag, text)
		}
	}
}

// addUnlessZero leaves out a 0 too.
func (c *commandLine) addUnlessZero(flag string, value any) {
	if fmt.Sprint(value) != "0" {
		c.add(flag, value)
	}
}
