package lmeval

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
)

// The files that lie in an eval's folder from its start until it has scores.
const (
	// JournalFile holds the replies of the built-in task so far.
	JournalFile = "unfinished.jsonl"
	// CommandFile is empty, and stands for a task that keeps no journal. It has the
	// ending of a result, so that it is unpacked from an archive with them.
	CommandFile = "unfinished-command.jsonl"
)

// ErrUnfinished says that a folder's results, if it has any, are those of
// an earlier eval.
var ErrUnfinished = errors.New("the last eval failed or is still running")

// CheckFinished returns [ErrUnfinished] if an eval was started in dir
// and left no scores. Whatever reads a folder of results calls it first.
func CheckFinished(dir string) error {
	for _, mark := range []struct{ file, finish string }{
		{JournalFile, "run it again with " + shell.Line(nil, []string{"--resume", "--out", dir})},
		{CommandFile, "run it again"},
	} {
		path := filepath.Join(dir, mark.file)
		if _, err := os.Lstat(path); err == nil {
			return diag.WithFix(fmt.Errorf("%s has no finished result: %w", dir, ErrUnfinished),
				"%s; to go back to an earlier eval in that folder, delete %s", mark.finish, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
