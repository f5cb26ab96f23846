// Package markdown puts users' text into a comment so that it stays text.
package markdown

import (
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Escape keeps text from making markup, a link or a mention.
func Escape(text string) string { return escaper.Replace(diag.Printable(text)) }

// GitHub finds mentions and links after it has undone escapes, so a word joiner
// is put within them.
var escaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8288;", "#", "#&#8288;", "://", ":&#8288;//", "www.", "www&#8288;.",
)

// Row escapes the cells, and makes them a line of a table.
func Row(cells []string) (row string) {
	for _, cell := range cells {
		row += "| " + Escape(cell) + " "
	}
	return row + "|\n"
}
