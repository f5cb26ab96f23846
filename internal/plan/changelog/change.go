package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// Options names a change, and says how to judge it.
type Options struct {
	Dir     string // the project; "" is the working directory
	BaseRef string
	HeadRef string // "" is the working tree
	File    string // the changelog's path in the project; "" is [FileName]

	PR int // the pull request's number; 0 if unknown
	// Repository is where pull requests live, as an address or as GitHub's
	// OWNER/NAME. By default it comes from the base's settings, else from the
	// base's links, else from the remote named origin.
	Repository    string
	NoPlaceholder bool // a link without a number is an error, as at the merge

	TrimConc, AllEvals, EvalsOnly bool // as upstream's flags
}

// A change is the two sides of Options, opened.
type change struct {
	Options
	repo       *git.Repo
	base, head *side
	fork       *side // see forkSide
}

func openChange(ctx context.Context, o Options) (c *change, err error) {
	if c, err = openRepo(ctx, o); err != nil {
		return nil, err
	}
	if err := c.openSides(ctx); err != nil {
		_ = c.repo.Close()
		return nil, err
	}
	return c, nil
}

func openRepo(ctx context.Context, o Options) (*change, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	o.Dir, o.File = dir, filepath.Clean(cmp.Or(o.File, FileName))
	if rel, err := filepath.Rel(dir, o.File); err == nil {
		o.File = rel
	}
	if !filepath.IsLocal(o.File) {
		return nil, diag.WithFix(fmt.Errorf("%s is outside the project", o.File), "choose the project with -C")
	}
	repo, err := git.Open(ctx, dir)
	return &change{Options: o, repo: repo}, err
}

func (c *change) openSides(ctx context.Context) error {
	if c.BaseRef == "" {
		var err error
		if c.BaseRef, err = c.mainBranch(ctx); err != nil {
			return err
		}
	}
	base, err := c.sideAt(c.BaseRef)
	if errors.Is(err, git.ErrUnknownRef) && c.BaseRef == "HEAD" {
		return diag.WithFix(errors.New("the branch has no commit yet, so there is no change to describe"),
			"commit the project, then change a config; `infersweep run` measures them all without an entry")
	}
	if err != nil {
		return err
	}
	c.base = base
	if c.HeadRef != "" {
		c.head, err = c.sideAt(c.HeadRef)
	} else {
		c.head, err = newSide(os.DirFS(c.Dir), "", c.File)
	}
	if err != nil {
		return err
	}
	return cmp.Or(c.checkFolder(), c.head.logFaults.Err())
}

// checkFolder refuses a folder beside the project, in which no change would
// seem to touch a config.
func (c *change) checkFolder() error {
	if catalog.Find(c.base.files).Masters != nil {
		return nil
	}
	if c.repo.Prefix() != "" {
		if err := catalog.CheckNotInside(c.Dir); err != nil {
			return err
		}
	}
	return catalog.CheckNotAround(c.head.files)
}

func (c *change) sideAt(ref string) (*side, error) {
	commit, err := c.repo.Resolve(ref)
	if err != nil {
		return nil, err
	}
	files, err := c.repo.Tree(commit)
	if err != nil {
		return nil, err
	}
	return newSide(files, commit, c.File)
}

// mainBranches are the usual names of the branch that changes are merged into.
func mainBranches() []string {
	return []string{"origin/main", "main", "origin/master", "master", "origin/HEAD"}
}

// mainBranch returns the newest of mainBranches, other than the branch checked
// out, or else HEAD.
func (c *change) mainBranch(ctx context.Context) (string, error) {
	current, err := c.repo.Branch(ctx)
	name, newest := "HEAD", git.Commit("")
	for _, ref := range mainBranches() {
		commit, err := c.repo.Resolve(ref)
		if err != nil || ref == current || commit == newest {
			continue
		}
		if newest != "" {
			if common, err := c.repo.MergeBase(ctx, newest, commit); err != nil || common != newest {
				continue
			}
		}
		name, newest = ref, commit
	}
	return name, err
}

// forkSide returns the newest commit of the base that the head has merged, or
// is merging. Where a shallow clone cannot tell, it is the base.
func (c *change) forkSide(ctx context.Context) (*side, error) {
	if c.fork != nil {
		return c.fork, nil
	}
	heads := []git.Commit{c.head.commit}
	if c.head.commit == "" {
		heads = c.existing("HEAD", "MERGE_HEAD")
	}
	var err error
	c.fork, err = c.commonSide(ctx, c.base, heads...)
	return c.fork, err
}

func (c *change) commonSide(ctx context.Context, s *side, heads ...git.Commit) (*side, error) {
	if len(heads) == 0 || heads[0] == s.commit {
		return s, nil
	}
	commit, err := c.repo.MergeBase(ctx, s.commit, heads...)
	switch {
	case errors.Is(err, git.ErrNoMergeBase) || commit == s.commit:
		return s, nil
	case err != nil:
		return nil, err
	}
	return c.sideAt(string(commit))
}

func (c *change) existing(refs ...string) (commits []git.Commit) {
	for _, ref := range refs {
		if commit, err := c.repo.Resolve(ref); err == nil {
			commits = append(commits, commit)
		}
	}
	return commits
}

// diffWithHistory compares the head with the history that it was written on:
// the base's, or the fork's if the head is behind.
func (c *change) diffWithHistory(ctx context.Context) (d *diff, behind bool, err error) {
	d = compare(c.base.log, c.head.log)
	if strings.HasPrefix(d.head.text, d.base.text) {
		return d, false, nil
	}
	fork, err := c.forkSide(ctx)
	if err != nil || fork.log.text == d.base.text {
		return d, false, err
	}
	own := compare(fork.log, c.head.log)
	if own.lost() < d.lost() || own.lost() == d.lost() && strings.HasPrefix(own.head.text, own.base.text) {
		return own, true, nil
	}
	return d, false, nil
}

// behindFault says that the head lacks what has landed on the base.
func (c *change) behindFault(rule string, only bool) diag.Fault {
	what := "which has changed this file"
	if n := len(compare(c.fork.log, c.base.log).added); n > 0 {
		what = "which has gained " + countEntries(n)
	}
	state := "behind"
	if only {
		state = "only behind"
	}
	return diag.Fault{
		Place: diag.Place{File: c.head.log.name}, Severity: diag.Error, Rule: rule,
		Message: fmt.Sprintf("the branch is %s %s, %s since %s", state, c.BaseRef, what, c.fork.commit.Short()),
		Fix:     fmt.Sprintf("run `git merge %s`, and if this file conflicts, %s", c.BaseRef, c.runFix()),
	}
}

func countEntries(n int) string {
	if n == 1 {
		return "1 entry"
	}
	return fmt.Sprintf("%d entries", n)
}

// runFix is the advice for a fault that [Fix] repairs.
func (c *change) runFix() string {
	command := "infersweep changelog fix --base-ref " + c.BaseRef
	if c.File != FileName {
		command += " --changelog-file " + c.File
	}
	if c.PR != 0 {
		command += fmt.Sprintf(" --pr %d", c.PR)
	}
	return "run `" + command + "`"
}

// links returns the form of a new entry's link. The settings are the base's,
// so that a change cannot loosen its own rule.
func (c *change) links(ctx context.Context) (links, error) {
	if address := cmp.Or(c.Repository, policy.ReadSettings(c.base.files, new(diag.List)).Lookup("repository").Str()); address != "" {
		prefix := prefixOfRepository(address)
		if prefix == "" {
			return links{}, diag.WithFix(errors.New("the repository is neither an address nor OWNER/NAME"), "write it as https://HOST/OWNER/NAME")
		}
		// The links so far know the kind of forge better than its name does.
		usual := commonestPrefix(c.base.log)
		if samePrefix(prefix, usual) && !strings.HasSuffix(strings.TrimRight(address, "/"), "/pulls") {
			prefix = usual
		}
		return links{prefix, c.PR}, nil
	}
	if prefix := commonestPrefix(c.base.log); prefix != "" {
		return links{prefix, c.PR}, nil
	}
	remote, err := c.repo.RemoteURL(ctx, "origin")
	if !strings.Contains(remote, ":") { // a folder, not OWNER/NAME
		remote = ""
	}
	return links{prefixOfRepository(remote), c.PR}, err
}
