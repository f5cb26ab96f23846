package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// applicationID marks an SQLite file as ours. It spells "ISWP".
const applicationID = 0x49535750

// The default rollback journal stays, since projects live on network file
// systems, where a write-ahead log is not safe. Pages stay in memory until the
// commit, so that only the commit shuts readers out.
const sqliteOptions = "_pragma=busy_timeout(30000)&_pragma=foreign_keys(1)&_pragma=cache_spill(0)&_txlock=immediate"

func openSQLite(ctx context.Context, path string, create bool) (s *Store, err error) {
	openFiles.Lock()
	defer openFiles.Unlock()
	file, version := findOpenFile(path), int64(FormatVersion)
	if file == nil {
		version, err = readHeader(path)
	}
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew && create {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	} else if isNew {
		err = diag.WithFix(err, "make it with: infersweep ingest RUN --db %s", path)
	}
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: absolute, RawQuery: sqliteOptions}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(sqliteReaders + 1)
	db.SetMaxIdleConns(sqliteReaders + 1)
	if err = prepare(ctx, db, absolute, isNew, version); err == nil && file == nil {
		file, err = addOpenFile(absolute)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	file.users++
	return &Store{db: db, file: file, path: path}, nil
}

// prepare marks a new file as ours, migrates it, and copies the format version
// to the header.
func prepare(ctx context.Context, db *sql.DB, path string, isNew bool, headerVersion int64) error {
	if isNew {
		if _, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", applicationID)); err != nil {
			return err
		}
	}
	runsBeside := filepath.Join(filepath.Dir(path), filepath.Base(runfolder.RunsDir))
	if err := migrate(ctx, db, goose.DialectSQLite3, runsBeside, runfolder.RunsDir); err != nil || headerVersion == FormatVersion {
		return err
	}
	_, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", FormatVersion))
	return err
}

type noStoreError string

func (e noStoreError) Error() string { return string(e) }
func (noStoreError) Unwrap() error   { return fs.ErrNotExist }

// readHeader returns the format version of the store at path. It reads the
// bytes itself, since SQLite may recover or checkpoint any file that it opens.
// For a missing or empty file, the error is [fs.ErrNotExist].
func readHeader(path string) (int64, error) {
	notOurs := diag.WithFix(errors.New("it is not an infersweep store"), "name another file; this one was not changed. If it was a store, %s", rebuildSteps(path))
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return 0, noStoreError("no such file")
	case err != nil:
		return 0, errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return 0, notOurs
	case info.Size() == 0:
		return 0, noStoreError("the file is empty")
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer file.Close()
	var header struct {
		Magic         [60]byte
		UserVersion   uint32
		_             uint32
		ApplicationID uint32
	}
	switch err := binary.Read(file, binary.BigEndian, &header); {
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return 0, err
	case !bytes.HasPrefix(header.Magic[:], []byte("SQLite format 3\x00")) || header.ApplicationID != applicationID:
		return 0, notOurs
	case header.UserVersion > FormatVersion:
		return 0, newerFormat(int64(header.UserVersion))
	}
	return int64(header.UserVersion), nil
}
