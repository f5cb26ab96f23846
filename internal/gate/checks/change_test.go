package checks_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

const (
	changelog = "perf-changelog.yaml"
	patchLine = "sed -i s/a/b/ /sgl-workspace/a.py\n"
	waiver    = "## What is patched\nm_fp8_h200.sh\n## Why\nIt crashes: https://example.com/o/r/issues/1\n## Removal\nWith v2.\n"
)

var bump = files{sample.Master: sample.Config("c", sample.Fixed, "v1-20260101", "v1-20260202"), changelog: sample.Entry("c")}

func TestChanges(t *testing.T) {
	testbed.Slow(t)
	const appendOnly = "  append-only: true\n"
	more, plain := sample.Config("c", sample.Fixed, "[4, 32]", "[4, 32, 64]"), sample.Serve+"\n"+sample.Client+"\n"
	two := sample.Config("c", sample.Fixed) + sample.Config("d", sample.Fixed, "tp: 8", "tp: 4")
	const helper, calls = "benchmarks/helper.sh", "source benchmarks/helper.sh\n"
	reading := func(setting string) files {
		all := ours(sample.Fixed, "engine: sim\n"+setting)
		all["data/f"] = "one"
		return all
	}
	edited := files{"data/f": "two"}
	const golden = "golden_al_distribution/m_mtp.yaml"
	forced := ours(sample.Agentic, "engine: sglang\nargs: [--speculative-num-steps=3]")
	for _, tc := range []struct {
		name       string
		base, head files
		id         int
		status     review.Status
		text       string
	}{
		{"a bump with no entry", nil, files{sample.Master: bump[sample.Master]}, 21, fail, "`c` unmeasured-change"},
		{"an entry for another config", files{sample.Master: two}, files{sample.Master: strings.Replace(two, "v1-", "v2-", 1), changelog: sample.Entry("d")}, 21, fail, "`c`"},
		{"an entry over no change", nil, files{changelog: sample.Entry("c")}, 21, pass, "unchanged-config"},
		{"an entry names another image", nil, files{changelog: strings.Replace(sample.Entry("c"), "Next", "Use lmsysorg/sglang:v9", 1)}, 18, pass, "stale-entry v9"},
		{"a bump says from what to what", nil, bump, 21, pass, "v1-20260101 v1-20260202"},
		{"a comment needs no entry", nil, files{sample.FixedScript: "# new\n" + plain}, 21, pass, ""},
		{"nor does a point taken away", nil, files{sample.Master: sample.Config("c", sample.Fixed, "[4, 32]", "[4]")}, 21, pass, ""},
		{"a flag does", nil, files{sample.FixedScript: sample.Serve + " --fast\n" + sample.Client + "\n"}, 21, fail, sample.FixedScript + ":1"},
		{"nor does another spelling in our recipe", ours(sample.Fixed, "args: [--page-size=2, --fast]"), ours(sample.Fixed, "args: [--fast, [--page-size, '2']]"), 21, pass, ""},
		{"another value there does", ours(sample.Fixed, "args: [--page-size=2]"), ours(sample.Fixed, "args: [--page-size=4]"), 21, fail, "recipes/c.yaml:1"},
		{"so do other prompts", reading("bench: {dataset-path: data/f}"), edited, 21, fail, "data/f unmeasured-change"},
		{"unless an entry names their config", reading("bench: {dataset-path: data/f}"), files{"data/f": "two", changelog: sample.Entry("c")}, 21, pass, ""},
		{"so does a file that the launch names", reading("args: [--chat-template=./data/f]"), edited, 21, fail, "data/f"},
		{"or that the eval names", reading("eval: {task: [ask, data/f]}"), edited, 21, fail, "data/f"},
		{"or a file of its tokenizer", reading("bench: {tokenizer: data}"), edited, 21, fail, "data/f"},
		{"so does its golden acceptance length", forced, files{golden: "model: {thinking_on: {2: 2.5, 3: 3.5}}\n"}, 21, fail, golden},
		{"another length of that curve does not", forced, files{golden: "model: {thinking_on: {2: 2.9, 3: 3.0}}\n"}, 21, review.NotApplicable, ""},
		{"a file that no recipe reads does not", reading("args: [--log-file=data/f]"), edited, 21, review.NotApplicable, ""},
		{"appended, with other prompts", reading("bench: {dataset-path: data/f}"), files{"data/f": "two", sample.Master: more, changelog: sample.Entry("c", appendOnly)}, 12, fail, "data/f"},
		{"another config's branch", files{sample.Master: two}, files{sample.FixedScript: "[ $TP = 4 ] && export A=1\n" + plain, changelog: sample.Entry("d")}, 21, human, "`c`"},
		{"a launcher reaches others", files{sample.Master: two}, files{"runners/launch_h200-a.sh": "srun -N1 bash \"$SCRIPT\"\n", changelog: sample.Entry("c")}, 21, pass, "shared-file `d`"},
		{"a helper of many answers only for its new lines",
			files{sample.Master: sample.Config("c", sample.Fixed) + sample.Config("d", sample.MTP), helper: ":\n", sample.FixedScript: calls + patchLine, sample.MTPScript: calls},
			files{helper: "export A=1\n"}, 10, pass, ""},
		{"a patch in a shared file", nil, files{"benchmarks/benchmark_lib.sh": "fix() {\n" + patchLine + "}\n"}, 10, fail, "benchmark_lib.sh:2"},
		{"a change cannot loosen the policy", nil, files{sample.FixedScript: patchLine, "infersweep.yaml": "review: {upstream: false}\n"}, 10, fail, ""},
		{"a waiver leaves a question", nil, files{sample.FixedScript: patchLine, "docs/waiver/2.md": waiver}, 10, human, ""},
		{"another change's waiver", nil, files{sample.FixedScript: patchLine, "docs/waiver/3.md": waiver}, 10, fail, "docs/waiver/2.md"},
		{"half a waiver", nil, files{sample.FixedScript: patchLine, "docs/waiver/2.md": "## What is patched\n"}, 10, fail, "removal"},
		{"an old waiver covers the old patch", files{sample.FixedScript: patchLine, "docs/waiver/1.md": waiver}, bump, 10, human, ""},
		{"and no new one", files{"docs/waiver/1.md": waiver}, files{sample.FixedScript: patchLine}, 10, fail, ""},
		{"appended points", nil, files{sample.Master: more, changelog: sample.Entry("c", appendOnly)}, 12, pass, ""},
		{"appended on another image", nil, files{sample.Master: strings.Replace(more, "v1-", "v2-", 1), changelog: sample.Entry("c", appendOnly)}, 12, fail, ""},
		{"appended with an edit", nil, files{sample.Master: more, sample.FixedScript: "export A=1\n" + plain, changelog: sample.Entry("c", appendOnly)}, 12, human, "A=1"},
		{"appended, which resizes our launch", ours(sample.Fixed, "args: ['--max-running-requests=${max_conc}']"), files{sample.Master: more, changelog: sample.Entry("c", appendOnly)}, 12, fail, "max_conc"},
		{"a second changelog hides nothing", nil, files{sample.Master: bump[sample.Master], changelog: sample.Entry("c"), "perf-changelog.yml": sample.FirstEntry}, 20, fail, "unread-file"},
		{"nor does a master file that is not read", nil, files{"configs/amd_master.yml": sample.Config("d", sample.Fixed)}, 20, fail, "amd_master.yml"},
		{"nor do second settings", files{"infersweep.yaml": ""}, files{"infersweep.yml": "review: {upstream: false}\n"}, 20, fail, "infersweep.yml"},
		{"a new config in a .yml file needs an entry", nil, files{"configs/amd-master.yml": sample.Config("d", sample.Fixed, "tp: 8", "tp: 4")}, 21, fail, "`d`"},
		{"the policy may be in a .yml file", files{"infersweep.yml": "review: {images: {sglang: [acme/]}}\n"}, bump, 6, fail, "acme/"},
		{"history is edited", nil, files{changelog: strings.Replace(sample.Entry("c"), "First", "1st", 1)}, 20, fail, changelog + ":"},
		{"the change breaks the catalog", nil, files{sample.Master: sample.Config("c", sample.Fixed, "tp: 8", "tp: x"), changelog: sample.Entry("c")}, 20, fail, "bad-catalog"},
		{"it extends the schema", nil, files{sample.Master: sample.Config("c", sample.MTP, "mtp", "new"), changelog: sample.Entry("c"), "utils/matrix_logic/validation.py": ""}, 20, human, "new-schema"},
		{"it was broken before", files{sample.Master: sample.Config("c", sample.Fixed, "tp: 8", "tp: x")}, files{changelog: sample.Entry("c")}, 20, human, "old-catalog"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			expect(t, judge(t, sample.Commits(t, tc.base, tc.head), review.Options{PR: 2}), tc.id, tc.status, strings.Fields(tc.text)...)
		})
	}
}

func TestNothingIsExecuted(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "mark")
	repo := sample.Commits(t, nil, files{sample.FixedScript: fmt.Sprintf("touch %s; X=$(touch %[1]s); eval `touch %[1]s`\n", mark)})
	judge(t, repo, review.Options{})
	if _, err := os.Stat(mark); err == nil {
		t.Error("the script ran")
	}
}

func TestAFileThatGitCannotGiveIsNoVerdict(t *testing.T) {
	repo := sample.Commits(t, nil, bump)
	id := strings.TrimSpace(repo.Git("rev-parse", "HEAD:"+sample.FixedScript))
	if err := os.Remove(filepath.Join(repo.Dir, ".git", "objects", id[:2], id[2:])); err != nil {
		t.Fatal(err)
	}
	if r, err := checks.Review(t.Context(), review.Options{Dir: repo.Dir, BaseRef: "base", HeadRef: "head"}); err == nil {
		t.Errorf("got the verdict %s", r.Verdict)
	}
}

func TestADecisionLapsesWithItsFindings(t *testing.T) {
	testbed.Slow(t)
	repo := sample.Commits(t, files{sample.FixedScript: patchLine}, bump)
	r := judge(t, repo, review.Options{})
	decision := review.Settlement{Check: 10, Digest: r.Check(10).Digest, By: "admin", Reason: "known"}
	if !r.Check(10).Evidence[0].Inherited || r.Settle(decision) {
		t.Errorf("an inherited failure is not marked, or was settled without an override:\n%s", r.Text(false))
	}
	decision.Override = true
	repo.Commit("moved", files{sample.FixedScript: "# a comment\n" + patchLine})
	if r = judge(t, repo, review.Options{}); !r.Settle(decision) || !strings.Contains(r.Markdown(), "overridden by `admin`") {
		t.Error("the decision lapsed when its line moved")
	}
	repo.Commit("other", files{sample.FixedScript: strings.Replace(patchLine, "s/a/b/", "s/a/c/", 1)})
	if judge(t, repo, review.Options{}).Settle(decision) {
		t.Error("the decision holds for another patch")
	}
}

func TestSignOff(t *testing.T) {
	testbed.Slow(t)
	const items = "- [ ] Checked that the code is of good quality and easy to read.\n- [ ] Checked that the change does not patch the engine.\n" +
		"- [ ] Checked that append-only keeps the old points.\n- [ ] Gave reasons for any exception.\n\nAdditional detail section:\n"
	ticked, link := strings.ReplaceAll(items, "[ ]", "[x]"), "sgl-project/sglang#7"
	repo := sample.Commits(t, files{"docs/PR_REVIEW_CHECKLIST.md": "```\n" + items + "```\n"}, bump)
	forge := func(covered bool, reuse *review.Reuse) *review.Forge {
		return &review.Forge{
			Author: "author", Reuse: reuse,
			Owners: func(path string) review.Ownership {
				return review.Ownership{File: "CODEOWNERS", Line: 1, Owners: []string{"@owner"}, Covered: covered || path != sample.Master}
			},
			Linked: func(_ string, number int) (review.Linked, error) {
				return review.Linked{Merged: number == 7}, map[int]error{9: errors.New("down")}[number]
			},
		}
	}
	signed := func(text string, f *review.Forge) *review.Report {
		return judge(t, repo, review.Options{SignOff: &review.SignOff{Signer: "signer", Text: text}, Forge: f})
	}
	good := forge(true, &review.Reuse{By: "owner", RunID: 5})
	r := signed(ticked+link, good)
	for id, status := range map[int]review.Status{0: pass, 1: fail, 2: fail, 3: human, 4: pass, 5: pass} {
		expect(t, r, id, status)
	}
	r = signed(strings.Replace(ticked, "- [x] Checked that the code", "> - [x] Checked that the code", 1), forge(false, nil))
	expect(t, r, 0, fail, sample.Master, "@owner")
	expect(t, r, 3, fail, "no-recipe-link")
	expect(t, r, 4, fail, "no-reuse-command")
	expect(t, r, 5, fail, "missing-item", "good quality")
	expect(t, signed(ticked+"sgl-project/sglang#8", good), 3, fail, "unmerged-recipe")
	expect(t, signed(ticked+"sgl-project/sglang#9", good), 3, human, "unread-link")
	untick := func(words string) string {
		return strings.Replace(ticked, "[x] Checked that "+words, "[ ] Checked that "+words, 1)
	}
	expect(t, signed(untick("append"), good), 5, pass)
	expect(t, signed(untick("the change"), good), 5, fail, "unticked-item")
	expect(t, signed(untick("the change")+"It needs one.", good), 5, human, "unticked-item")
	if text, err := checks.Template(t.Context(), repo.Dir, "base"); text != items {
		t.Errorf("the template is %q: %v", text, err)
	}
}

func TestPublishedRecipesOfVLLM(t *testing.T) {
	repo := sample.Commits(t, nil, files{
		sample.Master: sample.Config("c", sample.Fixed, "framework: sglang", "framework: vllm"), changelog: sample.Entry("c"),
		sample.FixedScript: "vllm serve \"$MODEL\" --kv_cache_dtype=fp8_e4m3 --max-num-seqs 4\n",
	})
	for args, want := range map[string]review.Status{"[--kv-cache-dtype, fp8]": pass, "[--kv-cache-dtype, nvfp4]": fail, "[]": human} {
		recipes := sample.Folder(t, files{"models/org/model.yaml": "meta: {hardware: {h200: verified}}\nmodel: {model_id: org/model}\ncompatible_strategies: [single_node_tp]\nhardware_overrides: {h200: {extra_args: " + args + "}}\n"})
		expect(t, judge(t, repo, review.Options{Recipes: recipes, SignOff: &review.SignOff{Text: "Additional detail section: https://recipes.vllm.ai/org/model"}}), 3, want)
	}
}

func TestDescription(t *testing.T) {
	o := review.Options{Description: "From `v1-20260101` to lmsysorg/sglang:v1-20260201."}
	expect(t, judge(t, sample.Commits(t, nil, bump), o), 15, pass, "v1-20260201", "v1-20260202")
	expect(t, judge(t, sample.Commits(t, files{"infersweep.yaml": "review: {blocking: [15]}\n"}, bump), o), 15, fail)
}

func TestTextOfTheChangeStaysText(t *testing.T) {
	testbed.Slow(t)
	var many strings.Builder
	for i := range 400 {
		fmt.Fprintf(&many, "sed -i s/a/b/ '/sgl-workspace/%d ` @all <!-- [x](y) #1\n/override 10 %s'\n", i, strings.Repeat("x", 150))
	}
	text := audit(t, sample.Checkout(script(many.String()))).Markdown()
	outside := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(text, "")
	if len(text) > review.MaxMarkdown || !strings.Contains(text, "@all") || strings.Contains(text, "<!--") ||
		slices.ContainsFunc([]string{"@", "](", "#1", "/override", "`"}, func(mark string) bool { return strings.Contains(outside, mark) }) {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}
