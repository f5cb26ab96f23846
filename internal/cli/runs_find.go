package cli

import (
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/project"
)

// findRunIn is findRun for a command that takes --db.
func findRunIn(cmd *cobra.Command, db, arg string) (id int64, dir string, err error) {
	if arg, err = project.StoredRunNamed(cmd.Context(), db, arg); err != nil {
		return 0, "", err
	}
	return findRun(arg)
}
