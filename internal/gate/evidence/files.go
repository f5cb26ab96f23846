package evidence

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// readSharedChanges finds the shared files that differ between a run's commit and the
// head. If the change's own edits of one are as they were, the base has changed it.
func (e *Evidence) readSharedChanges(ctx context.Context, r *Run) error {
	c := e.change
	then, err := c.VersionAt(ctx, r.Commit)
	if errors.Is(err, git.ErrUnknownRef) {
		return nil
	} else if err != nil {
		return err
	}
	r.side, r.editedSince = then.Head, map[string][]string{}
	for _, file := range slices.Sorted(maps.Keys(then.Changed)) {
		if !c.Head.MayBeShared(file) || change.SameMeaning(r.side, c.Head, file) {
			continue
		}
		var keys []string
		for _, config := range c.ConfigsUsing(file) {
			if len(c.EntriesOf(config.Key)) > 0 {
				keys = append(keys, config.Key)
			}
		}
		switch {
		case len(keys) == 0:
		case change.SameEdits(change.EditsBetween(then.MergeBase, then.Head, file), c.Edits(file)):
			r.ChangedByBase = append(r.ChangedByBase, file)
		default:
			r.editedSince[file] = keys
		}
	}
	return nil
}

// changedFile returns a file that a row runs and that is no longer as it was at a
// run's commit, or "". The files in same are known to have run as they are now.
func (e *Evidence) changedFile(r *Run, row matrix.Row, same []string) string {
	head := e.change.Head
	item := head.ItemOf(row)
	for _, file := range item.Files() {
		if !slices.Contains(same, file) && (r.side == nil || !change.SameMeaning(r.side, head, file)) {
			return file
		}
	}
	if r.folder == nil && r.side != nil {
		if was := r.side.ItemOf(row); was.Source != item.Source {
			return was.File
		}
	}
	for _, file := range slices.Sorted(maps.Keys(r.editedSince)) {
		// A run of ours starts none of upstream's launchers, and our recipes use no shared file.
		unused := r.folder != nil && (!strings.HasPrefix(file, head.Root+"benchmarks/") || item.IsOwnRecipe())
		if !slices.Contains(same, file) && !unused && slices.Contains(r.editedSince[file], row.Key) {
			return file
		}
	}
	return ""
}
