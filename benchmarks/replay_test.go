//go:build upstream && linux

package benchmarks

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

const wekaTraces, mooncakeTraces = "agentic.jsonl.gz", "mooncake-conversation-2000.jsonl.gz"

// BenchmarkReplayPeer plays the same traces with both clients, and prints what
// each sent and cost. It fails if they disagree on the requests, or if AIPerf
// takes under ten times our CPU a request or our time to the first one.
func BenchmarkReplayPeer(b *testing.B) {
	binary, peer := buildProgram(b), programIn("INFERSWEEP_AIPERF")
	tok, err := tokenizer.Load(b.Context(), qwenTokenizer(b))
	if err != nil || peer == nil {
		b.Fatalf("set INFERSWEEP_AIPERF, and give a tokenizer: %v", err)
	}
	const sessions = "--custom-dataset-type weka_trace --no-fixed-schedule --num-conversations 16"
	for _, tc := range []struct {
		name         string
		write        func(*testing.B) string
		ours, theirs string
		compare      func(*testing.B, replayTrial, replayTrial)
	}{
		{"listed", writeSessions(false, 1), "--concurrency 4 --time-scale 0", sessions + " --concurrency 4 --ignore-trace-delays", compareStreams},
		{"hidden", writeSessions(true, 1), "--concurrency 4 --time-scale 0", sessions + " --concurrency 4 --ignore-trace-delays", compareStreams},
		{"paced", writeSessions(false, 0.02), "--concurrency 16", sessions + " --concurrency 16", comparePauses},
		{"mooncake", writeArrivals, "", "--custom-dataset-type mooncake_trace --fixed-schedule", compareArrivals},
	} {
		b.Run(tc.name, func(b *testing.B) {
			traces := tc.write(b)
			for b.Loop() {
				both := " --model sim --tokenizer " + cachedTokenizer
				ours := runReplay(b, countingEngine(b, tok), binary, "replay --base-url URL --once --quiet --out . "+tc.ours+" --trace "+traces+both)
				theirs := runReplay(b, countingEngine(b, tok), peer[0], "profile --url URL --endpoint-type chat --streaming --use-server-token-count --extra-inputs ignore_eos:true"+
					" --no-gpu-telemetry --ui-type none --random-seed 42 --artifact-dir "+agentic.ExportDir+" "+tc.theirs+" --input-file "+traces+both)
				fmt.Printf("\n| Client | Requests | Streams | Prompt tokens | Reply tokens | Cached | First request, s | CPU a request, ms | with start-up | Peak MiB |\n%s|\n%s\n%s\n",
					strings.Repeat("|---", 10), ours.row("infersweep replay"), theirs.row("AIPerf"))
				if len(ours.Lines) != len(theirs.Lines) {
					b.Fatalf("we sent %d requests, and AIPerf %d", len(ours.Lines), len(theirs.Lines))
				}
				tc.compare(b, ours, theirs)
				cpu, start := float64(theirs.cpuSince(theirs.first))/float64(ours.cpuSince(ours.first)), theirs.secondsToFirst()/ours.secondsToFirst()
				b.ReportMetric(cpu, "×less-CPU")
				b.ReportMetric(start, "×sooner")
				if min(cpu, start) < 10 {
					b.Errorf("AIPerf takes %.1f times our CPU, and %.1f times our time to the first request", cpu, start)
				}
			}
		})
	}
}

func (t replayTrial) row(client string) string {
	in, out, cached := t.tokens()
	return fmt.Sprintf("| %s | %d | %d | %.0f | %.0f | %.2f%% | %.2f | %.2f | %.1f | %.0f |", client, len(t.Lines), len(t.byStream()), in, out, 100*cached/in,
		t.secondsToFirst(), t.msEach(t.cpuSince(t.first)), t.msEach(t.cpu), float64(t.peakBytes)/(1<<20))
}

// readTraces returns the lines of one of the shared files.
func readTraces(b *testing.B, name string) (all []map[string]any) {
	packed, err := os.Open(testbed.Shared(b, "data", "traces", name))
	if err != nil {
		b.Fatal(err)
	}
	defer packed.Close()
	text, err := gzip.NewReader(packed)
	if err != nil {
		b.Fatal(err)
	}
	for lines := json.NewDecoder(text); lines.More(); {
		var line map[string]any
		if err := lines.Decode(&line); err != nil {
			b.Fatal(err)
		}
		all = append(all, line)
	}
	return all
}

// writeSessions unpacks the recorded sessions into a file each, with their times
// scaled. With hide, the sub-agents' requests go into the main list, for the
// client to tell apart.
func writeSessions(hide bool, timeScale float64) func(*testing.B) string {
	return func(b *testing.B) string {
		dir := b.TempDir()
		for _, trace := range readTraces(b, wekaTraces) {
			scaleTimes(trace, timeScale)
			if hide {
				trace["requests"] = flatten(trace["requests"].([]any), 0)
			}
			data, err := json.Marshal(trace)
			if err := errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(trace["id"], ".json")), data, 0o644)); err != nil {
				b.Fatal(err)
			}
		}
		return dir
	}
}

func scaleTimes(entry map[string]any, by float64) {
	for _, key := range []string{"t", "api_time", "ttft", "think_time", "duration_ms"} {
		if v, ok := entry[key].(float64); ok {
			entry[key] = v * by
			if key == "duration_ms" {
				entry[key] = math.Round(v * by)
			}
		}
	}
	inner, _ := entry["requests"].([]any)
	for _, e := range inner {
		scaleTimes(e.(map[string]any), by)
	}
}

func flatten(entries []any, offset float64) (flat []any) {
	for _, entry := range entries {
		e := entry.(map[string]any)
		e["t"] = e["t"].(float64) + offset
		if e["type"] == "subagent" {
			flat = append(flat, flatten(e["requests"].([]any), e["t"].(float64))...)
		} else {
			flat = append(flat, e)
		}
	}
	return flat
}

// writeArrivals writes the first 400 Mooncake lines, at four times their pace.
func writeArrivals(b *testing.B) string {
	var text []byte
	for _, line := range readTraces(b, mooncakeTraces)[:400] {
		line["timestamp"] = math.Round(line["timestamp"].(float64) / 4)
		data, _ := json.Marshal(line) // it was JSON
		text = append(append(text, data...), '\n')
	}
	path := filepath.Join(b.TempDir(), "arrivals.jsonl")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		b.Fatal(err)
	}
	return path
}

func (t replayTrial) byStream() map[string][]agentic.Line {
	byID := map[string][]agentic.Line{}
	for _, l := range t.Lines {
		byID[l.Metadata.Stream] = append(byID[l.Metadata.Stream], l)
	}
	return byID
}

// streams names each stream by its trace and its replies' lengths, since the
// clients name hidden agents differently.
func (t replayTrial) streams() map[string][]agentic.Line {
	named := map[string][]agentic.Line{}
	for id, lines := range t.byStream() {
		slices.SortFunc(lines, func(a, b agentic.Line) int { return cmp.Compare(a.Metadata.Turn, b.Metadata.Turn) })
		name, _, _ := strings.Cut(id, "::")
		for _, l := range lines {
			name = fmt.Sprint(name, " ", l.Metrics.Output.Value)
		}
		named[name] = lines
	}
	return named
}

func printRange(what string, values []float64) {
	fmt.Printf("%s: %+.4g to %+.4g in %d requests; p10 %+.4g, median %+.4g, p90 %+.4g\n", what, slices.Min(values), slices.Max(values), len(values),
		percentile(values, 10), percentile(values, 50), percentile(values, 90))
}

func compareStreams(_ *testing.B, ours, theirs replayTrial) {
	var more, marker []float64
	our, their := ours.streams(), theirs.streams()
	for _, name := range slices.Sorted(maps.Keys(our)) {
		if their[name] == nil {
			fmt.Println("only our stream:", name)
		}
		for i, l := range their[name] {
			more = append(more, l.Metrics.Input.Value-our[name][i].Metrics.Input.Value)
		}
		delete(their, name)
	}
	for _, name := range slices.Sorted(maps.Keys(their)) {
		fmt.Println("only AIPerf's stream:", name)
	}
	for _, l := range ours.Lines {
		marker = append(marker, l.Metrics.Input.Value-l.Metrics.PlannedInput.Value)
	}
	printRange("our prompt less the trace's, tokens", marker)
	printRange("AIPerf's prompt less ours, tokens", more)
}

// comparePauses compares the time from the end of a turn to the start of the next.
func comparePauses(_ *testing.B, ours, theirs replayTrial) {
	pause := func(turns []agentic.Line, i int) float64 {
		return float64(turns[i].Metadata.StartNS-turns[i-1].Metadata.EndNS) / 1e6
	}
	var pauses, longer []float64
	their := theirs.streams()
	for name, our := range ours.streams() {
		for i := 1; i < len(their[name]); i++ {
			pauses, longer = append(pauses, pause(our, i)), append(longer, pause(their[name], i)-pause(our, i))
			if math.Abs(longer[len(longer)-1]) > 1000 {
				fmt.Printf("%s, turn %d: we paused %.0f ms, and AIPerf %.0f\n", our[i].Metadata.Stream, i, pause(our, i), pause(their[name], i))
			}
		}
	}
	printRange("our pause, ms", pauses)
	printRange("AIPerf's pause less ours, ms", longer)
}

// compareArrivals pairs requests by their lengths, since they have no names.
func compareArrivals(b *testing.B, ours, theirs replayTrial) {
	for _, t := range []replayTrial{ours, theirs} {
		slices.SortFunc(t.Lines, func(a, b agentic.Line) int {
			return cmp.Or(cmp.Compare(a.Metrics.Output.Value, b.Metrics.Output.Value), cmp.Compare(a.Metrics.Input.Value, b.Metrics.Input.Value))
		})
	}
	var more []float64
	for i, l := range theirs.Lines {
		our := ours.Lines[i].Metrics
		more = append(more, l.Metrics.Input.Value-our.Input.Value)
		if l.Metrics.Output != our.Output {
			b.Fatalf("a reply of %g tokens for AIPerf has %g for us", l.Metrics.Output.Value, our.Output.Value)
		}
	}
	printRange("AIPerf's prompt less ours, tokens", more)
}
