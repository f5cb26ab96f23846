package changelog

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// RuleNoAdditions is the rule of the error for a change that adds no entry.
const RuleNoAdditions = "no-additions"

// The rules that several files use.
const (
	ruleBadCharacter = "bad-character"
	ruleBadEntry     = "bad-entry"
	ruleBadLink      = "bad-link"
	ruleBadYAML      = "bad-yaml"
	ruleDeletedLine  = "deleted-line"
	ruleEntryChanged = "entry-changed"
	ruleHistoryBytes = "history-bytes"
	ruleSeparator    = "separator"
)

// rules applies upstream's merge rules to a diff.
type rules struct {
	*diff
	links         links
	noPlaceholder bool
	later         bool   // the project is of a later dialect
	runFix        string // the advice for a fault that Fix repairs
	faults        diag.List
}

func (r *rules) apply() diag.List {
	r.faults = checkCharacters(r.head, len(commonPrefix(r.base.raw, r.head.raw)), r.runFix)
	r.warnOfBase()
	if marker := conflictFault(r.head, r.runFix); marker != nil {
		return append(r.faults, marker...)
	}
	for _, b := range r.touched() {
		r.faults = append(r.faults, checkEntry(b, r.later, r.runFix)...)
	}
	r.checkLinks()
	if r.checkOrder() {
		r.checkBytes()
	}
	r.checkSeparators()
	return r.faults
}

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

// checkEntry reports the faults of one entry's form.
func checkEntry(b *block, later bool, runFix string) diag.List {
	faults := b.faults(later)
	if !b.sound() && runFix != "" && b.mended(placeholder) != nil {
		for i := range faults {
			faults[i].Fix += "; or " + runFix
		}
	}
	if b.sound() && !strings.HasPrefix(b.text, entryStart) {
		faults.Add(b.place(), "entry-start", `an entry must start with "- config-keys:"`, strings.TrimSuffix("put that field first; or "+runFix, "; or "))
	}
	return faults
}

func (r *rules) checkLinks() {
	for _, p := range r.corrected {
		link := p.head.read().PRLink
		if fault := (links{prefix: r.links.prefix}).fault(link); fault != "" && p.head.sound() {
			r.faults.Add(p.head.placeOf("pr-link", 0), ruleBadLink, "this corrected link "+fault, "restore "+p.base.read().PRLink+", or give the right number")
		}
		if len(r.added) > 0 {
			r.faults.Add(p.head.placeOf("pr-link", 0), "correction-mixed", "an old link is corrected in a change that also adds an entry", "move the correction to a change of its own")
		}
	}
	fix := "write " + r.links.wanted()
	if r.links.pr == 0 {
		fix = "once the pull request has a number, " + r.runFix + " with --pr NUMBER"
	}
	for _, b := range r.added {
		link, at := b.read().PRLink, b.placeOf("pr-link", 0)
		switch fault := r.links.fault(link); {
		case fault == "" || link == "" && !b.sound():
		case !r.links.isPlaceholder(link) || r.noPlaceholder:
			r.faults.Add(at, ruleBadLink, "this link "+fault, fix)
		case r.links.prefix != "":
			r.faults.Warn(at, "link-placeholder", "this link must be filled in before the merge", fix)
		}
	}
}

// checkOrder reports whether history's entries are all there, in their order
// and before the new ones.
func (r *rules) checkOrder() bool {
	before := len(r.faults)
	r.faults = append(r.faults, r.lostFaults(deletionRule(r.base, r.head), ruleEntryChanged, r.runFix)...)
	for i := 1; i < len(r.kept); i++ {
		if r.kept[i].base.start < r.kept[i-1].base.start {
			r.faults.Add(r.kept[i].head.place(), ruleEntryChanged,
				fmt.Sprintf("old entries have changed order: at the base this one comes before that of line %d", r.kept[i-1].head.line), r.runFix)
			break
		}
	}
	end := 0
	for _, p := range slices.Concat(r.kept, r.corrected, r.mended, r.edited) {
		end = max(end, p.head.start)
	}
	for _, b := range r.added {
		if b.start < end {
			r.faults.Add(b.place(), ruleEntryChanged, "this new entry is not at the end of the file", r.runFix)
		}
	}
	return len(r.faults) == before
}

// deletionRule is upstream's code for a missing entry. It compares by position,
// so it sees a deletion only if the head has fewer entries.
func deletionRule(base, head *file) string {
	if len(head.blocks) < len(base.blocks) {
		return "entry-deleted"
	}
	return ruleEntryChanged
}

// lostFaults reports the entries of history that are deleted or edited.
func (d *diff) lostFaults(deleted, edited, runFix string) (faults diag.List) {
	if n := len(d.missing); n > 0 {
		first := d.missing[0]
		message := fmt.Sprintf("the entry on line %d of the base (%s) is deleted", first.line, first.writtenLink())
		if n > 1 {
			message += fmt.Sprintf(", and so are %d more", n-1)
		}
		faults.Add(diag.Place{File: d.head.name, Line: min(first.line, strings.Count(d.head.text, "\n"))}, deleted, message, runFix)
	}
	for _, p := range d.edited {
		faults = append(faults, editFault(d.head, p, edited))
	}
	return faults
}

func editFault(head *file, p pair, rule string) diag.Fault {
	same := len(commonPrefix(p.base.text, p.head.text))
	return diag.Fault{
		Place: head.placeAt(head.text, p.head.start+same), Severity: diag.Error, Rule: rule,
		Message: "an old entry is edited: the base has " + showLine(p.base.text, same),
		Fix:     "undo the edit, and say what has changed in a new entry",
	}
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
