package evidence

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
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
	r.side, r.changed, r.editedSince = then.Head, then.Changed, map[string][]string{}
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
	for _, file := range slices.Concat(head.Inputs(row), r.inputsThen(row)) {
		if r.changed[file] && !slices.Contains(same, file) {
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

// inputsThen returns the files that a row read at the run's commit. The head may have removed some.
func (r *Run) inputsThen(row matrix.Row) []string {
	if r.side == nil {
		return nil
	}
	return r.side.Inputs(row)
}

// compareInputs holds the files that a point has read against the head's, by content.
// It returns those that are the same, and one that is not or "". A file that the head
// does not have is neither, and nor are the weights.
func (e *Evidence) compareInputs(point worker.PointSpec) (same []string, changed string) {
	for _, file := range slices.Sorted(maps.Keys(point.Inputs)) {
		if file == point.Identity.ModelPath {
			continue
		}
		name := path.Clean(file)
		switch e.digestAtHead(name) {
		case "":
		case point.Inputs[file]:
			same = append(same, name)
		default:
			return nil, name
		}
	}
	return same, ""
}

// digestAtHead is "" if the head lacks the file, or has only Git LFS's pointer to it.
func (e *Evidence) digestAtHead(name string) string {
	digest, known := e.digests[name]
	if !known && !isLFSPointer(e.change.Head.Files, name) {
		digest, _ = sweep.InputDigest(e.change.Head.Files, name) // [change.Change.Err] tells if git failed
	}
	e.digests[name] = digest
	return digest
}

func isLFSPointer(files fs.FS, name string) bool {
	const start = "version https://git-lfs."
	file, err := files.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, int64(len(start)))) // what cannot be read is no pointer
	return string(text) == start
}
