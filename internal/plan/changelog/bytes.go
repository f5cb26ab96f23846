package changelog

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func commonPrefix(a, b string) string {
	if strings.HasPrefix(b, a) {
		return a
	}
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && !utf8.RuneStart(a[n]) {
		n--
	}
	return a[:n]
}

// warnOfBase reports what upstream's merge scripts would refuse in history.
func (r *rules) warnOfBase() {
	for _, f := range checkCharacters(r.base, 0, "") {
		r.faults.Warn(diag.Place{File: f.File, Line: f.Line}, "base-"+f.Rule, "at the base, "+f.Message, "")
	}
}

// isUTF16 serves the merge rules, which ask for UTF-8.
func isUTF16(raw string) bool {
	return strings.HasPrefix(raw, "\xFF\xFE") || strings.HasPrefix(raw, "\xFE\xFF")
}

// checkCharacters reports the first of each kind of forbidden byte from an
// offset of the saved file on, and a missing last newline.
func checkCharacters(f *file, from int, runFix string) (faults diag.List) {
	if from == 0 && isUTF16(f.raw) {
		faults.Add(diag.Place{File: f.name, Line: 1}, ruleBadCharacter, "the file is UTF-16, not UTF-8", runFix)
	}
	if isUTF16(f.raw) {
		return faults
	}
	for _, bad := range []struct{ char, name, fix string }{
		{"\r", "a carriage return (␍)", runFix},
		{"\t", "a tab (␉)", runFix},
		{"\x00", "a NUL byte (␀)", "remove it"},
	} {
		if i := strings.Index(f.raw[from:], bad.char); i >= 0 {
			message := "this line holds " + bad.name
			if n := strings.Count(f.raw[from:], bad.char); n > 1 {
				message += fmt.Sprintf(", the first of %d", n)
			}
			faults.Add(f.placeAt(f.raw, from+i), ruleBadCharacter, message, bad.fix)
		}
	}
	if from == 0 && strings.HasPrefix(f.raw, "\uFEFF") {
		faults.Add(f.placeAt(f.text, 0), ruleBadCharacter, "the file starts with a byte-order mark (bytes EF BB BF)", runFix)
	}
	if f.raw != "" && !strings.HasSuffix(f.raw, "\n") {
		faults.Add(f.placeAt(f.raw, len(f.raw)), "no-final-newline", "the last line has no newline", runFix)
	}
	return faults
}

// showLine describes the line that holds a byte, with nothing left invisible.
func showLine(text string, offset int) string {
	const longest = 100
	switch line := lineAt(text, offset); {
	case offset == len(text):
		return "the end of the file"
	case line == "":
		return "an empty line"
	case strings.Trim(line, " ") == "":
		return fmt.Sprintf(`a line of %s ("%s")`, diag.Count(len(line), "space"), showTrailingSpaces(line[:min(len(line), longest)]))
	default:
		column := offset - strings.LastIndexByte(text[:offset], '\n') - 1
		start := max(0, min(column-longest/2, len(line)-longest))
		return fmt.Sprintf("%q", strings.ToValidUTF8(showTrailingSpaces(line[start:min(len(line), start+longest)]), ""))
	}
}

func (r *rules) checkBytes() {
	want, text := history(r.base, r.head, r.corrected, r.mended), r.head.text
	same := len(commonPrefix(want, text))
	switch {
	case len(r.base.blocks) == 0 && len(r.added) == 0:
	case same < len(want) || len(r.added) == 0 && same < len(text):
		at := r.head.placeAt(text, same)
		r.faults.Add(at, ruleHistoryBytes,
			fmt.Sprintf("history is changed at byte %d: the base has %s, and this file has %s", same, showLine(want, same), showLine(text, same)), r.runFix)
	case len(r.added) > 0 && len(r.base.blocks) > 0:
		if first := r.added[0]; text[:first.start] != want+separator(want) {
			r.separatorFault(first)
		}
	}
}

func (r *rules) checkSeparators() {
	for i, b := range r.added {
		if before := r.head.text[:b.start]; i > 0 && (!strings.HasSuffix(before, "\n\n") || strings.HasSuffix(before, "\n\n\n")) {
			r.separatorFault(b)
		}
	}
	if len(r.added) == 0 {
		return
	}
	text := r.head.text
	switch last := len(text) - 1; {
	case strings.HasSuffix(text, "\n\n"):
		r.faults.Add(r.head.placeAt(text, last), ruleSeparator, "the file ends with an empty line", r.runFix)
	case strings.TrimSpace(lineAt(text, last)) != "" || len(r.added[len(r.added)-1].text)+r.added[len(r.added)-1].start < len(text):
	case r.later:
		r.faults.Add(r.head.placeAt(text, last), ruleSeparator, "the file ends with "+showLine(text, last), r.runFix)
	default:
		r.faults.Warn(r.head.placeAt(text, last), "trailing-spaces", "the file ends with "+showLine(text, last)+", which the next author's editor may trim", r.runFix)
	}
}

func (r *rules) separatorFault(b *block) {
	before := r.head.text[:b.start]
	blank := before[len(trimBlankLines(before)):]
	found := "there is none"
	switch {
	case blank == "" && isBlankOrComment(lineAt(before, max(0, len(before)-1))), blank == "\n":
		found = "a comment stands there"
	case strings.Trim(blank, "\n") != "":
		found = "there is " + showLine(blank, len(strings.TrimRight(blank, "\n"))-1)
	case blank != "":
		found = fmt.Sprintf("there are %d", len(blank))
	}
	r.faults.Add(b.place(), ruleSeparator, "exactly one empty line must come before this entry, but "+found, r.runFix)
}
