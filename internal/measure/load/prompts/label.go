package prompts

import "fmt"

// PrefixLabel names the common prefix of made-up prompts, and is empty if they have none.
// A cache serves it, so their points must not share a curve with those of the same lengths.
func (s Spec) PrefixLabel() string {
	switch {
	case s.Named(): // its digest covers the prefix
		return ""
	case s.SharedPrefix > 0:
		return fmt.Sprintf("%.6g%% shared prefix", 100*s.SharedPrefix)
	case s.PrefixLen > 0:
		return fmt.Sprintf("%d-token shared prefix", s.PrefixLen)
	}
	return ""
}
