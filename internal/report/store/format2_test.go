package store

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pressly/goose/v3"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// format1Store unpacks a project whose store is of format 1, and returns where
// that store is: in place for SQLite, and copied row by row for PostgreSQL.
func format1Store(t *testing.T, db backend, archive string) (location, project string) {
	t.Helper()
	project = t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", project, "--no-same-owner").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file := filepath.Join(project, DefaultPath)
	if location = db(t); !strings.HasPrefix(location, "postgres") {
		return file, project
	}
	from, err := sql.Open("sqlite", file)
	check(t, err)
	defer from.Close()
	to, err := sql.Open("pgx", location)
	check(t, err)
	defer to.Close()
	steps, err := fs.Sub(migrations, "migrations")
	check(t, err)
	provider, err := goose.NewProvider(goose.DialectPostgres, to, steps, goose.WithTableName(versionTable))
	check(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	check(t, err)
	for _, table := range []string{"runs", "curves", "curve_runs", "points", "evals", "files", "job_counts"} {
		copyTable(t, from, to, table)
	}
	return location, project
}

func copyTable(t *testing.T, from, to *sql.DB, table string) {
	rows, err := from.QueryContext(t.Context(), "SELECT * FROM "+table)
	check(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(t, err)
	for rows.Next() {
		values, into, marks := make([]any, len(columns)), []any{}, []string{}
		for i := range values {
			into, marks = append(into, &values[i]), append(marks, fmt.Sprintf("$%d", i+1))
		}
		check(t, rows.Scan(into...))
		_, err := to.ExecContext(t.Context(), "INSERT INTO "+table+" VALUES ("+strings.Join(marks, ", ")+")", values...)
		check(t, err)
	}
	check(t, rows.Err())
}

// shownCurves gives a line for each shown curve, with its concurrencies.
func shownCurves(t *testing.T, s *Store) []string {
	return read(t, s, func(r *Reader) (lines []string, err error) {
		shown, err := r.Curves(t.Context())
		check(t, err)
		var models []string
		for _, c := range shown {
			models = append(models, c.Model)
		}
		curves, err := r.Latest(t.Context(), Query{Models: slices.Compact(slices.Sorted(slices.Values(models)))})
		for _, c := range curves {
			line := c.Model + " " + c.Hardware
			for _, p := range c.Points {
				line += fmt.Sprintf(" %d", p.Conc)
			}
			lines = append(lines, line)
		}
		return lines, err
	})
}

func testFormat1IsUpgraded(t *testing.T, db backend) {
	wantCurves := func(s *Store, want ...string) {
		t.Helper()
		if diff := cmp.Diff(want, shownCurves(t, s)); diff != "" {
			t.Errorf("curves (-want +got):\n%s", diff)
		}
	}
	released, _ := format1Store(t, db, "../../../e2e/testdata/released/format-1.tar.gz")
	wantCurves(openAt(t, released), "m box 1 2 4", "m box 1")

	// The first release wrote this project, as testdata/merged-format-1.sh shows.
	archive, err := filepath.Abs("testdata/merged-format-1.tar.gz")
	check(t, err)
	for _, hasFolders := range []bool{false, true} {
		location, project := format1Store(t, db, archive)
		t.Chdir(project)
		if !hasFolders {
			check(t, os.RemoveAll(runfolder.RunsDir))
		}
		s := openAt(t, location)
		parted := []string{"m a100-40gb 1 2", "m a100-80gb 1 2", "qwen3-32b sim 1 2", "qwen3-8b sim 1 2"}
		wantCurves(s, append([]string{"dsr1 h100 4"}, parted...)...)
		for id, want := range map[int64]runfolder.Standing{5: runfolder.Official, 6: runfolder.Staged, 7: runfolder.Unofficial, 8: runfolder.Withdrawn} {
			if run := read(t, s, func(r *Reader) (Run, error) { return r.Run(t.Context(), id) }); run.Standing != want {
				t.Errorf("run %d is %s, want %s", id, run.Standing, want)
			}
		}

		// Only its file still has an artifact's whole label.
		given := ingest.Given{RunID: 5, Date: time.Date(2026, 5, 13, 0, 0, 0, 0, time.UTC)}
		ingestFiles(t, location, files{"agg.json": readFile(t, "agg_pcie.json")}, given, runfolder.Official)
		wantCurves(s, append([]string{"dsr1 h100-pcie 4"}, parted...)...)
	}
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func TestADamagedFileGivesItsCauseAndAFix(t *testing.T) {
	testbed.Slow(t)
	path := sqlite(t)
	s, err := OpenOrCreate(t.Context(), path)
	check(t, err)
	mustIngest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200)), "")
	check(t, s.Close())
	check(t, os.Truncate(path, 10000))
	_, err = Open(t.Context(), path)
	wantError(t, err, "the file is damaged")
}
