package cli

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func dbVar(cmd *cobra.Command, db *string) {
	cmd.Flags().Func("db", "the store: an SQLite `FILE` or a PostgreSQL URL (default: this project's)", func(text string) error {
		*db = text
		if text == "" {
			return errors.New("it needs a file name or a URL")
		}
		return nil
	})
}

func dateVar(cmd *cobra.Command, date *time.Time, usage string) {
	cmd.Flags().Func("date", usage, func(text string) (err error) {
		*date, err = ingest.ParseTime(text)
		return err
	})
}

func replaceVar(cmd *cobra.Command, replace *bool) {
	cmd.Flags().BoolVar(replace, "replace", false, "let an official run replace the whole of each curve that it measured, and drop the points that it lacks")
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
		token = textfile.Text(data)
	} else if token == "" {
		return "", nil
	}
	token = strings.TrimSpace(token)
	if len(token) < shortest || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", wrongCall("a token is one word of at least %d ASCII characters; make one with: openssl rand -hex 16", shortest)
	}
	secret.Add(token)
	return token, nil
}

// findRun reads an ID, and returns the run's folder if this project has it.
func findRun(arg string) (id int64, dir string, err error) {
	if arg, err = project.RunNamed(arg); err != nil {
		return 0, "", err
	}
	if id, err = runfolder.ParseRunID(arg); err != nil {
		return 0, "", wrongCall("%q is no run: %v, %s or %s", arg, err, project.LatestRun, project.PreviousRun)
	}
	dir = runfolder.RunDir(runfolder.RunsDir, id)
	if _, err := os.Stat(dir); err != nil {
		dir = ""
	}
	return id, dir, nil
}

// findRunIn is findRun for a command that takes --db.
func findRunIn(cmd *cobra.Command, db, arg string) (id int64, dir string, err error) {
	if arg, err = project.StoredRunNamed(cmd.Context(), db, arg); err != nil {
		return 0, "", err
	}
	return findRun(arg)
}
