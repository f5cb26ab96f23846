package changelog

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// An Edit is the next text of the changelog, for the caller to write.
type Edit struct {
	File    string `json:"file"` // from the project's folder
	Text    string `json:"-"`
	Changed bool   `json:"changed"`
	// Repaired holds the faults that Text no longer has, at their old places,
	// and Faults those of the merge rules that it still has.
	Repaired diag.List `json:"repaired"`
	Faults   diag.List `json:"faults"`
}

// Fix repairs the changelog of the working tree: the result is the base's
// bytes, then each new entry in a form that the rules accept. Fixing the result
// changes nothing. If that would drop or overrule anything that a person wrote,
// the error is a [diag.List] that says what.
func Fix(ctx context.Context, o Options) (Edit, error) {
	o.HeadRef = ""
	c, err := openChange(ctx, o)
	if err != nil {
		return Edit{}, err
	}
	defer c.repo.Close()
	return c.fix(ctx)
}

func (c *change) fix(ctx context.Context) (Edit, error) {
	l, err := c.links(ctx)
	if err != nil {
		return Edit{}, err
	}
	// The working file may hold two sides of a merge, so this is the fork of both.
	fork := c.base
	for _, head := range c.existing("HEAD", "MERGE_HEAD", "REBASE_HEAD") {
		if fork, err = c.commonSide(ctx, fork, head); err != nil {
			return Edit{}, err
		}
	}
	edit, err := c.repaired(c.base.log, fork.log, c.head.log, l)
	if err != nil || !edit.Changed {
		return edit, err
	}
	d, behind, err := c.diffWithHistory(ctx)
	if err != nil {
		return Edit{}, err
	}
	before := c.mergeFaults(d, l)
	if behind && conflictFault(d.head, "") == nil {
		before = append(before, c.behindFault(deletionRule(c.base.log, c.head.log), false))
	}
	edit.Repaired = slices.DeleteFunc(before, func(f diag.Fault) bool {
		return slices.ContainsFunc(edit.Faults, func(left diag.Fault) bool { return left.Message == f.Message })
	}).Sorted()
	for i := range edit.Repaired {
		edit.Repaired[i].Fix = ""
	}
	return edit, nil
}

func (c *change) repaired(base, fork, head *file, l links) (Edit, error) {
	text, repeated, err := repairText(base, fork, sides(head), l)
	if err != nil {
		return Edit{}, err
	}
	after := compare(base, newFile(head.name, text))
	faults := c.mergeFaults(after, l)
	for _, b := range repeated {
		rule, message := "already-landed", "the same entry has landed as "+b.writtenLink()+", so it is not added twice"
		if len(after.added) == 0 {
			rule, message = "nothing-left", message+", and the change has no entry left"
		}
		faults.Warn(b.place(), rule, message, "")
	}
	return Edit{File: head.name, Text: text, Changed: text != head.raw, Repaired: diag.List{}, Faults: faults.Sorted()}, nil
}

// Merge is a git merge driver: it merges the files ours and theirs, which both
// come from ancestor. The side that is nearer to the base ref, by default the
// main branch, is history, so that a merge either way and a rebase agree.
//
// If the sides cannot be merged, Faults says why and Text has git's markers.
func Merge(ctx context.Context, o Options, ancestor, ours, theirs string) (Edit, error) {
	trunks := []string{o.BaseRef}
	if o.BaseRef == "" {
		trunks = mainBranches()
	}
	o.HeadRef = ""
	c, err := openChange(ctx, o)
	if err != nil {
		return Edit{}, err
	}
	defer c.repo.Close()
	var versions [3]*file
	for i, path := range []string{ancestor, ours, theirs} {
		if _, err := os.Stat(path); err != nil {
			return Edit{}, err
		}
		if versions[i], err = readFile(os.DirFS(filepath.Dir(path)), filepath.Base(path)); err != nil {
			return Edit{}, err
		}
		versions[i] = newFile(c.head.log.name, versions[i].raw)
	}
	base, head := versions[1], versions[2]
	if c.unlanded(head, trunks) < c.unlanded(base, trunks) {
		base, head = head, base
	}
	c.base.log = base
	l, err := c.links(ctx)
	if err != nil {
		return Edit{}, err
	}
	edit, err := c.repaired(base, versions[0], head, l)
	if refusals, ok := errors.AsType[diag.List](err); ok {
		text, err := c.repo.MergeFiles(ctx, ancestor, ours, theirs)
		return Edit{File: ours, Text: string(text), Changed: true, Faults: refusals}, err
	}
	// A fault that is left is no conflict: it is the branch's, and check reports it.
	for i := range edit.Faults {
		edit.Faults[i].Severity = diag.Warning
	}
	edit.File, edit.Changed = ours, edit.Text != versions[1].raw
	return edit, err
}

// unlanded counts the entries of f that the nearest of some refs lacks.
func (c *change) unlanded(f *file, refs []string) int {
	fewest := math.MaxInt
	for _, ref := range refs {
		if s, err := c.sideAt(ref); err == nil {
			fewest = min(fewest, len(matchKept(s.log, f).added))
		}
	}
	return fewest
}
