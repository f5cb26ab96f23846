//go:build upstream

package checks_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

var (
	pulls   = flag.Int("pulls", 20, "how many of upstream's pull requests to review")
	below   = flag.Int("below", 1<<30, "review only pull requests with a lower number")
	reports = flag.String("reports", "", "a folder for the report of each")
)

// TestSurvey reviews the newest pull requests that touch a config, a launch file
// or the changelog, and are none of the labelled cases. Each must get a verdict,
// and each open finding a place and a way out.
func TestSurvey(t *testing.T) {
	dir, git := upstream(t), gittest.New(t)
	var numbers []int
	for _, ref := range strings.Fields(git.Git("-C", dir, "for-each-ref", "--format=%(refname)", "refs/pull/*/head")) {
		n, _ := strconv.Atoi(strings.Split(ref, "/")[2])
		numbers = append(numbers, n)
	}
	cases := realCases(t)
	numbers = slices.DeleteFunc(numbers, func(n int) bool {
		return n >= *below || slices.ContainsFunc(cases, func(c realCase) bool { return c.PR == n })
	})
	counts, done := map[string]int{}, 0
	for _, n := range slices.SortedFunc(slices.Values(numbers), func(a, b int) int { return cmp.Compare(b, a) }) {
		head := fmt.Sprintf("refs/pull/%d/head", n)
		base, ok := git.Try("-C", dir, "merge-base", pinned, head)
		if base = strings.TrimSpace(base); !ok || git.Git("-C", dir, "diff", "--name-only", base, head, "--", "configs", ".github/configs", "benchmarks", "runners", "perf-changelog.yaml") == "" {
			continue
		}
		r, err := checks.Review(t.Context(), review.Options{Dir: dir, BaseRef: base, HeadRef: head, PR: n})
		if err != nil && strings.Contains(err.Error(), "the clone lacks object") {
			counts["left out, since the clone lacks a file"]++
			continue
		} else if err != nil {
			t.Fatalf("#%d: %v", n, err)
		}
		counts["verdict "+string(r.Verdict)]++
		for _, c := range r.Checks {
			if c.Status.Open() {
				counts[fmt.Sprintf("check %2d %s", c.ID, c.Status)]++
			}
			for _, f := range c.Evidence {
				if f.Status.Open() && (f.At == "" || f.Fix+f.Question == "") {
					t.Errorf("#%d: a finding lacks a place, or a fix or question: %+v", n, f)
				}
			}
		}
		if data, _ := json.Marshal(r); *reports != "" {
			if err := os.WriteFile(filepath.Join(*reports, fmt.Sprint(n, ".json")), data, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		done++
		if done == *pulls {
			t.Logf("%d pull requests, down to #%d", done, n)
			break
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%s: %d", what, counts[what])
	}
}
