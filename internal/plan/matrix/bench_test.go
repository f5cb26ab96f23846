package matrix_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/testbed"
)

// BenchmarkFullSweep goes from the bytes of upstream's catalog, and of ten
// copies of it for other models, to JSON. The second should cost
// at most 12 times the first.
func BenchmarkFullSweep(b *testing.B) {
	dir := testbed.Shared(b, "data", "inferencex", "configs")
	one := readFile(b, dir, "amd-master.yaml") + readFile(b, dir, "nvidia-master.yaml")
	names := regexp.MustCompile(`(?m)^(|  model: |  model-prefix: )(\w)`)
	for _, copies := range []int{1, 10} {
		master := ""
		for i := range copies {
			master += names.ReplaceAllString(one, fmt.Sprintf("${1}c%d$2", i))
		}
		fsys := project(master, readFile(b, dir, "runners.yaml"))
		b.Run(fmt.Sprint("copies=", copies), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, err := catalog.Load(fsys)
				if err != nil {
					b.Fatal(err)
				}
				rows, _ := matrix.FullSweep(c, matrix.FullSweepOptions{})
				_, err = matrix.Marshal(rows)
				if warnings := matrix.Warnings(c, rows); err != nil || len(rows) != 1820*copies || len(warnings) != 11*copies {
					b.Fatalf("%d rows, %d warnings, %v", len(rows), len(warnings), err)
				}
			}
		})
	}
}
