package store

import (
	"encoding/json"
	"errors"
	"fmt"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// ErrDamaged wraps the error of a store whose file is corrupt.
var ErrDamaged = errors.New("the file is damaged")

// A badColumn is stored JSON that cannot be read.
type badColumn struct{ *json.SyntaxError }

// explainDamage gives the cause and a fix, if err shows that the SQLite file at path is corrupt.
func explainDamage(path string, err error) error {
	if path == "" || errors.Is(err, ErrDamaged) {
		return err
	}
	_, damaged := errors.AsType[badColumn](err)
	if e, ok := errors.AsType[*driver.Error](err); ok {
		const primaryCode = 0xff
		damaged = e.Code()&primaryCode == codes.SQLITE_CORRUPT || e.Code()&primaryCode == codes.SQLITE_NOTADB
	}
	if !damaged {
		return err
	}
	return diag.WithFix(fmt.Errorf("%w, perhaps by a full disk or a copy that was cut short: %w", ErrDamaged, err),
		"restore it from a backup, or %s", rebuildSteps(path))
}

func rebuildSteps(path string) string {
	return fmt.Sprintf("rebuild it from the run folders, and then ingest any other results again: %s && %s",
		shell.Line(nil, []string{"mv", path, path + ".damaged"}), shell.Line(nil, []string{"infersweep", "ingest", runfolder.RunsDir, "--db", path}))
}
