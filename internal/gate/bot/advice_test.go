package bot

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A noisyRunner makes every point suspect, in a run that has none to take over.
type noisyRunner struct{ *fakeRunner }

func (n noisyRunner) Measure(ctx context.Context, t runqueue.Task) error {
	err := n.fakeRunner.Measure(ctx, t)
	if len(t.Sources) > 0 {
		return err
	}
	for _, path := range must(filepath.Glob(filepath.Join(t.RunDir(), runfolder.JobsDir, "*", "*", runfolder.RecordFile))) {
		var record map[string]any
		must(0, runfolder.ReadJSON(path, &record))
		if record["verdict"] == string(model.Valid) {
			record["verdict"], record["reasons"] = model.Suspect, []model.Reason{{Code: "client-lag", Message: "the client sent late"}}
		}
		must(0, runfolder.WriteJSON(path, record))
	}
	return err
}

// A history is pull request 2, with people who do what its comment says.
type history struct {
	*world
	pushes int
}

func (h *history) pushFlag() {
	h.pushes++
	h.push(2, map[string]string{"recipes/a.yaml": fmt.Sprintf("args: [--tpot=%dms]\n", 20+h.pushes)})
}

func (h *history) relabel() {
	for _, name := range []string{"sweep-enabled", full} {
		h.Unlabel("wim", 2, name)
	}
	h.Label("wim", 2, full)
}

func (h *history) resolve() {
	h.Git.Git("checkout", "-q", branch(2))
	h.Git.Git("merge", "--no-edit", "-X", "ours", "main")
	h.Pushed("ann", 2)
}

func (h *history) events() []func() {
	return []func(){
		func() { h.runner.fails = []string{"a 2"}; h.pushFlag() },
		func() { h.push(2, map[string]string{"recipes/a.yaml": "unknown: 1\n"}) },
		func() {
			h.commit("main", map[string]string{"recipes/a.yaml": fmt.Sprintf("args: [--ttft=%dms]\n", h.commits)})
		},
		func() { h.bot.Runner = noisyRunner{h.runner} },
		func() { h.Label("wim", 2, "sweep-enabled") },
		func() { h.Write("wim", 2, "review", signOff) },
		func() { h.Write("olga", 2, "review", signOff) },
		func() { h.Write("wim", 2, "comment", "/reuse-sweep-run") },
		h.relabel,
	}
}

// follow does what the bot advises, and returns the advice that it cannot follow.
func (h *history) follow() string {
	moves := map[string]func(){
		"The author fixes":          h.pushFlag,
		"resolves the conflicts":    h.resolve,
		"marks the draft":           func() { h.Ready("ann", 2) },
		"all sweep labels but one":  h.relabel,
		"adds the label":            h.relabel,
		"reads the fork's commit":   h.relabel,
		"the author pushes a fix":   func() { h.runner.fails = nil; h.pushFlag() },
		"to measure them again":     func() { h.Write("wim", 2, "comment", "/verify") },
		"`/reuse-sweep-run`":        func() { h.Write("wim", 2, "comment", "/reuse-sweep-run") },
		"signs":                     func() { h.Write("olga", 2, "review", signOff) },
		"answers Check 1,":          func() { h.Write("olga", 2, "review", "/accept 1 as they are") },
		"with `/override 4 REASON`": func() { h.Write("ada", 2, "review", "/override 4 so be it") },
	}
	headlines := map[string]string{forge.Success: "Verdict: PASS", forge.Failure: "**Blocked**", forge.Pending: "**Not ready yet**"}
	var path []string
	for range 14 {
		h.bot.Hint(2)
		h.settle()
		row := h.bot.Pulls().Pulls[0]
		h.want(2, row.Status, row.Next, headlines[row.Status])
		path = append(path, row.Next)
		var move func()
		for words, do := range moves {
			if strings.Contains(row.Next, words) {
				move = do
			}
		}
		if move == nil {
			h.Log(strings.Join(path, "\n"))
			return row.Next
		}
		move()
	}
	h.Fatalf("the advice goes round:\n%s", strings.Join(path, "\n"))
	return ""
}

func TestAdviceOfTheWholeBotLeadsToReadyOrToANamedBlocker(t *testing.T) {
	for _, seed := range []uint64{0, 1, 3} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h, random := &history{world: newWorld(t)}, rand.New(rand.NewPCG(seed, 13))
			h.propose(forgetest.Proposal{Number: 2, Author: "ann", Draft: random.IntN(3) == 0, Fork: random.IntN(3) == 0}, "a")
			for _, i := range random.Perm(len(h.events()))[:4] {
				h.events()[i]()
				h.settle()
			}
			last := h.follow()
			if _, noisy := h.bot.Runner.(noisyRunner); noisy && last != "Ready to merge." {
				h.contains(h.comment(2), "An admin removes the cause", "the client sent late")
				h.bot.Runner = h.runner
				h.Write("ada", 2, "comment", "/verify")
				last = h.follow()
			}
			h.contains(last, "Ready to merge.")
			h.Merge("wim", 2, "merge") // which fails on a conflict
			h.settle()
			h.contains(h.comment(2), "its points are published")
			h.wantCurve("100 200 400")
		})
	}
}

func TestSuspectPointsThatAreAcceptedNeedNoReuseCommand(t *testing.T) {
	h := &history{world: newWorld(t)}
	h.bot.Runner = noisyRunner{h.runner}
	h.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	h.contains(h.follow(), "An admin removes the cause")
	h.Write("olga", 2, "review", "/accept 1 as they are")
	h.contains(h.follow(), "Ready to merge")
	h.Merge("wim", 2, "merge")
	h.settle()
	h.contains(h.comment(2), "nothing is published")
}

func TestAConflictIsTheAuthorsMove(t *testing.T) {
	w := docs(t, "configs/NOTES.md")
	w.Write("olga", 2, "review", signOff)
	w.want(2, forge.Success)
	for _, c := range []struct{ file, state string }{{"NEWS.md", forge.Success}, {"README.md", forge.Failure}} {
		base := git.Commit(w.Git.Git("merge-base", "main", branch(2)))
		w.commit("main", map[string]string{c.file: "other words"})
		w.bot.Hint(All)
		w.want(2, c.state)
		if found := must(w.bot.mirror.linesConflict(t.Context(), base, mainRef, git.Commit(w.Head(2)))); found != (c.state == forge.Failure) {
			t.Errorf("after a change to %s, an older git finds a conflict: %v", c.file, found)
		}
	}
	w.contains(w.comment(2), "**Blocked**", "resolves the conflicts")
}

func TestARunIsFollowedAndAMergeAfterItsCancellingSaysWhatWasMeasured(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.Label("ann", 2, full)
	task, wait := w.pause()
	for deadline := time.Now().Add(2 * time.Minute); w.standings() != "unofficial 1"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the store lacks the run that is going")
		}
	}
	w.Unlabel("ann", 2, full)
	w.settle()
	wait()
	w.Merge("ada", 2, "merge")
	w.settle()
	w.contains(w.comment(2), "## **Merged**", "It measured 2 of its 3 points after the merge, with no review")
	w.wantRuns("unofficial 1, official 3")
	if got := w.runs()[0]; got.ID != task.Run || !got.State.Final() {
		t.Errorf("the store has the ended run as %+v", got)
	}
	var changelog any
	must(0, runfolder.ReadJSON(runfolder.ChangelogPath(w.bot.queue.RunDir(w.runs()[1].ID)), &changelog))
	w.contains(fmt.Sprint(changelog), w.URL+"/acme/bench/pull/2")
}

func TestTheListSaysWhenTheForgeIsDown(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.contains(w.bot.Pulls().Notice, "still reading")
	answer := func(status int) {
		w.Do(func() {
			w.Intercept = func(out http.ResponseWriter, r *http.Request, serve http.Handler) {
				switch status {
				case http.StatusOK:
					serve.ServeHTTP(out, r)
				case 0:
					panic(http.ErrAbortHandler)
				default:
					out.WriteHeader(status)
				}
			}
		})
	}
	for _, c := range []struct {
		status, pulls int
		notice        string
	}{{http.StatusBadGateway, 0, "is down"}, {http.StatusOK, 1, ""}, {http.StatusUnauthorized, 1, "cannot read"}, {http.StatusOK, 1, ""}} {
		answer(c.status)
		w.bot.Hint(All)
		err := w.bot.Step(t.Context())
		if got := w.bot.Pulls(); len(got.Pulls) != c.pulls || !strings.Contains(got.Notice, c.notice) || (got.Notice == "") != (err == nil) {
			t.Errorf("status %d gave %v and %+v", c.status, err, got)
		}
	}
	answer(0)
	w.bot.probeForge(t.Context())
	if err := w.bot.Step(t.Context()); !forge.Down(err) {
		t.Errorf("a forge that does not answer gave %v", err)
	}
	w.contains(w.bot.Pulls().Notice, "is down")
}
