package power

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

var samplesHeader = []string{"schema_version", "timestamp_unix", "scrape_seq", "hostname", "gpu_index", "gpu_uuid", "power_w"}

// A slot is where a GPU sits.
type slot struct {
	host  string
	index uint32
}

func (s slot) String() string { return fmt.Sprintf("%s/%d", s.host, s.index) }

// gpuSamples is what samples.csv holds for one slot.
type gpuSamples struct {
	uuids   map[string]bool
	scrapes map[uint64]Sample
	samples []Sample // in the order of the scrapes
}

// name is how an audit file calls the GPU at s.
func (a *auditor) name(s slot) string {
	if o := a.observed[s]; o != nil && len(o.uuids) == 1 {
		return s.host + "/" + slices.Collect(maps.Keys(o.uuids))[0]
	}
	return s.String()
}

func (a *auditor) readSamples() {
	a.observed = map[slot]*gpuSamples{}
	t, err := openTable(filepath.Join(a.Dir, "samples.csv"))
	if err != nil {
		a.unsound("%v", err)
		return
	}
	if !slices.Equal(t.header, samplesHeader) {
		a.unsound("%s: the header is not %s", t.path, strings.Join(samplesHeader, ","))
		return
	}
	rows := 0
	for row := t.next(); row != nil; row = t.next() {
		if err := a.addSample(row); err != nil {
			a.unsound("%s: %v", t.place(), err)
		} else {
			rows++
		}
	}
	a.checkEvidence("sample_row_count", rows)
}

func (a *auditor) addSample(row []string) error {
	if len(row) != len(samplesHeader) || row[0] != "1" || slices.Contains(row, "") {
		return errors.New("not a whole row of version 1")
	}
	at, errTime := strconv.ParseFloat(row[1], 64)
	scrape, errScrape := strconv.ParseUint(row[2], 10, 63)
	index, errIndex := strconv.ParseUint(row[4], 10, 32)
	watts, errWatts := strconv.ParseFloat(row[6], 64)
	if errors.Join(errTime, errScrape, errIndex, errWatts) != nil || !finite(at) || !finite(watts) || watts < 0 {
		return errors.New("a number is broken or negative")
	}
	s := slot{row[3], uint32(index)}
	if a.observed[s] == nil {
		a.observed[s] = &gpuSamples{uuids: map[string]bool{}, scrapes: map[uint64]Sample{}}
	}
	o := a.observed[s]
	if _, repeated := o.scrapes[scrape]; repeated {
		return fmt.Errorf("scrape %d of %s is there twice", scrape, s)
	}
	o.uuids[row[5]], o.scrapes[scrape] = true, Sample{at, watts}
	return nil
}

// checkDevices requires the sampled GPUs to be the planned ones, each with one
// UUID of its own and a time that rises.
func (a *auditor) checkDevices() {
	planned := a.checkPlannedDevices()
	scrapeCount, _ := whole(a.manifest, "scrape_count")
	owned := map[string]bool{}
	evidence := []map[string]any{}
	for _, s := range slices.SortedFunc(maps.Keys(a.observed), func(x, y slot) int {
		return cmp.Or(cmp.Compare(x.host, y.host), cmp.Compare(x.index, y.index))
	}) {
		o := a.observed[s]
		uuids, scrapes := slices.Sorted(maps.Keys(o.uuids)), slices.Sorted(maps.Keys(o.scrapes))
		if !planned[s] {
			a.unsound("GPU %s has samples, and is not in expected_devices", s)
		}
		if len(uuids) > 1 || owned[uuids[0]] {
			a.unsound("GPU %s lacks one UUID of its own", s)
		}
		owned[uuids[0]] = true
		if last := int64(scrapes[len(scrapes)-1]); scrapeCount <= last {
			a.unsound("the manifest's scrape_count is %d, and GPU %s has scrape %d", scrapeCount, s, last)
		}
		for i, scrape := range scrapes {
			if i > 0 && o.scrapes[scrape].Time <= o.samples[i-1].Time {
				a.unsound("the time of GPU %s does not rise at scrape %d", s, scrape)
			}
			o.samples = append(o.samples, o.scrapes[scrape])
		}
		evidence = append(evidence, map[string]any{
			"hostname": s.host, "gpu_index": s.index, "gpu_uuids": uuids,
			"first_sample_time_unix": o.samples[0].Time, "last_sample_time_unix": o.samples[len(o.samples)-1].Time,
		})
	}
	a.checkEvidence("observed_devices", evidence)
}

func (a *auditor) checkPlannedDevices() map[slot]bool {
	if len(a.plan.Devices) == 0 {
		a.unsound("the manifest has no expected_devices")
	}
	planned, hostGroups := map[slot]bool{}, map[string]int64{}
	for _, d := range a.plan.Devices {
		s := d.slot()
		if planned[s] {
			a.unsound("GPU %s is in expected_devices twice", s)
		}
		planned[s] = true
		if a.observed[s] == nil {
			a.unsound("GPU %s has no samples", s)
		}
		for _, as := range d.Assignments {
			if group, seen := hostGroups[d.Host]; seen && group != as.group() || as.Role != d.Assignments[0].Role {
				a.unsound("GPU %s has two roles, or its host has two het groups", s)
			}
			hostGroups[d.Host] = as.group()
		}
	}
	return planned
}
