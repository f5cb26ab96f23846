package spot

import (
	"fmt"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// twoTopologies has three loads of each.
func twoTopologies(memory Memory) Curve {
	c := Curve{Memory: memory, Launches: map[string]model.Fingerprint{"TP1": "a", "TP2": "b"}}
	for _, topology := range []string{"TP1", "TP2"} {
		for _, conc := range []int{1, 2, 4} {
			c.Points = append(c.Points, Point{Name: fmt.Sprint(topology, " ", conc), Topology: topology, Conc: conc, Official: 100})
		}
	}
	c.chooseProbe()
	return c
}

// These stand for a change in a list of them.
const fails, suspect = -1, -2

func readings(changes ...float64) (all []Reading) {
	for _, change := range changes {
		switch change {
		case fails:
			all = append(all, Reading{Verdict: model.Failed})
		case suspect:
			all = append(all, Reading{Verdict: model.Suspect})
		default:
			all = append(all, Reading{Verdict: model.Valid, Change: &change})
		}
	}
	return all
}

func all(change float64) []float64 { return slices.Repeat([]float64{change}, 6) }

// check answers with these changes, and then says that the budget is spent. All must be asked for.
func check(t *testing.T, c Curve, probes, whole []float64) Result {
	t.Helper()
	r := must(Check([]Curve{c}, func(asks []Ask) ([]Answer, error) {
		switch boot := asks[0].Boot; {
		case boot == 0 && whole != nil:
			return []Answer{{Readings: readings(whole...)}}, nil
		case boot == 0 || boot > len(probes):
			return []Answer{{NoBudget: true}}, nil
		default:
			return []Answer{{Readings: readings(probes[boot-1])}}, nil
		}
	}))[0]
	if len(r.Probes) != len(probes) || r.Measured != (whole != nil) {
		t.Errorf("it took %d of %d probes, and the whole curve: %t", len(r.Probes), len(probes), r.Measured)
	}
	return r
}

func TestCheck(t *testing.T) {
	for _, tc := range []struct {
		name          string
		probes, whole []float64
		want          Status
	}{
		{"one probe is enough", []float64{-0.02}, nil, Quiet},
		{"a second boot clears it", []float64{-0.05, -0.01}, nil, Quiet},
		{"one bad boot is no drop", []float64{-0.4, 0, -0.01}, nil, Quiet},
		{"one failed boot is no drop", []float64{fails, 0}, nil, Quiet},
		{"a clear drop takes two boots", []float64{-0.1, -0.1}, all(-0.1), Dropped},
		{"a slight drop takes three", []float64{-0.06, -0.06, -0.06}, all(-0.06), Dropped},
		{"a rise", []float64{0.1, 0.1}, all(0.1), Rose},
		{"the curve outvotes a slight change", []float64{-0.06, -0.06, -0.06}, []float64{-0.06, 0, 0, 0, 0, 0}, Quiet},
		{"one topology falls", []float64{-0.2, -0.2}, []float64{-0.2, -0.2, -0.2, 0, 0.01, 0}, Dropped},
		{"the probe comes back", []float64{-0.2, -0.2}, all(0), Quiet},
		{"two failed boots", []float64{fails, fails}, nil, Broken},
		{"suspect points have no vote", all(suspect)[:5], nil, Undecided},
		{"no budget for a probe", nil, nil, NotChecked},
		{"no budget to confirm", []float64{-0.2}, nil, Undecided},
		{"no budget for the curve", []float64{-0.2, -0.2}, nil, Dropped},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := check(t, twoTopologies(Memory{}), tc.probes, tc.whole); got.Status != tc.want {
				t.Errorf("got %s (%s), want %s", got.Status, got.Why, tc.want)
			}
		})
	}
}

func TestRotation(t *testing.T) {
	var memory Memory
	var probed []string
	for range 6 {
		r := check(t, twoTopologies(memory), []float64{0}, nil)
		memory, probed = r.Memory, append(probed, r.Probe.Name)
	}
	if want := []string{"TP1 1", "TP2 1", "TP1 2", "TP2 2", "TP1 4", "TP2 4"}; !slices.Equal(probed, want) {
		t.Errorf("probed %q, want %q", probed, want)
	}
	memory.Launches["TP2"] = "older"
	if c := twoTopologies(memory); c.Points[c.Probe].Name != "TP2 4" {
		t.Error("a changed launch does not go first, at its highest load")
	}
}

func TestEachChangedLaunchIsProbedAtItsHighestLoad(t *testing.T) {
	var memory Memory
	for _, want := range []string{"TP1 4", "TP2 4", "TP1 2"} {
		c := twoTopologies(memory)
		for i := range c.Points {
			c.Points[i].Changed = true
		}
		c.chooseProbe()
		r := check(t, c, []float64{0}, nil)
		if r.Probe.Name != want {
			t.Errorf("probed %s, want %s", r.Probe.Name, want)
		}
		memory = r.Memory
	}
}

func TestFindingIsNewOnce(t *testing.T) {
	var memory Memory
	for i, night := range []struct {
		name          string
		probes, whole []float64
		foundIn       int64
	}{
		{"found with no budget for the curve", []float64{-0.1, -0.1}, nil, 0},
		{"the curve follows", []float64{-0.1, -0.1}, all(-0.1), 1},
		{"still there", []float64{-0.11, -0.1}, nil, 1},
		{"it falls further", []float64{-0.3, -0.3}, all(-0.3), 0},
		{"mended", []float64{0}, nil, 0},
		{"back", []float64{-0.3, -0.3}, all(-0.3), 0},
		{"broken", []float64{fails, fails}, nil, 0},
		{"still broken", []float64{fails, fails}, nil, 7},
	} {
		r := check(t, twoTopologies(memory), night.probes, night.whole)
		if r.FoundIn != night.foundIn {
			t.Errorf("%s: found in run %d, want %d", night.name, r.FoundIn, night.foundIn)
		}
		memory = r.Memory
		if memory.Finding != nil && memory.Finding.Run == 0 {
			memory.Finding.Run = int64(i + 1)
		}
	}
}

func TestADropSaysHowMuchOfTheCurveFell(t *testing.T) {
	for why, whole := range map[string][]float64{
		"": {-0.2, -0.2, suspect, suspect, suspect, suspect},
		"2 of 6 points moved as its probe did, but not their median": {-0.2, -0.6, 0, 0, 0.05, 0},
	} {
		if r := check(t, twoTopologies(Memory{}), []float64{-0.2, -0.2}, whole); r.Status != Dropped || r.Why != why {
			t.Errorf("got %s: %q, want %q", r.Status, r.Why, why)
		}
	}
}
