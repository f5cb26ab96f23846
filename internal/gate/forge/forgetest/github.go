// Package forgetest is a stand-in for GitHub on loopback, with one repository.
//
// It follows GitHub's documentation and OpenAPI description in paging, rate
// limits, conditional requests, size limits, App tokens and the shapes of
// answers and events. A test acts as the users, and decides what becomes of
// each delivery. Its clock moves one second at each change.
package forgetest

import (
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

// What the stand-in calls things.
const (
	Repository = "acme/bench"
	// Token is that of the user BotLogin, and WorkflowToken one that has no user.
	Token         = "ghp_test_token"
	WorkflowToken = "ghs_workflow_token"
	BotLogin      = "bench-bot"
	AppID         = "4711"
	AppSlug       = "bench-app"
)

// GitHub is the server. Set its fields before it is used, or within [GitHub.Do].
type GitHub struct {
	URL string
	// Git is the repository. A pull request's branch lies in it even if it counts as a fork's.
	Git gittest.Repo
	// CloneURL is by default the repository's folder. With URL+"/git", fetching needs a token.
	CloneURL string
	// Roles holds "admin", "maintain", "write" or "triage" by login.
	Roles map[string]string
	// Teams holds the members of the visible teams, by ORG/SLUG.
	Teams map[string][]string
	// Elsewhere holds the patches of other repositories' merged pull requests, by "OWNER/NAME#N".
	Elsewhere map[string]string
	AppKey    *rsa.PublicKey
	// Remaining is how many requests are left in this hour.
	Remaining int
	// Intercept, if set, may answer a request in place of serve, or around it.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.Handler)

	tb         testing.TB
	mu         sync.Mutex
	now, reset time.Time
	lastID     int64
	pulls      []*pull
	notes      []*Note
	issues     []Issue
	statuses   map[string][]Status // by commit
	appTokens  map[string]time.Time
	deliveries [][]byte
}

type pull struct {
	number                         int
	author, branch, body           string
	head, base, merge              string
	labels                         []string
	fork, draft, closed            bool
	createdAt, updatedAt, mergedAt time.Time
	events                         []object
}

// A Note is a comment, a review or an inline comment.
type Note struct {
	ID                 int64
	Kind, Author, Body string

	pull                 *pull
	commit, state        string
	createdAt, updatedAt time.Time
}

// A Status is a commit status.
type Status struct {
	State       string `json:"state"`
	Context     string `json:"context"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

// New starts a server for a repository whose main branch is checked out.
func New(tb testing.TB, repo gittest.Repo) *GitHub {
	g := &GitHub{
		Git: repo, CloneURL: repo.Dir, Remaining: hourlyLimit, tb: tb, now: time.Now().UTC().Truncate(time.Second),
		statuses: map[string][]Status{}, appTokens: map[string]time.Time{},
	}
	g.reset = g.now.Add(time.Hour)
	server := httptest.NewServer(g.handler())
	tb.Cleanup(server.Close)
	g.URL = server.URL
	return g
}

// Do calls f while no request is served.
func (g *GitHub) Do(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// Now reads the server's clock.
func (g *GitHub) Now() (now time.Time) {
	g.Do(func() { now = g.now })
	return now
}

// Wait moves the clock on.
func (g *GitHub) Wait(d time.Duration) { g.Do(func() { g.now = g.now.Add(d) }) }

// Rewind sets the clock back before a test begins, so that what it waits for stays in the past.
func (g *GitHub) Rewind(d time.Duration) {
	g.Do(func() { g.now, g.reset = g.now.Add(-d), g.reset.Add(-d) })
}

// Deliveries returns the bodies of the events since the last call.
func (g *GitHub) Deliveries() (bodies [][]byte) {
	g.Do(func() { bodies, g.deliveries = g.deliveries, nil })
	return bodies
}

func (g *GitHub) touch(p *pull) time.Time {
	g.now = g.now.Add(time.Second)
	p.updatedAt = g.now
	return g.now
}

func (g *GitHub) nextID() int64 {
	g.lastID++
	return g.lastID
}

func (g *GitHub) deliver(by, action string, event object) {
	event["action"], event["sender"], event["repository"] = action, login(by), object{"full_name": Repository}
	body, _ := json.Marshal(event) // plain data
	g.deliveries = append(g.deliveries, body)
}

func (g *GitHub) find(number int) *pull {
	if i := slices.IndexFunc(g.pulls, func(p *pull) bool { return p.number == number }); i >= 0 {
		return g.pulls[i]
	}
	return nil
}

// change alters a pull request, and delivers the event with what alter adds to it.
func (g *GitHub) change(by string, number int, action string, alter func(p *pull, event object)) {
	g.Do(func() {
		p, event := g.find(number), object{"number": number}
		g.touch(p)
		alter(p, event)
		event["pull_request"] = g.pullJSON(p)
		g.deliver(by, action, event)
	})
}

func (g *GitHub) git(args ...string) string { return strings.TrimSpace(g.Git.Git(args...)) }

// A Proposal is a pull request to open.
type Proposal struct {
	Number               int
	Author, Branch, Body string
	Fork, Draft          bool
}

// Open opens a pull request.
func (g *GitHub) Open(o Proposal) {
	g.Do(func() {
		g.pulls = append(g.pulls, &pull{number: o.Number, author: o.Author, branch: o.Branch, body: o.Body, fork: o.Fork, draft: o.Draft, createdAt: g.now})
	})
	g.change(o.Author, o.Number, "opened", g.follow)
}

// Pushed makes a pull request follow its branch.
func (g *GitHub) Pushed(by string, number int) { g.change(by, number, "synchronize", g.follow) }

func (g *GitHub) follow(p *pull, _ object) {
	p.head, p.base, _ = strings.Cut(g.git("rev-parse", p.branch, "main"), "\n")
	g.git("update-ref", fmt.Sprintf("refs/pull/%d/head", p.number), p.head)
}

// Head returns a pull request's head.
func (g *GitHub) Head(number int) (head string) {
	g.Do(func() { head = g.find(number).head })
	return head
}

// Label adds a label.
func (g *GitHub) Label(by string, number int, name string) { g.label(by, number, name, "labeled") }

// Unlabel removes a label.
func (g *GitHub) Unlabel(by string, number int, name string) { g.label(by, number, name, "unlabeled") }

func (g *GitHub) label(by string, number int, name, action string) {
	g.change(by, number, action, func(p *pull, event object) {
		p.labels = slices.DeleteFunc(p.labels, func(l string) bool { return l == name })
		if action == "labeled" {
			p.labels = append(p.labels, name)
		}
		event["label"] = object{"name": name}
		p.events = append(p.events, object{"id": g.nextID(), "event": action, "actor": login(by), "label": event["label"], "created_at": g.now})
	})
}

// Ready ends a draft.
func (g *GitHub) Ready(by string, number int) {
	g.change(by, number, "ready_for_review", func(p *pull, _ object) { p.draft = false })
}

// Close closes a pull request without merging it.
func (g *GitHub) Close(by string, number int) {
	g.change(by, number, "closed", func(p *pull, _ object) { p.closed = true })
}

// Merge merges a pull request into main by "merge", "squash" or "rebase".
func (g *GitHub) Merge(by string, number int, method string) {
	g.change(by, number, "closed", func(p *pull, _ object) {
		g.git("checkout", "-q", "main")
		switch method {
		case "squash":
			g.git("merge", "--squash", p.head)
			g.git("commit", "-m", fmt.Sprintf("Change (#%d)", number))
		case "rebase":
			g.git("cherry-pick", "main.."+p.head)
		default:
			g.git("merge", "--no-ff", "--no-edit", p.head)
		}
		p.closed, p.merge, p.mergedAt = true, g.git("rev-parse", "main"), g.now
	})
}

// Write adds a "comment", a "review" or an "inline" comment, and returns its id.
func (g *GitHub) Write(by string, number int, kind, body string) (id int64) {
	g.Do(func() { id = g.write(by, g.find(number), kind, body).ID })
	return id
}

func (g *GitHub) write(by string, p *pull, kind, body string) *Note {
	now := g.touch(p)
	n := &Note{ID: g.nextID(), Kind: kind, Author: by, Body: body, pull: p, commit: p.head, state: "APPROVED", createdAt: now, updatedAt: now}
	g.notes = append(g.notes, n)
	action := "created"
	if kind == "review" {
		action = "submitted"
	}
	g.deliver(by, action, g.noteEvent(n))
	return n
}

func (g *GitHub) note(id int64) *Note {
	if i := slices.IndexFunc(g.notes, func(n *Note) bool { return n.ID == id }); i >= 0 {
		return g.notes[i]
	}
	return nil
}

// Edit replaces a note's text.
func (g *GitHub) Edit(by string, id int64, body string) {
	g.Do(func() { g.edit(by, g.note(id), body) })
}

func (g *GitHub) edit(by string, n *Note, body string) {
	changes := object{"body": object{"from": n.Body}}
	n.Body, n.updatedAt = body, g.touch(n.pull)
	event := g.noteEvent(n)
	event["changes"] = changes
	g.deliver(by, "edited", event)
}

// Remove deletes a comment, or dismisses a review.
func (g *GitHub) Remove(by string, id int64) { g.Do(func() { g.remove(by, g.note(id)) }) }

func (g *GitHub) remove(by string, n *Note) {
	g.touch(n.pull)
	if n.Kind == "review" {
		n.state = "DISMISSED"
		g.deliver(by, "dismissed", g.noteEvent(n))
		return
	}
	g.notes = slices.DeleteFunc(g.notes, func(other *Note) bool { return other == n })
	g.deliver(by, "deleted", g.noteEvent(n))
}

// Notes returns what a user has written on a pull request.
func (g *GitHub) Notes(number int, author string) (notes []Note) {
	g.Do(func() {
		for _, n := range g.notes {
			if n.pull.number == number && n.Author == author {
				notes = append(notes, *n)
			}
		}
	})
	return notes
}

// Statuses returns every status that a commit was given, oldest first.
func (g *GitHub) Statuses(commit string) (statuses []Status) {
	g.Do(func() { statuses = slices.Clone(g.statuses[commit]) })
	return statuses
}
