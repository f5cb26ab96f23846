package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/testbed"
)

var withPeer = flag.Bool("peer", false, "have the engines judge vllm bench serve too")

// An account is what a client, or the engine itself, says of some requests.
// Its keys are those of a client's result file.
type account struct {
	Requests     float64 `json:"completed"`
	InputTokens  float64 `json:"total_input_tokens"`
	OutputTokens float64 `json:"total_output_tokens"`
	TTFTMs       float64 `json:"mean_ttft_ms"`
	TPOTMs       float64 `json:"mean_tpot_ms"`
	E2ELMs       float64 `json:"mean_e2el_ms"`
}

func (a account) String() string {
	return fmt.Sprintf("%.1f | %.2f | %.1f | %.0f | %.0f", a.TTFTMs, a.TPOTMs, a.E2ELMs, a.InputTokens, a.OutputTokens)
}

func (a account) sameCounts(engine account) bool {
	return a.Requests == engine.Requests && a.InputTokens == engine.InputTokens && a.OutputTokens == engine.OutputTokens
}

// sameTimes allows 2%, or for TTFT and E2EL slackMs if that is more.
func (a account) sameTimes(engine account, slackMs float64) bool {
	near := func(got, want, slack float64) bool { return math.Abs(got-want) <= max(0.02*want, slack) }
	return near(a.TTFTMs, engine.TTFTMs, slackMs) && near(a.TPOTMs, engine.TPOTMs, 0) && near(a.E2ELMs, engine.E2ELMs, slackMs)
}

// metricNames say where an engine keeps its account. The times are histograms.
type metricNames struct {
	prefix           string
	input, output    string
	ttft, tpot, e2el string
}

// A judge is a running engine, whose own metrics say what a client should have measured.
type judge struct {
	*project
	engine realEngine
	url    string
}

// totals returns each counter, and each histogram's sum and count, added up over its labels.
func (j judge) totals() map[string]float64 {
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(j.get(j.url + "/metrics")))
	j.check(err)
	totals := map[string]float64{}
	for name, family := range families {
		name = strings.TrimPrefix(name, j.engine.metrics.prefix)
		for _, metric := range family.GetMetric() {
			totals[name] += metric.GetCounter().GetValue() + metric.GetHistogram().GetSampleSum()
			totals[name+"_count"] += float64(metric.GetHistogram().GetSampleCount())
		}
	}
	return totals
}

// hear runs a client, and returns its account and the engine's.
func (j judge) hear(client func() string) (told, truth account) {
	before := j.totals()
	j.check(json.Unmarshal([]byte(client()), &told))
	after := j.totals()
	rise := func(name string) float64 { return after[name] - before[name] }
	meanMs := func(name string) float64 { return 1000 * rise(name) / rise(name+"_count") }
	names := j.engine.metrics
	return told, account{
		Requests:     rise(names.e2el + "_count"),
		InputTokens:  rise(names.input),
		OutputTokens: rise(names.output),
		TTFTMs:       meanMs(names.ttft),
		TPOTMs:       meanMs(names.tpot),
		E2ELMs:       meanMs(names.e2el),
	}
}

// judgeBench holds a call of bench against the engine's account. A hiccup of the
// machine may part the times once, and a fault of ours parts them every time.
func (j judge) judgeBench(load string, slackMs float64, args ...string) {
	j.Helper()
	const tries = 3
	args = append([]string{"bench", "--num-warmups", "0", "--ignore-eos", "--format", "json"}, args...)
	for range tries {
		told, truth := j.hear(func() string { return j.run(0, args...).stdout.String() })
		j.Logf("| %s | %s | engine | %v |\n| | | infersweep | %v |", j.engine.name, load, truth, told)
		if !told.sameCounts(truth) {
			j.Errorf("%s: the counts are %+v, and the engine's %+v", load, told, truth)
			return
		}
		if told.sameTimes(truth, slackMs) {
			return
		}
	}
	j.Errorf("%s: the times differ from the engine's in each of %d tries", load, tries)
}

func (j judge) judgePeer(load string, args ...string) {
	if !*withPeer {
		return
	}
	program := filepath.Join(testbed.EnginesDir(j), "vllm", "bin", "vllm")
	args = append([]string{"bench", "serve", "--num-warmups", "0", "--ignore-eos", "--ready-check-timeout-sec", "0", "--temperature", "0",
		"--percentile-metrics", "ttft,tpot,e2el", "--save-result", "--result-filename", "peer.json"}, args...)
	told, truth := j.hear(func() string {
		j.wait(j.start(program, args...), 0)
		return j.read(filepath.Join(j.dir, "peer.json"))
	})
	j.Logf("| %s | %s | engine | %v |\n| | | vllm bench serve | %v |", j.engine.name, load, truth, told)
}

// listen starts a server's command, in which ${host}, ${port} and ${aux_port}
// are open, and returns its URL once it answers on a route. It ends with the test.
func (p *project) listen(route string, env map[string]string, command []string) string {
	p.Helper()
	values := map[string]string{"host": "127.0.0.1", "port": strconv.Itoa(testbed.FreePort(p)), "aux_port": strconv.Itoa(testbed.FreePort(p))}
	var args []string
	for name, value := range env {
		args = append(args, name+"="+value)
	}
	for _, word := range command {
		args = append(args, recipe.Fill(word, values))
	}
	server := p.start("env", args...)
	p.Cleanup(server.kill)
	url := "http://127.0.0.1:" + values["port"]
	p.await(command[0]+" to answer", func() bool {
		if server.ended() {
			p.Fatalf("%v ended:\n%s%s", args, &server.stdout, &server.stderr)
		}
		response, err := http.Get(url + route)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return url
}

// newJudge boots an engine as its preset does.
func newJudge(p *project, engine realEngine) judge {
	p.realConfig(engine, "multinode: false, scenarios: {fixed-seq-len: [{isl: 1024, osl: 64, search-space: [{tp: 1, conc-list: [4]}]}]}", "")
	var plan struct {
		Jobs []struct{ Launch model.Launch }
	}
	p.check(json.Unmarshal([]byte(p.run(0, "run", "--dry-run", "--format", "json").stdout.String()), &plan))
	worker := plan.Jobs[0].Launch.Processes[0]
	return judge{p, engine, p.listen("/health", worker.Env, worker.Command)}
}

// TestCPUBuildsAgreeWithOurFigures takes the engines one after the other, so that
// the server's frontend never waits for a core.
func TestCPUBuildsAgreeWithOurFigures(t *testing.T) {
	for _, engine := range realEngines {
		t.Run(engine.name, func(t *testing.T) {
			engine.run(t, func(p *project, engine realEngine) { newJudge(p, engine).judgeAllLoads() })
		})
	}
}

// onTheWayMs is what a request may spend between our clock's start and the engine's.
const onTheWayMs = 5

const chat = " --backend openai-chat --endpoint /v1/chat/completions"

func (j judge) directFlags() string {
	flags := " --base-url " + j.url + " --model " + testbed.SmallModel
	if j.engine.name == "dynamo" {
		// With this, bench sends no requests to find out a mocker, which the frontend would count.
		flags += " --lora-modules " + testbed.SmallModel
	}
	return flags
}

func (j judge) judgeBothRoutes() {
	words, direct := strings.Fields, j.directFlags()
	random := " --dataset-name random --random-input-len 128 --random-output-len 24 --num-prompts 16 --max-concurrency 4"

	// The first requests of each route pay for what the engine sets up on first use.
	const first = "bench --num-prompts 4 --random-input-len 128 --random-output-len 4"
	j.run(0, words(first+direct)...)
	j.run(0, words(first+direct+chat)...)

	j.judgeBench("completions", onTheWayMs, words(direct+random)...)
	j.judgePeer("completions", words(direct+random)...)
	j.judgeBench("chat", onTheWayMs, words(direct+random+chat)...)
	j.judgePeer("chat", words(direct+random+chat)...)
}

func (j judge) judgeAllLoads() {
	j.judgeBothRoutes()
	words, direct := strings.Fields, j.directFlags()

	// The model answers in 7 or 8 tokens, and goes on with special ones, which have no text.
	var questions []string
	for _, country := range words("France Italy Spain Japan Egypt Peru Kenya Norway") {
		questions = append(questions, fmt.Sprintf(`{"prompt": "What is the capital of %s?"}`, country))
	}
	j.write("questions.jsonl", strings.Join(questions, "\n"))
	short := " --dataset-path questions.jsonl --num-prompts 8 --max-concurrency 1 --seed 0"
	j.judgeBench("short chats", onTheWayMs, words(direct+chat+short+" --random-output-len 11")...)

	// No model is named here, so bench has to find it behind the router. The
	// router's hop may add 5 ms, where waiting for a delayed ACK would add 40.
	router := j.listen("/health", nil, words(j.engine.router+" --host ${host} --port ${port} --prometheus-port ${aux_port} --worker-urls "+j.url))
	j.await("the router to use its worker", func() bool { return strings.Contains(j.get(router+"/workers"), `"is_healthy":true`) })
	j.judgeBench("through the router", onTheWayMs+5, words("--base-url "+router+" --random-input-len 64 --random-output-len 16 --num-prompts 8 --max-concurrency 1")...)

	j.writeGrowingTrace("trace.jsonl")
	j.run(0, words("replay --trace trace.jsonl --conc 1 --duration 5s --warmup-requests 1 --out replayed"+direct)...)
	var replayed struct {
		Capacity float64 `json:"kv_cache_pool_tokens"`
	}
	j.check(json.Unmarshal([]byte(j.read(filepath.Join(j.dir, "replayed", "result.json"))), &replayed))
	if replayed.Capacity < 8192 {
		j.Errorf("replay found a KV cache of %v tokens", replayed.Capacity)
	}
}
