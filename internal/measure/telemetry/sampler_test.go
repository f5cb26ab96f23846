package telemetry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

func awaitRow(t *testing.T, file, suffix string) {
	t.Helper()
	var data []byte
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(5 * time.Millisecond) {
		if data, _ = os.ReadFile(file); strings.Contains(string(data), suffix+"\n") {
			return
		}
	}
	t.Fatalf("no row ends in %q:\n%.2000s", suffix, data)
}

func TestSamplerRecordsTheJobsOwnGPUs(t *testing.T) {
	for tool, tc := range map[string]struct {
		answers map[string]string
		rows    []string
	}{
		"nvidia-smi": {nvidiaAnswers, []string{",n,0,GPU-aa11,,700,1980,2619,60,70000,power,4000001,4000001", ",n,1,GPU-aa22,,500,1200,2619,91,,thermal,,"}},
		"amd-smi":    {amdAnswers, []string{",n,0,u0,,700,2100,1300,70,9,power,4000001,4000001", ",n,1,u1,,500,900,1300,99,9,thermal,,"}},
	} {
		t.Run(tool, func(t *testing.T) {
			standIn(t, tool, tc.answers)
			gpus, _ := Discover(t.Context())
			file := filepath.Join(t.TempDir(), "n.csv")
			writeFile(t, file, strings.Join(header, ",")+"\n17.0,n,0,cut sho")
			s, err := Start(t.Context(), Sampling{File: file, Node: "n", GPUs: gpus[:2], Interval: 20 * time.Millisecond})
			if err != nil {
				t.Fatal(err)
			}
			start := seconds(time.Now()) + 0.001 // stamps are whole milliseconds
			r := point(2)
			err = Attach(t.Context(), &r, []string{file}, Window{Start: start, End: start + 0.001}, t.TempDir())
			if stopErr := s.Stop(); err != nil || stopErr != nil || s.Stop() != nil {
				t.Fatal(err, stopErr)
			}
			for _, row := range tc.rows {
				awaitRow(t, file, row)
			}
			if data, _ := os.ReadFile(file); strings.Contains(string(data), "cut") || strings.Count(string(data), "time_unix") != 1 {
				t.Errorf("the file was not continued cleanly:\n%s", data)
			}
			if watts, _ := r.Metric("avg_power_w"); watts != 600 || codes(r.Reasons) != "foreign-process thermal-throttling" {
				t.Errorf("got %v W, %v, %v", watts, r.Reasons, r.PowerReasons)
			}
		})
	}
}

func TestSamplerOutlivesFailuresAndKnowsItsEngine(t *testing.T) {
	set := standIn(t, "nvidia-smi", nvidiaAnswers)
	set("compute-apps", "")
	gpus, _ := Discover(t.Context())
	file := filepath.Join(t.TempDir(), "n.csv")
	s, err := Start(t.Context(), Sampling{File: file, GPUs: gpus[:1], Interval: 5 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	set("compute-apps", "GPU-aa11, 4000007, engine\n")
	s.Ready()
	awaitRow(t, file, ",4000007,")
	set("power.draw", "GPU is lost\n")
	if err := s.read(t.Context()); err == nil || !strings.Contains(err.Error(), "GPU is lost") {
		t.Errorf("a lost GPU gave %v", err)
	}
	set("power.draw", "GPU-aa11, 1, 2, 3, 4, 5, [N/A]\n")
	awaitRow(t, file, ",1,2,3,4,5,,4000007,")
	_ = s.Stop() // the loop may have met the failure too
}

// A slowTool takes five seconds over each reading.
type slowTool struct{ tool }

func (slowTool) read(ctx context.Context) (map[string]reading, error) {
	time.Sleep(5 * time.Second)
	return map[string]reading{"u": {watts: "300"}}, ctx.Err()
}

func TestASlowToolStillGivesPower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "n.csv")
		s := &Sampler{Sampling: Sampling{File: file, GPUs: []GPU{{UUID: "u"}}, Interval: time.Second}, tool: slowTool{}}
		s.latest.Store(new(map[string]occupancy))
		if err := s.open(); err != nil {
			t.Fatal(err)
		}
		var ctx context.Context
		ctx, s.cancel = context.WithCancel(t.Context())
		s.loops.Go(func() { s.readOften(ctx) })
		time.Sleep(time.Minute)
		r, end := point(1), seconds(time.Now())
		if err := errors.Join(Attach(ctx, &r, []string{file}, Window{Start: end - 30, End: end}, t.TempDir()), s.Stop()); err != nil {
			t.Fatal(err)
		}
		if joules, _ := r.Metric("total_gpu_energy_j"); joules != 9000 {
			t.Errorf("got %v J, %v; want 9000", joules, r.PowerReasons)
		}
	})
}

func TestAnEngineThatIsUpAlreadyIsNotForeign(t *testing.T) {
	standIn(t, "nvidia-smi", nvidiaAnswers)
	gpus, _ := Discover(t.Context())
	file := filepath.Join(t.TempDir(), "n.csv")
	s, err := Start(t.Context(), Sampling{File: file, GPUs: gpus[:1], Running: true})
	if err != nil || s.Stop() != nil {
		t.Fatal(err)
	}
	awaitRow(t, file, ",power,4000001,")
}

func TestOnlyAProvenStrangerIsForeign(t *testing.T) {
	const (
		shell, worker, bare, child, orphan = 10, 11, 12, 13, 14
		shim, boxed, sibling               = 20, 21, 22
		stranger, neighbour, gone          = 30, 31, 99
	)
	for _, tc := range []struct {
		name, namespace          string
		before, boot, late, want []int
	}{
		{"there before the boot, in any namespace", "pid:[1]", []int{gone}, []int{gone, boxed}, nil, []int{gone}},
		{"a bare engine and its later children", "pid:[1]", nil, []int{bare}, []int{child, orphan, stranger, neighbour}, []int{stranger, neighbour}},
		{"an engine in a daemon's container", hostNamespace, nil, []int{boxed}, []int{sibling, stranger}, []int{stranger}},
		{"numbers of another namespace prove nothing", "pid:[1]", nil, []int{boxed}, []int{stranger}, nil},
		{"an engine that takes its GPU late", hostNamespace, nil, nil, []int{boxed}, nil},
		{"a process that has gone", hostNamespace, nil, []int{bare}, []int{gone}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			proc := fstest.MapFS{"self/ns/pid": {Mode: os.ModeSymlink, Data: []byte(tc.namespace)}}
			for pid, links := range map[int][2]int{ // parent and group
				shell: {1, shell}, worker: {shell, worker}, bare: {worker, bare}, child: {bare, child}, orphan: {1, bare},
				shim: {1, shim}, boxed: {shim, boxed}, sibling: {shim, sibling}, stranger: {1, stranger}, neighbour: {shell, neighbour},
			} {
				proc[fmt.Sprint(pid, "/stat")] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d (a) b) S %d %d 0", pid, links[0], links[1])}
			}
			o := newOwners(proc, worker)
			o.foreign(tc.before, beforeBoot)
			o.foreign(tc.before, booting)
			o.foreign(tc.boot, serving) // the engine took its GPU just before it was ready
			all := slices.Concat(tc.boot, tc.late)
			verdicts := o.foreign(all, serving)
			if got := slices.DeleteFunc(all, func(pid int) bool { return !verdicts[pid] }); !slices.Equal(got, tc.want) {
				t.Errorf("foreign: %v, want %v", got, tc.want)
			}
		})
	}
}
