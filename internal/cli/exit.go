package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/executor/kubernetes/depot"
)

// errReported is a failure that the command has already explained.
var errReported = errors.New("failure already reported")

// A failure is an error of the work itself, which exits 1. Every other error
// is a wrong call, which exits 2.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

type wrongCallError struct{ error }

func (e wrongCallError) Unwrap() error { return e.error }

// wrongCall is the error for flags or arguments that cannot be right.
func wrongCall(format string, args ...any) error {
	return wrongCallError{fmt.Errorf(format, args...)}
}

// asWrongCall makes any error a wrong call, with the same words and fix.
func asWrongCall(err error) error {
	return diag.WithFix(wrongCall("%v", err), "%s", diag.Fix(err))
}

// classifyErrors marks what a command's RunE returns as a failure, which
// leaves cobra's own complaints about flags and arguments as wrong calls. A
// command that only groups others shows its help, or refuses a stray word.
func classifyErrors(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if err == nil || errors.As(err, new(wrongCallError)) {
				return err
			}
			return failure{err}
		}
	} else {
		cmd.Args = cobra.ArbitraryArgs
		cmd.RunE = runGroup
	}
	for _, sub := range cmd.Commands() {
		classifyErrors(sub)
	}
}

func runGroup(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return diag.WithFix(wrongCall("unknown command %q", args[0]), "%s", diag.Suggest(args[0], names))
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, f.Name)
		}
	})
	if name, ok := diag.Nearest(unknown.GetSpecifiedName(), names); ok {
		return diag.WithFix(err, "did you mean --%s?", name)
	}
	if names = diag.Related(unknown.GetSpecifiedName(), names); len(names) > 0 {
		return diag.WithFix(err, "did you mean --%s?", strings.Join(names, " or --"))
	}
	return err
}

// report explains err on standard error and returns the exit status.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if errors.Is(err, errReported) || readerLeft(err) {
		return 1
	}
	if exit, ok := errors.AsType[depot.Exit](err); ok { // Kubernetes acts on a pod's status
		cmd.PrintErrln(exit.Message)
		return exit.Status
	}
	if faults, ok := errors.AsType[diag.List](err); ok {
		cmd.PrintErr(faults.Text())
		return 1
	}
	cmd.PrintErrf("infersweep: %s\n", secret.Hide(err.Error()))
	if fix := diag.Fix(err); fix != "" {
		cmd.PrintErrf("  fix: %s\n", fix)
	}
	if errors.As(err, new(failure)) {
		return 1
	}
	cmd.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
	return 2
}
