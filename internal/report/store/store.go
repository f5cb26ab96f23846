// Package store keeps runs in a database, as an index of the files that hold them.
//
// A run is written in one transaction, so a reader sees all of it or none, and
// what the store answers does not depend on the order of ingest. Failed points
// are kept and counted, and lie on no curve.
//
// The store shows its official runs or, while it has none, those that are
// unofficial or staged. Each of those in turn changes the curves that it
// measured, as [Combine] says. Any run can be asked for by its id.
//
// Only sqlite*.go and postgres.go know which database is in use. All other SQL is
// in the part that the two share.
package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/model/floors"
)

// DefaultPath is where a project keeps its store.
const DefaultPath = ".infersweep/results.db"

// A Store is an open database. It may be used from many goroutines, and by
// several processes at once.
type Store struct {
	// Floors are those that its readers start with. Set them before the store is shared.
	Floors floors.Table

	db *sql.DB
	// file and path are empty for PostgreSQL.
	file   *sqliteFile
	path   string
	closed sync.Once
}

// Open opens the store at location: an SQLite file, or a PostgreSQL URL. It must
// exist. A store of a newer format, or what is not a store, is refused untouched.
func Open(ctx context.Context, location string) (*Store, error) { return open(ctx, location, false) }

// OpenOrCreate is like [Open], but makes a store where the file is missing or
// empty, or the database has none.
func OpenOrCreate(ctx context.Context, location string) (*Store, error) {
	return open(ctx, location, true)
}

func open(ctx context.Context, location string, create bool) (s *Store, err error) {
	switch {
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		s, err = openPostgres(ctx, location, create)
	case notAFile.MatchString(location):
		return nil, diag.WithFix(errors.New("a store is an SQLite file or a PostgreSQL URL"),
			"name a file, such as %s, or write postgres://USER@HOST/DATABASE", DefaultPath)
	default:
		s, err = openSQLite(ctx, location, create)
		err = explainDamage(location, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", Name(location), err)
	}
	return s, nil
}

// Close closes the database.
func (s *Store) Close() error {
	err := s.db.Close()
	s.closed.Do(s.file.release)
	return err
}

func (s *Store) transact(ctx context.Context, options *sql.TxOptions, do func(*sql.Tx) error) (err error) {
	defer func() { err = explainDamage(s.path, err) }()
	if s.file != nil && options == readOnly {
		leave, err := s.file.admit(ctx)
		if err != nil {
			return err
		}
		defer leave()
	}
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
	all := []T{}
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		all = append(all, v)
	}
	return all, rows.Err()
}

func scanValue[T any](rows *sql.Rows) (v T, err error) {
	err = rows.Scan(&v)
	return v, err
}

func scanJSON[T any](rows *sql.Rows) (v T, err error) {
	err = rows.Scan(jsonInto{&v})
	return v, err
}

// jsonInto scans a column of JSON into a value.
type jsonInto struct{ v any }

// Scan hides credentials, which older versions stored.
func (j jsonInto) Scan(column any) error {
	text, _ := column.(string)
	return decodeColumn(secret.HideJSON([]byte(text)), j.v)
}

func decodeColumn(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return badColumn{syntax}
	}
	return err
}

// hashID makes an id that every store agrees on.
func hashID(format string, args ...any) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, format, args...))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func rowID(runID int64, name string) int64 { return hashID("%d/%s", runID, name) }
func modelID(key string) int64             { return hashID("%s", key) }
func chartID(model, sequence string) int64 { return hashID("%s %s", sequence, model) }
