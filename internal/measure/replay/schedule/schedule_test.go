package schedule

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/infersweep/infersweep/internal/measure/replay/trace"
)

type fataler interface{ Fatalf(string, ...any) }

func load(t fataler, dir string, lines ...string) (trees []*trace.Tree) {
	path := filepath.Join(dir, "t.jsonl")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatalf("%v", err)
	}
	c, err := trace.Open(context.Background(), path, 0)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for i := range c.Len() {
		tree, err := c.Load(i)
		if err != nil {
			t.Fatalf("%v", err)
		}
		trees = append(trees, tree)
	}
	return trees
}

// call is a request that agents of the same number continue.
func call(agent int, start, took float64) string {
	return fmt.Sprintf(`{"t":%g,"api_time":%g,"in":64,"out":1,"hash_ids":[%d]}`, start, took, agent)
}

// turns are an agent's calls, each of which took a second.
func turns(agent int, starts ...float64) string {
	var calls []string
	for _, start := range starts {
		calls = append(calls, call(agent, start, 1))
	}
	return strings.Join(calls, ",")
}

func subagent(start float64, calls string) string {
	return fmt.Sprintf(`{"type":"subagent","agent_id":"x","t":%g,"requests":[%s]}`, start, calls)
}

func session(id string, entries ...string) string {
	return fmt.Sprintf(`{"id":%q,"requests":[%s]}`, id, strings.Join(entries, ","))
}

// A flight is one request on the fake clock.
type flight struct {
	Send
	start, end time.Duration
	overflow   bool
}

// name is the stream and the turn, such as "a.0" or "a::sa:x.1".
func (f flight) name() string {
	return fmt.Sprintf("%s.%d", f.Tree.Streams[f.Request().Stream].ID, f.Request().Turn)
}

// A server answers in a second, unless it is told otherwise of a request.
type server struct {
	seconds   map[string]float64
	overflows string
}

// play runs a schedule to its end.
func play(t fataler, o Options, trees []*trace.Tree, answers server) (all []flight) {
	taken := 0
	s := New(o, func() *trace.Tree {
		taken++
		if o.Once && taken > len(trees) {
			return nil
		}
		return trees[(taken-1)%len(trees)]
	})
	var open []flight
	for now, steps := time.Duration(0), 0; ; steps++ {
		for _, send := range s.Due(now) {
			f := flight{Send: send, start: now}
			f.end, f.overflow = now+time.Duration(cmp.Or(answers.seconds[f.name()], 1)*float64(time.Second)), f.name() == answers.overflows
			all, open = append(all, f), append(open, f)
		}
		switch wake, timed := s.Wake(); {
		case s.Phase() == Over:
			return all
		case s.Phase() == Warm:
			s.Measure(now)
		case steps > 100_000 || !timed && len(open) == 0:
			t.Fatalf("the run hangs at %v", now)
		default:
			slices.SortStableFunc(open, func(a, b flight) int { return cmp.Compare(a.end, b.end) })
			now = wake
			if len(open) > 0 && (!timed || open[0].end <= wake) {
				now = open[0].end
			}
			for ; len(open) > 0 && open[0].end == now; open = open[1:] {
				s.Ended(open[0].Send, now, open[0].overflow)
			}
		}
	}
}

func timeline(all []flight) string {
	var parts []string
	for _, f := range all {
		parts = append(parts, fmt.Sprintf("%s%s@%g", map[Phase]string{Priming: "prime:", WarmingUp: "warm:"}[f.Phase], f.name(), f.start.Seconds()))
	}
	return strings.Join(parts, " ")
}

// A pause is the recorded think time, scaled and then capped. A sub-agent that
// overflows the context frees the request that waits for it.
func TestTimelines(t *testing.T) {
	once := func(slots int) Options { return Options{Sessions: slots, Once: true, TimeScale: 1} }
	family := session("a", call(1, 0, 1), subagent(2, turns(2, 0, 2)), call(1, 3, 1), call(1, 6, 1))
	busy := session("busy", call(1, 0, 1))
	long := server{seconds: map[string]float64{"busy.0": 9000}}
	for _, tc := range []struct {
		name    string
		options Options
		traces  []string
		server  server
		want    string
	}{
		{"the old server's slowness is not paid again", once(1), []string{session("a", call(1, 0, 8), call(1, 10, 1))}, server{}, "a.0@0 a.1@3"},
		{"a slot takes the next trace when its own ends", once(2), []string{session("a", turns(1, 0, 5)), session("b", turns(1, 0)), session("c", turns(1, 0))}, server{}, "a.0@0 b.0@0 c.0@1 a.1@5"},
		{"a child starts at its offset", once(1), []string{family}, server{}, "a.0@0 a::sa:x.0@2 a.1@3 a::sa:x.1@4 a.2@6"},
		{"the join waits for a slow child", once(1), []string{family}, server{seconds: map[string]float64{"a::sa:x.1": 50}}, "a.0@0 a::sa:x.0@2 a.1@3 a::sa:x.1@4 a.2@54"},
		{"a child that overflows frees the join", once(1), []string{family}, server{overflows: "a::sa:x.0"}, "a.0@0 a::sa:x.0@2 a.1@3 a.2@6"},
		{"an overflow ends the session", once(1), []string{family, session("b", turns(1, 0))}, server{overflows: "a.0"}, "a.0@0 b.0@1"},
		{
			"a child in the background holds the slot", once(1), []string{session("a", call(1, 0, 1), subagent(2, turns(2, 0, 5))), session("b", turns(1, 0))},
			server{}, "a.0@0 a::sa:x.0@2 a::sa:x.1@7 b.0@8",
		},
		{
			"hidden agents overlap, and wait for what had ended", once(1), []string{session("a", call(1, 0, 4), call(2, 1, 1), call(1, 5, 1))},
			server{seconds: map[string]float64{"a::fa:1.0": 20}}, "a.0@0 a::fa:1.0@1 a.1@21",
		},
		{"an idle run waits 10 s", once(2), []string{session("a", turns(1, 0, 100)), session("b", turns(1, 0, 103))}, server{}, "a.0@0 b.0@0 a.1@11 b.1@14"},
		{"an idle tree waits 300 s", once(2), []string{busy, session("a", turns(1, 0, 200, 5000))}, long, "busy.0@0 a.0@0 a.1@200 a.2@501"},
		{
			"a pause beside a busy child is not capped", once(1), []string{session("a", call(1, 0, 1), subagent(1, call(2, 0, 5000)), call(1, 1000, 1))},
			server{seconds: map[string]float64{"a::sa:x.0": 2000}}, "a.0@0 a::sa:x.0@1 a.1@1000",
		},
		{"scaling comes before the caps", Options{Sessions: 2, Once: true, TimeScale: 0.1}, []string{busy, session("a", turns(1, 0, 1001, 9000))}, long, "busy.0@0 a.0@0 a.1@101 a.2@402"},
		{
			"an open loop waits for nothing, and is not capped", once(1),
			[]string{`{"timestamp":5000,"input_length":1,"output_length":1}`, `{"timestamp":5500,"input_length":1,"output_length":1}`, `{"timestamp":905000,"input_length":1,"output_length":1}`},
			server{}, "mooncake::0.0@0 mooncake::1.0@0.5 mooncake::2.0@900",
		},
		{
			// Wherever it starts, from 2 s to 6 s, the first turn alone is done.
			"priming, a warm-up without pauses, and a measurement that recycles", Options{Sessions: 1, Warmups: 1, Duration: 12 * time.Second, TimeScale: 1},
			[]string{session("a", call(1, 0, 1), call(1, 6.5, 0.5), call(1, 8, 1)), session("b", turns(1, 0, 3))},
			server{}, "prime:a.0@0 warm:a.1@1 a.2@3 b.0@4 b.1@7 a.0@8",
		},
		{
			"each living stream is primed, and one that ended is not", Options{Sessions: 1, Warmups: 2, Duration: time.Nanosecond, TimeScale: 1},
			[]string{session("a", call(1, 0, 1), subagent(1, turns(2, 0, 90)), strings.Replace(subagent(2, turns(3, 0)), `"x"`, `"y"`, 1), call(1, 100, 1), call(1, 102, 1))},
			server{}, "prime:a.0@0 prime:a::sa:x.0@0 warm:a::sa:x.1@1 warm:a.1@2",
		},
	} {
		if diff := gocmp.Diff(tc.want, timeline(play(t, tc.options, load(t, t.TempDir(), tc.traces...), tc.server))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}

func TestStartingPointsSpreadOverTheMiddleHalf(t *testing.T) {
	tree := load(t, t.TempDir(), session("a", turns(1, 0, 1000)))[0]
	var points []float64
	for slot := range 200 {
		points = append(points, (&Play{Tree: tree, Slot: slot}).startingPoint(42))
	}
	if low, high := slices.Min(points), slices.Max(points); low < 250 || low > 270 || high < 730 || high > 750 {
		t.Errorf("they run from %g to %g", low, high)
	}
	if p := (&Play{Tree: tree}); p.startingPoint(42) != points[0] || p.startingPoint(43) == points[0] {
		t.Error("the seed does not decide the starting point")
	}
}

func drawSession(t *rapid.T, id string) string {
	entries, at := []string{call(1, 0, 1)}, 0.0
	for range rapid.IntRange(0, 10).Draw(t, "entries") {
		at += rapid.SampledFrom([]float64{0, 1, 3, 40, 900}).Draw(t, "gap")
		entry := call(rapid.IntRange(1, 3).Draw(t, "agent"), at, float64(rapid.IntRange(0, 5).Draw(t, "took")))
		if rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
			entry = subagent(at, entry+","+call(9, at+2, 1))
		}
		entries = append(entries, entry)
	}
	return session(id, entries...)
}

func TestEveryRunKeepsTheRules(t *testing.T) {
	dir := t.TempDir()
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		trees := load(t, dir, drawSession(t, "a"), drawSession(t, "b"))
		o := Options{Sessions: rapid.IntRange(1, 3).Draw(t, "slots"), Once: rapid.Bool().Draw(t, "once"), TimeScale: float64(rapid.IntRange(0, 2).Draw(t, "scale"))}
		if !o.Once {
			o.Warmups, o.Duration = rapid.IntRange(0, 4).Draw(t, "warm-ups"), 100*time.Second
		}
		answers := server{map[string]float64{"a.1": 7, "b::sa:x.0": 30}, rapid.SampledFrom([]string{"", "a.1", "a::fa:1.0", "b::sa:x.0"}).Draw(t, "overflow")}
		all := play(t, o, trees, answers)
		warmups, idleFrom := 0, time.Duration(0)
		for i, f := range all {
			if f.start-idleFrom > RunIdleCap || f.Due > f.start {
				t.Fatalf("%s starts after an idle time: %s", f.name(), timeline(all))
			}
			idleFrom = max(idleFrom, f.end)
			if f.Phase == WarmingUp {
				warmups++
			}
			for _, earlier := range all[:i] {
				if why := conflict(earlier, f); why != "" {
					t.Fatalf("%s after %s: %s: %s", f.name(), earlier.name(), why, timeline(all))
				}
			}
		}
		if warmups != o.Warmups*o.Sessions || o.Once && answers.overflows == "" && len(all) != len(trees[0].Requests)+len(trees[1].Requests) {
			t.Fatalf("%d warm-ups of %d requests: %s", warmups, len(all), timeline(all))
		}
	})
}

// conflict says which rule two requests break, if any.
func conflict(a, b flight) string {
	samePlay, overlap := a.Play == b.Play, a.end > b.start
	switch {
	case a.Phase > b.Phase || a.Phase < b.Phase && overlap:
		return "phases mix"
	case !samePlay && a.Slot == b.Slot && overlap:
		return "a slot plays two trees"
	case !samePlay && a.Tree == b.Tree && a.Count == b.Count:
		return "two plays have one number"
	case samePlay && a.Request().Stream == b.Request().Stream && (overlap || a.Index >= b.Index || a.overflow && a.Phase != Priming):
		return "a stream is no chain"
	case samePlay && a.Phase != Priming && (overlap && slices.Contains(b.Request().Waits, a.Index) || slices.Contains(a.Request().Waits, b.Index)):
		return "a wait is not kept"
	}
	return ""
}
