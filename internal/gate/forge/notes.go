package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
)

// GitHub's limits, in characters. They are kept on every forge.
const (
	MaxComment     = 65536
	maxDescription = 140
)

// The kinds of note.
const (
	Comment = "comment"
	Review  = "review"
	Inline  = "inline"
)

// A Note is something that a person wrote on a pull request.
type Note struct {
	Kind              string
	ID                int64
	URL, Author, Body string
	// Commit is the one that a review or an inline comment was written on.
	Commit git.Commit
	// EditedAt is At unless the forge tells of an edit. It never does for a review, nor says by whom.
	At, EditedAt time.Time
}

// Key tells the note from all others of its pull request.
func (n Note) Key() string { return fmt.Sprintf("%s-%d", n.Kind, n.ID) }

type noteJSON struct {
	ID          int64
	URL         string `json:"html_url"`
	User        user
	Body, State string
	Dismissed   bool
	Commit      git.Commit `json:"commit_id"`
	// GitHub moves an inline comment's commit_id along with the head.
	Original    git.Commit `json:"original_commit_id"`
	CreatedAt   time.Time  `json:"created_at"`
	UpdatedAt   time.Time  `json:"updated_at"`
	SubmittedAt time.Time  `json:"submitted_at"`
	Review      int64      `json:"pull_request_review_id"`
	Comments    int        `json:"comments_count"`
}

func (j noteJSON) note(kind string) Note {
	n := Note{Kind: kind, ID: j.ID, URL: j.URL, Author: j.User.Login, Body: j.Body, Commit: commit(cmp.Or(j.Original, j.Commit)), At: j.CreatedAt, EditedAt: j.UpdatedAt}
	if kind == Review {
		n.At, n.EditedAt = j.SubmittedAt, j.SubmittedAt
	}
	return n
}

// Notes returns a pull request's comments, reviews and inline comments, oldest
// first. A review that is pending or dismissed is left out, with its comments.
func (c *Client) Notes(ctx context.Context, number int) ([]Note, error) {
	comments, err := list[noteJSON](ctx, c, c.repo("/issues/%d/comments", number))
	if err != nil {
		return nil, err
	}
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	inline, err := c.inlineComments(ctx, number, reviews)
	if err != nil {
		return nil, err
	}
	var notes []Note
	for _, j := range comments {
		notes = append(notes, j.note(Comment))
	}
	void := map[int64]bool{}
	for _, j := range reviews {
		if void[j.ID] = j.Dismissed || j.State == "DISMISSED" || j.State == "PENDING"; !void[j.ID] {
			notes = append(notes, j.note(Review))
		}
	}
	for _, j := range inline {
		if !void[j.Review] {
			notes = append(notes, j.note(Inline))
		}
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return a.At.Compare(b.At) })
	return notes, nil
}

func (c *Client) reviews(ctx context.Context, number int) (all []noteJSON, err error) {
	path := c.repo("/pulls/%d/reviews", number)
	if c.Kind == GitHub {
		return list[noteJSON](ctx, c, path)
	}
	// Gitea pages this list, but gives no link to the next page.
	for n := 1; n <= maxPages; n++ {
		var page []noteJSON
		if err = c.call(ctx, http.MethodGet, fmt.Sprintf("%s?limit=50&page=%d", path, n), nil, &page); err != nil || len(page) == 0 {
			break
		}
		all = append(all, page...)
	}
	return all, err
}

func (c *Client) inlineComments(ctx context.Context, number int, reviews []noteJSON) (all []noteJSON, err error) {
	if c.Kind == GitHub {
		return list[noteJSON](ctx, c, c.repo("/pulls/%d/comments", number))
	}
	for _, review := range reviews {
		if review.Comments == 0 {
			continue
		}
		var comments []noteJSON
		if err := c.call(ctx, http.MethodGet, c.repo("/pulls/%d/reviews/%d/comments", number, review.ID), nil, &comments); err != nil {
			return nil, err
		}
		for _, j := range comments {
			j.Commit, j.Original = review.Commit, "" // Gitea's own is the commit that last touched the line
			all = append(all, j)
		}
	}
	return all, nil
}

// PutComment replaces the text of comment id or, if that is 0, adds a comment to
// the pull request.
func (c *Client) PutComment(ctx context.Context, number int, id int64, body string) (Note, error) {
	method, path := http.MethodPatch, c.repo("/issues/comments/%d", id)
	if id == 0 {
		method, path = http.MethodPost, c.repo("/issues/%d/comments", number)
	}
	var j noteJSON
	err := c.call(ctx, method, path, map[string]string{"body": body}, &j)
	return j.note(Comment), err
}

// DeleteComment removes a comment.
func (c *Client) DeleteComment(ctx context.Context, id int64) error {
	return c.call(ctx, http.MethodDelete, c.repo("/issues/comments/%d", id), nil, nil)
}

// The states of a commit status.
const (
	Success = "success"
	Pending = "pending"
	Failure = "failure"
	Error   = "error"
)

// A Status is a named verdict on a commit.
type Status struct {
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url,omitempty"`
}

// EnsureStatus gives a commit a status, unless that is its latest of the name
// already: GitHub takes only 1,000.
func (c *Client) EnsureStatus(ctx context.Context, at git.Commit, want Status) error {
	if runes := []rune(want.Description); len(runes) > maxDescription {
		want.Description = string(runes[:maxDescription-1]) + "…"
	}
	type combined struct {
		Statuses []struct {
			Status
			GiteaState string `json:"status"`
		}
	}
	set := false
	err := pages(ctx, c, c.repo("/commits/%s/status", at), func(page combined) bool {
		for _, s := range page.Statuses {
			s.State = cmp.Or(s.State, s.GiteaState)
			set = set || s.Status == want
		}
		return !set
	})
	if err != nil || set {
		return err
	}
	return c.call(ctx, http.MethodPost, c.repo("/statuses/%s", at), want, nil)
}
