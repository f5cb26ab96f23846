// Package store keeps runs in a database, as an index of their folders.
//
// A run is written in one transaction, so a reader sees all of it or none, and
// what the store answers does not depend on the order of ingest. Failed points
// are kept and counted, and lie on no curve.
//
// The store shows its official runs or, while it has none, all the others.
// Among those, the newest run that measured a curve owns the whole of it; see
// [Reader.Latest].
//
// Only sqlite.go knows which database is in use. All other SQL is in the part
// that SQLite and PostgreSQL share.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// FormatVersion is the number of the last migration: the newest store that
// this build reads, and the one that it writes.
const FormatVersion = 1

// DefaultPath is where a project keeps its store.
const DefaultPath = ".infersweep/results.db"

//go:embed migrations/*.sql
var migrations embed.FS

// A Store is an open database. It may be used from many goroutines, and by
// several processes at once.
type Store struct{ db *sql.DB }

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

func newerFormat(version int64) error {
	return diag.WithFix(
		fmt.Errorf("it has format version %d, and this infersweep reads up to %d", version, FormatVersion),
		"use a newer infersweep; the store was not changed")
}

// migrate brings an older store up to [FormatVersion], and refuses a newer one.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return err
	}
	version, err := provider.GetDBVersion(ctx)
	switch {
	case err != nil || version == FormatVersion:
		return err
	case version > FormatVersion:
		return newerFormat(version)
	}
	if _, err := provider.Up(ctx); err != nil {
		// Another process may have made the same change first.
		if pending, again := provider.HasPending(ctx); pending || again != nil {
			return err
		}
	}
	return nil
}

func (s *Store) transact(ctx context.Context, options *sql.TxOptions, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// query returns what scan makes of each row.
func query[T any](ctx context.Context, tx *sql.Tx, scan func(*sql.Rows) (T, error), text string, args ...any) ([]T, error) {
	rows, err := tx.QueryContext(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	var all []T
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		all = append(all, v)
	}
	return all, rows.Err()
}
