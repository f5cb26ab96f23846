package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// indexRuns reads run folders into the project's store, warns of those that it
// skips, and returns where the store is.
func indexRuns(cmd *cobra.Command, dirs ...string) (string, error) {
	db, skipped, err := project.Index(cmd.Context(), dirs...)
	explainSkipped(cmd, skipped)
	return db, err
}

// indexProject is indexRuns for all of the project's run folders.
func indexProject(cmd *cobra.Command) (string, error) {
	dirs, err := runfolder.List(runfolder.RunsDir)
	if err != nil {
		return "", err
	}
	return indexRuns(cmd, dirs...)
}

func indexRun(cmd *cobra.Command, s *sweep.Sweep) error {
	skipped, err := project.StoreRun(cmd.Context(), s.Folder.Run.ID)
	explainSkipped(cmd, skipped)
	return err
}

func explainSkipped(cmd *cobra.Command, skipped []ingest.Refusal) {
	explainRefusals(cmd, "warning: skipped", skipped)
}

// readStore reads the store at db or, if that is empty, the project's own after
// its run folders have been read into it.
func readStore(cmd *cobra.Command, db string, do func(*store.Reader) error) (err error) {
	if db == "" {
		if db, err = indexProject(cmd); err != nil {
			return err
		}
	}
	s, err := store.Open(cmd.Context(), db)
	if err != nil {
		return err
	}
	defer s.Close()
	err = s.Read(cmd.Context(), do)
	if errors.As(err, new(answer.QuestionError)) {
		return diag.WithFix(wrongCall("%s", diag.Printable(err.Error())), "%s", diag.Printable(diag.Fix(err)))
	} else if errors.Is(err, store.ErrUnknownRun) {
		return diag.WithFix(err, "see the ids with `infersweep runs list`, or add the run with `infersweep ingest`")
	}
	return err
}
