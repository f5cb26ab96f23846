package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// FormatVersion is the number of the last migration: the newest store that
// this build reads, and the one that it writes.
const FormatVersion = 2

// versionTable has a name of our own, since a database may be shared.
const versionTable = "infersweep_version"

//go:embed migrations/*.sql
var migrations embed.FS

func newerFormat(version int64) error {
	return diag.WithFix(
		fmt.Errorf("it has format version %d, and this infersweep reads up to %d", version, FormatVersion),
		"use a newer infersweep; the store was not changed")
}

// migrate brings an older store up to [FormatVersion], and refuses a newer one.
// runsDirs are further places in which to look for the folders of its runs.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, runsDirs ...string) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	toFormat2 := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error { return upgradeToFormat2(ctx, tx, runsDirs) }}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithTableName(versionTable), goose.WithGoMigrations(goose.NewGoMigration(2, toFormat2, nil)))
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
	// Another process may make a step first, and then the next try starts after it.
	for range FormatVersion {
		if _, err = provider.Up(ctx); err == nil {
			return nil
		}
	}
	if pending, again := provider.HasPending(ctx); pending || again != nil {
		return err
	}
	return nil
}
