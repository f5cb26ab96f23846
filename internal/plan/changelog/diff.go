package changelog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A pair is one entry as the base and the head have it.
type pair struct{ base, head *block }

// A diff sorts the entries of two versions. Each list is in the head's order,
// and missing in the base's.
type diff struct {
	base, head *file
	kept       []pair // the same values
	corrected  []pair // the same but for the link
	mended     []pair // broken at the base, so free to change
	edited     []pair
	missing    []*block
	added      []*block
}

func compare(base, head *file) *diff {
	d := matchKept(base, head)
	d.matchChanged()
	return d
}

// matchKept leaves all that is not kept in missing and added.
func matchKept(base, head *file) *diff {
	d := &diff{base: base, head: head, missing: slices.Clone(base.blocks), added: slices.Clone(head.blocks)}
	d.kept = append(d.match(func(b *block) string { return trimBlankLines(b.text) }), d.match(byValue)...)
	slices.SortFunc(d.kept, func(a, b pair) int { return cmp.Compare(a.head.start, b.head.start) })
	return d
}

func byValue(b *block) string      { return b.identity() }
func byAllButLink(b *block) string { return b.identity("pr-link", "pr_link") }

// matchChanged pairs what is left, where a new text is plainly an old entry.
func (d *diff) matchChanged() {
	if len(d.missing) == 0 || len(d.added) == 0 {
		return
	}
	gap := d.gaps()
	changed := d.match(func(b *block) string { return gap[b] + byAllButLink(b) })
	corrections := len(changed)
	changed = append(changed, d.match(func(b *block) string {
		if link := b.writtenLink(); !strings.HasSuffix(link, placeholder) {
			return link
		}
		return ""
	})...)
	for i, p := range changed {
		switch {
		case !p.base.sound():
			d.mended = append(d.mended, p)
		case i < corrections:
			d.corrected = append(d.corrected, p)
		default:
			d.edited = append(d.edited, p)
		}
	}
}

// gaps names, for each block, the kept entry that comes before it.
func (d *diff) gaps() map[*block]string {
	gap := make(map[*block]string)
	for i, p := range d.kept {
		gap[p.base] = strconv.Itoa(i)
		gap[p.head] = gap[p.base]
	}
	for _, f := range []*file{d.base, d.head} {
		before := ""
		for _, b := range f.blocks {
			before = cmp.Or(gap[b], before)
			gap[b] = before
		}
	}
	return gap
}

// match takes the pairs of equal key out of missing and added.
func (d *diff) match(key func(*block) string) (pairs []pair) {
	pairs, d.missing, d.added = matchBlocks(d.missing, d.added, key)
	return pairs
}

// matchBlocks pairs blocks of equal key, first with first, and returns the
// rest of each side. An empty key matches nothing.
func matchBlocks(base, head []*block, key func(*block) string) (pairs []pair, restOfBase, restOfHead []*block) {
	if len(base) == 0 || len(head) == 0 {
		return nil, base, head
	}
	waiting := make(map[string][]*block, len(base))
	for _, b := range base {
		if k := key(b); k != "" {
			waiting[k] = append(waiting[k], b)
		}
	}
	taken := make(map[*block]bool, len(base))
	for _, h := range head {
		k := key(h)
		if queue := waiting[k]; len(queue) > 0 {
			pairs, waiting[k], taken[queue[0]] = append(pairs, pair{queue[0], h}), queue[1:], true
		} else {
			restOfHead = append(restOfHead, h)
		}
	}
	return pairs, slices.DeleteFunc(slices.Clone(base), func(b *block) bool { return taken[b] }), restOfHead
}

// lost counts the entries of history whose values the head does not have.
func (d *diff) lost() int { return len(d.missing) + len(d.corrected) + len(d.edited) }

// touched returns the head's blocks whose faults are the change's own.
func (d *diff) touched() []*block {
	blocks := slices.Clone(d.added)
	for _, p := range slices.Concat(d.kept, d.corrected, d.mended, d.edited) {
		if trimBlankLines(p.base.text) == trimBlankLines(p.head.text) {
			continue
		}
		if p.base.sound() || squeeze(p.base.text) != squeeze(p.head.text) {
			blocks = append(blocks, p.head)
		}
	}
	return blocks
}

// history returns the text that a right head starts with: the base's, with the
// links that the head corrects and the entries that it mends. A file that has
// no entry yet has no history, and keeps the head's preamble.
func history(base, head *file, corrected, mended []pair) string {
	if len(base.blocks) == 0 {
		preamble := cmp.Or(head.preamble, base.preamble)
		return strings.Replace("\n"+preamble, "\n[]\n", "\n", 1)[1:]
	}
	if len(corrected)+len(mended) == 0 {
		return base.text
	}
	texts := make(map[*block]string)
	for _, p := range corrected {
		start, end := p.base.linkLine()
		from, to := p.head.linkLine()
		if texts[p.base] = p.base.text[:start] + p.head.text[from:to] + p.base.text[end:]; p.base.with(texts[p.base]).identity() != p.head.identity() {
			mended = append(slices.Clip(mended), p) // the link is not one line
		}
	}
	for _, p := range mended {
		texts[p.base] = trimBlankLines(p.head.text) + p.base.text[len(trimBlankLines(p.base.text)):]
	}
	var b strings.Builder
	b.WriteString(base.preamble)
	for _, old := range base.blocks {
		b.WriteString(cmp.Or(texts[old], old.text))
	}
	return b.String()
}

// separator returns what stands between text and an entry appended to it.
func separator(text string) string {
	if text == "" || strings.HasSuffix(text, "\n\n") {
		return ""
	}
	return "\n"
}

// onlyMaintains reports whether the change is a repair of history, which needs
// no new entry.
func (d *diff) onlyMaintains() bool {
	converted := d.base.raw != d.base.text && d.head.raw == d.base.text
	return converted || len(d.corrected)+len(d.mended) > 0
}
