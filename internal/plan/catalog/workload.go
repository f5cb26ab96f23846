package catalog

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// ParseScenario reads a scenario's name in any case, or another name for it,
// such as "agentic" or the dashboard's "Agentic Traces".
func ParseScenario(name string) (Scenario, bool) {
	switch Scenario(strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(name))) {
	case Fixed, "fixed":
		return Fixed, true
	case Agentic, "agentic", "agentic-traces":
		return Agentic, true
	case Video, "video":
		return Video, true
	}
	return "", false
}

// SeqLen names a pair of lengths as upstream does: "1k1k", "8k1k" or "<isl>_<osl>".
func SeqLen(isl, osl int) string {
	switch [2]int{isl, osl} {
	case [2]int{1024, 1024}:
		return "1k1k"
	case [2]int{8192, 1024}:
		return "8k1k"
	}
	return fmt.Sprintf("%d_%d", isl, osl)
}

// ParseSeqLen returns the [SeqLen] of lengths as a person typed them.
func ParseSeqLen(name string) (string, bool) {
	isl, osl, ok := model.ParseLengths(name)
	return SeqLen(isl, osl), ok
}
