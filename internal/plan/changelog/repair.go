package changelog

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A repair gathers what one or more versions of the file add to the base.
type repair struct {
	base *file
	// landed is what the base has gained and lost since the versions forked from it.
	landed   *diff
	links    links
	added    []*block
	changed  map[*block]*block // the base's entries that are corrected or mended
	repeated []*block          // the base's entries that a head adds too, under another link
	refusals diag.List
}

// repairText returns the base's text with the new entries of heads after it,
// and the entries left out because the base already has the same ones. It refuses,
// with a [diag.List], if anything else that a head says would be lost.
func repairText(base, fork *file, heads []*file, l links) (text string, repeated []*block, err error) {
	r := repair{base: base, landed: compare(fork, base), links: l, changed: map[*block]*block{}}
	for _, head := range heads {
		r.take(head)
	}
	if r.refusals != nil {
		return "", nil, r.refusals
	}
	var corrected, mended []pair
	for old, changed := range r.changed {
		if old.sound() {
			corrected = append(corrected, pair{old, changed})
		} else {
			mended = append(mended, pair{old, changed})
		}
	}
	start := history(base, heads[0], corrected, mended)
	var b strings.Builder
	if start == base.text && !isUTF16(base.raw) && !strings.HasPrefix(heads[0].raw, start) && strings.HasSuffix(base.raw, "\n") {
		b.WriteString(base.raw) // history keeps its own line ends, unless the change converts them
	} else {
		b.WriteString(start)
	}
	gap := separator(start)
	for _, entry := range r.relinked() {
		b.WriteString(gap + trimBlankLines(entry.text))
		gap = "\n"
	}
	return b.String(), r.repeated, nil
}

// take adds the changes of one version. What the versions share is taken once.
func (r *repair) take(head *file) {
	d := matchKept(r.base, head)
	r.discountLanded(d)
	d.matchChanged()
	for _, p := range d.edited {
		r.refusals = append(r.refusals, editFault(head, p, ruleEntryChanged))
	}
	for _, p := range slices.Concat(d.corrected, d.mended) {
		r.change(p)
	}
	comments := r.strayComments(d)
	var added []*block
	for _, b := range d.added {
		m := b.mended(r.links.wanted())
		if m == nil {
			r.refusals = append(r.refusals, b.faults(false)...)
			continue
		}
		if comments[b] != nil {
			m = m.with(withComments(m.text, comments[b]))
		}
		added = append(added, m)
	}
	_, _, added = matchBlocks(r.added, added, byValue)
	r.added = append(r.added, added...)
}

// discountLanded takes out of d the differences that are the base's doing: a
// head that is behind has not deleted the base's newest entries, nor added
// those that the base has dropped or changed.
func (r *repair) discountLanded(d *diff) {
	stale := slices.Clone(r.landed.missing)
	for _, p := range slices.Concat(r.landed.corrected, r.landed.edited, r.landed.mended) {
		stale = append(stale, p.base)
	}
	_, _, d.added = matchBlocks(stale, d.added, byValue)

	isFresh := make(map[*block]bool)
	for _, b := range r.landed.added {
		isFresh[b] = true
	}
	fresh := slices.DeleteFunc(slices.Clone(d.missing), func(b *block) bool { return !isFresh[b] })
	d.missing = slices.DeleteFunc(d.missing, func(b *block) bool { return isFresh[b] })
	var twins []pair
	twins, _, d.added = matchBlocks(fresh, d.added, byAllButLink)
	for _, p := range twins {
		r.repeated = append(r.repeated, p.base)
	}
}

// change records a correction, unless someone else has made another.
func (r *repair) change(p pair) {
	other := r.changed[p.base]
	if slices.ContainsFunc(r.landed.corrected, func(theirs pair) bool { return theirs.head == p.base }) {
		other = p.base
	}
	switch {
	case !p.head.sound():
		r.refusals = append(r.refusals, p.head.faults(false)...)
	case other != nil && other.identity() != p.head.identity():
		r.refusals.Add(p.head.placeOf("pr-link", 0), "conflict", "the other side corrects this link too, to "+other.read().PRLink, "choose one of the two links")
	default:
		r.changed[p.base] = p.head
	}
}

// strayComments finds the comments that a head adds to history. One just above
// a new entry goes with that entry; any other has no place to go.
func (r *repair) strayComments(d *diff) map[*block][]string {
	moved, next := map[*block][]string{}, map[int]*block{}
	for _, b := range d.added {
		next[b.start] = b
	}
	pairs := slices.Concat(d.kept, d.corrected)
	if len(r.base.blocks) > 0 {
		pairs = append(pairs, pair{&block{text: r.base.preamble}, &block{file: d.head.name, text: d.head.preamble, line: 1}})
	}
	for _, p := range pairs {
		if strings.Count(p.head.text, "#") <= strings.Count(p.base.text, "#") {
			continue
		}
		at, owner := p.head.place(), next[p.head.start+len(p.head.text)]
		for line := range strings.Lines(p.head.text) {
			word := strings.Trim(line, " \t\n")
			switch {
			case !strings.Contains(word, "#") || strings.Contains(p.base.text, word) || strings.Contains(r.landed.base.text, word+"\n"):
			case owner != nil && word[0] == '#':
				moved[owner] = append(moved[owner], word)
			default:
				at.Source = lineAt(line, 0)
				r.refusals.Add(at, ruleHistoryBytes, "this comment is added to history, and a repair would drop it", "remove it, or move it into a new entry")
			}
			at.Line++
		}
	}
	return moved
}

// relinked returns the new entries in their final form.
func (r *repair) relinked() []*block {
	onlyLink := !slices.ContainsFunc(r.added, func(b *block) bool { return b.read().PRLink != r.added[0].read().PRLink })
	blocks := make([]*block, len(r.added))
	for i, b := range r.added {
		want := b.read().Entry
		want.PRLink = r.links.repaired(want.PRLink, onlyLink)
		blocks[i] = b.rewritten(want)
	}
	return blocks
}
