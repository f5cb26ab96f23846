package diag

import (
	"fmt"
	"path"
	"strings"
)

// GitHub renders the faults as workflow commands, one a line, which GitHub
// Actions shows beside the code. GitHub wants paths from the top of the
// repository, so dir is the project's folder from there.
func (l List) GitHub(dir string) string {
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var b strings.Builder
	for _, f := range l.Sorted() {
		fmt.Fprintf(&b, "::%s ", f.Severity)
		if file := f.File; file != "" {
			if !path.IsAbs(file) {
				file = path.Join(dir, file)
			}
			fmt.Fprintf(&b, "file=%s,", property.Replace(Printable(file)))
		}
		if f.Line > 0 {
			fmt.Fprintf(&b, "line=%d,", f.Line)
		}
		if f.Column > 0 {
			fmt.Fprintf(&b, "col=%d,endColumn=%d,", f.Column, f.Column+max(0, f.Width-1))
		}
		text := Printable(f.Message)
		if f.Fix != "" {
			text += "\nfix: " + Printable(f.Fix)
		}
		fmt.Fprintf(&b, "title=%s::%s\n", property.Replace(Printable(f.Rule)), message.Replace(text))
	}
	return b.String()
}
