package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

type config = sweeptest.Config

func sideOf(t *testing.T, c config, figure float64) side {
	t.Helper()
	s := side{job: c.Job(t, sweep.Variant{})}
	s.record.Verdict = model.Valid
	s.record.Metrics.Set(trial.Throughput.Key, figure)
	return s
}

func newCase(good, bad side) *Case {
	return &Case{Request: Request{Good: 1, Bad: 2, Least: trial.Least}, differences: newDifferences(pair{good, bad}, false)}
}

func (c *Case) names() (names []string) {
	for _, change := range c.changes {
		names = append(names, change.Name)
	}
	return names
}

// Every mixture of two runs must be what a project with just those edits would launch.
func TestEachChangeIsRevertedByItself(t *testing.T) {
	names := []string{"image", "model", "topology", "env.NEW", "arg.block-size", "arg.enforce-eager", "load"}
	mixture := func(s infer.Setup) config {
		pick := func(i int, good, bad string) string {
			if s.Has(i) {
				return bad
			}
			return good
		}
		return config{
			Framework: "vllm", Container: "docker", Image: pick(0, "vllm:1", "vllm:2"), Model: pick(1, "org/a", "org/b"), Item: "conc-list: [4], tp: " + pick(2, "2", "4"),
			Recipe: fmt.Sprintf("env: {TAG: '${image}', %s}\nargs: [--tokenizer, '${model}', %s, %s]\nbench: {num-prompts: %s}",
				pick(3, "", "NEW: 1"), pick(4, "--block-size=16", "[--block-size, 32]"), pick(5, "--enforce-eager", ""), pick(6, "10", "20")),
		}
	}
	c := newCase(sideOf(t, mixture(infer.Setup{}), 100), sideOf(t, mixture(infer.Setup{Applied: 1<<len(names) - 1}), 90))
	if !slices.Equal(c.names(), names) {
		t.Fatalf("the changes are %v", c.names())
	}
	for applied := range uint64(1 << len(names)) {
		setup := infer.Setup{Applied: applied}
		got, want := c.request(setup).Job, mixture(setup).Job(t, sweep.Variant{})
		g, w := got.Points[0], want.Points[0]
		if why := Unlike(want.Launch, got.Launch); why != "" || got.ImageName != want.ImageName || got.GPUs != want.GPUs ||
			g.Identity.GPUs != w.Identity.GPUs || g.Workload.Traits().Model != w.Workload.Traits().Model || g.Workload.Traits().Requests != w.Workload.Traits().Requests {
			t.Fatalf("%07b: %s\ngot  %+v\nwant %+v", applied, why, got, want)
		}
	}
}

func TestEachKindOfPointIsExplainedByTheFigureThatShowsARegression(t *testing.T) {
	const rate, hosted = "bench: {request-rate: [4]}", "endpoint: http://127.0.0.1:1\nprices: {input: 1, output: 1}"
	for _, tc := range []struct{ name, recipe, metric, key, unit string }{
		{"a closed loop", "", "", model.TotalThroughput, "tok/s/GPU"},
		{"a fixed rate", rate, "", model.MedianE2EL, "s a request"},
		{"a fixed rate, by choice", rate, "throughput", model.TotalThroughput, "tok/s/GPU"},
		{"a search", "bench: {request-rate: [4], search: true, goodput: {ttft: 500}}", "", model.TotalThroughput, "tok/s/GPU"},
		{"a hosted API", hosted, "", model.RequestThroughput, "req/s"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			good, bad := sideOf(t, config{Recipe: tc.recipe}, 100), sideOf(t, config{Recipe: tc.recipe}, 100)
			good.record.Metrics.Set(tc.key, 2)
			bad.record.Metrics.Set(tc.key, 3)
			c := newCase(good, bad)
			c.Metric = tc.metric
			if r := c.List(); r.Seen == nil || r.Seen.Good != 2 || r.Seen.Bad != 3 || r.Metric.Unit != tc.unit {
				t.Errorf("got %s", r.Heading())
			}
		})
	}
}

func TestAnEndpointThatSlowedIsNotTakenForNoise(t *testing.T) {
	endpoint := config{Recipe: "endpoint: http://127.0.0.1:1"}
	for figure, want := range map[float64]infer.Verdict{60: infer.Undecided, 99: infer.Noise} {
		if r := newCase(sideOf(t, endpoint, 100), sideOf(t, endpoint, figure)).List(); r.Verdict != want {
			t.Errorf("100 → %v: %s", figure, r.Conclusion())
		}
	}
}

func TestAChangeOfMethodIsNotTakenForNoise(t *testing.T) {
	good, bad := sideOf(t, config{}, 100), sideOf(t, config{}, 80)
	good.record.MethodVersion, bad.record.MethodVersion = 2, 3
	if r := newCase(good, bad).List(); r.Verdict == infer.Noise || !strings.Contains(r.Summary, "method version") {
		t.Errorf("got %+v", r)
	}
}

func TestAFlagAndItsOppositeDiffer(t *testing.T) {
	good := sideOf(t, config{Framework: "vllm", Recipe: "args: [--enable-prefix-caching]"}, 100)
	r := newCase(good, sideOf(t, config{Framework: "vllm"}, 70)).List()
	if want := (Difference{"arg.enable-prefix-caching", "--enable-prefix-caching", "set", "off"}); len(r.Changes) != 1 || r.Changes[0].Difference != want {
		t.Errorf("got %+v", r.Changes)
	}
}

func TestTheSpellingAndOrderOfFlagsAreNoChange(t *testing.T) {
	good := sideOf(t, config{Framework: "llama.cpp", Recipe: "args: [-t, 2, --mlock]"}, 100)
	bad := sideOf(t, config{Framework: "llama.cpp", Recipe: "args: [--mlock, --threads=2]"}, 97)
	if r := newCase(good, bad).List(); r.Verdict != infer.Noise || len(r.Changes) > 0 {
		t.Errorf("got %+v", r)
	}
}

func TestWhatCannotBeRevertedIsNeverCalledNoise(t *testing.T) {
	good, bad := sideOf(t, config{}, 100), sideOf(t, config{}, 80)
	good.record.Node, good.record.EngineVersion, good.record.EngineMetrics = "n1", "1.0", map[string]float64{"acceptance_length": 2.5, "steady": 1000}
	bad.record.Node, bad.record.EngineVersion, bad.record.EngineMetrics = "n2", "1.1", map[string]float64{"acceptance_length": 1.9, "steady": 1001}
	r := newCase(good, bad).List()
	if got := fmt.Sprint(r.Facts); got != "[node (n1 → n2) engine version (1.0 → 1.1) acceptance length (2.5 → 1.9)]" {
		t.Errorf("the facts are %s", got)
	}
	if r.Verdict != infer.Undecided || !strings.Contains(r.Summary, "cannot be reverted: node, engine version") {
		t.Errorf("got %s", r.Conclusion())
	}
}

func TestAnotherEngineIsOneChange(t *testing.T) {
	c := newCase(sideOf(t, config{Framework: "vllm", Image: "v"}, 100), sideOf(t, config{Framework: "sglang", Image: "s"}, 80))
	if job := c.request(infer.Setup{}).Job; !slices.Equal(c.names(), []string{"launch"}) || job.ImageName != "v" || job.Launch.Engine != "vllm" {
		t.Errorf("the changes are %v, and the good job %+v", c.names(), job)
	}
}

func TestARecipeOfSrtSlurmIsOneChange(t *testing.T) {
	srt := func(size int, script string) side {
		s := sideOf(t, config{}, 100)
		backend := ordered.Object{{Key: "same", Value: 1}, {Key: "size", Value: size}}
		s.job.Launch = model.Launch{Engine: "srtctl", SRT: &model.SRTJob{Recipe: ordered.Object{{Key: "backend", Value: backend}}, SetupScript: script}}
		return s
	}
	for want, bad := range map[string]side{
		"[]": srt(1, ""),
		"[launch (backend.size=1 → backend.size=2)]": srt(2, ""),
		"[launch (unset → arg.setup-script=a.sh)]":   srt(1, "a.sh"),
	} {
		var got []Difference
		for _, c := range newCase(srt(1, ""), bad).changes {
			got = append(got, c.Difference)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestTheValidPointThatMovedMostIsChosen(t *testing.T) {
	var good, bad []side
	for i, figure := range []float64{99, 85, 10, 108} {
		c := config{Item: fmt.Sprintf("tp: 1, conc-list: [%d]", 1+i)}
		good, bad = append(good, sideOf(t, c, 100)), append([]side{sideOf(t, c, figure)}, bad...)
	}
	bad[1].record.Verdict = model.Suspect
	pairs := pairUp(good, bad)
	for asked, want := range map[int]int{0: 2, 4: 4} {
		if p, err := mostAffected(pairs, Request{Conc: asked}); err != nil || p.good.point().Identity.Conc != want || p.bad.point().Identity.Conc != want {
			t.Errorf("--conc %d chose %s, %v", asked, p.bad.title(), err)
		}
	}
}

func figureIf(slow bool) float64 {
	if slow {
		return 80
	}
	return 100
}

// explained answers a case with no noise at all.
func explained(t *testing.T, c *Case, truth func(infer.Setup) float64) *Report {
	t.Helper()
	q := c.question()
	if c.Budget > 0 {
		q.Budget = infer.Budget{Boots: int(c.Budget)}
	}
	answer, err := infer.Attribute(q, func(s infer.Setup) (infer.Reading, error) { return infer.Reading{Figure: truth(s)}, nil })
	if err != nil {
		t.Fatal(err)
	}
	return c.conclude(findings{Answer: answer})
}

func TestTheVerdictIsSaidPlainly(t *testing.T) {
	c := newCase(sideOf(t, config{}, 100), sideOf(t, config{Recipe: "env: {A: 1, B: '@all | <b>[x](y)', C: 1}"}, 80))
	slowIf := func(holds func(infer.Setup) bool) func(infer.Setup) float64 {
		return func(s infer.Setup) float64 { return figureIf(holds(s)) }
	}
	for want, truth := range map[string]func(infer.Setup) float64{
		"Explained. C (unset → 1) changes throughput by -20.0% (-20.0 to -20.0).": slowIf(func(s infer.Setup) bool { return s.Has(2) }),
		"Explained. A (unset → 1) and C (unset → 1) matter only together":         slowIf(func(s infer.Setup) bool { return s.Has(0) && s.Has(2) }),
		"Explained. Each of A (unset → 1) and C (unset → 1) makes the difference": slowIf(func(s infer.Setup) bool { return s.Has(0) || s.Has(2) }),
		"Noise. The difference is noise":                                          slowIf(func(infer.Setup) bool { return false }),
	} {
		r := explained(t, c, truth)
		if !strings.HasPrefix(r.Conclusion(), want) {
			t.Errorf("got  %s\nwant %s", r.Conclusion(), want)
		}
		if text := r.Markdown(); strings.Contains(text, "@all") || strings.Contains(text, "<b>") || strings.Contains(text, "[x](y)") {
			t.Errorf("a user's text became markup:\n%s", text)
		}
	}
	c.Budget = 7
	r := explained(t, c, slowIf(func(s infer.Setup) bool { return s.Has(2) }))
	if r.Verdict != infer.Undecided || len(r.Causes) > 0 || !strings.Contains(r.Summary, "is real") || !strings.Contains(r.Summary, "budget ran out after 7 boots") {
		t.Errorf("a small budget gave %s", r.Conclusion())
	}
}

func TestImagesAreBisectedInAnyOrderOfTheList(t *testing.T) {
	image := func(name string) config { return config{Image: name, Recipe: "env: {TAG: 'x-${image}'}"} }
	for _, list := range []string{"b c d", "a b c d e", "z a b c d e f", "e d c b a"} {
		c := newCase(sideOf(t, image("a"), 100), sideOf(t, image("e"), 80))
		c.Images = strings.Fields(list)
		if c.findBetween() != nil {
			t.Fatal(c.findBetween())
		}
		r := explained(t, c, func(s infer.Setup) float64 {
			return figureIf(c.request(s).Job.Launch.Processes[0].Env["TAG"] >= "x-c")
		})
		if !strings.Contains(r.Summary, "The first bad image is c: -20.0% (-20.0 to -20.0) from b, with 2 images booted") {
			t.Errorf("%s: %s", list, r.Summary)
		}
	}
}

func TestAListOfImagesIsRead(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffa:1\r\n\r\n# old\r\n  b:2  # new\rr#c:3": "[a:1 b:2 r#c:3]",
		"a\nb\na\n":                   "list:3: a is listed twice",
		"a b\n":                       `list:1: "a b" is not the name of an image`,
		"--privileged":                `list:1: "--privileged" is not the name of an image`,
		"\n":                          "list lists no image",
		strings.Repeat("\n", 4<<20+1): "list is larger than 4 MiB",
	} {
		images, err := ReadImages("list", strings.NewReader(text))
		got := fmt.Sprint(images)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40q gave %v", text, got)
		}
	}
}

func FuzzReadImages(f *testing.F) {
	f.Add("a:1\r\n# x\nb@sha256:00\n")
	f.Fuzz(func(t *testing.T, text string) {
		images, err := ReadImages("list", strings.NewReader(text))
		if again, _ := ReadImages("list", strings.NewReader(strings.Join(images, "\n"))); err == nil && !slices.Equal(images, again) {
			t.Errorf("%q, then %q", images, again)
		}
	})
}
