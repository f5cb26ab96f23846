package bot

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A fakeChecker counts the spot checks, and passes all other tasks on.
type fakeChecker struct {
	Runner
	checks int
	drops  []Drop
}

func (c *fakeChecker) Measure(ctx context.Context, t runqueue.Task) error {
	if t.SpotCheck == nil {
		return c.Runner.Measure(ctx, t)
	}
	c.checks++
	return nil
}

func (c *fakeChecker) Official(context.Context, *store.Store, string) ([]byte, error) {
	return []byte("[]"), nil
}

func (c *fakeChecker) Drops(string) ([]Drop, error) { return c.drops, nil }

func (w *world) spotCheck(s SpotChecks) *fakeChecker {
	c := &fakeChecker{Runner: w.runner}
	s.Checker = c
	w.bot.SpotChecks, w.bot.Runner = s, c
	return c
}

func (w *world) wantChecks(c *fakeChecker, want int) {
	w.Helper()
	w.bot.Hint(All)
	w.settle()
	if c.checks != want {
		w.Fatalf("there were %d spot checks, want %d", c.checks, want)
	}
}

func TestSpotCheckFollowsOnlyDirectPushes(t *testing.T) {
	w := swept(t)
	c := w.spotCheck(SpotChecks{Pushes: true})
	w.wantChecks(c, 0)
	w.Merge("olga", 2, "squash")
	w.wantChecks(c, 0)
	w.commit("main", map[string]string{"recipes/a.yaml": "args: [--tpot=30ms]\n"})
	w.wantChecks(c, 1)
	w.wantChecks(c, 1)
	if issues := w.Issues(); len(issues) > 0 {
		t.Errorf("a quiet check opened %+v", issues)
	}
}

func TestScheduledDropIsReportedOnce(t *testing.T) {
	w := newWorld(t)
	c := w.spotCheck(SpotChecks{Every: 24 * time.Hour})
	c.drops = []Drop{{Curve: "a @everyone", Probe: "a TP1 conc 2", Boots: 2, Change: "-10.0%", Explain: "infersweep explain 1 2"}}
	// The forge opens the issue, and its answer is lost.
	w.Intercept = func(out http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/issues") {
			serve.ServeHTTP(httptest.NewRecorder(), r)
			http.Error(out, "Bad Gateway", http.StatusBadGateway)
			return
		}
		serve.ServeHTTP(out, r)
	}
	w.bot.Hint(All)
	if w.bot.Step(t.Context()) == nil {
		t.Fatal("the lost answer gave no error")
	}
	w.wantChecks(c, 1)
	c.drops = nil
	w.Wait(24 * time.Hour)
	w.wantChecks(c, 2)
	issues := w.Issues()
	if len(issues) != 1 {
		t.Fatalf("the issues are %+v", issues)
	}
	w.contains(issues[0].Body, "`a @everyone`", "changed by -10.0%", "`infersweep explain 1 2`")
}
