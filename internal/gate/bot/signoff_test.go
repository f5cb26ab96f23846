package bot

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
)

// A status on every head, and a new sign-off only for a change to what was signed.
func TestASignOffHoldsForWhatWasSigned(t *testing.T) {
	w := swept(t)
	w.Write("wim", 2, "comment", "/reuse-sweep-run")
	review := w.Write("olga", 2, "review", signOff)
	w.want(2, forge.Success)
	signed := "given at `" + w.Head(2)[:9]
	w.mergeMain(2, map[string]string{"README.md": "news"})
	w.push(2, map[string]string{"perf-changelog.yaml": entry(1, "a") + "\n" + entry("XXX", "a", "b")})
	w.want(2, forge.Success, signed)

	w.push(2, map[string]string{"README.md": "the author's own"})
	w.Edit("olga", review, signOff+" Really.")
	w.want(2, forge.Pending, "void, since the change is no longer what it was")
	w.push(2, map[string]string{"README.md": "news"})
	w.want(2, forge.Success, signed)

	w.mergeMain(2, map[string]string{"configs/test-master.yaml": config("a", "none") + config("b", "sim:2")})
	w.want(2, forge.Pending, "void, since the change is no longer what it was")
	w.wantMeasured("b 1", "b 2", "b 4")
}

// docs opens pull request 2, which measures nothing.
func docs(t *testing.T, path string) *world {
	w := newWorld(t)
	w.Git.Git("branch", branch(2))
	w.commit(branch(2), map[string]string{path: "words", "README.md": "words"})
	w.Open(forgetest.Proposal{Number: 2, Author: "ann", Branch: branch(2)})
	w.want(2, forge.Pending, "nothing to measure", "A code owner signs")
	return w
}

func TestASignOffMustNameItsCommitAndBeItsWriters(t *testing.T) {
	w := docs(t, "configs/NOTES.md")
	w.Write("sam", 2, "review", signOff)
	w.Write("olga", 2, "comment", "> "+signOff)
	w.want(2, forge.Pending, "does not count without write permission")
	comment := w.Write("olga", 2, "comment", signOff)
	w.want(2, forge.Pending, "names no head of this pull request")
	w.Edit("olga", comment, signOff+"\r\n\r\nCommit: "+w.Head(2)[:9]+"\r\n")
	w.want(2, forge.Success)
	w.Write("wim", 2, "review", signOff)
	w.want(2, forge.Success, "**Sign-off** of `olga`")
	w.Remove("olga", comment)
	w.want(2, forge.Failure, "`wim` is not among its owners", "and refused by Check 0.")

	w.push(2, map[string]string{"configs/NOTES.md": "other words"})
	review := w.Write("olga", 2, "review", "Not yet.")
	w.Edit("ann", review, signOff)
	w.want(2, forge.Pending, "not provably by its writer")
	comment = w.Write("olga", 2, "comment", "Not yet.")
	w.Edit("ann", comment, signOff+"\n\nCommit: "+w.Head(2)+"\n/verify")
	w.Deliveries()
	w.bot.Hint(2)
	w.want(2, forge.Pending, "not provably by its writer", "[A command](")
	review = w.Write("olga", 2, "review", signOff)
	w.want(2, forge.Success)
	w.Remove("ada", review)
	w.want(2, forge.Pending)
}

// Owners are those of the main branch's tip, and a team that cannot be read grants nothing.
func TestOwnersComeFromMainAndAHiddenTeamIsAQuestion(t *testing.T) {
	w := docs(t, "recipes/NOTES.md")
	w.push(2, map[string]string{".github/CODEOWNERS": "* @wim\n"})
	w.Write("wim", 2, "review", signOff)
	w.want(2, forge.Failure, "not among its owners")
	w.Do(func() { delete(w.Teams, "acme/vendor") })
	w.bot.Hint(2)
	w.want(2, forge.Pending, "may not read the team acme/vendor", "An admin answers Check 0")
	w.say("wim", 2, "/accept 0 I am", "needs a code owner")
	w.Do(func() { w.Teams["acme/vendor"] = []string{"wim"} })
	w.bot.Hint(2)
	w.want(2, forge.Success)
	w.commit("main", map[string]string{".github/CODEOWNERS": "* @wim\n/recipes/ @olga\n"})
	must(0, w.bot.Receive([]byte(`{"ref": "refs/heads/main"}`)))
	w.want(2, forge.Failure, "not among its owners")
}

// The last rule that matches wins, as GitHub reads the patterns.
func TestOwnersOf(t *testing.T) {
	const text = "*  @all\n\n# why\ndocs/* @top\napps/ @apps\n[bad @x\n/apps/free\n*.go @a @org/team\n"
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		o := owners{rules: parseOwners(text)}
		for path, want := range map[string]string{
			"docs/a.md": "4 [top] 1", "docs/deep/a.md": "1 [all] 6", "x/apps/y/z": "5 [apps] 1", "apps/free/z": "7 [] 0", "apps/m.go": "8 [a org/team] 2", "Docs/a.md": "1 [all] 6",
		} {
			if rule, signers := o.of(path); fmt.Sprint(rule.Line, rule.Owners, len(signers)) != want {
				t.Errorf("%s: got %d %v %d, want %s", path, rule.Line, rule.Owners, len(signers), want)
			}
		}
	}
}

func TestAcceptAndOverride(t *testing.T) {
	w := docs(t, "configs/NOTES.md")
	w.commit("main", map[string]string{"docs/PR_REVIEW_CHECKLIST.md": "```\n" + signOff + "\n- [ ] The colours are fine\n- [ ] Reasons are given\n\nAdditional detail section:\n```\n"})
	w.push(2, map[string]string{"recipes/b.yaml": "args: [--tpot=3ms]\n"})
	w.want(2, forge.Failure, "what fails in Check 21")
	for _, c := range [][3]string{
		{"sam", "/override 21 no", "needs write permission"}, {"olga", "/override 21 no", "needs an admin"}, {"ann", "/accept 21 mine", "the author cannot"},
		{"olga", "/accept 21 fine", "only an admin's `/override`"}, {"ada", "/override 21", "`/override CHECK REASON`"}, {"ada", "/override 99 x", "nothing to settle"},
		{"ada", "/override 21 a comment @sam", "Check 21 is settled"},
	} {
		w.say(c[0], 2, c[1], c[2])
	}
	w.want(2, forge.Pending, "overridden by `ada`: `a comment @sam`", "- [ ] The colours are fine")
	w.Write("olga", 2, "review", signOff+"\n- [ ] The colours are fine\n- [x] Reasons are given\n\nAdditional detail section: there are none.\n/accept 5 as explained")
	w.want(2, forge.Success, "accepted by `olga`")

	// The admin has not seen what this push brings.
	w.push(2, map[string]string{"recipes/a.yaml": "args: [--tpot=3ms]\n"})
	w.say("ada", 2, "/override 21 as before", "newer than the command")
	w.want(2, forge.Failure, "what fails in Check 21")
}

func TestStagingAndReuseAnswerEveryCall(t *testing.T) {
	w := swept(t)
	run := fmt.Sprint(w.runs()[0].ID)
	for _, c := range [][3]string{
		{"tim", "/stage-results", "needs write permission"}, {"sam", "/verify", "needs write permission"}, {"wim", "/stage-results 7", "7 is no sweep"},
		{"wim", "/reuse-sweep-run latest", "`/reuse-sweep-run [RUN]`"}, {"wim", "/reuse-sweep-run\n7", "reuse run " + run},
		{"wim", "/stage-results " + run, "is staged"}, {"wim", "/stage-results " + run, "is staged"}, {"wim", "/reuse-sweep-run 7", "7 is no sweep"},
	} {
		w.say(c[0], 2, c[1], c[2])
	}
	w.wantRuns("staged 6")
	w.want(2, forge.Pending, "comments `/reuse-sweep-run`")
	before := len(w.Notes(2, forgetest.BotLogin))
	for range 2 * mostAnswers {
		w.Write("eve", 2, "comment", "/verify")
	}
	w.settle()
	if len(w.Notes(2, forgetest.BotLogin)) != before+mostAnswers {
		t.Errorf("a stranger got %d answers", len(w.Notes(2, forgetest.BotLogin))-before)
	}
}

func summary(s parsedNote) string {
	text := fmt.Sprint(s.signs, " ", s.named)
	for _, c := range s.commands {
		text += "|" + c.name + ":" + c.args
	}
	return text
}

func TestParseNote(t *testing.T) {
	for body, want := range map[string]string{
		"\ufeff/use 12  \r\n/verify\r\n/verify":           "false |reuse-sweep-run:12|verify:",
		"Try /verify, or\n/verifying\n`/verify`":          "false ",
		"```\n/verify\n```\n~~~\n" + signOff:              "false ",
		"> /verify\n\n    /verify\n\n<!--\n/verify\n-->":  "false ",
		"> " + signOff + "\n/verify":                      "false ",
		"- /verify\n\nSay `" + signOff + "` to sign.":     "false ",
		"**" + signOff + "**\n- [x] done\n/accept 3 fine": "true |accept:3 fine",
		signOff + "\ncommit: `ABCDEF1`":                   "true abcdef1",
		signOff + "\n\n> Commit: abcdef1":                 "true ",
	} {
		if got := summary(parseNote(forge.Note{Body: body})); got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}

func TestAQuoteOfAnyNoteSaysNothing(t *testing.T) {
	parts := []string{signOff, "/verify", "/accept 3 x", "Commit: abcdef1", "\n", "\n", "\r\n", "\r", "\t", "    ", "- ", "> ", "```", "---", "#", "<!--", "-->", "[a]: b"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var body string
		for range random.IntN(14) {
			body += parts[random.IntN(len(parts))]
		}
		checkNote(t, body)
	}
}

func checkNote(t *testing.T, body string) {
	if s := parseNote(forge.Note{Body: body}); len(s.commands) > mostCommands {
		t.Errorf("got %d commands", len(s.commands))
	}
	if s := parseNote(forge.Note{Body: "> " + strings.ReplaceAll(body, "\n", "\n> ")}); s.signs || len(s.commands) > 0 {
		t.Errorf("a quote of %q says %s", body, summary(s))
	}
}

func FuzzParseNote(f *testing.F) {
	f.Add(signOff + "\n- [x] a\n/accept 3 b\nCommit: abcdef1\n---\n")
	f.Fuzz(checkNote)
}
