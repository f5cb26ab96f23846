// Package peer turns the result files of other load generators into points: those
// of vLLM's and SGLang's clients, GuideLLM and AIPerf.
//
// Each reader brings its client's figures to our definitions:
//
//   - TPOT is a request's time after its first token, over its other tokens.
//   - ITL is the gap between two chunks of a stream.
//   - Throughput is the tokens of the requests that succeeded, over the time from
//     the first request to the last reply. Warm-ups are left out.
//
// A figure that cannot be converted is absent. A point's label names its client, so
// it never shares a curve with ours. Only numbers and the model's name are taken
// from a file, since its settings and errors may hold credentials.
package peer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Setup is what a client's file cannot say. Hardware and GPUs are required.
type Setup struct {
	Hardware, Framework, Precision, Label string
	GPUs                                  int
	// Model and Workload, unless zero, stand in place of the file's.
	Model    string
	Workload model.Workload
	// Requests is how many were sent, for a file that does not count its failures.
	Requests int
	// WholeStreams vouches that no stream broke, for a client that counts those as successes.
	WholeStreams bool
	Simulated    bool
}

var workloadName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]{0,63}$`)

// ParseWorkload reads lengths, as in 8k/1k, or the name of a data set.
func ParseWorkload(text string) (model.Workload, error) {
	if isl, osl, ok := model.ParseLengths(text); ok && isl > 0 && osl > 0 {
		return model.Lengths(isl, osl), nil
	}
	if !workloadName.MatchString(text) {
		return model.Workload{}, errors.New("give lengths, as in 8k/1k, or a name, as in sharegpt")
	}
	name := strings.ToLower(text)
	return model.NamedWorkload(name, fmt.Sprintf("%x", sha256.Sum256([]byte(name)))), nil
}

// A Client is a load generator whose files we read.
type Client struct {
	// Name is for people.
	Name  string
	wrote func(file object) bool
	// results splits a file that holds several, and read converts one of them.
	results func(file object) []object
	read    func(file, result object) (summary, error)
}

var clients = []Client{
	{"vLLM's client", wroteVLLM, alone, readVLLM},
	{"SGLang's client", wroteSGLang, alone, readSGLang},
	{"GuideLLM", wroteGuideLLM, guideLLMBenchmarks, readGuideLLM},
	{"AIPerf", wroteAIPerf, alone, readAIPerf},
}

func alone(file object) []object { return []object{file} }

// ClientOf tells by its keys which client wrote a JSON object.
func ClientOf(file map[string]any) (Client, bool) {
	for _, c := range clients {
		if c.wrote(file) {
			return c, true
		}
	}
	return Client{}, false
}

// Points converts the results in a JSON object. Each gives a point or a fault.
func (c Client) Points(file map[string]any, setup Setup) (points []model.Point, faults []error) {
	results := c.results(file)
	if len(results) == 0 {
		return nil, []error{fmt.Errorf("this file of %s holds no result", c.Name)}
	}
	for i, result := range results {
		p, err := c.point(file, result, setup)
		switch {
		case err == nil:
			points = append(points, p)
		case len(results) > 1:
			faults = append(faults, fmt.Errorf("result %d of %s: %w", i+1, c.Name, err))
		default:
			faults = append(faults, fmt.Errorf("a result of %s: %w", c.Name, err))
		}
	}
	return points, faults
}

func (c Client) point(file, result object, setup Setup) (model.Point, error) {
	if strings.TrimSpace(setup.Hardware) == "" || setup.GPUs < 1 {
		return model.Point{}, diag.WithFix(errors.New("it does not say what served it"),
			"give --hardware and --gpus, as in --hardware h200 --gpus 8 --framework vllm --precision fp8")
	}
	s, err := c.read(file, result)
	if err != nil {
		return model.Point{}, err
	}
	if err := s.countFailures(setup.Requests); err != nil {
		return model.Point{}, err
	}
	if err := s.validate(); err != nil {
		return model.Point{}, err
	}
	id, err := s.identity(setup)
	if err != nil {
		return model.Point{}, err
	}
	id.Label = strings.TrimPrefix(setup.Label+" · "+measuredBy+c.Name, " · ")
	s.hidesBrokenStreams = s.hidesBrokenStreams && !setup.WholeStreams
	s.judge(id.Workload)
	s.Simulated = setup.Simulated || slices.Contains([]string{s.model, setup.Model, setup.Framework}, simName)
	return resultjson.FromRaw(id, s.raw())
}

const measuredBy = "measured by "

// ClientIn returns the name of the client that a point's label names, or "".
func ClientIn(label string) string {
	for _, c := range clients {
		if strings.Contains(label, measuredBy+c.Name) {
			return c.Name
		}
	}
	return ""
}

// simName is that of the simulated engine and, by default, of its model.
const simName = "sim"

// evenBurstiness stands for evenly spaced arrivals: gaps of it vary by 0.1%.
const evenBurstiness = 1e6

// A summary is one result in our definitions.
type summary struct {
	// Check holds the doubts that only the client's reader can have.
	model.Check
	model string
	// isl and osl are 0 unless the file says that all requests asked for them.
	isl, osl int
	// rate is 0 in a closed loop, and conc is 0 where nothing limited it.
	rate, burstiness float64
	conc             int

	completed, failed int
	// failuresUnknown is set if the file counts only the requests that succeeded.
	failuresUnknown bool
	// hidesBrokenStreams is set if only the replies' lengths can show a stream that broke.
	hidesBrokenStreams        bool
	seconds                   float64
	inputTokens, outputTokens float64
	// cachedShare is of the input tokens, where the file has it.
	cachedShare float64
	// latencyMS is keyed by a statistic and a family, as in p99_ttft.
	latencyMS map[string]float64
	// negative names a latency that is below zero, if any is.
	negative string
}

// setLatency leaves out a zero, which clients write for what they did not measure.
func (s *summary) setLatency(statistic, family string, ms float64) {
	if s.latencyMS == nil {
		s.latencyMS = map[string]float64{}
	}
	if statistic == "p50" {
		statistic = "median"
	}
	if ms < 0 {
		s.negative = model.MetricName(statistic, family)
	}
	if ms > 0 && ms < largest {
		s.latencyMS[model.MetricName(statistic, family)] = ms
	}
}

func (s *summary) countFailures(sent int) error {
	if !s.failuresUnknown || sent == 0 {
		return nil
	}
	if sent < s.completed {
		return fmt.Errorf("%d requests succeeded, which is more than --num-prompts %d", s.completed, sent)
	}
	s.failed, s.failuresUnknown = sent-s.completed, false
	return nil
}

func (s *summary) validate() error {
	switch {
	case s.completed == 0:
		return errors.New("it counts no request that succeeded")
	case s.negative != "":
		return fmt.Errorf("its %s is below zero", s.negative)
	case s.seconds < 1e-6:
		return errors.New("it has no duration")
	case s.inputTokens == 0 || s.outputTokens == 0:
		return errors.New("it lacks a count of input or output tokens; only loads that generate text are read")
	}
	return nil
}

func (s *summary) identity(setup Setup) (model.Identity, error) {
	const unknown = "unknown"
	id := model.Identity{
		Runner: setup.Hardware, Framework: cmp.Or(setup.Framework, "endpoint"), Precision: cmp.Or(setup.Precision, unknown),
		ModelPath: cmp.Or(setup.Model, s.model), SpecDecoding: "none", Workload: cmp.Or(setup.Workload, s.workload()), Conc: s.conc,
		Topology: model.OneServer(model.Parallelism{TP: setup.GPUs, EP: 1}.Explicit()),
	}
	switch {
	case id.ModelPath == "":
		return id, diag.WithFix(errors.New("it names no model"), "give --model")
	case id.Kind == "":
		isl, osl := s.meanLengths()
		return id, diag.WithFix(fmt.Errorf("its requests differ in length, with %.1f tokens in and %.1f out on average", isl, osl),
			"name the workload, as in --sequence sharegpt, or give the lengths that were asked for, as in --sequence 8k/1k")
	case s.rate > 0:
		return id.AtRate(s.rate, s.burstiness, s.conc), nil
	case s.conc == 0 && s.meanConcurrency() == 0:
		return id, errors.New("it has no concurrency, no rate and no latencies")
	case s.conc == 0: // all were sent at once
		id.Conc = max(1, int(math.Round(min(s.meanConcurrency(), float64(s.completed)))))
	}
	return id, nil
}

// workload gives the lengths that were asked for, or else the mean ones if they are whole
// numbers, as they are where all requests are alike. Otherwise it is zero.
func (s *summary) workload() model.Workload {
	if s.isl > 0 && s.osl > 0 {
		return model.Lengths(s.isl, s.osl)
	}
	isl, osl := s.meanLengths()
	if isl != math.Trunc(isl) || osl != math.Trunc(osl) {
		return model.Workload{}
	}
	return model.Lengths(int(isl), int(osl))
}

func (s *summary) meanLengths() (isl, osl float64) {
	return s.inputTokens / float64(s.completed), s.outputTokens / float64(s.completed)
}

func (s *summary) requestsPerSecond() float64 { return float64(s.completed) / s.seconds }

// meanConcurrency follows from Little's law. It is 0 for a file with no latencies.
func (s *summary) meanConcurrency() float64 {
	mean := func(family string) float64 { return s.latencyMS[model.MetricName("mean", family)] }
	_, osl := s.meanLengths()
	ms := cmp.Or(mean(model.E2EL), mean(model.TTFT)+mean(model.TPOT)*max(0, osl-1))
	return s.requestsPerSecond() * ms / 1000
}

// raw gives the summary as our own load generator would write it.
func (s *summary) raw() (raw ordered.Object) {
	raw.Set("verdict", s.Verdict)
	raw.Set("reasons", s.Reasons)
	raw.Set("simulated", s.Simulated)
	if !s.failuresUnknown {
		raw.Set(model.Planned, float64(s.completed+s.failed))
	}
	raw.Set(model.Completed, float64(s.completed))
	raw.Set(model.Duration, s.seconds)
	raw.Set(model.TotalInputTokens, s.inputTokens)
	raw.Set(model.TotalOutputTokens, s.outputTokens)
	raw.Set(resultjson.RequestThroughput, s.requestsPerSecond())
	raw.Set(resultjson.OutputThroughput, s.outputTokens/s.seconds)
	raw.Set(resultjson.TotalThroughput, (s.inputTokens+s.outputTokens)/s.seconds)
	for _, name := range slices.Sorted(maps.Keys(s.latencyMS)) {
		raw.Set(name+"_ms", s.latencyMS[name])
	}
	return raw
}
