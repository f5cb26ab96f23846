package forge_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// start returns a server with pull request 1, and a client of it.
func start(t *testing.T) (*forgetest.GitHub, *forge.Client) {
	repo := gittest.New(t)
	repo.Commit("first", map[string]string{"a": "1"})
	repo.Git("branch", "topic")
	g := forgetest.New(t, repo)
	g.Open(forgetest.Proposal{Number: 1, Author: "ann", Branch: "topic"})
	return g, must(forge.New(config(g)))
}

func config(g *forgetest.GitHub) forge.Config {
	return forge.Config{Kind: forge.GitHub, API: g.URL, Repository: forgetest.Repository, Token: forgetest.Token, Now: g.Now}
}

func newApp(g *forgetest.GitHub) *forge.App {
	key := must(rsa.GenerateKey(rand.Reader, 1024))
	g.AppKey = &key.PublicKey
	return must(forge.NewApp(forgetest.AppID, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func TestNewRefusesABadConfig(t *testing.T) {
	for want, spoil := range map[string]func(*forge.Config){
		"must begin with http": func(c *forge.Config) { c.API = "" },
		"hold no login":        func(c *forge.Config) { c.API = "http://me:pw@127.0.0.1:1" },
		"OWNER/NAME":           func(c *forge.Config) { c.Repository = "a/.." },
		"token or an App":      func(c *forge.Config) { c.Token = "" },
		"github or gitea":      func(c *forge.Config) { c.Kind = "svn" },
	} {
		c := forge.Config{Kind: forge.GitHub, API: "http://127.0.0.1:1", Repository: "a/b", Token: "t"}
		spoil(&c)
		if _, err := forge.New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNotesArePagedAndUnchangedOnesAreFree(t *testing.T) {
	g, c := start(t)
	count := func(want int) {
		t.Helper()
		if notes := must(c.Notes(t.Context(), 1)); len(notes) != want {
			t.Fatalf("%d notes, want %d", len(notes), want)
		}
	}
	for i := range 200 {
		g.Write("ann", 1, forge.Comment, fmt.Sprint(i))
	}
	count(200)
	g.Write("ann", 1, forge.Comment, "one after a full page")
	count(201)
	g.Do(func() { g.Remaining = 1 })
	count(201)
	count(201)
}

func TestReviewsAndInlineCommentsKeepTheirCommit(t *testing.T) {
	g, c := start(t)
	first := git.Commit(g.Head(1))
	g.Write("bo", 1, forge.Review, "kept")
	g.Write("bo", 1, forge.Inline, "kept")
	g.Remove("root", g.Write("bo", 1, forge.Review, "dismissed"))
	g.Git.Git("checkout", "-q", "topic")
	g.Git.Commit("second", map[string]string{"a": "2"})
	g.Pushed("ann", 1)
	notes := must(c.Notes(t.Context(), 1))
	if len(notes) != 2 || notes[0].Commit != first || notes[1].Commit != first {
		t.Errorf("got %+v, want two on %s", notes, first)
	}
}

func TestPulls(t *testing.T) {
	g, c := start(t)
	g.Open(forgetest.Proposal{Number: 2, Author: "eve", Branch: "topic", Fork: true})
	if pulls := must(c.OpenPulls(t.Context())); len(pulls) != 2 || !pulls[0].Fork || pulls[1].Fork || pulls[1].Merge != "" {
		t.Errorf("open: %+v", pulls)
	}
	g.Close("ann", 2)
	since := g.Now().Add(time.Second)
	g.Merge("ann", 1, "merge")
	if pulls := must(c.ClosedPulls(t.Context(), since)); len(pulls) != 1 || pulls[0].Merge == "" || pulls[0].Open {
		t.Errorf("closed: %+v", pulls)
	}
}

func TestRateLimitsHoldRequestsBack(t *testing.T) {
	for name, tc := range map[string]struct {
		status      int
		retry, body string
		waits       []time.Duration
	}{
		"a named wait":       {403, "7", "", []time.Duration{7 * time.Second, 7 * time.Second}},
		"a secondary limit":  {403, "", `{"message":"You have exceeded a secondary rate limit"}`, []time.Duration{time.Minute, 2 * time.Minute}},
		"a bare 429 as well": {429, "", "", []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute}},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := start(t)
			requests := 0
			g.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				g.Do(func() { requests++ })
				w.Header().Set("Retry-After", tc.retry)
				http.Error(w, tc.body, tc.status)
			}
			for _, wait := range tc.waits {
				for range 2 {
					_, err := c.Pull(t.Context(), 1)
					if limit, ok := errors.AsType[*forge.LimitError](err); !ok || limit.Until.Sub(g.Now()) != wait || forge.Denied(err) {
						t.Fatalf("got %v, want a wait of %v", err, wait)
					}
				}
				g.Wait(wait)
			}
			if requests != len(tc.waits) {
				t.Errorf("%d requests were sent", requests)
			}
		})
	}
	g, c := start(t)
	g.Remaining = 0
	_, err := c.Pull(t.Context(), 1)
	limit, ok := errors.AsType[*forge.LimitError](err)
	if !ok || limit.Until.Sub(g.Now()) < 59*time.Minute {
		t.Fatalf("a spent hour gave %v", err)
	}
	g.Wait(limit.Until.Sub(g.Now()))
	must(c.Pull(t.Context(), 1))
}

func TestEachCredentialKnowsItsLoginAndCanFetch(t *testing.T) {
	g, _ := start(t)
	workflow, app := config(g), config(g)
	workflow.Token, app.Token, app.App = forgetest.WorkflowToken, "", newApp(g)
	for want, config := range map[string]forge.Config{forgetest.BotLogin: config(g), "github-actions[bot]": workflow, "bench-app[bot]": app} {
		c := must(forge.New(config))
		for range 2 {
			if self, note := must(c.Self(t.Context())), must(c.PutComment(t.Context(), 1, 0, "hi")); self != want || note.Author != want {
				t.Errorf("%s writes as %s, want %s", self, note.Author, want)
			}
			g.Wait(61 * time.Minute) // which outlasts an App's token
		}
		header := "http.extraHeader=Authorization: " + must(c.GitAuthorization(t.Context()))
		if out, err := exec.Command("git", "-c", header, "ls-remote", g.URL+"/git").CombinedOutput(); err != nil || !strings.Contains(string(out), "refs/pull/1/head") {
			t.Errorf("%s cannot fetch: %v\n%s", want, err, out)
		}
	}
	newApp(g)
	if _, err := must(forge.New(app)).Self(t.Context()); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("a replaced key gave %v", err)
	}
}

func TestTheTokenStaysWithItsServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another server got %s", r.URL) }))
	defer other.Close()
	g, c := start(t)
	g.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/pulls/1"):
			http.Redirect(w, r, other.URL, http.StatusFound)
		case r.FormValue("page") == "":
			w.Header().Set("Link", "<"+other.URL+r.URL.Path+`?page=1>; rel="next"`)
			fmt.Fprint(w, "[]")
		default:
			serve.ServeHTTP(w, r)
		}
	}
	if _, err := c.Pull(t.Context(), 1); err == nil {
		t.Error("a redirect counted as an answer")
	}
	if pulls := must(c.OpenPulls(t.Context())); len(pulls) != 1 {
		t.Errorf("the second page has %+v", pulls)
	}
}

func TestAStatusIsSetOnceAndFitsTheLimit(t *testing.T) {
	g, c := start(t)
	for _, state := range []string{forge.Pending, forge.Pending, forge.Success, forge.Success} {
		if err := c.EnsureStatus(t.Context(), git.Commit(g.Head(1)), forge.Status{Context: "gate", State: state, Description: strings.Repeat("长", 200)}); err != nil {
			t.Fatal(err)
		}
	}
	if got := g.Statuses(g.Head(1)); len(got) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestPermissionsAndTeams(t *testing.T) {
	g, c := start(t)
	g.Roles, g.Teams = map[string]string{"a": "admin", "m": "maintain", "t": "triage"}, map[string][]string{"acme/core": {"a"}}
	for login, want := range map[string]forge.Permission{"a": forge.Admin, "m": forge.Write, "t": forge.Read, "x": forge.Read, "": forge.Read} {
		if got := must(c.Permission(t.Context(), login)); got != want {
			t.Errorf("%q has %v, want %v", login, got, want)
		}
	}
	if !must(c.InTeam(t.Context(), "acme/Core", "a")) || must(c.InTeam(t.Context(), "acme/core", "m")) {
		t.Error("membership is wrong")
	}
	if in, err := c.InTeam(t.Context(), "acme/hidden", "a"); in || !forge.Denied(err) {
		t.Errorf("a hidden team gave %v, %v", in, err)
	}
}

func TestVerifyMatchesGitHubsExample(t *testing.T) {
	const secret, signature = "It's a Secret to Everybody", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	body := []byte("Hello, World!")
	if !forge.Verify(secret, signature, body) || forge.Verify(secret, signature, body[1:]) || forge.Verify(secret, "", body) || forge.Verify("", forge.Sign("", body), body) {
		t.Error("a signature was judged wrongly")
	}
}

func FuzzParseDelivery(f *testing.F) {
	f.Add(`{"action":"labeled","label":{"name":"x"},"pull_request":{"number":1,"head":{"sha":"--upload-pack=x","repo":null}}}`)
	f.Add(`{"action":"created","issue":{"number":-2,"pull_request":{}},"comment":{"id":3,"commit_id":"HEAD"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		d, _ := forge.ParseDelivery([]byte(body))
		commits := string(d.Pull.Head + d.Pull.Base + d.Pull.Merge)
		if d.Note != nil {
			commits += string(d.Note.Commit)
		}
		if d.Number < 0 || strings.Trim(commits, "0123456789abcdef") != "" {
			t.Errorf("got %+v", d)
		}
	})
}
