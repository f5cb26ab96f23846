package review

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// A change is what the checks read.
type change struct {
	Options
	repo *git.Repo
	// fork is the merge base. In an audit it is empty, so that all is new.
	base, fork, head *side
	audit            bool

	policy       policy.Review
	policyFaults diag.List

	// paths are from the top of the repository, and touched from the project.
	paths         []string
	touched       map[string]bool
	launchChanges *launchChanges

	plan       *changelog.Plan
	planFaults diag.List

	affected []*affected
	lanes    []*lane  // of the affected configs, and then the stray scripts
	shared   []string // the other changed files that launches may use

	signed   *checklist // see detail
	recipes  fs.FS      // nil with no checkout of them
	evidence *evidence  // nil with no run
	// done holds the checks so far.
	done []Check
}

func (c *change) sideAt(ref string) (*side, error) {
	commit, err := c.repo.Resolve(ref)
	if err != nil {
		return nil, err
	}
	for _, s := range []*side{c.base, c.head} {
		if s != nil && s.commit == commit {
			return s, nil
		}
	}
	files, err := c.repo.Tree(commit)
	if err != nil {
		return nil, err
	}
	return newSide(commit, files), nil
}

func (c *change) openHead() (err error) {
	if c.HeadRef == "" {
		c.head = newSide("", os.DirFS(cmp.Or(c.Dir, ".")))
		return nil
	}
	c.head, err = c.sideAt(c.HeadRef)
	return err
}

// open resolves each ref once, so that all checks see the same commits.
func (c *change) open(ctx context.Context) (err error) {
	if c.base, err = c.sideAt(c.BaseRef); err != nil {
		return err
	}
	if err := c.openHead(); err != nil {
		return err
	}
	fork, err := c.mergeBase(ctx, c.head.commit)
	if err != nil {
		return err
	}
	if c.fork, err = c.sideAt(string(fork)); err != nil {
		return err
	}
	if c.paths, err = c.repo.Changed(ctx, fork, c.head.commit); err != nil {
		return err
	}
	c.touched = c.inProject(c.paths)
	return c.readPlan(ctx)
}

// mergeBase returns where a commit, or the working tree, left the base.
func (c *change) mergeBase(ctx context.Context, of git.Commit) (git.Commit, error) {
	if of != "" {
		return c.repo.MergeBase(ctx, c.base.commit, of)
	}
	head, err := c.repo.Resolve("HEAD")
	if err != nil {
		return "", err
	}
	if merging, err := c.repo.Resolve("MERGE_HEAD"); err == nil {
		return c.repo.MergeBase(ctx, c.base.commit, head, merging)
	}
	return c.repo.MergeBase(ctx, c.base.commit, head)
}

func (c *change) inProject(paths []string) map[string]bool {
	inside := map[string]bool{}
	for _, path := range paths {
		if name, ok := strings.CutPrefix(path, c.repo.Prefix()); ok {
			inside[name] = true
		}
	}
	return inside
}

func (c *change) readPlan(ctx context.Context) (err error) {
	c.plan, c.planFaults, err = changelog.Check(ctx, changelog.Options{
		Dir: c.Dir, BaseRef: string(c.fork.commit), HeadRef: string(c.head.commit),
		PR: c.PR, Repository: c.Repository, AllEvals: c.AllEvals, EvalsOnly: c.EvalsOnly,
	})
	if faults, ok := errors.AsType[diag.List](err); ok {
		c.plan, c.planFaults = &changelog.Plan{}, faults
	} else if err != nil {
		return err
	}
	for i := range c.planFaults {
		c.planFaults[i].Fix = strings.ReplaceAll(c.planFaults[i].Fix, string(c.fork.commit), c.BaseRef)
	}
	c.planFaults = append(c.planFaults, c.newlyUnread()...)
	if whole := c.plan.Catalog; whole != nil {
		c.head.useCatalog(whole)
	}
	return nil
}

// newlyUnread returns a fault for each file of policy that could no longer be
// found after the merge. No other check would see it, since they read the base's.
func (c *change) newlyUnread() (faults diag.List) {
	for _, name := range []string{"infersweep.yaml", "thresholds.yaml", hardware.ProjectFile} {
		_, before := textfile.FindYAML(c.fork.files, name)
		if _, err := textfile.FindYAML(c.head.files, name); err != nil && before == nil {
			faults.Add(diag.Place{File: name}, catalog.RuleUnreadFile, err.Error(), diag.Fix(err))
		}
	}
	return faults
}

// day returns the date of the review, as YYYY-MM-DD.
func (c *change) day() string { return c.Date.UTC().Format(time.DateOnly) }

func (c *change) chooseDate() error {
	if !c.Date.IsZero() {
		return nil
	}
	if c.head.commit == "" {
		c.Date = time.Now()
		return nil
	}
	for _, s := range []*side{c.base, c.head} {
		date, err := c.repo.Date(s.commit)
		if err != nil {
			return err
		}
		if date.After(c.Date) {
			c.Date = date
		}
	}
	return nil
}
