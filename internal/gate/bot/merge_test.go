package bot

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// mergeChange merges a pull request that asks for config a, with these files.
func (w *world) mergeChange(number int, files map[string]string) {
	w.Git.Git("checkout", "-q", "main")
	w.Git.Git("checkout", "-q", "-b", branch(number))
	files["perf-changelog.yaml"] = w.read("perf-changelog.yaml") + "\n" + entry(number, "a")
	w.commit(branch(number), files)
	w.Open(forgetest.Proposal{Number: number, Author: "ann", Branch: branch(number)})
	w.settle()
	w.Merge("wim", number, "merge")
	w.settle()
}

// wantCurve checks each official point's throughput, in rising order.
func (w *world) wantCurve(want string) {
	w.Helper()
	var got []string
	must(0, w.store.Read(w.Context(), func(r *store.Reader) error {
		curves, err := r.Latest(w.Context(), store.Query{Models: []string{"a"}})
		for _, c := range curves {
			for _, p := range c.Points {
				got = append(got, fmt.Sprint(p.Metrics["tput_per_gpu"]))
			}
		}
		return err
	}))
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		w.Errorf("the official curve is %q, want %s", got, want)
	}
}

func TestAMergeThatLacksPointsErasesNone(t *testing.T) {
	w := newWorld(t)
	w.mergeChange(2, map[string]string{})
	w.wantCurve("100 200 400")

	// With the same launch, the point that failed stays as it was.
	w.runner.tokPerGPU, w.runner.fails = 110, []string{"a 4"}
	w.mergeChange(3, map[string]string{})
	w.wantCurve("110 220 400")

	// With another launch, the curve waits until the run is whole.
	w.runner.tokPerGPU = 120
	w.mergeChange(4, map[string]string{"recipes/a.yaml": "args: [--tpot=1ms]\n"})
	w.wantCurve("110 220 400")
	if comment := w.comment(4); !strings.Contains(comment, "nothing is published") || !strings.Contains(comment, "--replace") {
		t.Errorf("the comment is:\n%s", comment)
	}
	w.runner.fails = nil
	w.Write("wim", 4, "comment", "/verify")
	w.settle()
	w.wantCurve("120 240 480")

	// A whole run replaces the curve, so a point that the config has dropped goes.
	w.mergeChange(5, map[string]string{"configs/test-master.yaml": strings.Replace(config("a", "none"), ", 4]", "]", 1) + config("b", "none")})
	w.wantCurve("120 240")
}
