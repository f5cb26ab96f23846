//go:build upstream && linux

package benchmarks

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// shareGPTFile is where AIPerf looks for ShareGPT before it would download it.
const shareGPTFile = ".cache/aiperf/datasets/ShareGPT_V3_unfiltered_cleaned_split.json"

// writeShareGPT makes up conversations of 200 words a prompt on average.
func writeShareGPT(dir string, conversations, turns int) error {
	type message struct {
		From  string `json:"from"`
		Value string `json:"value"`
	}
	r, words := rand.New(rand.NewPCG(1, 2)), prompts.Words()
	text := func() string {
		picked := make([]string, 20+r.IntN(361))
		for i := range picked {
			picked[i] = words[r.IntN(len(words))]
		}
		return strings.Join(picked, " ")
	}
	records := make([]map[string][]message, conversations)
	for i := range records {
		var chat []message
		for range turns {
			chat = append(chat, message{"human", text()}, message{"gpt", text()})
		}
		records[i] = map[string][]message{"conversations": chat}
	}
	data, _ := json.Marshal(records) // plain data
	path := filepath.Join(dir, shareGPTFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// BenchmarkOwnTraffic gives the CPU time of a request beside AIPerf's, for ShareGPT
// as single requests and as conversations. It fails if either client loses a request.
func BenchmarkOwnTraffic(b *testing.B) {
	ours, peer := infersweep(buildProgram(b)), aiperf()
	if peer.program == nil {
		b.Skip("needs INFERSWEEP_AIPERF")
	}
	l := load{streams: 32, requests: 512, tokens: 200, ttft: 20 * time.Millisecond, tpot: 5 * time.Millisecond}
	for _, turns := range []int{1, 4} {
		conversations := l.requests / turns
		withData := func(args func(url, dir string) string) func(string, string, load) string {
			return func(url, dir string, _ load) string {
				if err := writeShareGPT(dir, conversations, turns); err != nil {
					b.Fatal(err)
				}
				return args(url, dir)
			}
		}
		ours.args = withData(func(url, _ string) string {
			return fmt.Sprintf("--base-url %s --model sim --backend openai-chat --tokenizer none --dataset-name sharegpt --dataset-path %s --turns %d"+
				" --sharegpt-output-len %d --num-prompts %d --max-concurrency %d --quiet --save-result --result-filename result.json",
				url, shareGPTFile, turns, l.tokens, conversations, l.streams)
		})
		peer.args = withData(func(url, dir string) string {
			return fmt.Sprintf("profile --url %s --model sim --tokenizer %s --endpoint-type chat --streaming --public-dataset sharegpt"+
				" --extra-inputs max_completion_tokens:%d --conversation-num %d --concurrency %d --use-server-token-count"+
				" --no-gpu-telemetry --no-server-metrics --ui-type none --artifact-dir .",
				url, filepath.Join(dir, tokenizerDir), l.tokens, conversations, l.streams)
		})
		b.Run(fmt.Sprint("turns=", turns), func(b *testing.B) {
			for name, c := range map[string]client{"ours": ours, "aiperf": peer} {
				t, err := runTrial(b.Context(), c, l)
				if err != nil || t.failed != 0 || t.chunks != int(l.chunks()) {
					b.Fatalf("%s lost %d requests and read %d chunks: %v", c.name, t.failed, t.chunks, err)
				}
				b.ReportMetric(t.cpu.Seconds()*1000/float64(l.requests), name+"-ms/request")
				b.ReportMetric(t.wholeCPU.Seconds()*1000/float64(l.requests), name+"-whole-ms/request")
			}
		})
	}
}
