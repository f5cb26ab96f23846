package telemetry

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/result"
	"github.com/infersweep/infersweep/internal/result/power"
)

// SamplesFile is where [Attach] saves a window's samples, in a point's folder.
const SamplesFile = "gpu_samples.csv"

// thermalShare is the share of a GPU's samples from which throttling for heat
// is taken to move a point's figures.
const thermalShare = 0.05

// A Window is when a point was measured, in seconds since the epoch: the raw
// file's benchmark_start_time_unix and benchmark_end_time_unix.
type Window struct{ Start, End float64 }

// Attach gives r its power keys from the files of a job's samplers, and saves
// the window's samples in pointDir. It marks r suspect for a foreign process or
// thermal throttling. The GPUs expected, in all and by role, are r's own.
//
// It waits a few seconds at most for each GPU's first sample past the window.
// A missing GPU, file or sample is one of r's power reasons. The only error is
// that the samples could not be saved, and r is complete even then.
func Attach(ctx context.Context, r *result.Record, files []string, w Window, pointDir string) error {
	// A later sample would be too late; the second is for it to reach the file.
	wait := min(w.End-seconds(time.Now()), 0) + power.MaxGap + 1
	ctx, cancel := context.WithTimeout(ctx, time.Duration(wait*float64(time.Second)))
	defer cancel()
	c := collection{window: w, offsets: map[string]int64{}, rows: map[string][]row{}}
	unread := c.readMore(files)
	for len(files) > 0 && !c.complete(r.GPUs) && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
		}
		unread = c.readMore(files)
	}

	var devices []power.Device
	saved := [][]string{header}
	var foreign, hot []string
	for _, name := range slices.Sorted(maps.Keys(c.rows)) {
		d := power.Device{Name: name}
		for _, s := range c.rows[name] {
			saved = append(saved, s.cells)
			if watts, err := strconv.ParseFloat(number(s.cells[columnWatts]), 64); err == nil {
				d.Role, d.Samples = s.cells[columnRole], append(d.Samples, power.Sample{Time: s.time, Watts: watts})
			}
		}
		devices = append(devices, d)
		f, h := doubts(name, c.rows[name], w)
		foreign, hot = append(foreign, f...), append(hot, h...)
	}
	power.Add(r, w.Start, w.End, devices)
	if len(r.PowerReasons) > 0 && unread != nil {
		r.PowerReasons = append(r.PowerReasons, result.Reason{Code: "telemetry_file_unreadable", Message: unread.Error()})
	}
	mark(r, foreign, "foreign-process", "stop that process, or use other GPUs, and measure again")
	mark(r, hot, "thermal-throttling", "check the node's cooling, and measure again")
	if len(devices) == 0 {
		return nil
	}
	return result.WriteFile(filepath.Join(pointDir, SamplesFile), func(out io.Writer) error { return csv.NewWriter(out).WriteAll(saved) })
}

func mark(r *result.Record, findings []string, code, fix string) {
	if len(findings) == 0 {
		return
	}
	message := findings[0]
	if len(findings) > 1 {
		message += fmt.Sprintf("; %d GPUs in all", len(findings))
	}
	r.Mark(result.Suspect, result.Reason{Code: code, Message: message, Fix: fix})
}

// doubts returns at most one finding of each kind about a GPU.
func doubts(name string, rows []row, w Window) (foreign, hot []string) {
	during := slices.DeleteFunc(slices.Clone(rows), func(s row) bool { return s.time < w.Start || s.time > w.End })
	if len(during) == 0 { // the window lies between two samples
		during = rows
	}
	throttled := 0
	for _, s := range during {
		if pids := s.cells[columnForeign]; pids != "" && foreign == nil {
			foreign = []string{fmt.Sprintf("GPU %s was also used by process %s", name, pids)}
		}
		if slices.Contains(strings.Fields(s.cells[columnThrottles]), throttleThermal) {
			throttled++
		}
	}
	if float64(throttled) >= thermalShare*float64(len(during)) {
		hot = []string{fmt.Sprintf("GPU %s slowed down for heat in %d of %d samples", name, throttled, len(during))}
	}
	return foreign, hot
}

type row struct {
	time  float64
	cells []string
}

// A collection gathers the rows near a window from files that still grow.
type collection struct {
	window  Window
	offsets map[string]int64
	rows    map[string][]row // by node and index
}

func (c *collection) complete(gpus int) bool {
	past := 0
	for _, rows := range c.rows {
		if slices.ContainsFunc(rows, func(s row) bool { return s.time >= c.window.End && s.cells[columnWatts] != "" }) {
			past++
		}
	}
	return past >= max(gpus, len(c.rows))
}

func (c *collection) readMore(files []string) (err error) {
	for _, path := range files {
		err = errors.Join(err, c.readFile(path))
	}
	return err
}

// readFile opens the file anew each time, which makes NFS show what was added.
func (c *collection) readFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Seek(c.offsets[path], io.SeekStart); err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(f, result.MaxFileSize))
	data = data[:bytes.LastIndexByte(data, '\n')+1] // the rest is not whole yet
	c.offsets[path] += int64(len(data))
	for line := range bytes.Lines(data) {
		c.add(line)
	}
	return err
}

// add passes over the header and a damaged row, which at worst leaves a gap.
func (c *collection) add(line []byte) {
	stamp, _, _ := bytes.Cut(line, []byte(","))
	at, err := strconv.ParseFloat(string(stamp), 64)
	if near := at >= c.window.Start-power.MaxGap && at <= c.window.End+power.MaxGap; err != nil || !near {
		return
	}
	if cells, err := csv.NewReader(bytes.NewReader(line)).Read(); err == nil && len(cells) == len(header) {
		name := cells[columnNode] + "/" + cells[columnIndex]
		c.rows[name] = append(c.rows[name], row{at, cells})
	}
}
