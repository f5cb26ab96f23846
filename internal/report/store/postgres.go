package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// notAFile matches a URL, also a mistyped one, and PostgreSQL's other form of address.
var notAFile = regexp.MustCompile(`(?i)://|^postgres(ql)?:|(^|\s)(host|password|dbname)\s*=`)

// Name returns a store's location as it may be shown: a URL has no password and
// no parameters.
func Name(location string) string {
	if !notAFile.MatchString(location) {
		return location
	}
	u, ok := parseURL(location)
	if !ok {
		return "postgres://…"
	}
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if u.User != nil {
		shown.User = url.User(u.User.Username())
	}
	return shown.String()
}

// parseURL refuses a URL in which a password with a / or a ? may have been
// taken for another part.
func parseURL(location string) (*url.URL, bool) {
	u, err := url.Parse(location)
	return u, err == nil && u.Opaque == "" && strings.Contains(location, "://") && !strings.Contains(u.Path+u.Fragment, "@") &&
		(u.User != nil || !strings.Contains(u.RawQuery, "@"))
}

func openPostgres(ctx context.Context, location string, create bool) (*Store, error) {
	config, err := pgx.ParseConfig(location)
	if _, ok := parseURL(location); err != nil || !ok { // the library's message repeats the URL
		return nil, diag.WithFix(errors.New("the URL or one of its parameters is not valid"),
			"write postgres://USER@HOST:PORT/DATABASE, and put the password in PGPASSWORD or percent-encode it")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	db := stdlib.OpenDB(*config)
	const connections = 16
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	if err := preparePostgres(ctx, db, create); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db: db}, nil
}

// preparePostgres migrates under a lock, since PostgreSQL does not make two
// sessions that create one table take turns.
func preparePostgres(ctx context.Context, db *sql.DB, create bool) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", applicationID); err != nil {
		return err
	}
	var ours, taken bool
	err = tx.QueryRowContext(ctx, `SELECT COUNT(*) FILTER (WHERE tablename = $1) > 0, COUNT(*) > 0 FROM pg_tables
		WHERE schemaname = current_schema() AND tablename IN ($1, 'writes', 'runs', 'curves', 'curve_runs', 'curve_rows', 'points', 'evals', 'files', 'job_counts')`,
		versionTable).Scan(&ours, &taken)
	switch {
	case err != nil:
		return err
	case !ours && taken:
		return diag.WithFix(errors.New("it is not an infersweep store, and has tables of the same names"),
			"name another database, or an empty schema with ?search_path=NAME; this one was not changed")
	case !ours && !create:
		return diag.WithFix(noStoreError("the database holds no store"), "make one with: infersweep ingest RUN --db URL")
	}
	return migrate(ctx, db, goose.DialectPostgres, runfolder.RunsDir)
}
