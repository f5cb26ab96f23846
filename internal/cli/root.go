// Package cli turns flags into calls and answers into text. It holds one file
// a command and no logic of its own.
//
// Results go to standard output; progress and diagnostics go to standard
// error. Exit status 0 is success, 1 a failure or a fault found, and 2 a wrong
// call.
package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/base/secret"
)

// addCommands adds the top-level commands, in the order and the groups that help shows.
func addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Get started", newDemoCommand(), newInitCommand(), newDoctorCommand())
	group("Measure an endpoint", newBenchCommand(), newReplayCommand(), newEvalCommand())
	group("Sweep engines on your GPUs", newRunCommand(), newRunsCommand(), newValidateCommand(), newMatrixCommand(), newRecipeCommand())
	group("Read the results", newResultsCommand(), newServeCommand(), newIngestCommand())
	group("Watch for regressions", newExplainCommand(), newChangelogCommand(), newReviewCommand(), newBotCommand())
	root.AddCommand(newSimCommand(), newVersionCommand(), newWorkerCommand(), newGuardCommand(), newAgentCommand(), newPodCommand())
}

// Main runs one command line and returns its exit status. SIGINT and SIGTERM
// cancel the command's context, so that it can save its work and end what it
// started. Known secrets are hidden in both streams, and a command whose results
// could not be written fails.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := listen()
	defer stop()

	addSecrets(args)
	results, messages := newOutputStream(stdout), newOutputStream(stderr)
	defer messages.flush() // a failure has nowhere to be reported

	root := Root()
	root.SetIn(stdin)
	root.SetOut(results)
	root.SetErr(messages)
	root.SetArgs(splitWordFlags(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	if lost := results.flush(); lost != nil && (err == nil || errors.Is(err, errReported)) {
		err = failure{lost}
	}
	return report(cmd, err)
}

// addSecrets makes known the credentials that no command needs to be told of:
// those in the environment, the Hub's saved token, and any inside an argument,
// such as a URL's password.
func addSecrets(args []string) {
	secret.AddEnvironment()
	secret.Add(hub.SavedToken())
	for _, arg := range args {
		secret.AddURL(arg)
	}
}

// createsProject is the annotation of a command for which -C may name a
// folder that does not exist yet.
const createsProject = "creates-project"

// Root returns the tree of commands.
func Root() *cobra.Command {
	cobra.EnableCommandSorting = false
	var dir string
	root := &cobra.Command{
		Use:           "infersweep",
		Short:         "Continuous benchmarking of LLM inference",
		Example:       "  infersweep demo",
		Version:       thisBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			if err := enter(dir, cmd.Annotations[createsProject] != ""); err != nil {
				return err
			}
			return refuseOverwrite(cmd, args)
		},
	}
	root.PersistentFlags().StringVarP(&dir, "directory", "C", "", "work in the project at `DIR`; other relative paths start there")
	root.SetVersionTemplate("infersweep {{.Version}}\n")
	root.SetFlagErrorFunc(suggestFlag)
	addCommands(root)
	classifyErrors(root)
	readValuesAsTyped(root)
	return root
}

func enter(dir string, create bool) error {
	if dir == "" {
		return nil
	}
	if create {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return failure{err}
		}
	}
	if err := os.Chdir(dir); err != nil {
		return wrongCall("-C %s: %v", dir, errors.Unwrap(err))
	}
	return nil
}
