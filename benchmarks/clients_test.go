//go:build upstream && linux

package benchmarks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// figures are what a client reports, or what the server's log gives, in
// milliseconds. One that a client does not report is NaN.
type figures struct {
	completed                               int
	medianTTFT, p99TTFT, medianTPOT, p99ITL float64
}

// A client is a load generator. It runs in a folder of its own, which holds a
// tokenizer.
type client struct {
	name string
	// program starts its command line, and is nil for a peer that was not given.
	program []string
	args    func(url, dir string, l load) string
	read    func(dir string) (figures, error) // nil for the floor
}

func floor() client {
	return client{name: "read and discard", program: []string{"/proc/self/exe", floorArg}, args: func(url, _ string, l load) string {
		return fmt.Sprintf("%s %d %d %d", strings.TrimPrefix(url, "http://"), l.streams, l.requests, l.tokens)
	}}
}

func infersweep(binary string) client {
	return client{"infersweep bench", []string{binary, "bench"}, func(url, _ string, l load) string {
		return servingArgs(url, l) + " --tokenizer none"
	}, readServing}
}

func upstream() client {
	c := client{name: "benchmark_serving.py", args: withTokenizer, read: readServing}
	if clone := os.Getenv("INFERSWEEP_UPSTREAM"); clone != "" {
		python := cmp.Or(os.Getenv("INFERSWEEP_PYTHON"), "python3")
		c.program = []string{python, "-B", filepath.Join(clone, "utils", "bench_serving", "benchmark_serving.py")}
	}
	return c
}

func vllmBench() client {
	return client{"vllm-bench", programIn("INFERSWEEP_VLLM_BENCH"), func(url, dir string, l load) string {
		return withTokenizer(url, dir, l) + " --insecure" // it trusts no certificate from a file
	}, readServing}
}

func aiperf() client {
	return client{"AIPerf", programIn("INFERSWEEP_AIPERF"), func(url, dir string, l load) string {
		return fmt.Sprintf("profile --url %s --model sim --tokenizer %s --endpoint-type completions --streaming"+
			" --concurrency %d --request-count %d --isl %d --osl %d --use-server-token-count"+
			" --no-gpu-telemetry --no-server-metrics --ui-type none --artifact-dir .",
			url, filepath.Join(dir, tokenizerDir), l.streams, l.requests, promptTokens, l.tokens)
	}, func(dir string) (figures, error) {
		type summary struct{ Avg, P50, P99 float64 }
		var r struct {
			Count summary `json:"request_count"`
			TTFT  summary `json:"time_to_first_token"`
			TPOT  summary `json:"inter_token_latency"`
			ITL   summary `json:"inter_chunk_latency"`
		}
		err := readJSON(filepath.Join(dir, "profile_export_aiperf.json"), &r)
		return figures{int(r.Count.Avg), r.TTFT.P50, r.TTFT.P99, r.TPOT.P50, r.ITL.P99}, err
	}}
}

func guideLLM() client {
	return client{"GuideLLM", programIn("INFERSWEEP_GUIDELLM"), func(url, dir string, l load) string {
		return fmt.Sprintf("run --backend kind=openai_http,target=%s,model=sim,request_format=/v1/completions"+
			" --tokenizer kind=huggingface_auto,model=%s --profile kind=concurrent,streams=%d --constraint kind=max_requests,count=%d"+
			" --data kind=synthetic_text,prompt_tokens=%d,output_tokens=%d --output kind=json,path=result.json --disable-console",
			url, filepath.Join(dir, tokenizerDir), l.streams, l.requests, promptTokens, l.tokens)
	}, func(dir string) (figures, error) {
		type summary struct {
			Successful struct {
				Median      float64
				Percentiles struct{ P99 float64 }
			}
		}
		var r struct {
			Benchmarks [1]struct {
				Metrics struct {
					Totals struct{ Successful int } `json:"request_totals"`
					TTFT   summary                  `json:"time_to_first_token_ms"`
					TPOT   summary                  `json:"inter_token_latency_ms"`
				}
			}
		}
		err := readJSON(filepath.Join(dir, "result.json"), &r)
		m := r.Benchmarks[0].Metrics
		ttft := m.TTFT.Successful
		return figures{m.Totals.Successful, ttft.Median, ttft.Percentiles.P99, m.TPOT.Successful.Median, math.NaN()}, err
	}}
}

func programIn(variable string) []string {
	if path := os.Getenv(variable); path != "" {
		return []string{path}
	}
	return nil
}

// servingArgs are benchmark_serving.py's flags, which three clients take.
func servingArgs(url string, l load) string {
	return fmt.Sprintf("--backend vllm --base-url %s --model sim --dataset-name random --random-input-len %d --random-output-len %d"+
		" --num-prompts %d --max-concurrency %d --num-warmups 0 --ignore-eos --percentile-metrics ttft,tpot,itl,e2el"+
		" --disable-tqdm --save-result --result-dir . --result-filename result.json",
		url, promptTokens, l.tokens, l.requests, l.streams)
}

func withTokenizer(url, dir string, l load) string {
	return servingArgs(url, l) + " --tokenizer " + filepath.Join(dir, tokenizerDir)
}

func readServing(dir string) (figures, error) {
	var r struct {
		Completed  int
		MedianTTFT float64 `json:"median_ttft_ms"`
		P99TTFT    float64 `json:"p99_ttft_ms"`
		MedianTPOT float64 `json:"median_tpot_ms"`
		P99ITL     float64 `json:"p99_itl_ms"`
	}
	err := readJSON(filepath.Join(dir, "result.json"), &r)
	return figures{r.Completed, r.MedianTTFT, r.P99TTFT, r.MedianTPOT, r.P99ITL}, err
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

const tokenizerDir = "tokenizer"

// writeTokenizer gives the peers, which need one, the cheapest tokenizer there
// is: a short list of words.
func writeTokenizer(dir string) error {
	var vocab strings.Builder
	for i := 1; i < 4096; i++ {
		vocab.WriteString(`,"w` + strconv.Itoa(i) + `":` + strconv.Itoa(i))
	}
	dir = filepath.Join(dir, tokenizerDir)
	return errors.Join(
		os.Mkdir(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "tokenizer_config.json"), []byte(`{"tokenizer_class":"PreTrainedTokenizerFast"}`), 0o644),
		os.WriteFile(filepath.Join(dir, "tokenizer.json"), []byte(`{"version":"1.0","added_tokens":[],"pre_tokenizer":{"type":"WhitespaceSplit"},`+
			`"model":{"type":"WordLevel","unk_token":"w0","vocab":{"w0":0`+vocab.String()+`}}}`), 0o644))
}
