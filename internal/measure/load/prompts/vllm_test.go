//go:build upstream

package prompts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

const shareGPTCall = `
import json, sys
from transformers import AutoTokenizer
from vllm.benchmarks.datasets import ShareGPTDataset
path, count, answers = sys.argv[1], int(sys.argv[2]), []
for tokenizer, seed, length in json.loads(sys.argv[3]):
    rows = ShareGPTDataset(dataset_path=path, random_seed=seed).sample(AutoTokenizer.from_pretrained(tokenizer), count, output_len=length or None)
    answers.append([{"Text": r.prompt, "Output": r.expected_output_len} for r in rows])
print(json.dumps(answers))
`

// madeUpShareGPT has texts on both sides of each of the sampler's bounds.
func madeUpShareGPT(records int) []byte {
	r := rand.New(rand.NewPCG(1, 2))
	all := make([]map[string][]map[string]string, records)
	for i := range all {
		chat := []map[string]string{}
		for n := range r.IntN(5) {
			ids := make([]int32, []int{r.IntN(6), 1020 + r.IntN(8), int(math.Exp(8 * r.Float64()))}[r.IntN(3)])
			for j := range ids {
				ids[j] = r.Int32N(int32(len(words)))
			}
			chat = append(chat, map[string]string{"from": []string{"human", "gpt"}[(i+n)%2], "value": joinWords(ids, false)})
		}
		all[i] = map[string][]map[string]string{"conversations": chat}
	}
	data, _ := json.MarshalIndent(all, "", " ")
	return data
}

// INFERSWEEP_PYTHON has vLLM, and INFERSWEEP_TOKENIZERS holds these tokenizers.
func TestRealShareGPTEqualsVLLMs(t *testing.T) {
	const count = 300
	spec, folder := datasetOf(t, string(madeUpShareGPT(2000))), variable(t, "INFERSWEEP_TOKENIZERS")
	cases := [][]any{{filepath.Join(folder, "qwen3"), 0, 0}, {filepath.Join(folder, "llama3_1"), 7, 0}, {filepath.Join(folder, "llama3_1"), 1, 1025}}
	cmd := exec.CommandContext(t.Context(), variable(t, "INFERSWEEP_PYTHON"), "-B", "-c", shareGPTCall,
		spec.Dataset, strconv.Itoa(count), string(must(json.Marshal(cases))(t)))
	cmd.Stderr = t.Output()
	out := bytes.TrimSpace(must(cmd.Output())(t))
	var want [][]Prompt
	if err := json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &want); err != nil {
		t.Fatal(err)
	}
	for n, c := range cases {
		spec.DatasetName, spec.Tokenizer, spec.Seed, spec.ShareGPTOutputLen = ShareGPT, fmt.Sprint(c[0]), uint32(c[1].(int)), c[2].(int)
		_, got := build(t, spec, count)
		for i := range count {
			if got[i].Text != want[n][i].Text || got[i].Output != want[n][i].Output {
				t.Fatalf("%v: request %d is %.40q for %d tokens, and vLLM's %.40q for %d", c, i, got[i].Text, got[i].Output, want[n][i].Text, want[n][i].Output)
			}
		}
	}
}
