// Package change reads a change to a project: its files on both sides, the configs
// that it affects, and what their launch files do.
//
// A change is the difference from the merge base to the head. Its policy comes from
// the base, so that it cannot loosen its own rules. Nothing in it is executed.
//
// An [Item] is one search-space item of a config. A [Launch] is what the item's script
// or recipe does at one point, in one form for every kind of launch file.
package change

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"os"
	"slices"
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

// A Change is the project before and after, and what differs. It is for one goroutine.
type Change struct {
	Base, MergeBase, Head *Side
	// Audit is set where there is no earlier side, so that every config counts as new.
	Audit bool

	// Policy is the base's.
	Policy       policy.Review
	PolicyFaults diag.List

	// Paths are the changed files from the top of the repository. Touched holds
	// those of the project, from its folder.
	Paths   []string
	Touched map[string]bool

	// Plan is what the new changelog entries ask for. It is never nil.
	Plan       *changelog.Plan
	PlanFaults diag.List

	// Configs are the affected ones, in catalog order.
	Configs []*Config
	// Items are those of Configs, and then the changed scripts that no config uses.
	Items []*Item
	// Shared are the other changed files that launches may use.
	Shared []string

	repo *git.Repo // nil in an audit of a plain folder
}

// Open reads a change. It resolves each ref once, so that every later read sees the
// same commits. The caller closes it.
func Open(ctx context.Context, o changelog.Options) (*Change, error) {
	repo, err := git.Open(ctx, o.Dir)
	if err != nil {
		return nil, err
	}
	c := &Change{repo: repo}
	if err := c.read(ctx, o); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// OpenAudit reads the head as if all of it were new. The policy is that of the base,
// or else the head's own. With no ref, the project need not be a git repository.
func OpenAudit(ctx context.Context, o changelog.Options) (*Change, error) {
	c := &Change{Audit: true, MergeBase: newSide("", embed.FS{}), Plan: &changelog.Plan{}}
	if o.BaseRef != "" || o.HeadRef != "" {
		repo, err := git.Open(ctx, o.Dir)
		if err != nil {
			return nil, err
		}
		c.repo = repo
	}
	if err := c.readAudit(o); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the git process that reads the sides.
func (c *Change) Close() {
	if c.repo != nil {
		_ = c.repo.Close() // it has only read
	}
}

// Err reports a file that git could not give. Such a file reads as missing, so
// nothing that was concluded from the change holds.
func (c *Change) Err() error {
	if c.repo == nil {
		return nil
	}
	return c.repo.Err()
}

func (c *Change) read(ctx context.Context, o changelog.Options) (err error) {
	if c.Base, err = c.sideAt(o.BaseRef); err != nil {
		return err
	}
	if err := c.openHead(o); err != nil {
		return err
	}
	if c.MergeBase, err = c.mergeBaseOf(ctx, c.Head); err != nil {
		return err
	}
	if c.Paths, err = c.repo.Changed(ctx, c.MergeBase.Commit, c.Head.Commit); err != nil {
		return err
	}
	c.Touched = c.inProject(c.Paths)
	if err := c.readPlan(ctx, o); err != nil {
		return err
	}
	c.readPolicy()
	c.findAffected()
	return nil
}

func (c *Change) readAudit(o changelog.Options) (err error) {
	if err := c.openHead(o); err != nil {
		return err
	}
	c.Base = c.Head
	if o.BaseRef != "" {
		if c.Base, err = c.sideAt(o.BaseRef); err != nil {
			return err
		}
	}
	if len(c.Head.Catalog().Configs) == 0 {
		return diag.WithFix(errors.New("there is no config to audit"), "name the project's folder with -C, or run `infersweep validate`")
	}
	c.readPolicy()
	c.findAffected()
	return nil
}

func (c *Change) sideAt(ref string) (*Side, error) {
	commit, err := c.repo.Resolve(ref)
	if err != nil {
		return nil, err
	}
	for _, s := range []*Side{c.Base, c.Head} {
		if s != nil && s.Commit == commit {
			return s, nil
		}
	}
	files, err := c.repo.Tree(commit)
	if err != nil {
		return nil, err
	}
	return newSide(commit, files), nil
}

func (c *Change) openHead(o changelog.Options) (err error) {
	if o.HeadRef == "" {
		c.Head = newSide("", os.DirFS(cmp.Or(o.Dir, ".")))
		return nil
	}
	c.Head, err = c.sideAt(o.HeadRef)
	return err
}

// mergeBaseOf returns where a side left the base. The working tree has left it where
// HEAD did, together with any commit that is being merged.
func (c *Change) mergeBaseOf(ctx context.Context, s *Side) (*Side, error) {
	heads := []git.Commit{s.Commit}
	if s.Commit == "" {
		head, err := c.repo.Resolve("HEAD")
		if err != nil {
			return nil, err
		}
		heads = []git.Commit{head}
		if merging, err := c.repo.Resolve("MERGE_HEAD"); err == nil {
			heads = append(heads, merging)
		}
	}
	commit, err := c.repo.MergeBase(ctx, c.Base.Commit, heads...)
	if err != nil {
		return nil, err
	}
	return c.sideAt(string(commit))
}

func (c *Change) inProject(paths []string) map[string]bool {
	inside := map[string]bool{}
	for _, path := range paths {
		if name, ok := strings.CutPrefix(path, c.repo.Prefix()); ok {
			inside[name] = true
		}
	}
	return inside
}

func (c *Change) readPlan(ctx context.Context, o changelog.Options) (err error) {
	baseRef := o.BaseRef
	o.BaseRef, o.HeadRef = string(c.MergeBase.Commit), string(c.Head.Commit)
	c.Plan, c.PlanFaults, err = changelog.Check(ctx, o)
	if faults, ok := errors.AsType[diag.List](err); ok {
		c.Plan, c.PlanFaults = &changelog.Plan{}, faults
	} else if err != nil {
		return err
	}
	for i := range c.PlanFaults {
		c.PlanFaults[i].Fix = strings.ReplaceAll(c.PlanFaults[i].Fix, o.BaseRef, baseRef)
	}
	c.PlanFaults = append(c.PlanFaults, c.newlyUnread()...)
	if c.Plan.Catalog != nil {
		c.Head.catalog = c.Plan.Catalog
	}
	return nil
}

// newlyUnread returns a fault for each file of policy that could no longer be
// found after the merge. No check would see that, since they read the base's policy.
func (c *Change) newlyUnread() (faults diag.List) {
	for _, name := range []string{"infersweep.yaml", "thresholds.yaml", hardware.ProjectFile} {
		_, before := textfile.FindYAML(c.MergeBase.Files, name)
		if _, err := textfile.FindYAML(c.Head.Files, name); err != nil && before == nil {
			faults.Add(diag.Place{File: name}, catalog.RuleUnreadFile, err.Error(), diag.Fix(err))
		}
	}
	return faults
}

func (c *Change) readPolicy() {
	c.Policy, c.PolicyFaults = policy.LoadReview(c.Base.Files)
	c.Head.carry = carryPattern(c.Policy.EnginePaths, c.Policy.OverrideFlags, c.Policy.HarnessPackages)
	c.MergeBase.carry = c.Head.carry
}

// Date returns the time of the later of the base and the head. For the working tree it is now.
func (c *Change) Date() (latest time.Time, err error) {
	if c.Head.Commit == "" {
		return time.Now(), nil
	}
	for _, s := range []*Side{c.Base, c.Head} {
		date, err := c.repo.Date(s.Commit)
		if err != nil {
			return latest, err
		}
		if date.After(latest) {
			latest = date
		}
	}
	return latest, nil
}

// AppendOnly reports whether a new entry adds points to curves instead of replacing them.
func (c *Change) AppendOnly() bool {
	return slices.ContainsFunc(c.Plan.Entries, func(e changelog.Entry) bool { return e.AppendOnly })
}

// Before returns an audit of the affected configs as the merge base has them.
func (c *Change) Before() *Change {
	old := &Change{Base: c.Base, MergeBase: c.MergeBase, Head: c.MergeBase, Audit: true, Policy: c.Policy, Plan: &changelog.Plan{}}
	for _, config := range c.Configs {
		if config.Old != nil {
			old.Configs = append(old.Configs, &Config{Config: config.Old, Edited: true})
			old.Items = append(old.Items, c.MergeBase.Items(config.Old)...)
		}
	}
	for _, item := range c.Items {
		if item.Config == nil && c.MergeBase.Has(item.File) {
			old.Items = append(old.Items, c.MergeBase.unusedScript(item.File))
		}
	}
	return old
}

// A Version is the change as it stood at another commit.
type Version struct {
	MergeBase, Head *Side
	// Changed holds the project's files that differ between that head and the present one.
	Changed map[string]bool
}

// VersionAt returns the change as a commit had it. The error is [git.ErrUnknownRef]
// if the repository lacks that commit.
func (c *Change) VersionAt(ctx context.Context, ref string) (Version, error) {
	head, err := c.sideAt(ref)
	if err != nil {
		return Version{}, err
	}
	paths, err := c.repo.Changed(ctx, head.Commit, c.Head.Commit)
	if err != nil {
		return Version{}, err
	}
	mergeBase, err := c.mergeBaseOf(ctx, head)
	if errors.Is(err, git.ErrNoMergeBase) {
		mergeBase, err = head, nil
	}
	return Version{MergeBase: mergeBase, Head: head, Changed: c.inProject(paths)}, err
}
