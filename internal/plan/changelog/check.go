package changelog

import (
	"context"
	"errors"
	"io/fs"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Check returns every fault of a change under upstream's gate and merge rules,
// and its plan, which is whole only if no fault is an error. The error is for
// a change that cannot be read at all.
func Check(ctx context.Context, o Options) (*Plan, diag.List, error) {
	c, err := openChange(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	defer c.repo.Close()
	l, err := c.links(ctx)
	if err != nil {
		return nil, nil, err
	}
	d, behind, err := c.diffWithHistory(ctx)
	if err != nil {
		return nil, nil, err
	}
	faults := c.mergeFaults(d, l)
	if conflictFault(c.head.log, "") != nil {
		return &Plan{}, faults, nil
	}
	p, err := c.plan(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	p.noteUnchanged()
	faults = append(faults, p.faults...)
	if behind && !c.head.later() {
		faults = append(faults, c.behindFault(deletionRule(c.base.log, c.head.log), faults.Err() == nil))
	}
	return p.Plan, faults, nil
}

func (c *change) mergeFaults(d *diff, l links) diag.List {
	r := rules{diff: d, links: l, noPlaceholder: c.NoPlaceholder, later: c.head.later(), runFix: c.runFix()}
	return r.apply()
}

// Validate returns the faults of a project's changelog on its own: those of its
// bytes, its YAML and its fields. Keys and links are not judged, since history
// names configs that are gone. A project need not have a changelog.
func Validate(project fs.FS) diag.List {
	s, err := newSide(project, "", FileName)
	if err != nil {
		faults, ok := errors.AsType[diag.List](err)
		if !ok {
			faults.Add(diag.Place{File: FileName}, "unreadable-file", err.Error(), "check the path and its permissions")
		}
		return faults
	}
	if s.logFaults != nil {
		return s.logFaults
	}
	const runFix = "run `infersweep changelog fix --base-ref BRANCH`"
	if faults := conflictFault(s.log, runFix); faults != nil {
		return faults
	}
	// The file reads the same however it was saved; only a merge is strict about that.
	faults := checkCharacters(s.log, 0, runFix)
	for i := range faults {
		faults[i].Severity = diag.Warning
	}
	for _, b := range s.log.blocks {
		faults = append(faults, checkEntry(b, s.later(), "")...)
	}
	return faults
}
