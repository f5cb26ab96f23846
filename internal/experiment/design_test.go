package experiment

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func design(t *testing.T, r Request, vary ...string) (*Design, error) {
	t.Helper()
	r.Axes = mustParse(t, vary...)
	return NewDesign(r, sweeptest.Config{Item: "tp: 1, conc-list: [1, 8]"}.Plans(t, Variants(r.Axes)...))
}

func TestVariantsAreComparedAtTheSamePoints(t *testing.T) {
	for vary, want := range map[string][]string{
		"env.A=1,2": {"key 100/10 TP1 conc 1", "key 100/10 TP1 conc 8"},
		"tp=1,2":    {"key 100/10 conc 1", "key 100/10 conc 8"},
		"conc=2,4":  {"key 100/10 TP1"},
		"isl=10,20": {"key TP1 conc 1", "key TP1 conc 8"},
	} {
		if d, err := design(t, Request{}, vary); err != nil || !slices.Equal(d.Cells, want) {
			t.Errorf("%s: %v, %+v", vary, err, d)
		}
	}
}

func TestDesignsThatWouldMisleadAreRefused(t *testing.T) {
	for vary, want := range map[string]string{"precision=fp8,fp4": "mislabelled", "isl=10,20": "one workload", "decode.tp=1,2": "no prefill or decode"} {
		if _, err := design(t, Request{Goal: &Goal{}}, vary); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", vary, err, want)
		}
	}
}

func TestVariantsThatLaunchTheSameThingAreRefused(t *testing.T) {
	for _, tc := range []struct{ vary, recipe, fix string }{
		{"image=a,b", "", "a container"},
		{"arg.no-prefix-cache=false,unset", "", "remove one"},
		{`env.A=x,"x"`, "", "remove one"},
		{"max-model-len=400,500", "args: [--max-model-len=999]", "${max_model_len}"},
		{"model=a,b", "args: [--model=fixed]", "${model}"},
		{"spec-decoding=none,mtp", "{engine: [sh, '${port}'], handles: [spec-decoding]}", "${spec_decoding}"},
		{"precision=fp8,fp4", "args: [{if: conc > 1, env: {P: '${precision}'}}]", "${precision}"}, // they are alike at conc 1
	} {
		r := Request{Axes: mustParse(t, tc.vary)}
		_, err := NewDesign(r, sweeptest.Config{Item: "tp: 1, conc-list: [1, 8]", Recipe: tc.recipe}.Plans(t, Variants(r.Axes)...))
		if err == nil || !strings.Contains(err.Error(), "launch the same thing") || !strings.Contains(diag.Fix(err), tc.fix) {
			t.Errorf("%s with %q: got %v, with the fix %q", tc.vary, tc.recipe, err, diag.Fix(err))
		}
	}
}

// measured gives each variant so many boots of these speeds, at conc 1 and 8.
func measured(d *Design, boots int, speed func(variant int) float64) *Summary {
	c := progress{Design: d, records: make([]record, len(d.Variants))}
	for v := range d.Variants {
		for range boots {
			s := speed(v)
			c.records[v].full = append(c.records[v].full, pass{{figure: 100 * s, interactivity: 100 * s, ttft: 0.1}, {figure: 400 * s, interactivity: 50 * s, ttft: 0.4}})
		}
	}
	return c.summary(true)
}

func TestVerdictsComeFromTheNoiseBetweenBoots(t *testing.T) {
	d, err := design(t, Request{Repeat: 3}, "env.A=1,2,3,4")
	if err != nil {
		t.Fatal(err)
	}
	const trials = 400
	falseAlarms, found, r := 0, 0, rand.New(rand.NewPCG(1, 2))
	for range trials {
		entries := measured(d, 3, func(v int) float64 { return []float64{1, 1, 1, 1.1}[v] * math.Exp(0.02*r.NormFloat64()) }).Comparisons[0].Entries
		if slices.ContainsFunc(entries[1:3], func(e Entry) bool { return e.Verdict == "better" || e.Verdict == "worse" }) {
			falseAlarms++
		}
		if entries[3].Verdict == "better" {
			found++
		}
	}
	if falseAlarms > trials*5/100 || found < trials*95/100 {
		t.Errorf("%d false alarms and %d finds in %d trials", falseAlarms, found, trials)
	}
}

func TestOneBootShowsOnlyALargeLead(t *testing.T) {
	d, err := design(t, Request{Goal: &Goal{}}, "env.A=1,2")
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		ratio               float64
		verdict, conclusion string
	}{
		{1.35, "one boot", "+35.0%, which one boot cannot tell from noise."},
		{1.4, "better", "+40.0%, which is far beyond the usual noise between boots."},
		{0.5, "worse", "+100.0%, which is far beyond the usual noise between boots."},
	} {
		s := measured(d, 1, func(v int) float64 { return []float64{1, tc.ratio}[v] })
		if got := s.Comparisons[0].Entries[1].Verdict; got != tc.verdict || !strings.HasSuffix(s.Conclusion, tc.conclusion) {
			t.Errorf("a ratio of %v is %q: %s", tc.ratio, got, s.Conclusion)
		}
	}
	noisy := progress{Design: d, records: []record{
		{full: []pass{{{figure: 100}, {}}}},
		{full: []pass{{{figure: 150, within: model.Interval{120, 180}}, {}}}},
	}}
	if got := noisy.compare(0).Entries[1].Verdict; got != "one boot" {
		t.Errorf("a lead of 50%% with 20%% of noise within its boot is %q", got)
	}
}

func TestTheWinnerKeepsTheLimits(t *testing.T) {
	for goal, want := range map[Goal]string{
		{}:                                     "env.A=2, with 480 at key 100/10 TP1 conc 8",
		{Interactivity: 70}:                    "env.A=2, with 120 at key 100/10 TP1 conc 1",
		{MaxTTFT: 0.2}:                         "env.A=2, with 120 at key 100/10 TP1 conc 1",
		{Interactivity: 130}:                   "There is no winner",
		{Interactivity: 55, Percentile: "p99"}: "at 55 tok/s/user or more (p99): env.A=2, with 480",
	} {
		d, err := design(t, Request{Goal: &goal}, "env.A=1,2")
		if err != nil {
			t.Fatal(err)
		}
		if got := measured(d, 1, func(v int) float64 { return 1 + 0.2*float64(v) }).Conclusion; !strings.Contains(got, want) {
			t.Errorf("%s: %s", &goal, got)
		}
	}
}
