package cli

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/saved"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/source"
)

func dbVar(cmd *cobra.Command, db *string) {
	cmd.Flags().Func("db", "the store: an SQLite `FILE` or a PostgreSQL URL (default: this project's)", func(text string) error {
		if *db = text; text == "" {
			return errors.New("it needs a file name or a URL")
		}
		return nil
	})
}

// storeLocation returns the value of --db or, without one, the project's store.
func storeLocation(db string) (string, error) {
	if db != "" {
		return db, nil
	}
	settings, err := project.LoadSettings()
	return settings.Store, err
}

func dateVar(cmd *cobra.Command, date *time.Time, usage string) {
	cmd.Flags().Func("date", usage, func(text string) (err error) {
		*date, err = source.ParseTime(text)
		return err
	})
}

// tokenVariable holds the token of pushes. No flag does, since other users can read a command line.
const tokenVariable = "INFERSWEEP_PUSH_TOKEN"

func tokenFileVar(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "token-file", "", "read the token for pushes from `FILE` (default: $"+tokenVariable+")")
}

// readToken returns an empty token if none was given.
func readToken(path string) (string, error) {
	const shortest = 16
	token := os.Getenv(tokenVariable)
	if path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		token = saved.Text(data)
	} else if token == "" {
		return "", nil
	}
	if token = strings.TrimSpace(token); len(token) < shortest || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", wrongCall("a token is one word of at least %d ASCII characters; make one with: openssl rand -hex 16", shortest)
	}
	return token, nil
}
