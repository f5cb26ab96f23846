package peer

import (
	"fmt"
	"strings"
)

// largest bounds every number that is read, so that sums and conversions stay exact.
const largest = 1e15

// An object is decoded JSON. A path names a value in it, as in metrics.request_totals.
// A value that is missing, or of another type, reads as zero.
type object map[string]any

func (o object) at(path string) any {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		return o[key]
	}
	return o.object(key).at(rest)
}

func (o object) has(keys ...string) bool {
	for _, key := range keys {
		if _, ok := o[key]; !ok {
			return false
		}
	}
	return true
}

func (o object) object(path string) object {
	inner, _ := o.at(path).(map[string]any)
	return inner
}

func (o object) list(path string) []any {
	items, _ := o.at(path).([]any)
	return items
}

func (o object) objects(path string) (all []object) {
	for _, item := range o.list(path) {
		inner, _ := item.(map[string]any)
		all = append(all, inner)
	}
	return all
}

func (o object) text(path string) string {
	s, _ := o.at(path).(string)
	return s
}

func (o object) number(path string) float64 {
	n, _ := o.at(path).(float64)
	if n < 0 || n >= largest {
		return 0
	}
	return n
}

func (o object) count(path string) int { return int(o.number(path)) }

// checkNumbers refuses a value that is there and would read as zero, where zero has a meaning.
func (o object) checkNumbers(paths ...string) error {
	for _, path := range paths {
		if v := o.at(path); v != nil && v != any(o.number(path)) {
			return fmt.Errorf("%s is not a number from 0 to %g", path, largest)
		}
	}
	return nil
}
