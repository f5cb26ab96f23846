package fidelity

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// An engine chooses between two tokens. Its noise is new in every pass, its bootNoise
// in every boot, and its drifts are the same in all.
type engine struct {
	noise, bootNoise, drift, longDrift float64
	samples                            bool
	stopsAfter                         int
	// garbles is how many prompts get a text that is not that of their tokens.
	garbles int
}

func (e engine) record(boot uint64) *Recording {
	r := &Recording{Head: Head{ID: fmt.Sprint(boot), Digest: Digest(), Asked: len(Prompts())}}
	for pass := range Passes {
		random := rand.New(rand.NewPCG(boot, uint64(pass)))
		for id, prompt := range Prompts() {
			weights, ofBoot := rand.New(rand.NewPCG(0, uint64(id))), rand.New(rand.NewPCG(boot, uint64(100+id)))
			drift := e.drift
			if prompt.Long {
				drift += e.longDrift
			}
			reply := make(Reply, ReplyTokens)
			for i := range reply {
				logit := 3*weights.NormFloat64() + drift*weights.NormFloat64() + e.noise*random.NormFloat64() + e.bootNoise*ofBoot.NormFloat64()
				p := 1 / (1 + math.Exp(-logit))
				reply[i] = Step{Token: "b", Top: map[string]float64{"a": math.Log(p), "b": math.Log(1 - p)}}
				if e.samples && random.Float64() < p || !e.samples && p > 0.5 {
					reply[i].Token = "a"
				}
			}
			if e.stopsAfter > 0 {
				reply = reply[:e.stopsAfter]
			}
			text := reply.Text()
			if id < e.garbles {
				text = "!!!"
			}
			r.Replies[pass], r.Texts[pass] = append(r.Replies[pass], reply), append(r.Texts[pass], HashText(text))
		}
	}
	return r
}

func TestVerdicts(t *testing.T) {
	usual, bootBound := engine{noise: 0.1}, engine{bootNoise: 0.07}
	for _, tc := range []struct {
		name             string
		reference, other engine
		boots            int
		want             string
	}{
		{"another boot", usual, usual, 2, "same"},
		{"rounding beside an exact reference", engine{}, engine{drift: 1e-3}, 2, "same"},
		{"coarser weights", usual, engine{noise: 0.1, drift: 0.4}, 2, "differs"},
		{"harm to long prompts alone", usual, engine{noise: 0.1, longDrift: 0.5}, 2, "differs: on the long"},
		{"a drift at the limit", usual, engine{noise: 0.1, drift: 0.16}, 2, "undecided"},
		{"noise that only boots show", bootBound, bootBound, 2, "same"},
		{"one boot cannot convict for a little", usual, engine{noise: 0.1, drift: 0.3}, 1, "undecided"},
		{"one boot can for much", usual, engine{noise: 0.1, drift: 2}, 1, "differs"},
		{"equal distributions, but sampled", usual, engine{noise: 0.1, samples: true}, 2, "differs: the server passes over"},
		{"equal tokens, but another text", engine{}, engine{garbles: 3}, 2, "differs: 6 of the 64 replies"},
		{"one prompt with another text", engine{}, engine{garbles: 1}, 2, "same"},
		{"replies that end early", usual, engine{noise: 0.1, stopsAfter: 5}, 2, "differs"},
		{"a reference that hides all", engine{noise: 2}, engine{noise: 2}, 2, "undecided: the reference diverges"},
		{"too little to compare", engine{stopsAfter: 1}, engine{stopsAfter: 1}, 2, "undecided: too little"},
	} {
		reference := Reference{tc.reference.record(1), tc.reference.record(2)}[:tc.boots]
		if got := Compare(tc.other.record(3), reference).String(); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestIndependentBootsRaiseNoFalseAlarm(t *testing.T) {
	testbed.Slow(t)
	e, same := engine{noise: 0.05, bootNoise: 0.05}, 0
	for trial := range uint64(40) {
		got := Compare(e.record(3*trial+1), Reference{e.record(3*trial + 2), e.record(3*trial + 3)})
		if got.Verdict == model.FidelityDiffers {
			t.Errorf("trial %d: %s", trial, got)
		}
		if got.Verdict == model.FidelitySame {
			same++
		}
	}
	if same < 38 {
		t.Errorf("only %d of 40 are the same", same)
	}
}

func TestDivergence(t *testing.T) {
	logs := func(a, b string, p, q float64) map[string]float64 {
		return map[string]float64{a: math.Log(p), b: math.Log(q)}
	}
	want := 0.5*math.Log(0.5/0.7) + 0.3*math.Log(0.3/0.2) + 0.2*math.Log(0.2/0.1)
	if got := divergence(logs("a", "b", 0.5, 0.3), logs("a", "b", 0.7, 0.2)); math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := divergence(logs("a", "b", 0.9, 0.05), logs("c", "d", 0.9, 0.05)); got < 2 {
		t.Errorf("lists with no token in common diverge by only %v", got)
	}
	if got := divergence(logs("a", "b", 0.9, 0.01), logs("a", "c", 0.9, 0.01)); got > 1e-12 {
		t.Errorf("a tie for the last place diverges by %v", got)
	}
}

func TestAForkInsideACharacterIsNoDivergence(t *testing.T) {
	lastByte := map[string]float64{"\ufffd": -0.01}
	got := walk(Reply{{"美", lastByte}}, Reply{{"精", lastByte}})
	if got != (tally{positions: 1}) {
		t.Errorf("got %+v", got)
	}
}

const completion = `{"choices":[{"logprobs":{"content":[{"token":"a","top_logprobs":[{"token":"a","logprob":%s},{"token":"b","logprob":%s}]}]}}]}`

func TestWhatCountsAsLogProbs(t *testing.T) {
	for body, want := range map[string]bool{
		fmt.Sprintf(completion, "-0.1", "-3"): true,
		fmt.Sprintf(completion, "0", "-9999"): false, // after greedy sampling
		fmt.Sprintf(completion, "0", "null"):  false,
		fmt.Sprintf(completion, "0", "0"):     false,
		fmt.Sprintf(completion, "21.5", "17"): false, // logits
		`{"choices":[{"logprobs":null}]}`:     false,
	} {
		reply, err := ParseReply([]byte(body))
		r := Recording{Replies: [Passes][]Reply{{reply}, {reply}}}
		if err != nil || r.HasLogProbs() != want {
			t.Errorf("%s: got %v, %v", body, !want, err)
		}
	}
}

func encoded(t testing.TB, r *Recording) string {
	var file bytes.Buffer
	if err := r.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestReadReference(t *testing.T) {
	want := engine{stopsAfter: 2}.record(1)
	good := encoded(t, want)
	read := func(texts ...string) (Reference, error) {
		var paths []string
		for _, text := range texts {
			path := filepath.Join(t.TempDir(), FileName)
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			paths = append(paths, path)
		}
		return ReadReference(paths)
	}
	got, err := read("\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"))
	if diff := cmp.Diff(Reference{want}, got); diff != "" {
		t.Errorf("%v: %s", err, diff)
	}
	for message, texts := range map[string][]string{
		"is empty":             {""},
		":1: the line is not":  {"[]\n"},
		":66: the line is not": {good + "{\n"},
		"holds 65 replies":     {good + "[]\n"},
		"a text for each":      {strings.Replace(good, `"texts":[[`, `"texts":[["",`, 1)},
		"other prompts":        {strings.Replace(good, Digest(), "0", 1)},
		"no log-probabilities": {strings.ReplaceAll(good, `"top"`, `"other"`)},
		"the same recording":   {good, good},
		"differ in their":      {good, strings.NewReplacer(`"id":"1"`, `"id":"2"`, `"model":""`, `"model":"m"`).Replace(good)},
	} {
		if _, err := read(texts...); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func FuzzRead(f *testing.F) {
	short := engine{stopsAfter: 2}.record(1)
	short.Asked, short.Replies = 1, [Passes][]Reply{short.Replies[0][:1], short.Replies[1][:1]}
	short.Texts = [Passes][]string{short.Texts[0][:1], short.Texts[1][:1]}
	f.Add(encoded(f, short))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := read("f", strings.NewReader(text))
		if err != nil {
			return
		}
		short.ID = r.ID + "another"
		got := Compare(r, Reference{short})
		if got.Verdict == model.FidelitySame || got.Figures != nil && !(got.Figures.Divergence.Value >= 0) {
			t.Errorf("one prompt gives %s", got)
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add(fmt.Sprintf(completion, "-0.1", "-3"))
	f.Fuzz(func(t *testing.T, body string) {
		reply, _ := ParseReply([]byte(body))
		encoded(t, &Recording{Replies: [Passes][]Reply{{reply}}})
		if got := walk(reply, reply); got.divergence != 0 || got.agreed != got.positions {
			t.Errorf("a reply differs from itself: %+v", got)
		}
	})
}
