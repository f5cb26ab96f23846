package review

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// A change is what the checks read.
type change struct {
	Options
	repo             *git.Repo
	base, fork, head *side
	paths            []string
	plan             *changelog.Plan
	planFaults       diag.List
}

type side struct {
	commit git.Commit
	files  fs.FS
}

func open(ctx context.Context, o Options) (*change, error) {
	repo, err := git.Open(ctx, o.Dir)
	if err != nil {
		return nil, err
	}
	c := &change{Options: o, repo: repo}
	if err := c.read(ctx); err != nil {
		_ = repo.Close()
		return nil, err
	}
	return c, nil
}

func (c *change) sideAt(ref string) (*side, error) {
	commit, err := c.repo.Resolve(ref)
	if err != nil {
		return nil, err
	}
	files, err := c.repo.Tree(commit)
	if date, _ := c.repo.Date(commit); c.Options.Date.IsZero() {
		c.Date = date
	}
	return &side{commit, files}, err
}

func (c *change) read(ctx context.Context) (err error) {
	if c.head, err = c.sideAt(cmp.Or(c.HeadRef, "HEAD")); err != nil {
		return err
	}
	if c.base, err = c.sideAt(c.BaseRef); err != nil {
		return err
	}
	fork, err := c.repo.MergeBase(ctx, c.base.commit, c.head.commit)
	if err != nil {
		return err
	}
	if c.fork, err = c.sideAt(string(fork)); err != nil {
		return err
	}
	if c.HeadRef == "" {
		c.head = &side{files: os.DirFS(cmp.Or(c.Dir, "."))}
	}
	if c.paths, err = c.repo.Changed(ctx, fork, c.head.commit); err != nil {
		return err
	}
	c.plan, c.planFaults, err = changelog.Check(ctx, changelog.Options{
		Dir: c.Dir, BaseRef: string(fork), HeadRef: string(c.head.commit), PR: c.PR, Repository: c.Repository, AllEvals: c.AllEvals, EvalsOnly: c.EvalsOnly,
	})
	if faults, ok := errors.AsType[diag.List](err); ok {
		c.plan, c.planFaults, err = &changelog.Plan{}, faults, nil
	}
	return err
}
