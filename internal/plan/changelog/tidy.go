package changelog

import (
	"slices"
	"strings"
)

// fieldOf returns the field of an entry that a line starts, or "".
func fieldOf(line string) string {
	name, _, found := strings.Cut(strings.TrimLeft(line, " \t-"), ":")
	if !found || !slices.Contains(fieldNames(), strings.ReplaceAll(name, "_", "-")) {
		return ""
	}
	return name
}

// tidy lays out the lines of one entry again. An entry is only fields that hold
// a value or a list, so each line has one possible indent, and no word changes.
// A block scalar's indent is part of its value, so it ends the attempt.
func tidy(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		word := strings.Trim(line, " \t\n")
		switch field := fieldOf(word); {
		case startsBlockScalar(word):
			return text
		case word == "":
			b.WriteString("\n")
		case field != "" && (b.Len() == 0 || word[0] != '-'):
			b.WriteString(tidyField(field, word))
		case word[0] == '-':
			b.WriteString("    - " + strings.TrimLeft(word[1:], " \t") + "\n")
		case word[0] == '#':
			b.WriteString("    " + word + "\n")
		default:
			b.WriteString("      " + word + "\n")
		}
	}
	if fieldOf(lineAt(text, 0)) == "" {
		return text
	}
	return "-" + b.String()[1:]
}

// tidyField writes the line of a field, and makes a list of a lone value that
// should be one.
func tidyField(name, line string) string {
	_, value, _ := strings.Cut(line, ":")
	value = strings.TrimLeft(value, " \t")
	isList := slices.Contains([]string{"config-keys", "description", "scenario-type", "retired-keys"}, name)
	switch {
	case value == "":
		return "  " + name + ":\n"
	case isList && value[0] != '[' && value[0] != '#':
		return "  " + name + ":\n    - " + strings.TrimPrefix(value, "- ") + "\n"
	}
	return "  " + name + ": " + value + "\n"
}

func startsBlockScalar(line string) bool {
	line = strings.TrimRight(line, "+-0123456789")
	return strings.HasSuffix(line, " |") || strings.HasSuffix(line, " >")
}

// mended returns the nearest block to b whose values are sound, or nil. A
// missing link becomes placeholder.
func (b *block) mended(placeholder string) *block {
	// A key indented too far joins the one above it, and the YAML is still valid.
	joined := slices.ContainsFunc(b.read().ConfigKeys, func(key string) bool { return strings.Contains(key, " - ") })
	if b.sound() && !joined {
		return b
	}
	for _, text := range []string{b.text, tidy(b.text)} {
		m := b.with(text)
		switch start, end := m.linkLine(); {
		case !strings.Contains(text, "pr-link") && !strings.Contains(text, "pr_link"):
			m = b.with(trimBlankLines(text) + "  pr-link: " + placeholder + "\n")
		case strings.TrimSpace(text[start:end]) == "pr-link:" && m.read().node != nil && m.read().PRLink == "":
			m = b.with(text[:start] + "  pr-link: " + placeholder + text[end:])
		}
		if m.sound() && (!joined || text != b.text) {
			return m
		}
	}
	if b.sound() {
		return b
	}
	return nil
}

// rewritten returns b with the values want, in a form that the rules accept. It
// keeps the author's text where an edit is enough, and never drops a comment or
// an unknown field: then it returns b.
func (b *block) rewritten(want Entry) *block {
	text := b.text
	if old := b.read().PRLink; old != want.PRLink {
		start, end := b.linkLine()
		comment := ""
		if i := strings.Index(text[start:end], " #"); i >= 0 {
			comment = text[start+i : end]
		}
		text = text[:start] + "  pr-link: " + scalar(want.PRLink) + comment + text[end:]
	}
	afresh := withComments(want.Text(), commentLines(b.text))
	for _, text := range []string{text, strings.ReplaceAll(text, "\t", " "), strings.ReplaceAll(text, "\t", `\t`), afresh} {
		m := b.with(text)
		if strings.HasPrefix(text, entryStart) && !strings.Contains(text, "\t") && m.sound() && m.read().equal(want) &&
			len(m.read().faults) == len(b.read().faults) && hashesOutsideLink(m) >= hashesOutsideLink(b) {
			return m
		}
	}
	return b
}

func hashesOutsideLink(b *block) int {
	return strings.Count(b.text, "#") - strings.Count(b.read().PRLink, "#")
}

func commentLines(text string) []string {
	var comments []string
	for line := range strings.Lines(text) {
		if line = strings.Trim(line, " \t\n"); strings.HasPrefix(line, "#") {
			comments = append(comments, line)
		}
	}
	return comments
}

// withComments puts comments at the end of an entry.
func withComments(text string, comments []string) string {
	text = trimBlankLines(text)
	for _, c := range comments {
		text += "  " + strings.ReplaceAll(c, "\t", " ") + "\n"
	}
	return text
}
