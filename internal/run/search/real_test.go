package search

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

const (
	october  = "nightly-2025-10"
	november = "sweep-2025-11"
)

type realRow struct {
	HW, Framework, Precision string
	TP, EP, Conc             int
	DPAttention              string  `json:"dp_attention"`
	Throughput               float64 `json:"tput_per_gpu"`
	Interactivity            float64 `json:"median_intvty"`
	TTFT                     float64 `json:"median_ttft"`
	E2EL                     float64 `json:"mean_e2el"`
}

// realCurves returns the single-node curves in the whole aggregates of an archive of upstream's results.
func realCurves(t *testing.T, month string) (curves [][]topology) {
	byCurve := map[string]map[string]topology{}
	for name, rows := range aggregates(t, testbed.Shared(t, "data/results/"+month+".tar.gz")) {
		for _, r := range rows {
			if strings.HasPrefix(r.HW, "gb200") {
				continue
			}
			key := fmt.Sprint(name, r.HW, r.Framework, r.Precision)
			if byCurve[key] == nil {
				byCurve[key] = map[string]topology{}
			}
			shape := fmt.Sprint(r.TP, r.EP, r.DPAttention)
			series := byCurve[key][shape]
			series.family = fmt.Sprint(r.EP > 1, r.DPAttention)
			series.points = append(series.points, truePoint{reading(r.Conc, r.TP, r.Throughput, r.Interactivity, r.TTFT), r.E2EL})
			slices.SortStableFunc(series.points, func(a, b truePoint) int { return cmp.Compare(a.Conc, b.Conc) })
			series.points = slices.CompactFunc(series.points, func(a, b truePoint) bool { return a.Conc == b.Conc })
			byCurve[key][shape] = series
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byCurve)) {
		var topologies []topology
		for _, shape := range slices.Sorted(maps.Keys(byCurve[key])) {
			topologies = append(topologies, byCurve[key][shape])
		}
		curves = append(curves, topologies)
	}
	return curves
}

// aggregates returns the rows of each file that holds a whole night of one model and workload.
func aggregates(t *testing.T, archive string) map[string][]realRow {
	const leastSize = 20_000
	file, err := os.Open(archive)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string][]realRow{}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		if err != nil {
			t.Fatal(err)
		}
		name := path.Base(header.Name)
		if header.Size < leastSize || !strings.HasPrefix(name, "agg_") {
			continue
		}
		var rows []realRow
		if err := json.NewDecoder(files).Decode(&rows); err != nil {
			t.Fatal(err)
		}
		found[name] = rows
	}
}
