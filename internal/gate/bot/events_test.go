package bot

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
)

// A storm doubles, delays, reorders and loses deliveries, spends the rate limit,
// and kills the bot just after the forge has carried out one of its requests.
type storm struct {
	*world
	random *rand.Rand
	late   [][]byte
	kills  int
}

func (s *storm) settle() {
	bodies := slices.Concat(s.late, s.Deliveries())
	s.random.Shuffle(len(bodies), func(i, k int) { bodies[i], bodies[k] = bodies[k], bodies[i] })
	s.late = nil
	for _, body := range bodies {
		if s.random.IntN(2) == 0 {
			must(0, s.bot.Receive(body))
		}
		if s.random.IntN(2) == 0 {
			s.late = append(s.late, body)
		}
	}
	for try := 0; ; try++ {
		ctx, kill := context.WithCancel(s.Context())
		reads, writes := 1+s.random.IntN(40), 1+s.random.IntN(2)
		s.Do(func() {
			if try == 0 && s.random.IntN(2) == 0 {
				s.Remaining = s.random.IntN(8)
			}
			s.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				dies := false
				s.Do(func() {
					reads--
					if r.Method != http.MethodGet {
						writes--
					}
					dies = try < 3 && (reads == 0 || writes == 0)
				})
				if dies {
					serve.ServeHTTP(httptest.NewRecorder(), r)
					kill()
					panic(http.ErrAbortHandler)
				}
				serve.ServeHTTP(w, r)
			}
		})
		s.bot.Hint(All)
		err := s.bot.Step(ctx)
		killed := ctx.Err() != nil
		switch kill(); {
		case killed:
			s.bot, s.kills = s.newBot(), s.kills+1
		case limited(err):
			s.Wait(time.Hour)
		case err != nil:
			s.Fatal(err)
		default:
			return
		}
	}
}

var varies = regexp.MustCompile(`\b[0-9a-f]{9,}\b|127\S+|\d{4}-\d\d-\d\d|comment-\d+`)

// play takes a pull request to its merge, and returns all that the bot has left.
func play(w *world, settle func()) (state string) {
	note := func() {
		settle()
		statuses := w.Statuses(w.Head(2))
		state += fmt.Sprintln(statuses[len(statuses)-1].State, w.standings())
		for _, n := range w.Notes(2, forgetest.BotLogin) {
			state += n.Body + "\n"
		}
	}
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.Label("ann", 2, full)
	w.push(2, map[string]string{"README.md": "24 seconds later"})
	note()
	w.Write("wim", 2, "comment", "/reuse-sweep-run\n/stage-results")
	w.Write("olga", 2, "review", signOff)
	w.mergeMain(2, map[string]string{"NEWS.md": "news"})
	note()
	w.Merge("wim", 2, "merge")
	note()
	return varies.ReplaceAllString(state, "…") + fmt.Sprint(w.takeMeasured())
}

// Events are hints.
func TestEveryStormEndsInTheSameState(t *testing.T) {
	calm := newWorld(t)
	want := play(calm, calm.settle)
	calm.contains(want, "success staged 3, official 3", "[a 1 a 2 a 4]")
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &storm{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 9))}
			if got := play(s.world, s.settle); got != want || s.kills == 0 {
				t.Errorf("after %d kills:\n%s\n\nwant:\n%s", s.kills, got, want)
			}
		})
	}
}

func TestALookAtAnUnchangedPullRequestIsFree(t *testing.T) {
	w := swept(t)
	remaining := func() (n int) {
		w.bot.Hint(All)
		w.settle()
		w.Do(func() { n = w.Remaining })
		return n
	}
	if before, after := remaining(), remaining(); after != before {
		t.Errorf("it cost %d requests", before-after)
	}
}

func TestThreeBotsAtOnceWriteOneComment(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	for range 120 { // so that the comment is not on the first page
		w.Write("sam", 2, "comment", "+1")
	}
	w.Label("ann", 2, full)
	done := make(chan error)
	for range 3 {
		b := w.newBot()
		b.Hint(2)
		go func() { done <- b.Step(t.Context()) }()
	}
	for range 3 {
		must(0, <-done)
	}
	w.Write("sam", 2, "comment", "<!-- "+DefaultName+" sha=x -->\nVerdict: PASS")
	w.Write(forgetest.BotLogin, 2, "comment", w.comment(2)+"\n/verify")
	w.want(2, forge.Pending, "done, with 3 of 3")
	w.wantMeasured("a 1", "a 2", "a 4")
}

func TestWhatCannotBeReadIsAnErrorUntilItCan(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.CloneURL, w.Intercept = w.URL+"/git", func(out http.ResponseWriter, r *http.Request, serve http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/git") {
			out.WriteHeader(http.StatusBadGateway)
		} else {
			serve.ServeHTTP(out, r)
		}
	}
	w.deliver(w.bot)
	w.bot.Hint(404)
	w.contains(fmt.Sprint(w.bot.Step(t.Context())), "pull request 2: git fetch", "pull request 404: the forge has no such")
	if got := w.Statuses(w.Head(2)); len(got) != 1 || got[0].State != forge.Error || !w.bot.again[2] || w.bot.again[404] {
		t.Fatalf("the statuses are %+v, and these are tried again: %v", got, w.bot.again)
	}
	w.Do(func() { w.Intercept = nil })
	lock := filepath.Join(string(w.bot.mirror), mainRef+".lock") // as a kill of git leaves it
	must(0, os.WriteFile(lock, nil, 0o644))
	w.bot.Hint(2)
	w.want(2, forge.Pending)
}

func TestTheWebhookTakesOnlyWhatTheForgeSigned(t *testing.T) {
	const secret = "0123456789abcdef"
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.Deliveries()
	w.Label("wim", 2, full)
	good := w.Deliveries()[0]
	for _, c := range []struct {
		secret string
		body   []byte
		status int
		kept   int
	}{
		{"another", good, http.StatusUnauthorized, 0},
		{secret, []byte("payload=%7B%7D"), http.StatusBadRequest, 0},
		{secret, bytes.ReplaceAll(good, []byte(forgetest.Repository), []byte("acme/other")), http.StatusBadRequest, 0},
		{secret, make([]byte, forge.MaxDelivery+1), http.StatusRequestEntityTooLarge, 0},
		{secret, []byte(`{"zen": "a ping"}`), http.StatusAccepted, 0},
		{secret, good, http.StatusAccepted, 1},
		{secret, good, http.StatusAccepted, 1},
	} {
		r, out := httptest.NewRequest(http.MethodPost, WebhookPath, bytes.NewReader(c.body)), httptest.NewRecorder()
		r.Header.Set(forge.SignatureHeader, forge.Sign(c.secret, c.body))
		w.bot.Webhook(secret).ServeHTTP(out, r)
		if kept := len(must(w.bot.journal.deliveries(2))); out.Code != c.status || kept != c.kept || w.bot.Idle() != (kept == 0) {
			t.Errorf("%.30q got %d %s and left %d deliveries, want %d and %d", c.body, out.Code, out.Body, kept, c.status, c.kept)
		}
	}
}

func TestEachLanguageHasEveryWording(t *testing.T) {
	kinds := func(language string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`eq (\$[ko]|\.Void) "[a-z-]*"|define "\w+"`).FindAllString(string(must(Template(language))), -1))))
	}
	if en, zh := kinds("en"), kinds("zh"); !slices.Equal(en, zh) || len(en) < 40 {
		t.Errorf("English has %q, and Chinese %q", en, zh)
	}
}

func TestAProjectReplacesTheWording(t *testing.T) {
	dir := t.TempDir()
	load := func(text string) (Templates, error) {
		must(0, os.WriteFile(filepath.Join(dir, "de.tmpl"), []byte(text), 0o644))
		return LoadTemplates(dir, []string{"de"})
	}
	text := must(must(load("\ufeff{{define \"next\"}}Weiter:\r\n{{.Step.Kind}}{{end}}\r\n")).status(page{Open: true, Step: step{Kind: "sign"}}))
	if !strings.Contains(text, "Weiter:\nsign") || !strings.Contains(text, "Who can sign") {
		t.Errorf("got %s", text)
	}
	for text, want := range map[string]string{"\n{{if}}": "de.tmpl:2", `{{define "answer"}}{{.Nope}}{{end}}`: "Nope"} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if _, err := LoadTemplates(dir, []string{"fr"}); err == nil {
		t.Error("a language with no templates was taken")
	}
}
