package forge

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
)

// A Repository is what the forge says of the client's own.
type Repository struct {
	CloneURL      string `json:"clone_url"`
	URL           string `json:"html_url"`
	DefaultBranch string `json:"default_branch"`
}

// Describe reads the repository.
func (c *Client) Describe(ctx context.Context) (r Repository, err error) {
	err = c.call(ctx, http.MethodGet, c.repo(""), nil, &r)
	return r, err
}

// A Pull is a pull request as it is now.
type Pull struct {
	Number                   int
	URL, Author, Title, Body string
	Labels                   []string
	Open, Draft              bool
	// Fork is set unless the head is known to be a branch of the repository itself.
	Fork bool
	Head git.Commit
	// Branch is the one that it merges into. Base is a commit of it that lacks the pull request's own.
	Branch    string
	Base      git.Commit
	UpdatedAt time.Time
	// Merge and MergedAt are zero unless it is merged.
	Merge    git.Commit
	MergedAt time.Time
}

type user struct{ Login string }

type label struct{ Name string }

type pullJSON struct {
	Number             int
	URL                string `json:"html_url"`
	User               user
	Title, Body, State string
	Labels             []label
	Draft              bool
	Head, Base         struct {
		SHA  git.Commit
		Ref  string
		Repo struct{ ID int64 }
	}
	UpdatedAt time.Time  `json:"updated_at"`
	MergedAt  time.Time  `json:"merged_at"`
	Merge     git.Commit `json:"merge_commit_sha"`
	MergeBase git.Commit `json:"merge_base"` // Gitea's, whose base.sha follows the branch
}

var commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// commit keeps only a full name, so that nothing else from a forge reaches git.
func commit(c git.Commit) git.Commit {
	if commitPattern.MatchString(string(c)) {
		return c
	}
	return ""
}

func (j pullJSON) pull() Pull {
	p := Pull{
		Number: j.Number, URL: j.URL, Author: j.User.Login, Title: j.Title, Body: j.Body, Open: j.State == "open", Draft: j.Draft,
		Fork: j.Head.Repo.ID == 0 || j.Head.Repo.ID != j.Base.Repo.ID,
		Head: commit(j.Head.SHA), Branch: j.Base.Ref, Base: commit(j.Base.SHA), UpdatedAt: j.UpdatedAt, MergedAt: j.MergedAt,
	}
	if j.MergeBase != "" {
		p.Base = commit(j.MergeBase)
	}
	if !j.MergedAt.IsZero() { // before that, GitHub names a trial merge
		p.Merge = commit(j.Merge)
	}
	for _, l := range j.Labels {
		p.Labels = append(p.Labels, l.Name)
	}
	slices.Sort(p.Labels)
	return p
}

// Pull reads one pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	var j pullJSON
	err := c.call(ctx, http.MethodGet, c.repo("/pulls/%d", number), nil, &j)
	return j.pull(), err
}

// OpenPulls lists the open pull requests.
func (c *Client) OpenPulls(ctx context.Context) (pulls []Pull, err error) {
	all, err := list[pullJSON](ctx, c, c.repo("/pulls?state=open"))
	for _, j := range all {
		pulls = append(pulls, j.pull())
	}
	return pulls, err
}

// ClosedPulls lists the closed pull requests that have changed since a time.
func (c *Client) ClosedPulls(ctx context.Context, since time.Time) (pulls []Pull, err error) {
	order := map[string]string{GitHub: "updated&direction=desc", Gitea: "recentupdate"}[c.Kind]
	err = pages(ctx, c, c.repo("/pulls?state=closed&sort=%s", order), func(page []pullJSON) bool {
		for _, j := range page {
			if j.UpdatedAt.Before(since) {
				return false
			}
			pulls = append(pulls, j.pull())
		}
		return true
	})
	return pulls, err
}

// Linked reads a pull request of another repository on GitHub: whether it is
// merged, and the patches of its first hundred files.
func (c *Client) Linked(ctx context.Context, repository string, number int) (merged bool, diff string, err error) {
	path := fmt.Sprintf("/repos/%s/pulls/%d", repository, number)
	if c.Kind != GitHub || !repositoryPattern.MatchString(repository) {
		return false, "", &RefusedError{"GET " + path, http.StatusNotFound, "it is not on this forge"}
	}
	var j pullJSON
	if err := c.call(ctx, http.MethodGet, path, nil, &j); err != nil {
		return false, "", err
	}
	err = pages(ctx, c, path+"/files", func(files []struct{ Patch string }) bool {
		for _, f := range files {
			diff += f.Patch + "\n"
		}
		return false
	})
	return !j.MergedAt.IsZero(), diff, err
}

// A Labelling is the adding of a label to a pull request.
type Labelling struct {
	ID int64
	By string
	At time.Time
	// PushedSince is set if the forge lists a later push. Only Gitea lists them.
	PushedSince bool
}

// LastLabelling returns the last time that a label was added, or the zero value.
func (c *Client) LastLabelling(ctx context.Context, number int, name string) (last Labelling, err error) {
	type event struct {
		ID                int64
		Event, Type, Body string
		Actor, User       user
		Label             label
		At                time.Time `json:"created_at"`
	}
	var events []event
	if c.Kind == GitHub {
		events, err = list[event](ctx, c, c.repo("/issues/%d/events", number))
	} else { // with no page named, Gitea gives all; with one, it gives no link to the next
		err = c.call(ctx, http.MethodGet, c.repo("/issues/%d/timeline", number), nil, &events)
	}
	for _, e := range events {
		switch added := e.Event == "labeled" || e.Type == "label" && e.Body == "1"; {
		case added && strings.EqualFold(e.Label.Name, name):
			last = Labelling{ID: e.ID, By: e.Actor.Login + e.User.Login, At: e.At}
		case e.Type == "pull_push":
			last.PushedSince = true
		}
	}
	return last, err
}
