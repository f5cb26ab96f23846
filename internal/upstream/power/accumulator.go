package power

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

const accumulatorTolerance = 0.05

// checkAccumulator holds the whole log against the rise of AMD's own energy
// counters, which upstream saves beside it. It is advice, and nil without them.
func checkAccumulator(csvPath string, all map[string][]Sample) any {
	stem := strings.TrimSuffix(csvPath, filepath.Ext(csvPath))
	before, beforeExists := readCounters(stem + "_energy_start.csv")
	after, afterExists := readCounters(stem + "_energy_end.csv")
	var reason string
	switch {
	case !beforeExists && !afterExists:
		return nil
	case !beforeExists:
		reason = "missing_start_snapshot"
	case !afterExists:
		reason = "missing_end_snapshot"
	case len(before) == 0:
		reason = "unparseable_start_snapshot"
	case len(after) == 0:
		reason = "unparseable_end_snapshot"
	default:
		return compareCounters(before, after, all)
	}
	return ordered.Object{{Key: "available", Value: false}, {Key: "reason", Value: reason}}
}

func readCounters(path string) (joules map[string]float64, exists bool) {
	t, err := openTable(path)
	if err != nil {
		return nil, !errors.Is(err, fs.ErrNotExist)
	}
	gpu, counter := slices.Index(t.header, "gpu"), slices.Index(t.header, "total_energy_consumption")
	joules = map[string]float64{}
	for row := t.next(); row != nil; row = t.next() {
		if j, err := strconv.ParseFloat(cell(row, counter), 64); err == nil && finite(j) && cell(row, gpu) != "" {
			joules[row[gpu]] = j
		}
	}
	return joules, true
}

func compareCounters(before, after map[string]float64, all map[string][]Sample) (check ordered.Object) {
	either := maps.Clone(before)
	maps.Copy(either, after)
	rises, integrated, unmatched, fallen := ordered.Object{}, []string{}, []string{}, []string{}
	var counted, sampled float64
	first, last := math.Inf(1), math.Inf(-1)
	for _, id := range sortedIDs(either) {
		from, inBefore := before[id]
		to, inAfter := after[id]
		if !inBefore || !inAfter {
			unmatched = append(unmatched, id)
			continue
		}
		rises = append(rises, ordered.Member{Key: id, Value: to - from})
		counted += to - from
		if to < from {
			fallen = append(fallen, id)
		}
		if s := sorted(all[id]); len(s) > 0 {
			integrated = append(integrated, id)
			sampled += trapezoids(s)
			first, last = min(first, s[0].Time), max(last, s[len(s)-1].Time)
		}
	}
	if !finite(counted + sampled) {
		return ordered.Object{{Key: "available", Value: false}, {Key: "reason", Value: "non_finite_power_metric"}}
	}
	relative := math.Abs(counted-sampled) / counted
	check.Set("available", true)
	check.Set("accumulator_delta_j", counted)
	check.Set("integrated_stream_j", sampled)
	check.Set("relative_error", nil)
	if counted > 0 && finite(relative) {
		check.Set("relative_error", relative)
	}
	check.Set("within_tolerance", counted > 0 && len(fallen) == 0 && relative <= accumulatorTolerance)
	check.Set("tolerance", accumulatorTolerance)
	check.Set("per_gpu_delta_j", rises)
	check.Set("integrated_gpu_ids", integrated)
	check.Set("unmatched_gpus", unmatched)
	check.Set("negative_delta_gpus", fallen)
	check.Set("stream_span_s", max(last-first, 0))
	return check
}
