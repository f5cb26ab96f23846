package power

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// AddCSV gives r its power keys from the log that upstream's scripts keep of
// nvidia-smi or amd-smi, over the window of the raw file at rawPath. It returns
// the content of upstream's power_validation file. Only a raw file that cannot
// be read is an error; a fault of the log is one of r's power reasons.
func AddCSV(r *model.Point, rawPath, csvPath string) (ordered.Object, error) {
	var raw ordered.Object
	if err := runfolder.ReadJSON(rawPath, &raw); err != nil {
		return nil, err
	}
	var why, logFaults reasons
	var energies []energy
	w := readWindow(raw, &why)
	all, ok := readLog(csvPath, w, &logFaults)
	if w != (window{}) {
		why = append(why, logFaults...)
		if ok {
			energies = integrateAll(near(all, w), r.GPUs, w, &why)
		}
	}
	metrics := apply(r, w, energies, &why)

	ids := []string{}
	for _, e := range energies {
		ids = append(ids, e.name)
	}
	audit := newAudit(csvPath, rawPath, w, energies, metrics, why)
	audit.Set("expected_gpu_count", r.GPUs)
	audit.Set("observed_gpu_count", len(ids))
	audit.Set("observed_gpu_ids", ids)
	audit.Set("per_gpu_sample_counts", byGPU(energies, func(e energy) (any, bool) { return e.samples, true }))
	audit.Set("device_issues", byGPU(energies, func(e energy) (any, bool) { return []string{e.issue}, e.issue != "" }))
	audit.Set("accumulator_check", checkAccumulator(csvPath, all))
	return audit, nil
}

func (w window) near(t float64) bool { return t >= w.start-MaxGap && t <= w.end+MaxGap }

// near returns the devices that have samples in or beside w, with only those.
func near(all map[string][]Sample, w window) (devices []Device) {
	for _, id := range sortedIDs(all) {
		if s := slices.DeleteFunc(slices.Clone(all[id]), func(s Sample) bool { return !w.near(s.Time) }); len(s) > 0 {
			devices = append(devices, Device{Name: id, Samples: s})
		}
	}
	return devices
}

// sortedIDs puts the GPUs that are numbers first, by value.
func sortedIDs[V any](byID map[string]V) []string {
	rank := func(id string) uint64 {
		if n, err := strconv.ParseUint(id, 10, 63); err == nil {
			return n
		}
		return 1 << 63
	}
	return slices.SortedFunc(maps.Keys(byID), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

var (
	timeHeader  = regexp.MustCompile(`(?i)time`)
	powerHeader = regexp.MustCompile(`(?i)power`)
	boundHeader = regexp.MustCompile(`(?i)limit|cap|max|min`)
	gpuHeader   = regexp.MustCompile(`(?i)^(index|gpu|gpu_id|gpu_index|card|device)$`)
	// A reading is one number, in watts. Other cells hold digits too: an error such
	// as #DIV/0!, another unit, a decimal comma, or two rows run together.
	powerCell = regexp.MustCompile(`(?i)^\+?([0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)\pZ*(?:w|watts?)?$`)
)

type columns struct{ time, power, gpu int }

func findColumns(t *table, why *reasons) (columns, bool) {
	find := func(what, example string, match func(string) bool) int {
		i := slices.IndexFunc(t.header, match)
		if i < 0 {
			why.add(what+"_column_missing", "%s: the first line has no comma-separated column such as %q", t.path, example)
		}
		return i
	}
	c := columns{
		find("timestamp", "timestamp", timeHeader.MatchString),
		find("power", "power.draw", func(h string) bool { return powerHeader.MatchString(h) && !boundHeader.MatchString(h) }),
		find("gpu_identity", "index", gpuHeader.MatchString),
	}
	return c, min(c.time, c.power, c.gpu) >= 0
}

// readLog returns every usable sample by GPU. A bad reading is a fault only
// near w.
func readLog(path string, w window, why *reasons) (map[string][]Sample, bool) {
	t, err := openTable(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		why.add("telemetry_file_missing", "%s does not exist", path)
	case errors.Is(err, errEmpty):
		why.add("telemetry_file_empty", "%v", err)
	case err != nil:
		why.add("telemetry_file_unreadable", "%v", err)
	}
	if err != nil {
		return nil, false
	}
	c, ok := findColumns(t, why)
	if !ok {
		return nil, false
	}
	all := map[string][]Sample{}
	var nameless reasons // upstream lists this one last
	for row := t.next(); row != nil; row = t.next() {
		at, timed := parseTime(cell(row, c.time))
		watts, powered := parseWatts(row, c.power, len(t.header))
		switch id := cell(row, c.gpu); {
		case !timed:
			why.add("invalid_timestamp_sample", "%s: %.40q is not a time", t.place(), cell(row, c.time))
		case powered && id != "":
			all[id] = append(all[id], Sample{at, watts})
		case !w.near(at):
		case !powered:
			why.add("invalid_power_sample", "%s: no whole reading of power in %.120q", t.place(), strings.Join(row, ", "))
		default:
			nameless.add("gpu_identity_missing", "%s: the row names no GPU", t.place())
		}
	}
	*why = append(*why, nameless...)
	if len(all) > 0 && len(near(all, w)) == 0 {
		first := all[sortedIDs(all)[0]][0].Time
		why.add("no_usable_power_samples", "%s starts %.0f s from the measured window and has no sample near it; if its times have no zone, set TZ to the one it was written in", path, first-w.start)
	}
	return all, true
}

// parseWatts refuses a row that is wider than the header, or that ends early
// within the reading, since either may hold a wrong number.
func parseWatts(row []string, column, width int) (float64, bool) {
	match := powerCell.FindStringSubmatch(cell(row, column))
	if match == nil || len(row) < width && column == len(row)-1 || slices.ContainsFunc(row[min(width, len(row)):], filled) {
		return 0, false
	}
	watts, err := strconv.ParseFloat(match[1], 64)
	return watts, err == nil
}

var timeLayouts = []string{
	"2006/1/2 15:04:05", "2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
}

// parseTime returns seconds since the epoch. A time with no zone is local.
func parseTime(text string) (float64, bool) {
	if !strings.ContainsAny(text, ":eExX") {
		n, err := strconv.ParseFloat(text, 64)
		if n > 1e12 {
			n /= 1000
		}
		return n, err == nil && finite(n)
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), time.Local); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond()/1000)/1e6, true
		}
	}
	return 0, false
}
