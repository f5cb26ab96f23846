package changelog

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/infersweep/infersweep/internal/testbed"
)

const prefix = "https://example.com/lab/bench/pull/"

func log(text string) *file { return newFile(FileName, text) }

func entry(key, link string) string {
	return Entry{ConfigKeys: []string{key}, Description: []string{"about " + key}, PRLink: link}.Text()
}

func join(entries ...string) string { return strings.Join(entries, "\n") }

func fixed(base, fork, head string) (string, error) {
	text, _, err := repairText(log(base), log(fork), sides(log(head)), links{prefix, 7})
	return text, err
}

func judge(base, head string) error {
	r := rules{diff: compare(log(base), log(head)), links: links{prefix, 7}, runFix: "fix"}
	return r.apply().Err()
}

func TestRepairs(t *testing.T) {
	one, two, mine := entry("one", prefix+"1"), entry("two", prefix+"2"), entry("mine", prefix+"7")
	base := join(one, two)
	right := join(base, mine)
	swap := func(text, old, with string) string { return strings.Replace(text, old, with, 1) }
	for _, tc := range []struct{ name, base, head, want string }{
		{"a trimmed line of spaces comes back", base + "  \n", right, join(base+"  \n", mine)},
		{"a deleted entry comes back", base, join(two, mine), right},
		{"requoted history comes back", base, strings.ReplaceAll(base, `"`, "'") + "\n" + mine, right},
		{"an entry at the top moves", base, join(mine, base), right},
		{"a base without its last newline can be appended to", strings.TrimSuffix(base, "\n"), base + mine, right},
		{"history keeps its own line ends", swap(base, "\n", "\r\n"), swap(right, "\n", "\r\n"), swap(right, "\n", "\r\n")},
		{"a change may convert history's line ends", swap(base, "\n", "\r\n"), right, right},
		{"UTF-16 becomes UTF-8", base, "\xFF\xFE" + strings.Join(strings.Split(right, ""), "\x00") + "\x00", right},
		{"a lost dash comes back", base, base + "\n " + mine[1:], right},
		{"a key indented too far is a key again", base, join(base, swap(mine, "- mine\n", "- mine\n      - too\n")), join(base, swap(mine, "- mine\n", "- mine\n    - too\n"))},
		{"a lone description becomes a list", base, join(base, swap(mine, "description:\n    -", "description:")), right},
		{"a tab in a string becomes its escape", base, join(base, swap(mine, "about ", "about\t")), join(base, swap(mine, "about ", `about\t`))},
		{"config-keys goes first", base, join(base, "- description: [about mine]\n  # why\n  config-keys: [mine]\n  pr-link: XXX\n"), right + "  # why\n"},
		{"a comment above an entry goes with it", base, join(base, "# why\n"+mine), right + "  # why\n"},
		{"a missing link is added", base, join(base, swap(mine, "  pr-link: "+prefix+"7\n", "")), right},
		{"a link keeps its comment", base, join(base, swap(mine, "/7", "/0 # soon")), join(base, swap(mine, "/7", "/7 # soon"))},
		{"a link loses its suffix", base, join(base, swap(mine, "/7", "/7/changes")), right},
		{"a copied link is replaced", base, join(base, swap(mine, "/7", "/2")), right},
		{"a rerun that repeats an old entry is kept", base, join(base, entry("one", "XXX")), join(base, entry("one", prefix+"7"))},
		{"a correction is kept", base, swap(base, "/1", "/11") + "\n\n", swap(base, "/1", "/11")},
		{"a broken old entry does not block a new one", swap(base, `one"`, "one"), swap(base, `one"`, "one") + mine, swap(right, `one"`, "one")},
		{"an unknown field of history does not block a new entry", base + "  shiny: 1\n", base + "  shiny: 1\n" + mine, join(base+"  shiny: 1\n", mine)},
		{"a broken old entry may be mended", swap(base, `one"`, "one"), base + mine, right},
		{"an empty list gives way to the first entry", "# log\n[]\n", "# log\n[]\n" + mine, "# log\n\n" + mine},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := fixed(tc.base, tc.base, tc.head)
			if diff := cmp.Diff(tc.want, got); diff != "" || err != nil {
				t.Fatalf("%v (-want +got):\n%s", err, diff)
			}
			if err := judge(tc.base, got); err != nil {
				t.Errorf("the result has faults:\n%v", err)
			}
		})
	}
}

func TestRepairRefusesToDropWhatAPersonWrote(t *testing.T) {
	base := join(entry("one", prefix+"1"), entry("two", prefix+"2"))
	for head, want := range map[string]string{
		strings.Replace(base, "about one", "reworded", 1):    `:4:8: an old entry is edited: the base has "    - \"about one\""`,
		strings.Replace(base, "- two\n", "- two # hm\n", 1):  ":8: this comment is added to history",
		base + "\n- config-keys: [a\n":                       ":13:16: this list is not closed",
		base + "\n- config-keys: [a]\n  pr-link: XXX\n":      `lacks the field "description"`,
		strings.Replace(base, "pull/1\n", "pull/1\nhm\n", 1): ":6:1: this key has no colon",
	} {
		if got, err := fixed(base, base, head); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q and %v, want a refusal with %q", got, err, want)
		}
	}
}

func TestRepairLeavesLinksThatMayMeanSomething(t *testing.T) {
	base := entry("one", prefix+"1")
	others := join(base, entry("theirs", prefix+"5"), entry("ticket", "https://example.com/tickets/a"))
	got, err := fixed(base, base, join(others, entry("mine", "TBD")))
	if want := join(others, entry("mine", prefix+"7")); got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

// damage returns an entry's text after the slips that people and editors make.
func damage(t *rapid.T, text string) string {
	switch rapid.IntRange(0, 8).Draw(t, "slip") {
	case 0:
		text = "  " + strings.ReplaceAll(text, "\n  ", "\n    ")
	case 1:
		text = " " + text[1:]
	case 2:
		text = strings.ReplaceAll(text, "\n    -", "\n\t-")
	case 3:
		text = strings.Replace(text, "\n  description:", "\ndescription:", 1)
	case 4:
		text = strings.ReplaceAll(text, "\n    -", "\n  -")
	}
	return text + rapid.SampledFrom([]string{"", "\n", "\n\n", "  \n", "  \n\n"}).Draw(t, "gap")
}

// TestRepairLosesNothingAndIsIdempotent draws a history, what lands on it, and
// a branch that adds entries and does every kind of damage.
func TestRepairLosesNothingAndIsIdempotent(t *testing.T) {
	testbed.Slow(t)
	property := func(t *rapid.T) {
		draw := func(label string, least int, link func(int) string) (entries []Entry) {
			for i := range rapid.IntRange(least, 4).Draw(t, label) {
				entries = append(entries, Entry{
					ConfigKeys:  []string{fmt.Sprint(label, rapid.IntRange(0, 1).Draw(t, "key"))},
					Description: rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"same", "- config-keys:", "a # b", "pr-link: XXX", "<<<<<<< x"})), 1, 2).Draw(t, "description"),
					PRLink:      link(i), EvalsOnly: rapid.Bool().Draw(t, "evals-only"),
				})
			}
			return entries
		}
		old := draw("old", 1, func(i int) string { return fmt.Sprint(prefix, 100+i) })
		landed := draw("landed", 0, func(i int) string { return fmt.Sprint(prefix, 200+i) })
		mine := draw("mine", 0, func(int) string {
			return rapid.SampledFrom([]string{"XXX", prefix + "XXX", prefix + "0", prefix + "7", prefix + "7/files"}).Draw(t, "link")
		})
		write := func(entries []Entry) (text string) {
			for _, e := range entries {
				text += e.Text() + rapid.SampledFrom([]string{"\n", "", "  \n", "  \n\n"}).Draw(t, "old gap")
			}
			return text
		}
		fork := write(old)
		base := fork + write(landed)

		var parts []string
		for _, e := range rapid.Permutation(old).Draw(t, "order") {
			if rapid.IntRange(0, 4).Draw(t, "deleted") > 0 {
				parts = append(parts, damage(t, e.Text()))
			}
		}
		at := 0
		for _, e := range mine {
			at = rapid.IntRange(at, len(parts)).Draw(t, "place")
			parts, at = slices.Insert(parts, at, damage(t, e.Text())), at+1
		}
		head := strings.Join(parts, "")
		if rapid.Bool().Draw(t, "conflict") {
			head = "<<<<<<< HEAD\n" + head + "||||||| fork\n" + fork + "=======\n" + base + ">>>>>>> main\n"
		}
		head = rapid.SampledFrom([]string{head, "\uFEFF" + head, strings.ReplaceAll(head, "\n", "\r\n"), strings.TrimSuffix(head, "\n")}).Draw(t, "saved")

		got, err := fixed(base, fork, head)
		if err != nil || !strings.HasPrefix(got, base) {
			t.Fatalf("%v: history is not intact:\n%s", err, got)
		}
		var kept []Entry
		for _, b := range log(got[len(base):]).blocks {
			kept = append(kept, b.read().Entry)
		}
		for i := range mine {
			mine[i].PRLink = prefix + "7"
		}
		if diff := cmp.Diff(mine, kept); diff != "" {
			t.Fatalf("new entries (-want +got):\n%s", diff)
		}
		if err := judge(base, got); err != nil {
			t.Fatalf("the result has faults:\n%v", err)
		}
		if again, err := fixed(base, fork, got); again != got {
			t.Fatalf("a second repair gives %v:\n%s", err, cmp.Diff(got, again))
		}
	}
	if f := flag.Lookup("rapid.seed"); f.Value.String() == f.DefValue {
		if err := errors.Join(f.Value.Set("1"), flag.Set("rapid.checks", "500")); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// FuzzRepair holds for any bytes what the property test holds for likely ones.
func FuzzRepair(f *testing.F) {
	base := join(entry("one", prefix+"1"), entry("two", prefix+"2")) + "  \n"
	f.Add(join(base, entry("mine", "XXX")))
	f.Add("# why\n  " + entry("mine", prefix+"0") + base)
	f.Add(base + "<<<<<<< a\n" + entry("x", "XXX") + "=======\n- description: |\n    y\n  config-keys: [y]\n>>>>>>> b\n")
	f.Fuzz(func(t *testing.T, head string) {
		_ = judge(base, head)
		got, err := fixed(base, base, head)
		if err != nil {
			return
		}
		if d := compare(log(base), log(got)); len(d.missing)+len(d.edited) > 0 {
			t.Fatalf("history is not intact:\n%s", got)
		}
		if again, err := fixed(base, base, got); again != got {
			t.Fatalf("a second repair gives %v:\n%s", err, cmp.Diff(got, again))
		}
	})
}
