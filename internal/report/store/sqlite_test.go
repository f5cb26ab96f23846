package store

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func execute(t *testing.T, path, text string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(text)
	check(t, err)
	return db
}

// contents returns each file of a folder: its time and its bytes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	files := map[string]string{}
	for _, e := range entries {
		info, err := e.Info()
		check(t, err)
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		check(t, err)
		files[e.Name()] = info.ModTime().String() + string(data)
	}
	return files
}

func TestWhatIsNotOursOrIsNewerIsRefusedUntouched(t *testing.T) {
	for _, tc := range []struct {
		name, want string
		make       func(t *testing.T, path string)
	}{
		{"a short text", "not an infersweep store", func(t *testing.T, path string) { check(t, os.WriteFile(path, []byte("notes\n"), 0o644)) }},
		{"another program's database", "not an infersweep store", func(t *testing.T, path string) { execute(t, path, "CREATE TABLE runs (x)") }},
		{"one with a pending write-ahead log", "not an infersweep store", func(t *testing.T, path string) {
			execute(t, path, "PRAGMA journal_mode = WAL; CREATE TABLE runs (x)")
		}},
		{"a newer header", "format version 99", func(t *testing.T, path string) {
			s, err := OpenOrCreate(t.Context(), path)
			check(t, errors.Join(err, s.Close()))
			check(t, execute(t, path, "PRAGMA user_version = 99; PRAGMA journal_mode = WAL").Close())
		}},
		{"a newer migration", "format version 99", func(t *testing.T, path string) {
			openAt(t, path)
			execute(t, path, "INSERT INTO infersweep_version (version_id, is_applied) VALUES (99, 1)")
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "results.db")
			tc.make(t, path)
			before := contents(t, dir)
			if _, err := OpenOrCreate(t.Context(), path); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("error is %v, want one with %q", err, tc.want)
			}
			if !cmp.Equal(before, contents(t, dir)) {
				t.Error("the folder was changed")
			}
		})
	}
}

func TestOpeningAStoreWritesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "odd ?name#%41.db")
	if _, err := Open(t.Context(), path); err == nil || len(contents(t, dir)) > 0 {
		t.Fatalf("Open made a store; error: %v", err)
	}
	openAt(t, path)
	before := contents(t, dir)
	s, err := Open(t.Context(), path)
	check(t, err)
	wantPoints(t, s, Query{})
	check(t, s.Close())
	if !cmp.Equal(before, contents(t, dir)) {
		t.Error("the folder was changed")
	}
}

func TestFormatVersionIsThatOfTheLastMigration(t *testing.T) {
	var last int
	check(t, openAt(t, sqlite(t)).db.QueryRowContext(t.Context(), "SELECT MAX(version_id) FROM "+versionTable).Scan(&last))
	if last != FormatVersion {
		t.Errorf("the last migration is %d, and the format version %d", last, FormatVersion)
	}
}
