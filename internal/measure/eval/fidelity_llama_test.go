//go:build upstream

package eval

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/eval/fidelity"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

var ggufDir = flag.String("gguf", "", "a `folder` with Q8_0.gguf and Q4_0.gguf of SmolLM2-135M-Instruct, which also keeps the recordings")

// A llamaBoot is a way to start llama-server. No two batch alike, since the same
// batches give the same bits.
type llamaBoot struct {
	config            string
	slots, microBatch int
}

var llamaBoots = []llamaBoot{
	{"q8", 4, 512}, {"q8", 8, 256}, {"q4", 4, 128}, {"kv", 6, 512}, {"q8", 2, 128},
	{"q8", 6, 64}, {"q8", 3, 384},
}

func (b llamaBoot) record(t *testing.T) string {
	dir := filepath.Join(*ggufDir, fmt.Sprintf("%s-%d-%d", b.config, b.slots, b.microBatch))
	path := filepath.Join(dir, fidelity.FileName)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	weights, cache := "Q8_0.gguf", "f16"
	switch b.config {
	case "q4":
		weights = "Q4_0.gguf"
	case "kv":
		cache = "q4_0"
	}
	t.Run(filepath.Base(dir), func(t *testing.T) {
		url := testbed.Llama(t, "-m", filepath.Join(*ggufDir, weights), "-ctk", cache, "-ctv", cache, "-fa", "on",
			"-np", fmt.Sprint(b.slots), "-c", fmt.Sprint(2048*b.slots), "-ub", fmt.Sprint(b.microBatch))
		if _, err := (fidelityTask{}).Run(t.Context(), Options{Server: endpoint.Server{BaseURL: url}, Model: "tiny", Dir: dir}); err != nil {
			t.Fatal(err)
		}
	})
	return path
}

// A trial compares one boot with two or three other boots of the Q8_0 config. So the
// trials share their boots and their prompts, and are far from independent.
func TestFidelityOnLlama(t *testing.T) {
	if *ggufDir == "" {
		t.Skip("needs -gguf")
	}
	boots := map[string][]*fidelity.Recording{}
	for _, b := range llamaBoots {
		r, err := fidelity.ReadFile(b.record(t))
		if err != nil {
			t.Fatal(err)
		}
		boots[b.config] = append(boots[b.config], r)
	}
	for config, want := range map[string]model.FidelityVerdict{"q8": model.FidelitySame, "q4": model.FidelityDiffers, "kv": model.FidelityDiffers} {
		verdicts, trials := map[model.FidelityVerdict]int{}, 0
		for _, reference := range referencesOf(boots["q8"]) {
			for _, r := range boots[config] {
				if slices.Contains(reference, r) {
					continue
				}
				f := fidelity.Compare(r, reference)
				t.Logf("%s, %d tokens, agreement %.3f: %s", config, f.Tokens, f.Figures.Agreement.Value, f)
				verdicts[f.Verdict]++
				trials++
			}
		}
		t.Logf("%s: %v", config, verdicts)
		if 20*verdicts[want] < 19*trials {
			t.Errorf("%s: %v, want %s in 19 of 20", config, verdicts, want)
		}
	}
}

// referencesOf returns every choice of two or three boots.
func referencesOf(boots []*fidelity.Recording) (all []fidelity.Reference) {
	for _, chosen := range slices.Concat(combin.Combinations(len(boots), 2), combin.Combinations(len(boots), 3)) {
		var reference fidelity.Reference
		for _, i := range chosen {
			reference = append(reference, boots[i])
		}
		all = append(all, reference)
	}
	return all
}
