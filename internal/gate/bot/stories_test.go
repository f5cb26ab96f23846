//go:build upstream

package bot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

// These play five of upstream's pull requests on their real commits, with
// made-up measurements. The forge's clock is set to the day of each.

const pinned = "843c6254ff69b567f772f6a5fd97675af3d04431"

type story struct {
	*world
	number int
}

func newStory(t *testing.T, number int, base, head string) story {
	clone := os.Getenv("INFERSWEEP_UPSTREAM")
	if clone == "" {
		t.Fatal("set INFERSWEEP_UPSTREAM to a clone of SemiAnalysisAI/InferenceX with its refs/pull")
	}
	repo := gittest.New(t)
	objects := repo.Git("-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects") + "\n"
	repo.Write(map[string]string{".git/objects/info/alternates": objects})
	repo.Git("reset", "--hard", base)
	repo.Git("branch", branch(number), head)
	s := story{worldOf(t, repo), number}
	must(0, os.WriteFile(filepath.Join(string(s.bot.mirror), "objects/info/alternates"), []byte(objects), 0o644))
	s.Wait(must(time.Parse(time.RFC3339, repo.Git("log", "-1", "--format=%cI", head))).Sub(s.Now()))
	must(0, s.bot.journal.saveHeader(header{forgetest.Repository, s.Now(), s.Now()}))
	s.runner.ignoresRefusals = true
	t.Chdir(t.TempDir())
	s.Open(forgetest.Proposal{Number: number, Author: "ann", Branch: branch(number)})
	return s
}

func (s story) moveTo(base, head string) {
	s.Git.Git("checkout", "-q", "-B", branch(s.number), head)
	s.Git.Git("branch", "-f", "main", base)
	s.Pushed("ann", s.number)
}

// checks wants the statuses of some checks, as in "PASS 6 8, N/A 7".
func (s story) checks(wanted string) {
	s.Helper()
	comment := s.comment(s.number)
	for group := range strings.SplitSeq(wanted, ", ") {
		words := strings.Fields(group)
		for _, id := range words[1:] {
			_, rest, _ := strings.Cut(comment, " Check "+id+" (")
			if line, _, _ := strings.Cut(rest, "\n"); !strings.Contains(line, "): "+words[0]+" — ") {
				s.Errorf("want %s for Check %s (%.600s", words[0], id, rest)
			}
		}
	}
}

// sign has the first owner of the AMD catalog fill in the checklist, in a review.
func (s story) sign(detail string) (owner string) {
	o := owners{rules: parseOwners(s.Git.Git("show", "main:.github/CODEOWNERS"))}
	rule, _ := o.of("configs/amd-master.yaml")
	owner = rule.Owners[0]
	s.Do(func() { s.Roles[strings.ToLower(owner)] = "write" })
	text := strings.ReplaceAll(must(checks.Template(s.Context(), s.Git.Dir, "main")), "[ ]", "[x]")
	s.Write(owner, s.number, "review", strings.Replace(text, "Signed:", detail+"\n\nSigned:", 1))
	return owner
}

func (s story) fix() {
	s.Git.Git("checkout", "-q", branch(s.number))
	edit := must(changelog.Fix(s.Context(), changelog.Options{Dir: s.Git.Dir, BaseRef: "main", PR: s.number}))
	s.push(s.number, map[string]string{edit.File: edit.Text})
}

func (s story) measuredCount(want int) {
	s.Helper()
	if got := s.takeMeasured(); len(got) != want {
		s.Fatalf("measured %d points, want %d: %q\n%s", len(got), want, got, s.comment(s.number))
	}
}

// publish plays the story on from its label, until the sweep's points are official.
func (s story) publish(points, evals int) {
	s.Helper()
	s.simulateSrtSlurm()
	s.Label("ann", s.number, full)
	s.settle()
	s.measuredCount(evals)
	s.contains(s.comment(s.number), fmt.Sprintf(" of %d points", points+evals))
	s.say("ada", s.number, "/reuse-sweep-run", "will reuse")
	s.contains(s.comment(s.number), "The results are simulated")
	s.Merge("ada", s.number, "merge")
	s.settle()
	// A crowded machine may make a point suspect.
	if runs := s.runs(); len(runs) != 2 || runs[1].Standing != "official" || runs[1].Valid+runs[1].Suspect != points {
		s.Errorf("want %d official points, got %+v", points, runs)
	}
}

func TestStoryTheStraightPath(t *testing.T) {
	s := newStory(t, 2201, "a9e8ce1d720d9a694dc55b2f03dbc716cc3c8056", "87a228c084b8ab6acc9305b83ba9382af10e42ec")
	s.Elsewhere = map[string]string{"sgl-project/sglang#31258": "+SGLANG_MAMBA_SSM_DTYPE=bfloat16"}
	s.want(2201, forge.Pending, "`qwen3.5-fp4-mi355x-sglang`, `qwen3.5-fp4-mi355x-sglang-mtp`", "**New image:** from `lmsysorg/", "19 rows at `1k1k`, 19 rows at `8k1k`, 4 evals",
		"**Who can sign** for `configs/amd-master.yaml`", "adds the label `"+full, "qwen3.5_fp4_mi355x_mtp.sh:68")
	s.checks("PASS 6 8 9 10 20, N/A 7 11 12, HUMAN 3")
	s.Label("ann", 2201, full)
	s.settle()
	s.measuredCount(42)
	s.say("wim", 2201, "/reuse-sweep-run", fmt.Sprint("run ", s.runs()[0].ID), "87a228c")
	owner := s.sign("The recipe is sgl-project/sglang#31258.")
	s.want(2201, forge.Pending, "answers Check 3,", "0.9700", "0.94")
	s.checks("PASS 0 1 2 4 5, HUMAN 3")
	s.say(owner, 2201, "/accept 3 the cookbook has the major flags", "is settled")
	s.want(2201, forge.Success)

	s.moveTo("3e513b361a696438ccb6ae8e8a0136e099a695db", "20060f503bcd3cd007826cb99df3daac2079c091")
	s.want(2201, forge.Failure, "perf-changelog.yaml:4836", "benchmark_lib.sh", "and refused by Check 5")
	s.checks("FAIL 20, PASS 1")
	s.fix()
	s.want(2201, forge.Failure, "given at `87a228c08`, and refused by Check 5")
	s.checks("PASS 0 1 2 3 4 20, FAIL 5") // that base has reworded two items of the checklist
	s.measuredCount(0)

	s.commit("main", map[string]string{"docs/PR_REVIEW_CHECKLIST.md": s.Git.Git("show", pinned+":docs/PR_REVIEW_CHECKLIST.md")})
	s.bot.Hint(All)
	s.want(2201, forge.Failure, "deprecat", "append-only")
	s.checks("FAIL 5")
}

func TestStoryTwoSpacesAndANewCheckpoint(t *testing.T) {
	const base, rows = "3e513b361a696438ccb6ae8e8a0136e099a695db", "4 rows at `8k1k`, 4 evals"
	s := newStory(t, 2238, base, "9af6bf52ff6380dba4aa02a8f2d9f66596b43511")
	s.want(2238, forge.Failure, rows, "perf-changelog.yaml:4862", "255901", "changelog fix", "from `nvidia/Qwen3.5-397B-A17B-NVFP4` to `nvidia/Qwen3.5-397B-A17B-NVFP4-V2`")
	s.checks("FAIL 20, PASS 6 8 10, N/A 3 9 11 12")
	s.fix()
	s.settle()
	s.checks("PASS 20")
	s.moveTo(base, "38d77d67b74131d77a2ec4ffeda6f200820a1bbf")
	s.want(2238, forge.Failure, rows)
	s.moveTo("4830e334fd4c7e3bf721fa39900644c6f300cd82", "c40bf6aac97ff1ace6d748c9dae53e99240a158e")
	s.settle()
	s.checks("PASS 20")
	s.contains(s.comment(2238), rows, "runners/launch_gb300-nv.sh:86", "qwen3.5-fp4-gb300-dynamo-trt-mtp", "sglang-agentic-agg", "sglang-agentic-disagg")
	s.publish(10, 4)
}

func TestStoryARerunWithADeadLink(t *testing.T) {
	const base = "e275f568f8ed60b40700fb66bbcd07708ab31d70"
	s := newStory(t, 2474, base, "6fc814e37262f11ccfa7a18a0bddd6f1d97d6c9f")
	s.want(2474, forge.Failure, "perf-changelog.yaml:5382", "pull/2474", "2 faults")
	s.moveTo(base, "fbb2643dc32b5e5a482fa93a3d9f11ecc0464175")
	s.want(2474, forge.Failure, "Next, for `fbb2643dc`", "FAIL — 1 fault", "9 rows at `agentic`", "3.39", "thinking_on", "qwen3.5_mtp.yaml")
	s.checks("N/A 2 3 6 12, PASS 7 8 9 10 11")
	s.fix()
	s.publish(9, 8) // the planner of that day gave such rows no evals, and the pinned one does
}

func TestStoryABadMerge(t *testing.T) {
	const rows = "8 rows at `agentic`, 1 eval"
	s := newStory(t, 2705, "e944302e8d373a52231eefe63cd5f0a16127078c", "678bb8bc82d19c4db5f70738dca338506655d853")
	s.want(2705, forge.Failure, rows, "perf-changelog.yaml:6290", "2.49", "dsv4_fp4_mi355x_sglang_mtp.sh:194")
	s.checks("FAIL 20, PASS 6 7 8 9 10 11, HUMAN 3")
	s.moveTo("de871da96f061b097fef318489462a958240917a", "5af5b42dfa4c57d20fd243dd000fec9fc51587e2")
	s.want(2705, forge.Failure, rows, "perf-changelog.yaml:6301")
	s.fix()
	s.Label("ann", 2705, full)
	task, wait := s.pause()
	s.Close("ann", 2705)
	s.settle()
	wait()
	s.bot.Hint(2705)
	s.settle()
	s.measuredCount(1)
	s.checks("PASS 20")
	if runs := s.standings(); !strings.HasPrefix(runs, "unofficial") || strings.Count(s.comment(2705), fmt.Sprint("[Speed](https://curves.test/inference?unofficialRun=", task.Run)) != 1 {
		t.Errorf("the runs are %q, and the comment is:\n%s", runs, s.comment(2705))
	}
}

func TestStoryAMovingTarget(t *testing.T) {
	const script = "benchmarks/single_node/fixed_seq_len/qwen3.5_fp4_mi355x.sh"
	s := newStory(t, 2639, "cbfb4a9d6e2212f5eb391b4a2b1e6b6fcc905c75", "cbfb4a9d6e2212f5eb391b4a2b1e6b6fcc905c75")
	// First, official curves of the base to compare with.
	s.Git.Git("checkout", "-q", branch(2639))
	edit := must(changelog.Add(s.Context(), changelog.Options{Dir: s.Git.Dir, BaseRef: "main"}, changelog.Entry{
		ConfigKeys: []string{"qwen3.5-fp4-mi355x-sglang", "qwen3.5-fp4-mi355x-sglang-mtp"}, Description: []string{"Again"},
	}))
	s.push(2639, map[string]string{edit.File: edit.Text})
	s.Merge("ada", 2639, "merge")
	s.settle()
	s.measuredCount(23)
	s.Git.Git("reset", "--hard", "cbfb4a9d6e2212f5eb391b4a2b1e6b6fcc905c75")

	s.number, s.runner.tokPerGPU = 2640, 110
	s.Git.Git("branch", branch(2640), "2ea28826c0001afd97b8f5628c9de045b4c59440")
	image := s.Git.Git("grep", "-h", "-m1", "image: .*20260818", branch(2640), "--", "configs/amd-master.yaml")
	s.Open(forgetest.Proposal{Number: 2640, Author: "ann", Branch: branch(2640), Body: "Bump the " + strings.Replace(image, "20260818", "20260817", 1)})
	s.Ready("ann", 2640)
	s.Label("ann", 2640, "bug")
	s.want(2640, forge.Pending, "19 rows at `8k1k`, 4 evals", "qwen3.5_fp4_mi355x.sh:46", "--kv-cache-dtype fp8_e4m3", "20260817")
	s.checks("PASS 6 7 8 9 10 20, N/A 11 12, HUMAN 3")
	s.Label("ann", 2640, full)
	s.want(2640, forge.Pending, "+10.0%", "| --kv-cache-dtype | ")
	s.measuredCount(23)
	s.say("ann", 2640, "/reuse-sweep-run", "will reuse")

	s.Git.Git("checkout", "-q", branch(2640))
	s.Unlabel("ann", 2640, full)
	s.push(2640, map[string]string{script: strings.Replace(s.read(script), "fp8_e4m3", "fp8_e5m2", 1)})
	s.settle()
	s.checks("FAIL 1")
	s.contains(s.comment(2640), "out of date", "qwen3.5-fp4-mi355x-sglang 8k1k")
	s.Label("ann", 2640, full)
	s.settle()
	if got := s.takeMeasured(); len(got) == 0 || slices.ContainsFunc(got, func(name string) bool { return strings.Contains(name, "-mtp") }) {
		t.Fatalf("a change to one script measured %q", got)
	}

	s.Elsewhere = map[string]string{"sgl-project/sglang#31737": "+--kv-cache-dtype"}
	s.sign("The recipe is sgl-project/sglang#31737.\n\n/accept 3 it has the major flags")
	s.want(2640, forge.Success)
	s.mergeMain(2640, map[string]string{"NEWS.md": "unrelated"})
	s.want(2640, forge.Success, "and it stands")
	run := s.runs()[2].ID
	for range 2 {
		s.say("ada", 2640, fmt.Sprint("/stage-results ", run), "is staged")
	}
	s.wantRuns("official 19, unofficial 19, staged 19")
	s.say("ada", 2640, fmt.Sprint("/reuse-sweep-run ", run), "will reuse")
	s.Merge("ada", 2640, "merge")
	s.settle()
	s.measuredCount(0)
	s.wantRuns("official 19, unofficial 19, staged 19, official 19")
}
