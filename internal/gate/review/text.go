package review

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Text returns the report for a terminal. Evidence for a pass is left out
// unless verbose is set.
func (r *Report) Text(verbose bool) string {
	var b strings.Builder
	line := func(format string, args ...any) {
		b.WriteString(diag.Printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")) + "\n")
	}
	line("%s", strings.ReplaceAll(r.subject(), "`", ""))
	line("")
	for _, c := range r.Checks {
		line("%-5s %2d %s: %s", c.Status, c.ID, c.Name, c.headline())
		for _, n := range c.Evidence {
			if n.Status == Pass && !verbose {
				continue
			}
			line("         %s: %s%s [%s]", n.At, n.label(), n.Message, n.Rule)
			if n.Source != "" && n.Status.Open() {
				line("           | %s", n.Source)
			}
			for _, detail := range n.Detail {
				line("           %s", detail)
			}
			if n.Fix != "" {
				line("           fix: %s", n.Fix)
			}
			if n.Question != "" {
				line("           question: %s", n.Question)
			}
		}
	}
	if r.Results != nil {
		line("")
		for _, text := range r.Results.lines() {
			line("%s", text)
		}
	}
	line("")
	line("verdict: %s", r.Verdict)
	return b.String()
}
