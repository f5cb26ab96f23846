package bottleneck

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
)

// A setup is a deployment of simulated engines, and a closed loop of ten waves on it.
type setup struct {
	engine           sim.Config
	policy           string
	prefill, workers int
	conc, in, out    int
	seed             uint64
}

// A network takes requests to handlers by their host, with no socket, so that virtual time can pass.
type network map[string]http.Handler

func (n network) RoundTrip(r *http.Request) (*http.Response, error) {
	body, sink := io.Pipe()
	go func() {
		defer sink.Close()
		n[r.URL.Host].ServeHTTP(writer{sink, http.Header{}}, r)
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: body, ContentLength: -1}, nil
}

type writer struct {
	io.Writer
	header http.Header
}

func (w writer) Header() http.Header { return w.header }
func (writer) WriteHeader(int)       {}
func (writer) Flush()                {}

// A stopwatch notes when each chunk of a reply is written.
type stopwatch struct{ times []time.Time }

func (s *stopwatch) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(`"text"`)) {
		s.times = append(s.times, time.Now())
	}
	return len(data), nil
}

// boot returns what takes the load, the workers' routes, and the launch that the preset would make.
func (s setup) boot(t *testing.T) (front http.Handler, routes []telemetry.Route, launch *model.Launch) {
	c := s.engine
	command := strings.Fields(fmt.Sprintf("sim --max-batch %d --kv-tokens %d --max-step-tokens %d --draft-tokens %d --clock %.0f%%",
		c.MaxBatch, c.KVTokens, c.MaxStepTokens, c.DraftTokens, 100*c.Clock))
	hosts, urls := network{}, map[string][]string{}
	launch = &model.Launch{Engine: "sim"}
	add := func(role, routeRole string, count int) {
		for i := range count {
			server, err := sim.New(c)
			if err != nil {
				t.Fatal(err)
			}
			name := model.WorkerName(role, i)
			front, hosts[name], urls[role] = server, server, append(urls[role], "http://"+name)
			routes = append(routes, telemetry.Route{Name: name, URL: "http://" + name + "/metrics", Role: routeRole, Transport: hosts})
			launch.Processes = append(launch.Processes, model.Process{Role: role, Index: i, Command: command})
		}
	}
	if s.prefill > 0 {
		add(model.RolePrefill, model.RolePrefill, s.prefill)
		add(model.RoleDecode, model.RoleDecode, s.workers)
	} else {
		add(model.RoleWorker, "", s.workers)
	}
	if len(routes) == 1 {
		return front, routes, launch
	}
	router, err := sim.NewRouter(slices.Concat(urls[model.RoleWorker], urls[model.RoleDecode]), urls[model.RolePrefill], s.policy, hosts)
	if err != nil {
		t.Fatal(err)
	}
	launch.Processes = append(launch.Processes, model.Process{Role: model.RoleRouter, Command: []string{"router", "--policy", s.policy}})
	return router, routes, launch
}

// measure runs the point in virtual time, while the real sampler watches it.
func (s setup) measure(t *testing.T) (e Evidence) {
	synctest.Test(t, func(t *testing.T) {
		front, routes, launch := s.boot(t)
		watch := telemetry.WatchEngine(t.Context(), routes...)
		began := time.Now()
		point := s.load(front)
		unix := func(at time.Time) float64 { return float64(at.UnixMicro()) / 1e6 }
		e = Evidence{Point: point, Window: telemetry.Window{Start: unix(began), End: unix(time.Now())}, Launch: launch, Rerun: []string{"infersweep", "run"}}
		e.Engine = watch.Stop(t.Context())
		time.Sleep(time.Minute) // for the engines' last steps
	})
	return e
}

func (s setup) load(front http.Handler) model.Point {
	random := rand.New(rand.NewPCG(s.seed, 1))
	draw := func(longest int) int { return longest - random.IntN(longest/5+1) }
	queue := make(chan [2]int, 10*s.conc)
	var tokensIn, tokensOut float64
	for range cap(queue) {
		lengths := [2]int{draw(s.in), draw(s.out)}
		tokensIn, tokensOut = tokensIn+float64(lengths[0]), tokensOut+float64(lengths[1])
		queue <- lengths
	}
	close(queue)
	var mu sync.Mutex
	var ttfts, tpots, gaps []float64
	var clients sync.WaitGroup
	began := time.Now()
	for range s.conc {
		clients.Go(func() {
			for lengths := range queue {
				body := fmt.Sprintf(`{"prompt":"%d","max_tokens":%d,"stream":true}`, lengths[0], lengths[1])
				request, _ := http.NewRequest(http.MethodPost, "http://front/v1/completions", strings.NewReader(body))
				sent, reply := time.Now(), &stopwatch{}
				front.ServeHTTP(writer{reply, http.Header{}}, request)
				mu.Lock()
				ttfts = append(ttfts, reply.times[0].Sub(sent).Seconds())
				tpots = append(tpots, time.Since(reply.times[0]).Seconds()/float64(lengths[1]-1))
				for i, at := range reply.times[1:] {
					gaps = append(gaps, at.Sub(reply.times[i]).Seconds())
				}
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	median := func(values []float64) float64 { return stats.Percentile(slices.Sorted(slices.Values(values)), 50) }
	allGaps, count := 0.0, float64(cap(queue))
	for _, gap := range gaps {
		allGaps += gap
	}
	p := model.Point{Check: model.Check{Verdict: model.Valid, Simulated: true}, Metrics: model.Metrics{
		model.Completed: count, model.MeanInputTokens: tokensIn / count, model.MeanOutputTokens: tokensOut / count,
		model.TotalThroughput: (tokensIn + tokensOut) / time.Since(began).Seconds() / float64(s.prefill+s.workers),
		model.MedianTTFT:      median(ttfts), model.MedianInteractivity: 1 / median(tpots),
		"median_itl": median(gaps), "mean_itl": allGaps / float64(len(gaps)),
	}}
	p.Prefill.Count, p.Decode.Count = s.prefill, s.workers
	return p
}

// promptOfLength reads a prompt that is only its own length, which saves building it.
func promptOfLength(text string) []int32 {
	length, _ := strconv.Atoi(text)
	return make([]int32, length)
}

// following returns the setup with the second value of the call's --vary, and the figure that it is to raise.
func (s setup) following(t *testing.T, command string) (setup, string) {
	words := strings.Fields(strings.ReplaceAll(command, "'", ""))
	name, values, _ := strings.Cut(words[slices.Index(words, "--vary")+1], "=")
	_, text, _ := strings.Cut(values, ",")
	numbers := map[string]*int{
		"arg.max-batch": &s.engine.MaxBatch, "arg.kv-tokens": &s.engine.KVTokens, "arg.max-step-tokens": &s.engine.MaxStepTokens,
		"arg.draft-tokens": &s.engine.DraftTokens, "prefill.num-worker": &s.prefill, "decode.num-worker": &s.workers,
	}
	switch {
	case name == "arg.policy":
		s.policy = text
	case name == "arg.clock":
		s.engine.Clock = numberOf(text) / 100
	case numbers[name] != nil:
		*numbers[name] = int(numberOf(text))
	default:
		t.Fatalf("nothing follows %q", command)
	}
	if slices.Contains(words, "interactivity") {
		return s, model.MedianInteractivity
	}
	return s, model.TotalThroughput
}
