package changelog

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

// cpuTime returns the CPU time of this process and its ended children.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// bump returns a change that bumps one image, in a project that holds
// upstream's catalog and changelog some number of times.
func bump(b *testing.B, times int) Options {
	files := catalogFiles(b, testbed.Shared(b, "data", "inferencex", "configs"))
	for _, name := range []string{"configs/amd-master.yaml", "configs/nvidia-master.yaml"} {
		once := files[name]
		for i := 1; i < times; i++ {
			files[name] += "\n" + regexp.MustCompile(`(?m)^(\w\S*):`).ReplaceAllString(once, fmt.Sprintf("${1}-%d:", i))
		}
	}
	files[FileName] = strings.Repeat(readText(b, testbed.Shared(b, "data", "inferencex", FileName)), times)
	repo := gittest.New(b)
	repo.Commit("base", files)
	files["configs/nvidia-master.yaml"] = strings.Replace(files["configs/nvidia-master.yaml"], "\n  image: ", "\n  image: mirror/", 1)
	repo.Write(files)
	o := Options{Dir: repo.Dir, BaseRef: "base", PR: 7}
	added, err := Add(b.Context(), o, Entry{})
	if err != nil {
		b.Fatal(err)
	}
	repo.Commit("head", map[string]string{FileName: added.Text})
	o.HeadRef = "head"
	return o
}

// BenchmarkTenTimesTheSize gives how much more CPU time a check takes when the
// catalog and the changelog are ten times upstream's.
func BenchmarkTenTimesTheSize(b *testing.B) {
	var spent [2]time.Duration
	changes := [2]Options{bump(b, 1), bump(b, 10)}
	for b.Loop() {
		for i, o := range changes {
			start := cpuTime(b)
			if plan, faults, err := Check(b.Context(), o); err != nil || len(faults) > 0 || len(plan.Throughput) == 0 {
				b.Fatal(err, faults)
			}
			spent[i] += cpuTime(b) - start
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "times-more")
}
