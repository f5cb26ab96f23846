package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/answer"
)

// ownRecipe is the value of a --save that names no file.
const ownRecipe = "recipes/KEY.yaml"

// saveOption is the flag that keeps a ranking's winner.
type saveOption struct{ file string }

func (o *saveOption) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.file, "save", "", "write the winner's launch as a recipe, to `FILE` or in place of its config's, which is kept beside it")
	cmd.Flag("save").NoOptDefVal = ownRecipe
	// pflag leaves the word after a flag whose value is optional among the arguments.
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && o.file == ownRecipe {
			o.file, args = args[0], nil
		}
		if cmd.Flag("save").Changed && o.file == "" {
			return wrongCall("--save cannot be empty")
		}
		return cobra.NoArgs(cmd, args)
	}
}

// save returns nil if there is nothing to save.
func (o *saveOption) save(cmd *cobra.Command, r answer.Ranking) (*project.Saved, error) {
	if o.file == "" || len(r.Ranked) == 0 {
		return nil, nil
	}
	p, err := project.Open()
	if err != nil {
		return nil, err
	}
	file := o.file
	if file == ownRecipe {
		file = ""
	}
	saved, err := p.Save(cmd.Context(), r.Ranked[0], file)
	if err != nil {
		return nil, err
	}
	return &saved, nil
}

type savedRanking struct {
	answer.Ranking
	Saved *project.Saved `json:"saved,omitempty"`
}

func reportSaved(cmd *cobra.Command, s *project.Saved) {
	w := cmd.ErrOrStderr()
	switch {
	case s == nil:
		return
	case !s.Changed:
		sayf(w, "%s is the winner's recipe already.", s.File)
	case s.Backup != "":
		sayf(w, "Wrote %s, and kept what it held as %s.", s.File, s.Backup)
	default:
		sayf(w, "Wrote %s.", s.File)
	}
	var fields []string
	for _, f := range s.Fields {
		fields = append(fields, f.Name+": "+f.Value)
	}
	if fields != nil {
		sayf(w, "The winner also has %s. Put that in its config, at %s.", strings.Join(fields, ", "), s.Config)
	}
}
