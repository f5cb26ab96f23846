package review

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

const library = "benchmarks/benchmark_lib.sh"

// drift is how the shared files differ between a run's commit and the head.
type drift struct {
	// own holds those whose edits by the change are no longer the same, with the
	// configs that each reaches. The base changed the others.
	own    map[string][]*catalog.Config
	ofBase []string
}

func (c *change) readDrift(ctx context.Context, r *run) (err error) {
	if r.at, err = c.sideAt(r.Commit); errors.Is(err, git.ErrUnknownRef) {
		return nil
	} else if err != nil {
		return err
	}
	paths, err := c.repo.Changed(ctx, r.at.commit, c.head.commit)
	if err != nil {
		return err
	}
	then := &change{head: r.at, fork: r.at}
	if fork, err := c.repo.MergeBase(ctx, c.base.commit, r.at.commit); err == nil {
		if then.fork, err = c.sideAt(string(fork)); err != nil {
			return err
		}
	} else if !errors.Is(err, git.ErrNoMergeBase) {
		return err
	}
	r.drift.own = map[string][]*catalog.Config{}
	for _, file := range slices.Sorted(maps.Keys(c.inProject(paths))) {
		if !isShared(strings.TrimPrefix(file, c.head.root)) || sameMeaning(r.at, c.head, file) {
			continue
		}
		reach := slices.DeleteFunc(slices.Clone(c.reach(file)), func(config *catalog.Config) bool { return len(c.entriesOf(config.Key)) == 0 })
		if len(reach) == 0 {
			continue
		}
		if slices.Equal(sources(then.edits(file)), sources(c.edits(file))) {
			r.drift.ofBase = append(r.drift.ofBase, file)
		} else {
			r.drift.own[file] = reach
		}
	}
	return nil
}

// drifted returns a file that a row runs and that is no longer as it was at a
// run's commit, or "". Those for which held is true are known to be the same.
func (c *change) drifted(r *run, row matrix.Row, held func(file string) bool) string {
	source := c.head.book().Locate(row)
	for _, file := range (&lane{side: c.head, Source: source}).files() {
		if !held(file) && (r.at == nil || !sameMeaning(r.at, c.head, file)) {
			return file
		}
	}
	if r.folder == nil && r.at != nil {
		if was := r.at.book().Locate(row); was != source {
			return was.File
		}
	}
	for _, file := range slices.Sorted(maps.Keys(r.drift.own)) {
		// A run of ours starts no launcher.
		unused := r.folder != nil && (!strings.HasPrefix(file, c.head.root+"benchmarks/") || ofOurs(source))
		if !held(file) && !unused && slices.ContainsFunc(r.drift.own[file], func(config *catalog.Config) bool { return config.Key == row.Key }) {
			return file
		}
	}
	return ""
}
