package change_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

type files = map[string]string

const (
	launcher = "runners/launch_h200-a.sh"
	helper   = "benchmarks/helper.sh"
	recipe   = "recipes/c.yaml"
)

// twoConfigs has c, which runs the fixed-length script, and d, which runs the one for MTP.
var twoConfigs = sample.Config("c", sample.Fixed) + sample.Config("d", sample.MTP)

func open(t *testing.T, base, head files) *change.Change {
	t.Helper()
	return sample.Open(t, sample.Commits(t, base, head), "head")
}

func audit(t *testing.T, all files) *change.Change {
	t.Helper()
	c, err := change.OpenAudit(t.Context(), changelog.Options{Dir: sample.Folder(t, sample.Checkout(all))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestWhatAChangeAffects(t *testing.T) {
	testbed.Slow(t)
	const calls = "source benchmarks/helper.sh\n"
	two := files{sample.Master: twoConfigs, sample.MTPScript: sample.Serve}
	for _, tc := range []struct {
		name       string
		base, head files
		want       string
	}{
		{"a page affects nothing", two, files{"benchmarks/README.md": "text"}, "configs [] unused [] shared []"},
		{"an edited config", two, files{sample.Master: strings.Replace(twoConfigs, "v1-", "v2-", 1)}, "configs [c] unused [] shared []"},
		{"a named config", two, files{changelog.FileName: sample.Entry("d")}, "configs [d] unused [] shared []"},
		{"a launch file", two, files{sample.MTPScript: "exit"}, "configs [d] unused [] shared []"},
		{"a script of no config", nil, files{sample.AgenticScript: sample.Serve}, "configs [] unused [" + sample.AgenticScript + "] shared []"},
		{"a launcher is shared", two, files{launcher: "srun -N2"}, "configs [] unused [] shared [" + launcher + "]"},
		{"one config's helper is its own",
			files{sample.FixedScript: calls, helper: ":"}, files{helper: "exit"}, "configs [c] unused [] shared []"},
		{"a helper of several is shared",
			files{sample.Master: twoConfigs, sample.FixedScript: calls, sample.MTPScript: calls, helper: ":"}, files{helper: "exit"},
			"configs [] unused [] shared [" + helper + "]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c := open(t, tc.base, tc.head)
			var keys, unused []string
			for _, config := range c.Configs {
				keys = append(keys, config.Key)
			}
			for _, item := range c.Items {
				if item.Config == nil {
					unused = append(unused, item.File)
				}
			}
			if got := fmt.Sprint("configs ", keys, " unused ", unused, " shared ", c.Shared); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestEditsLeaveOutCommentsAndBlankLines(t *testing.T) {
	const kept = "benchmarks/kept.sh"
	c := open(t, files{launcher: "a\nb\n", kept: "x  y\n"}, files{launcher: "# why\na\n\nc\n", kept: "# why\nx y\n"})
	var got []string
	for _, e := range c.Edits(launcher) {
		got = append(got, fmt.Sprint(e.Added, " ", e.Source))
	}
	if want := []string{"false b", "true c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := c.FirstEdit(launcher).Line; got != 4 {
		t.Errorf("the first added line is %d, want 4", got)
	}
	if change.SameMeaning(c.MergeBase, c.Head, launcher) || !change.SameMeaning(c.MergeBase, c.Head, kept) {
		t.Error("a script's meaning must change with its commands, and with nothing else")
	}
}

func TestOnlyTheNewLinesOfASharedFileAreRead(t *testing.T) {
	const old, options, broken = "old --a 1\n", "runners/options.yaml", "runners/broken.sh"
	c := open(t, files{launcher: old}, files{launcher: old + "new --b 2\n", options: "extra: --c 3\n", broken: "if ("})
	for file, want := range map[string][]string{launcher: {"--b 2"}, options: {"--c 3", "extra: --c 3"}} {
		l, fault := c.AddedTo(file)
		if fault != nil {
			t.Fatal(fault)
		}
		var got []string
		for _, s := range l.Settings {
			got = append(got, s.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
	if _, fault := c.AddedTo(broken); fault == nil {
		t.Error("a script that is no shell was read")
	}
}

func TestConfigsUsingASharedFile(t *testing.T) {
	c := audit(t, files{
		sample.Master: twoConfigs, sample.MTPScript: "bash benchmarks/helper.sh", helper: ":",
		launcher: "source runners/common.sh\n# runners/old.sh\n",
	})
	for file, want := range map[string]int{
		"benchmarks/benchmark_lib.sh": 2, launcher: 2, "runners/common.sh": 2, helper: 1, "runners/old.sh": 0, "runners/launch_other.sh": 0,
	} {
		if got := len(c.ConfigsUsing(file)); got != want {
			t.Errorf("%d configs use %s, want %d", got, file, want)
		}
	}
}

func TestTheWorkingTreeAndEarlierVersions(t *testing.T) {
	repo := sample.Commits(t, nil, files{launcher: "first\n"})
	repo.Write(files{launcher: "second\n", sample.FixedScript: "exit\n"})
	c := sample.Open(t, repo, "")
	if date, err := c.Date(); err != nil || time.Since(date) > 24*time.Hour {
		t.Errorf("the working tree has the date %v: %v", date, err)
	}
	then, err := c.VersionAt(t.Context(), "head")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]bool{launcher: true, sample.FixedScript: true}, then.Changed); diff != "" {
		t.Error(diff)
	}
	if change.SameEdits(change.EditsBetween(then.MergeBase, then.Head, launcher), c.Edits(launcher)) {
		t.Error("other edits count as the same")
	}
	if _, err := c.VersionAt(t.Context(), "nope"); !errors.Is(err, git.ErrUnknownRef) {
		t.Errorf("an unknown commit gives %v", err)
	}
	if before := c.Before(); len(before.Items) != 1 || before.Items[0].Launches()[0].First("tp").Value != "8" {
		t.Error("the merge base's script was not read")
	}
}

func TestAnAuditNeedsAConfig(t *testing.T) {
	if _, err := change.OpenAudit(t.Context(), changelog.Options{Dir: t.TempDir()}); err == nil {
		t.Error("an empty folder was audited")
	}
}

func TestSameImage(t *testing.T) {
	for other, want := range map[string]bool{"docker://org/a:1": true, "docker.io#org/a:1": true, "org/a:1@sha256:00": true, "org/a:10": false, "ghcr.io/org/a:1": false} {
		if got := change.SameImage("org/a:1", other); got != want {
			t.Errorf("%s: got %t", other, got)
		}
	}
}

func TestAnInputIsFollowedThroughItsLinks(t *testing.T) {
	testbed.Slow(t)
	repo := gittest.New(t)
	repo.Write(sample.Checkout(files{recipe: "engine: sim\nbench: {dataset-path: now/prompts}\n", "data/v1/keep": "", "data/a": "one", "data/b": "two"}))
	link := func(name, target string) {
		name = filepath.Join(repo.Dir, name)
		_ = os.Remove(name) // it may be new
		if err := os.Symlink(target, name); err != nil {
			t.Fatal(err)
		}
	}
	link("now", "data/v1")
	link("data/v1/prompts", "../a")
	repo.Commit("base", nil)
	want := func(head string, inputs ...string) {
		t.Helper()
		c := sample.Open(t, repo, head)
		item := c.Head.Items(c.Head.Catalog().Configs[0])[0]
		if got := c.ChangedInputs(item); !slices.Equal(got, inputs) || len(c.Configs) != min(1, len(inputs)) {
			t.Errorf("at %s, the changed inputs are %q of %d configs, want %q", head, got, len(c.Configs), inputs)
		}
	}
	repo.Commit("other", files{"data/b": "three"})
	want("other")
	repo.Commit("target", files{"data/a": "four"})
	want("target", "data/a")
	link("data/v1/prompts", "../b")
	repo.Commit("link", nil)
	want("link", "data/a", "data/b", "data/v1/prompts")
}
