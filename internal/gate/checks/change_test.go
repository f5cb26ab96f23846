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
)

const (
	changelog = "perf-changelog.yaml"
	patchLine = "sed -i s/a/b/ /sgl-workspace/a.py\n"
	waiver    = "## What is patched\nm_fp8_h200.sh\n## Why\nIt crashes: https://example.com/o/r/issues/1\n## Removal\nWith v2.\n"
)

var bump = files{master: config("c", fixedLane, "v1-20260101", "v1-20260202"), changelog: entry("c")}

func TestChanges(t *testing.T) {
	const appendOnly = "  append-only: true\n"
	more, plain := config("c", fixedLane, "[4, 32]", "[4, 32, 64]"), serve+"\n"+client+"\n"
	two := config("c", fixedLane) + config("d", fixedLane, "tp: 8", "tp: 4")
	const helper, calls = "benchmarks/helper.sh", "source benchmarks/helper.sh\n"
	for _, tc := range []struct {
		name       string
		base, head files
		id         int
		status     review.Status
		text       string
	}{
		{"V1: a bump with no entry", nil, files{master: bump[master]}, 21, fail, "`c` unmeasured-change"},
		{"V1: an entry for another config", files{master: two}, files{master: strings.Replace(two, "v1-", "v2-", 1), changelog: entry("d")}, 21, fail, "`c`"},
		{"V1: an entry over no change", nil, files{changelog: entry("c")}, 21, pass, "unchanged-config"},
		{"V1: an entry names another image", nil, files{changelog: strings.Replace(entry("c"), "Next", "Use lmsysorg/sglang:v9", 1)}, 18, pass, "stale-entry v9"},
		{"a bump says from what to what", nil, bump, 21, pass, "v1-20260101 v1-20260202"},
		{"a comment needs no entry", nil, files{fixedScript: "# new\n" + plain}, 21, pass, ""},
		{"nor does a point taken away", nil, files{master: config("c", fixedLane, "[4, 32]", "[4]")}, 21, pass, ""},
		{"a flag does", nil, files{fixedScript: serve + " --fast\n" + client + "\n"}, 21, fail, fixedScript + ":1"},
		{"another config's branch", files{master: two}, files{fixedScript: "[ $TP = 4 ] && export A=1\n" + plain, changelog: entry("d")}, 21, human, "`c`"},
		{"a launcher reaches others", files{master: two}, files{"runners/launch_h200-a.sh": "srun -N1 bash \"$SCRIPT\"\n", changelog: entry("c")}, 21, pass, "shared-file `d`"},
		{"a helper of many answers only for its new lines",
			files{master: config("c", fixedLane) + config("d", mtpLane), helper: ":\n", fixedScript: calls + patchLine, mtpScript: calls},
			files{helper: "export A=1\n"}, 10, pass, ""},
		{"a patch in a shared file", nil, files{"benchmarks/benchmark_lib.sh": "fix() {\n" + patchLine + "}\n"}, 10, fail, "benchmark_lib.sh:2"},
		{"a change cannot loosen the policy", nil, files{fixedScript: patchLine, "infersweep.yaml": "review: {upstream: false}\n"}, 10, fail, ""},
		{"a waiver leaves a question", nil, files{fixedScript: patchLine, "docs/waiver/2.md": waiver}, 10, human, ""},
		{"another change's waiver", nil, files{fixedScript: patchLine, "docs/waiver/3.md": waiver}, 10, fail, "docs/waiver/2.md"},
		{"half a waiver", nil, files{fixedScript: patchLine, "docs/waiver/2.md": "## What is patched\n"}, 10, fail, "removal"},
		{"an old waiver covers the old patch", files{fixedScript: patchLine, "docs/waiver/1.md": waiver}, bump, 10, human, ""},
		{"and no new one", files{"docs/waiver/1.md": waiver}, files{fixedScript: patchLine}, 10, fail, ""},
		{"appended points", nil, files{master: more, changelog: entry("c", appendOnly)}, 12, pass, ""},
		{"appended on another image", nil, files{master: strings.Replace(more, "v1-", "v2-", 1), changelog: entry("c", appendOnly)}, 12, fail, ""},
		{"appended with an edit", nil, files{master: more, fixedScript: "export A=1\n" + plain, changelog: entry("c", appendOnly)}, 12, human, "A=1"},
		{"appended, which resizes our launch", ours(fixedLane, "args: ['--max-running-requests=${max_conc}']"), files{master: more, changelog: entry("c", appendOnly)}, 12, fail, "max_conc"},
		{"a second changelog hides nothing", nil, files{master: bump[master], changelog: entry("c"), "perf-changelog.yml": firstEntry}, 20, fail, "unread-file"},
		{"nor does a master file that is not read", nil, files{"configs/amd_master.yml": config("d", fixedLane)}, 20, fail, "amd_master.yml"},
		{"nor do second settings", files{"infersweep.yaml": ""}, files{"infersweep.yml": "review: {upstream: false}\n"}, 20, fail, "infersweep.yml"},
		{"a new config in a .yml file needs an entry", nil, files{"configs/amd-master.yml": config("d", fixedLane, "tp: 8", "tp: 4")}, 21, fail, "`d`"},
		{"the policy may be in a .yml file", files{"infersweep.yml": "review: {images: {sglang: [acme/]}}\n"}, bump, 6, fail, "acme/"},
		{"history is edited", nil, files{changelog: strings.Replace(entry("c"), "First", "1st", 1)}, 20, fail, changelog + ":"},
		{"the change breaks the catalog", nil, files{master: config("c", fixedLane, "tp: 8", "tp: x"), changelog: entry("c")}, 20, fail, "bad-catalog"},
		{"it extends the schema", nil, files{master: config("c", mtpLane, "mtp", "new"), changelog: entry("c"), "utils/matrix_logic/validation.py": ""}, 20, human, "new-schema"},
		{"it was broken before", files{master: config("c", fixedLane, "tp: 8", "tp: x")}, files{changelog: entry("c")}, 20, human, "old-catalog"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			expect(t, judge(t, commits(t, tc.base, tc.head), review.Options{PR: 2}), tc.id, tc.status, strings.Fields(tc.text)...)
		})
	}
}

func TestNothingIsExecuted(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "mark")
	repo := commits(t, nil, files{fixedScript: fmt.Sprintf("touch %s; X=$(touch %[1]s); eval `touch %[1]s`\n", mark)})
	judge(t, repo, review.Options{})
	if _, err := os.Stat(mark); err == nil {
		t.Error("the script ran")
	}
}

func TestAFileThatGitCannotGiveIsNoVerdict(t *testing.T) {
	repo := commits(t, nil, bump)
	id := strings.TrimSpace(repo.Git("rev-parse", "HEAD:"+fixedScript))
	if err := os.Remove(filepath.Join(repo.Dir, ".git", "objects", id[:2], id[2:])); err != nil {
		t.Fatal(err)
	}
	if r, err := checks.Review(t.Context(), review.Options{Dir: repo.Dir, BaseRef: "base", HeadRef: "head"}); err == nil {
		t.Errorf("got the verdict %s", r.Verdict)
	}
}

func TestADecisionLapsesWithItsFindings(t *testing.T) {
	repo := commits(t, files{fixedScript: patchLine}, bump)
	r := judge(t, repo, review.Options{})
	decision := review.Settlement{Check: 10, Digest: r.Check(10).Digest, By: "admin", Reason: "known"}
	if !r.Check(10).Evidence[0].Inherited || r.Settle(decision) {
		t.Errorf("an inherited failure is not marked, or was settled without an override:\n%s", r.Text(false))
	}
	decision.Override = true
	repo.Commit("moved", files{fixedScript: "# a comment\n" + patchLine})
	if r = judge(t, repo, review.Options{}); !r.Settle(decision) || !strings.Contains(r.Markdown(), "overridden by `admin`") {
		t.Error("the decision lapsed when its line moved")
	}
	repo.Commit("other", files{fixedScript: strings.Replace(patchLine, "s/a/b/", "s/a/c/", 1)})
	if judge(t, repo, review.Options{}).Settle(decision) {
		t.Error("the decision holds for another patch")
	}
}

func TestSignOff(t *testing.T) {
	const items = "- [ ] Checked that the code is of good quality and easy to read.\n- [ ] Checked that the change does not patch the engine.\n" +
		"- [ ] Checked that append-only keeps the old points.\n- [ ] Gave reasons for any exception.\n\nAdditional detail section:\n"
	ticked, link := strings.ReplaceAll(items, "[ ]", "[x]"), "sgl-project/sglang#7"
	repo := commits(t, files{"docs/PR_REVIEW_CHECKLIST.md": "```\n" + items + "```\n"}, bump)
	forge := func(covered bool, reuse *review.Reuse) *review.Forge {
		return &review.Forge{
			Author: "author", Reuse: reuse,
			Owners: func(path string) review.Ownership {
				return review.Ownership{File: "CODEOWNERS", Line: 1, Owners: []string{"@owner"}, Covered: covered || path != master}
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
	expect(t, r, 0, fail, master, "@owner")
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
	repo := commits(t, nil, files{
		master: config("c", fixedLane, "framework: sglang", "framework: vllm"), changelog: entry("c"),
		fixedScript: "vllm serve \"$MODEL\" --kv_cache_dtype=fp8_e4m3 --max-num-seqs 4\n",
	})
	for args, want := range map[string]review.Status{"[--kv-cache-dtype, fp8]": pass, "[--kv-cache-dtype, nvfp4]": fail, "[]": human} {
		recipes := folder(t, files{"models/org/model.yaml": "meta: {hardware: {h200: verified}}\nmodel: {model_id: org/model}\ncompatible_strategies: [single_node_tp]\nhardware_overrides: {h200: {extra_args: " + args + "}}\n"})
		expect(t, judge(t, repo, review.Options{Recipes: recipes, SignOff: &review.SignOff{Text: "Additional detail section: https://recipes.vllm.ai/org/model"}}), 3, want)
	}
}

func TestDescription(t *testing.T) {
	o := review.Options{Description: "From `v1-20260101` to lmsysorg/sglang:v1-20260201."}
	expect(t, judge(t, commits(t, nil, bump), o), 15, pass, "v1-20260201", "v1-20260202")
	expect(t, judge(t, commits(t, files{"infersweep.yaml": "review: {blocking: [15]}\n"}, bump), o), 15, fail)
}

func TestTextOfTheChangeStaysText(t *testing.T) {
	var many strings.Builder
	for i := range 400 {
		fmt.Fprintf(&many, "sed -i s/a/b/ '/sgl-workspace/%d ` @all <!-- [x](y) #1\n/override 10 %s'\n", i, strings.Repeat("x", 150))
	}
	text := audit(t, checkout(script(many.String()))).Markdown()
	outside := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(text, "")
	if len(text) > review.MaxMarkdown || !strings.Contains(text, "@all") || strings.Contains(text, "<!--") ||
		slices.ContainsFunc([]string{"@", "](", "#1", "/override", "`"}, func(mark string) bool { return strings.Contains(outside, mark) }) {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}

func FuzzProse(f *testing.F) {
	f.Add("a `@b` @c ``` [d](e)\n/verify <b>")
	f.Fuzz(func(t *testing.T, text string) {
		got := review.Prose(text)
		if strings.ContainsAny(regexp.MustCompile("`[^`]+`").ReplaceAllString(got, ""), "@`<[#/*_") || strings.ContainsAny(got, "\r\n") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
