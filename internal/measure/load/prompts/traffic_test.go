package prompts

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func shapedBy(traffic Traffic) Spec {
	return Spec{Tokenizer: NoTokenizer, InputLen: 8, OutputLen: 4, RangeRatio: 1, Traffic: traffic}
}

func TestLengthsFollowTheirDistribution(t *testing.T) {
	for text, want := range map[string][2]float64{
		"uniform:min=100,max=400":   {250, 86.6},
		"normal:mean=1k,sd=100":     {1024, 100},
		"lognormal:mean=200, sd=80": {200, 80},
		"exponential:mean=300":      {300, 300},
		"64":                        {64, 0},
	} {
		spec := shapedBy(Traffic{InputDist: text, OutputDist: text})
		_, built := build(t, spec, 500)
		var in, out []float64
		for _, p := range built {
			in, out = append(in, float64(len(strings.Fields(p.Text)))), append(out, float64(p.Output))
		}
		for _, lengths := range [][]float64{in, out} {
			mean, sd := stat.MeanStdDev(lengths, nil)
			if math.Abs(mean-want[0]) > 0.01*want[0] || math.Abs(sd-want[1]) > 0.03*want[1] || 2*slices.Max(lengths) > float64(spec.Longest()) {
				t.Errorf("%s gave a mean of %.1f and a deviation of %.1f, up to %v", text, mean, sd, slices.Max(lengths))
			}
		}
	}
}

func TestAShortPointHasItsMixWhateverTheSalt(t *testing.T) {
	spec, orders := shapedBy(Traffic{Mix: "100/7:10%,10/3:90%"}), map[string]bool{}
	for _, spec.Salt = range []string{"", "a"} {
		var order string
		_, built := build(t, spec, 20)
		for _, p := range built {
			order += fmt.Sprintf(" %d/%d", p.Planned, p.Output)
		}
		if strings.Count(order, " 100/7") != 2 || strings.Count(order, " 10/3") != 18 {
			t.Errorf("got%s", order)
		}
		orders[order] = true
	}
	if len(orders) != 1 {
		t.Errorf("the salt changed the lengths: %v", orders)
	}
}

func TestTrafficThatCannotBeRightIsRefused(t *testing.T) {
	for _, traffic := range []Traffic{
		{InputDist: "zipf:a=1"}, {InputDist: "normal:mean=5"}, {InputDist: "normal:mean=5,sd=50"}, {InputDist: "uniform:min=9,max=2"},
		{InputDist: "0"}, {InputDist: "exponential:mean=5,sd=1"}, {InputDist: "lognormal:mean=500,sd=1,max=100"}, {OutputDist: "inf"},
		{Mix: "10/0:1"}, {Mix: "10/10"}, {Mix: ","}, {Mix: "1/1:1", InputDist: "4"},
		{ThinkTime: "1s"}, {Turns: -1}, {LogSpeed: 2}, {DatasetName: ShareGPT}, {DatasetName: "hf"}, {WorkloadName: "a/b"}, {DropFields: []string{"id"}},
	} {
		if shapedBy(traffic).Validate() == nil {
			t.Errorf("%+v was accepted", traffic)
		}
	}
}

func TestShareGPTIsShuffledFilteredAndThenRepeatedUnderANewTag(t *testing.T) {
	var text string
	for i := range 10 { // the first four replies are too short
		text += fmt.Sprintf(`{"conversations": [{"value": "ask %d"}, {"value": %q}]}`+"\n", i, strings.Repeat("z", i))
	}
	spec := datasetOf(t, text)
	spec.DatasetName = ShareGPT
	_, built := build(t, spec, 7)
	for i, want := range []int{7, 8, 5, 4, 9, 6, 7} {
		if p := built[i]; p.Output != want || !strings.HasSuffix(p.Text, fmt.Sprint("ask ", want)) || strings.HasPrefix(p.Text, "ask") != (i < 6) {
			t.Errorf("prompt %d is %+v, want that of record %d", i, p, want)
		}
	}
	spec.Pin.SHA256 = "other"
	if _, err := open(t, spec, 1); !errors.Is(err, ErrChanged) {
		t.Errorf("a file that is not the pinned one gave %v", err)
	}
}

func TestADigestCoversWhatChangesTheRequests(t *testing.T) {
	file := Spec{Dataset: "a.jsonl", OutputLen: 9, RangeRatio: 1, Traffic: Traffic{Pin: Pin{SHA256: "1", OwnLengths: true}}}
	for name, tc := range map[string]struct {
		edit func(*Spec)
		same bool
	}{
		"path, seed and salt": {func(s *Spec) { s.Dataset, s.Seed, s.Salt, s.DatasetName = "b/a.jsonl", 1, "x", Custom }, true},
		"unused lengths":      {func(s *Spec) { s.InputLen, s.OutputLen, s.RangeRatio = 5, 5, 0.8 }, true},
		"content":             {func(s *Spec) { s.Pin.SHA256 = "2" }, false},
		"turns":               {func(s *Spec) { s.Turns = 2 }, false},
		"think time":          {func(s *Spec) { s.ThinkTime = "2" }, false},
		"dropped fields":      {func(s *Spec) { s.DropFields = []string{"tools"} }, false},
	} {
		changed := file
		tc.edit(&changed)
		if same := changed.Digest() == file.Digest(); same != tc.same {
			t.Errorf("%s: the same digest: %v", name, same)
		}
	}
}

func FuzzLaws(f *testing.F) {
	f.Add("lognormal:mean=1k,sd=800,max=8k", 0.5)
	f.Add("1k/128:70,8k/1k:30", 1.0)
	f.Fuzz(func(t *testing.T, text string, u float64) {
		if !(u >= 0 && u <= 1) {
			return
		}
		if d, _ := tokens.parse("", text); d != nil && (d.length(u) < 1 || d.length(u) > MaxLength) {
			t.Fatalf("drew %d", d.length(u))
		}
		if m, _ := parseMix(text); m != nil && min(m.quantile(u).Input, m.quantile(u).Output) < 1 {
			t.Fatalf("drew %+v", m.quantile(u))
		}
	})
}
