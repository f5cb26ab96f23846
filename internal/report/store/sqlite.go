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
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/infersweep/infersweep/internal/base/diag"
)

// applicationID marks an SQLite file as ours. It spells "ISWP".
const applicationID = 0x49535750

// The default rollback journal stays, since projects live on network file
// systems, where a write-ahead log is not safe.
const sqliteOptions = "_pragma=busy_timeout(30000)&_pragma=foreign_keys(1)&_txlock=immediate"

// Open opens the store in the file at path, which must exist. A store of a
// newer format, or a file that is not a store, is refused untouched.
func Open(ctx context.Context, path string) (*Store, error) { return open(ctx, path, false) }

// OpenOrCreate is like [Open], but makes a store where the file is missing or empty.
func OpenOrCreate(ctx context.Context, path string) (*Store, error) { return open(ctx, path, true) }

func open(ctx context.Context, path string, create bool) (_ *Store, err error) {
	if strings.Contains(path, "://") {
		// The URL may hold a password, so it is not repeated.
		return nil, diag.WithFix(errors.New("a store is an SQLite file, not a URL"), "name a file, such as %s", DefaultPath)
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("open the store %s: %w", path, err)
		}
	}()
	version, err := readHeader(path)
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
	const connections = 4
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	if err := prepare(ctx, db, isNew, version); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db}, nil
}

// prepare marks a new file as ours, migrates it, and copies the format version
// to the header.
func prepare(ctx context.Context, db *sql.DB, isNew bool, headerVersion int64) error {
	if isNew {
		if _, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", applicationID)); err != nil {
			return err
		}
	}
	if err := migrate(ctx, db, goose.DialectSQLite3); err != nil || headerVersion == FormatVersion {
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
	notOurs := diag.WithFix(errors.New("it is not an infersweep store"), "name another file; this one was not changed")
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
