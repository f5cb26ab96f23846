package forge_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge"
)

// giteaWith returns a client of a server that has these answers, by path and page.
func giteaWith(t *testing.T, answers map[string]string) *forge.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.Path+r.FormValue("page")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return must(forge.New(forge.Config{Kind: forge.Gitea, API: server.URL, Repository: "a/b", Token: "token"}))
}

func TestGiteasTeamsAreFoundByName(t *testing.T) {
	c := giteaWith(t, map[string]string{
		"/orgs/acme/teams/search": `{"data": [{"id": 6, "name": "core-friends"}, {"id": 7, "name": "Core"}]}`,
		"/teams/6/members/sam":    "{}",
		"/teams/7/members/ann":    "{}",
	})
	for login, want := range map[string]bool{"ann": true, "sam": false} {
		if got, err := c.InTeam(t.Context(), "acme/core", login); got != want || err != nil {
			t.Errorf("%s: got %v, %v", login, got, err)
		}
	}
	if _, err := c.InTeam(t.Context(), "acme/hidden", "ann"); !forge.Denied(err) {
		t.Errorf("a hidden team gave %v", err)
	}
}

func TestGiteasReviewsArePagedWithoutLinks(t *testing.T) {
	c := giteaWith(t, map[string]string{
		"/repos/a/b/issues/1/comments1":         "[]",
		"/repos/a/b/pulls/1/reviews1":           `[{"id": 1, "dismissed": true}]`,
		"/repos/a/b/pulls/1/reviews2":           `[{"id": 2, "comments_count": 1}]`,
		"/repos/a/b/pulls/1/reviews3":           "[]",
		"/repos/a/b/pulls/1/reviews/2/comments": `[{"id": 3, "pull_request_review_id": 2}]`,
	})
	var keys []string
	for _, note := range must(c.Notes(t.Context(), 1)) {
		keys = append(keys, note.Key())
	}
	if got := fmt.Sprint(keys); got != "[review-2 inline-3]" {
		t.Errorf("the notes are %s", got)
	}
}
