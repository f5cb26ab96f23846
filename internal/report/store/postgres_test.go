package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

func testOthersTablesAreLeftAlone(t *testing.T, db backend) {
	location := db(t)
	if _, err := Open(t.Context(), location); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty database gives %v", err)
	}
	other, err := sql.Open("pgx", location)
	check(t, err)
	defer other.Close()
	_, err = other.Exec("CREATE TABLE runs (x INTEGER)")
	check(t, err)
	if _, err := OpenOrCreate(t.Context(), location); err == nil || !strings.Contains(err.Error(), "not an infersweep store") {
		t.Errorf("error is %v", err)
	}
	var tables int
	check(t, other.QueryRow("SELECT COUNT(*) FROM pg_tables WHERE schemaname = current_schema()").Scan(&tables))
	if tables != 1 {
		t.Errorf("the schema now has %d tables", tables)
	}
}

func testAWrongPasswordIsNotRepeated(t *testing.T, db backend) {
	_, err := Open(t.Context(), strings.Replace(db(t), testbed.PostgresPassword, "s3cret", 1))
	if err == nil || !strings.Contains(err.Error(), "password authentication failed") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("error is %v", err)
	}
}

// None of these gets further than a socket that is not there.
func TestNoLocationShowsItsPassword(t *testing.T) {
	nowhere := "host=" + t.TempDir()
	for _, location := range []string{
		"postgres://me:s3cret@/db?" + nowhere,
		"postgresql:///db?password=s3cret&" + nowhere,
		"postgres://me:s3cret@/db?sslmode=odd&" + nowhere,
		"postgres://me:s3cret@localhost:port/db",
		"postgres://me:12/s3cret@localhost/db",
		"postgres://me:12#s3cret@localhost/db",
		"postgres://me:12?s3cret@localhost/db",
		"postgres://me:%s3cret@localhost/db",
		"postgres:me:s3cret@localhost/db",
		"postgres:/me:s3cret@localhost/db",
		"mysql://me:s3cret@localhost/db",
		"user=me password=s3cret " + nowhere,
	} {
		if _, err := OpenOrCreate(t.Context(), location); err == nil || strings.Contains(err.Error()+Name(location), "s3cret") {
			t.Errorf("%s is shown as %s, with the error %v", location, Name(location), err)
		}
	}
}
