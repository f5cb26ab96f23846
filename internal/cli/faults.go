package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
)

// faultFormatVar declares --format for a command that ends in printFaults.
func faultFormatVar(cmd *cobra.Command, value *string) {
	formatVar(cmd, value, "text", "json", "github")
}

// printFaults prints what a check found, and returns the error that makes the
// exit status 1 if any fault is more than a warning. passed is the line that
// says, as text, that none is.
func printFaults(cmd *cobra.Command, format string, faults diag.List, passed string) error {
	out, ok := cmd.OutOrStdout(), faults.Err() == nil
	var err error
	switch format {
	case "json":
		err = printJSON(out, struct {
			OK     bool      `json:"ok"`
			Faults diag.List `json:"faults"`
		}{ok, faults.Sorted()})
	case "github":
		dir, _ := git.Prefix(cmd.Context(), ".") // outside a repository, paths stay as they are
		_, err = fmt.Fprint(out, faults.GitHub(dir))
	default:
		cmd.PrintErr(faults.Text())
		if ok {
			_, err = fmt.Fprintln(out, passed)
		}
	}
	if err == nil && !ok {
		return errReported
	}
	return err
}
