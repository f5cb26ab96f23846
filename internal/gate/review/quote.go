package review

import (
	"cmp"
	"fmt"
	"strings"
)

// Quote puts a name, or text from the change, in backticks for a finding's message.
func Quote(text string) string {
	return "`" + strings.ReplaceAll(Clip(cmp.Or(text, `""`), 200), "`", "'") + "`"
}

// QuoteList quotes the first few of texts, and counts the rest.
func QuoteList(texts []string) string {
	const most = 8
	var parts []string
	for _, text := range texts[:min(len(texts), most)] {
		parts = append(parts, Quote(text))
	}
	if len(texts) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(texts)-most)
	}
	return strings.Join(parts, ", ")
}

// Clip shortens a text that has more than so many bytes, and marks the cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
