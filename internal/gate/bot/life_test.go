package bot

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestFromOpeningToTheOfficialCurve(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.want(2, forge.Pending, "adds the label `"+full+"`", "3 rows at `32_8`, 0 evals; 1 boot (simulated)", "1.50 GPU-hours", "`Olga`, `acme/vendor`", "<summary>中文</summary>", "添加标签")
	w.wantMeasured()
	w.Label("ann", 2, full)
	w.want(2, forge.Pending, "comments `/reuse-sweep-run`", "done, with 3 of 3 points", "would publish 3 points as measured here, and measure 0")
	run := fmt.Sprint(w.runs()[0].ID)
	w.say("wim", 2, "/stage-results", "run "+run, "is staged", "已暂存", "https://curves.test/inference?unofficialRun="+run)
	w.say("wim", 2, "Looks good.\r\n/use\r\n", "reuse run "+run, w.Head(2)[:9])
	w.want(2, forge.Pending, "A code owner signs", "Commit: "+w.Head(2))
	if row := w.bot.Pulls().Pulls[0]; row.Move != "owner" || strings.Join(row.Who, " ") != "Olga acme/vendor" || row.Rows != 3 || row.Run.Measured != 3 {
		t.Errorf("the dashboard has %+v", row)
	}
	w.Write("olga", 2, "review", signOff)
	w.want(2, forge.Success, "Ready to merge", "Verdict: PASS")
	w.wantMeasured("a 1", "a 2", "a 4")
	w.Merge("wim", 2, "merge")
	w.want(2, forge.Success, "Merged, and its points are published", "## **Merged**")
	w.wantMeasured()
	w.wantRuns("staged 3, official 3")
	if len(w.bot.Pulls().Pulls) != 0 {
		t.Error("a merged pull request is still listed")
	}

	// The next change is held against those points, and takes none of them.
	w.runner.tokPerGPU = 80
	w.Git.Git("checkout", "-q", "-b", branch(3))
	w.commit(branch(3), map[string]string{
		"perf-changelog.yaml": w.read("perf-changelog.yaml") + "\n" + entry(3, "a"), "configs/test-master.yaml": config("a", "sim:2") + config("b", "none"),
	})
	w.Open(forgetest.Proposal{Number: 3, Author: "ann", Branch: branch(3)})
	w.Label("ann", 3, full)
	w.want(3, forge.Pending, "**Worse than before:**", "-20.0%", "**New image:** from `none` to `sim:2`, in `a`")
	w.wantMeasured("a 1", "a 2", "a 4")
	w.contains(fmt.Sprint(w.bot.Pulls().Pulls[0].Losses), "regression, median -20.0% over 3 points")

	// An entry that changes no fingerprint asks for new numbers.
	w.push(3, map[string]string{"configs/test-master.yaml": config("a", "none") + config("b", "none")})
	w.settle()
	w.wantMeasured("a 1", "a 2", "a 4")
}

// A trial never becomes official.
func TestLabelsChooseTheSweep(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann", Draft: true}, "a")
	w.Label("ann", 2, "sweep-enabled")
	w.want(2, forge.Pending, "marks the draft")
	w.wantMeasured()
	w.Ready("ann", 2)
	w.want(2, forge.Pending, "a trial that is never published", "would publish 0 points as measured here, and measure 3")
	w.wantMeasured("a 1")
	trial := w.runs()[0].ID
	if _, err := w.store.Decide(t.Context(), store.Decision{Dir: w.bot.queue.RunDir(trial), Standing: runfolder.Official}); err == nil {
		t.Error("a trial was published by hand")
	}
	w.say("wim", 2, "/stage-results", "needs the label of a full sweep")
	w.Label("ann", 2, full)
	w.want(2, forge.Failure, "all sweep labels but one")
	w.Unlabel("ann", 2, "sweep-enabled")
	w.commit(branch(2), nil)
	w.Git.Git("commit", "--amend", "--allow-empty", "-m", "Not yet [skip-sweep]")
	w.Pushed("ann", 2)
	w.say("wim", 2, fmt.Sprint("/reuse-sweep-run ", trial), "is a trial")
	w.want(2, forge.Pending, "lacks `[skip-sweep]`")
	w.wantMeasured()
	w.Merge("ada", 2, "squash")
	w.settle()
	w.wantMeasured("a 1", "a 2", "a 4")
	w.wantRuns("unofficial 1, official 3")
}

func TestReadLabels(t *testing.T) {
	for labels, want := range map[string]string{
		"bug":                                   "0 {false false false} {false false false false} 0",
		"Full-Sweep-Enabled all-evals":          "1 {false true false} {false true false false} 0",
		"sweep-enabled skip_queue ci-patchwork": "1 {true false false} {true false false false} 2",
		full + " evals-only engine-patch":       "1 {false true true} {false false true false} -1",
		full + "-no-canary agentx-fast":         "1 {false false true} {false false false true} 0",
		"non-canary-full-sweep-enabled ci-patchwork ci-patchwork-waived ci-checklist-complete": "1 {false false false} {false false false false} 1",
	} {
		w := readLabels(strings.Fields(labels))
		if got := fmt.Sprint(len(w.names), w.mode, w.scope, w.priority); got != want {
			t.Errorf("%s: got %s, want %s", labels, got, want)
		}
	}
}

// A push during a sweep, and a label's round trip. A change voids only its own points.
func TestASweepIsKeptReplacedAndCancelled(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a", "b")
	w.Label("ann", 2, full)
	task, wait := w.pause()
	w.Label("ann", 2, "skip_queue")
	w.mergeMain(2, map[string]string{"README.md": "news"})
	w.want(2, forge.Pending, "Wait for the sweep", "running, with 1 of 6 points", fmt.Sprint("(https://curves.test/runs/", task.Run))
	if task.Cancelled() || !task.Canary || !task.FailFast {
		t.Fatalf("a queue label and a merge of main left %+v, cancelled: %v", task, task.Cancelled())
	}
	w.push(2, map[string]string{"recipes/b.yaml": "args: [--tpot=5ms]\n"})
	w.settle()
	wait()
	w.settle()
	w.wantMeasured("a 1", "a 2", "a 4", "b 1", "b 2", "b 4")

	w.Unlabel("ann", 2, full)
	w.settle()
	w.Label("ann", 2, full)
	w.want(2, forge.Pending, "comments `/reuse-sweep-run`")
	w.wantRuns("unofficial 1, unofficial 6")

	w.push(2, map[string]string{"recipes/b.yaml": "args: [--tpot=6ms]\n"})
	_, wait = w.pause()
	w.want(2, forge.Pending, "3 results out of date", "b 32_8")
	w.Close("ann", 2)
	w.settle()
	wait()
	w.contains(w.comment(2), "Its sweeps are cancelled", "cancelled, with 4 of 6 points")
	w.wantMeasured("b 1")
	w.wantRuns("unofficial 1, unofficial 6, unofficial 4")
}

func TestFailedPointsAreTriedAgainOnlyWhenAsked(t *testing.T) {
	w := newWorld(t)
	w.runner.fails = []string{"a 4"}
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.Label("ann", 2, full)
	w.want(2, forge.Failure, "the author pushes a fix", "the engine exited")
	w.wantMeasured("a 1", "a 2", "a 4")
	w.push(2, map[string]string{"README.md": "more"})
	w.settle()
	w.wantMeasured()
	w.say("wim", 2, "/verify", "checked again")
	w.wantMeasured("a 4")

	w.Merge("ada", 2, "merge")
	w.settle()
	w.contains(w.comment(2), "published with points missing")
	w.runner.fails = nil
	w.say("wim", 2, "/verify", "checked again")
	w.contains(w.comment(2), "is published. It measured 1 of its 3 points after the merge")
	w.wantMeasured("a 4", "a 4")
	w.wantRuns("unofficial 2, unofficial 2, official 2, official 3")
}

// A merge with no reuse command, of which the bot hears nothing.
func TestAMergePublishesWhatHoldsAndMeasuresTheRest(t *testing.T) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		t.Run(method, func(t *testing.T) {
			w := swept(t)
			w.push(2, map[string]string{"README.md": "a second commit"})
			w.commit("main", map[string]string{"configs/test-master.yaml": config("a", "none") + config("b", "sim:2")})
			w.Merge("ada", 2, method)
			w.commit("main", map[string]string{"recipes/a.yaml": "args: [--tpot=9ms]\n"})
			w.Deliveries()
			w.bot = w.newBot()
			w.bot.Hint(All)
			w.settle()
			w.wantMeasured("b 1", "b 2", "b 4")
			w.wantRuns("unofficial 6, official 6")
			if method != "merge" {
				return
			}
			must(w.store.Decide(t.Context(), store.Decision{Dir: w.bot.queue.RunDir(w.runs()[1].ID), Standing: runfolder.Withdrawn}))
			w.bot.Hint(2)
			w.settle()
			w.wantRuns("unofficial 6, withdrawn 6")
			w.contains(w.comment(2), "is no longer official")
		})
	}
}

// Publishing waits for a pool, and for a token that has lost its access.
func TestAMergeIsPublishedOnceItCanBe(t *testing.T) {
	w := swept(t)
	w.Merge("ada", 2, "merge")
	w.Do(func() {
		w.Intercept = func(out http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(out, r) }
	})
	w.deliver(w.bot)
	if w.bot.Step(t.Context()) == nil {
		t.Error("a hidden pull request was no error")
	}
	w.Do(func() { w.Intercept = nil })
	for _, w.runner.down = range []bool{true, true, false} {
		w.Wait(time.Hour)
		w.bot.Hint(All)
		w.settle()
		if w.runner.down {
			w.contains(w.comment(2), "nothing is published", "no pool")
		}
	}
	w.wantRuns("unofficial 6, official 6")
}

func TestMergesFromBeforeTheBotAreHistory(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.Merge("ada", 2, "merge")
	w.Write("ada", 2, "comment", "/verify")
	w.dir = t.TempDir()
	w.bot = w.newBot()
	w.bot.Hint(All)
	w.settle()
	w.wantMeasured()
	if len(w.Notes(2, forgetest.BotLogin)) != 0 {
		t.Error("the bot wrote on an old pull request")
	}
}

func TestTheChangesOwnEditToASharedScriptVoidsItsPoints(t *testing.T) {
	w := swept(t)
	w.mergeMain(2, map[string]string{"benchmarks/other.sh": "echo 1\n"})
	w.settle()
	w.wantMeasured()
	w.push(2, map[string]string{"benchmarks/other.sh": "echo 2\n"})
	w.settle()
	w.wantMeasured("a 1", "a 2", "a 4", "b 1", "b 2", "b 4")
}

func TestAForkRunsOnlyAtTheCommitThatAWriterApproved(t *testing.T) {
	w := newWorld(t)
	waits := func(why string) {
		t.Helper()
		t.Log(why)
		w.want(2, forge.Pending, "reads the fork's commit `"+w.Head(2)[:9])
		w.wantMeasured()
	}
	relabel := func(by string) {
		w.Unlabel(by, 2, full)
		w.Label(by, 2, full)
	}
	w.propose(forgetest.Proposal{Number: 2, Author: "sam", Fork: true}, "a")
	w.Label("tim", 2, full)
	w.Label("wim", 2, "bug")
	waits("the sweep label is not a writer's")
	relabel("wim")
	w.push(2, map[string]string{"recipes/a.yaml": "args: [--tpot=7ms]\n"})
	waits("a push came before the bot looked")
	relabel("wim")
	late := w.Deliveries()
	w.bot.Hint(2)
	waits("no delivery has named the commit")
	for _, body := range late {
		must(0, w.bot.Receive(body))
	}
	w.want(2, forge.Pending, "would publish 0 points")
	w.wantMeasured("a 1", "a 2", "a 4")
	if run := w.runs()[0]; run.Commit != w.Head(2) {
		t.Errorf("the run is of %s", run.Commit)
	}
	w.say("sam", 2, "/reuse-sweep-run", "needs write permission")
	w.say("wim", 2, "/reuse-sweep-run", "will reuse")
	w.want(2, forge.Pending, "would publish 3 points")
	w.push(2, map[string]string{"recipes/a.yaml": "args: [--tpot=8ms]\n"})
	waits("the push is later")
}

func TestFaultsComeBeforeTheSweepAndTextStaysText(t *testing.T) {
	w := newWorld(t)
	w.propose(forgetest.Proposal{Number: 2, Author: "ann"}, "a")
	w.push(2, map[string]string{"recipes/a.yaml": "\"@ada </details>\\n/override 20 `x` <!-- [x](y)\": 1\n"})
	w.Label("ann", 2, full)
	w.want(2, forge.Failure, "The author fixes", "recipes/a.yaml:1")
	w.wantMeasured()
	for line := range strings.Lines(w.comment(2)) {
		for i, part := range strings.Split(line, "`") {
			if i%2 == 0 && (strings.Contains(part, "@") || strings.Contains(part, "/override") || strings.Contains(part, "[x]")) {
				t.Errorf("the change's text is not quoted in: %s", line)
			}
		}
	}
	if row := w.bot.Pulls().Pulls[0]; row.Move != "author" || row.Who[0] != "ann" || row.Status != forge.Failure {
		t.Errorf("the dashboard has %+v", row)
	}
}
