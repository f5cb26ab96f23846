package ingest

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	maxEngineSamples = 600 // of each worker and series
	// The most that the store keeps of one profile, and of a run's.
	maxProfileSize, maxRunProfilesSize = 64 << 20, 128 << 20
)

// A WorkerSamples is what one worker of an engine said of itself during a point.
type WorkerSamples struct {
	Name string `json:"name"`
	Role string `json:"role,omitempty"`
	// Series has pairs of seconds since the epoch and values, or an even share of
	// them, by the names of [model.EngineSeries]. A count is the total so far.
	Series map[string][][2]float64 `json:"series"`
}

func readEngineSamples(path string) ([]byte, error) {
	samples, err := runfolder.ReadEngineSamples(path)
	if err != nil {
		return nil, err
	}
	byWorker := map[string][]model.EngineSample{}
	workers := []WorkerSamples{}
	for _, s := range samples {
		if byWorker[s.Worker] == nil {
			workers = append(workers, WorkerSamples{Name: s.Worker, Role: s.Role, Series: map[string][][2]float64{}})
		}
		byWorker[s.Worker] = append(byWorker[s.Worker], s)
	}
	for _, w := range workers {
		slices.SortStableFunc(byWorker[w.Name], func(a, b model.EngineSample) int { return cmp.Compare(a.TimeUnix, b.TimeUnix) })
		for _, name := range model.EngineSeries {
			if series := thinSeries(byWorker[w.Name], name); series != nil {
				w.Series[name] = series
			}
		}
	}
	return encode(workers), nil
}

// thinSeries always keeps the last sample, which has the whole of a count.
func thinSeries(samples []model.EngineSample, name string) [][2]float64 {
	isCount := name == model.PreemptionsSeries || name == model.GeneratedSeries
	series := thinner[[2]float64]{most: maxEngineSamples}
	var last [2]float64
	for _, s := range samples {
		value, known := s.Values[name]
		if !known {
			continue
		}
		if isCount {
			value += last[1]
		}
		last = [2]float64{s.TimeUnix, value}
		series.add(last)
	}
	if n := len(series.kept); n > 0 && series.kept[n-1] != last {
		return append(series.kept, last)
	}
	return series.kept
}

// addProfiles adds the profiles among a run's files, as far as they fit. They must
// not crowd out its logs and requests.
func (r *Run) addProfiles(files []runfolder.File) {
	var total int64
	for _, file := range files {
		if job, _ := runfolder.ProfileOf(file.Name); job == "" {
			continue
		}
		fits := file.Info.Size() <= maxProfileSize && total+file.Info.Size() <= maxRunProfilesSize
		if fits {
			total += file.Info.Size()
		}
		r.Files = append(r.Files, File{file.Name, fileStamp(file.Info), func() ([]byte, error) {
			if !fits {
				return nil, fmt.Errorf("%s is only in the run folder, since the store keeps %d MiB of a profile and %d MiB of a run's", file.Name, maxProfileSize>>20, maxRunProfilesSize>>20)
			}
			return os.ReadFile(file.Path)
		}})
	}
}

// addProfile takes the [File.Name] of one of the job's profiles.
func (j *Job) addProfile(name string) {
	_, point := runfolder.ProfileOf(name)
	if j.Profiles == nil {
		j.Profiles = map[string][]string{}
	}
	j.Profiles[point] = append(j.Profiles[point], path.Base(name))
}
