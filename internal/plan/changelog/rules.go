package changelog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The rules of the faults that callers tell apart.
const (
	RuleNoAdditions     = "no-additions"     // the change adds no entry
	RuleBadCatalog      = "bad-catalog"      // no plan can be made from the catalog
	RuleUnknownKey      = "unknown-key"      // an entry names no config
	RuleUnlistedConfig  = "unlisted-config"  // a config changes, and no new entry names it
	RuleUnchangedConfig = "unchanged-config" // a new entry names a config that does not change
)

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
	fill := r.runFix
	switch {
	case r.links.pr == 0:
		fill = "once there is a pull request, " + r.runFix + " with --pr NUMBER"
	case r.links.prefix == "":
		fill += " with --repo URL"
	}
	// A project with no sign of pull requests is not nagged for their numbers.
	hasRequests := r.links != links{}
	for _, b := range r.added {
		link, at := b.read().PRLink, b.placeOf("pr-link", 0)
		switch fault := r.links.fault(link); {
		case fault == "" || link == "" && !b.sound():
		case !r.links.isPlaceholder(link):
			r.faults.Add(at, ruleBadLink, "this link "+fault, "write "+r.links.wanted())
		case r.noPlaceholder:
			r.faults.Add(at, ruleBadLink, "this link "+fault, fill)
		case hasRequests:
			r.faults.Warn(at, "link-placeholder", "this link must be filled in before the merge", fill)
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
