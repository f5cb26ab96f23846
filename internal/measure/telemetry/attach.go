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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/power"
)

// slowedShare is the share of a GPU's samples from which a slowdown is taken
// to move a point's figures.
const slowedShare = 0.05

// lateRow is how long a sample may take, from its time to the file.
const lateRow = 3 * time.Second

// A Window is when a point was measured, in seconds since the epoch: the raw
// file's benchmark_start_time_unix and benchmark_end_time_unix.
type Window struct {
	Start, End float64
	// Unsent is set for a shortened point.
	Unsent *power.Unsent
}

// Attach gives r its power keys from the files of a job's samplers, and saves
// the window's samples in pointDir. It marks r suspect for a foreign process, or
// for a slowdown by heat or by the hardware. The GPUs expected, in all and by role, are r's own.
//
// It waits a few seconds at most for each GPU's first sample past the window.
// A missing GPU, file or sample is one of r's power reasons. The only error is
// that the samples could not be saved, and r is complete even then.
func Attach(ctx context.Context, r *model.Point, files []string, w Window, pointDir string) error {
	wait := min(w.End-seconds(time.Now()), 0) + power.MaxGap + lateRow.Seconds()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(wait*float64(time.Second)))
	defer cancel()
	c := collection{window: w, offsets: map[string]int64{}, rows: map[string][]row{}, ahead: map[string]bool{}}
	unread := c.readMore(files)
	for len(files) > 0 && !c.complete(r.GPUs) && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
		}
		unread = c.readMore(files)
	}

	var devices []power.Device
	table := [][]string{header}
	var foreign, hot, braked []string
	for _, name := range slices.Sorted(maps.Keys(c.rows)) {
		d := power.Device{Name: name}
		for _, s := range c.rows[name] {
			table = append(table, s.cells)
			if watts, err := strconv.ParseFloat(number(s.cells[columnWatts]), 64); err == nil {
				d.Role, d.Samples = s.cells[columnRole], append(d.Samples, power.Sample{Time: s.time, Watts: watts})
			}
		}
		if c.ahead[name] { // its samples are of another time than the window
			d.Samples = nil
		}
		devices = append(devices, d)
		rows := during(c.rows[name], w)
		foreign = append(foreign, shared(name, rows)...)
		forHeat := slowed(name, rows, throttleThermal, "for heat")
		hot = append(hot, forHeat...)
		if forHeat == nil { // heat applies the brake too
			braked = append(braked, slowed(name, rows, throttleHardware, "by its hardware brake")...)
		}
	}
	power.Add(r, w.Start, w.End, devices)
	if w.Unsent != nil {
		power.Weigh(r, w.Start, w.End, devices, *w.Unsent)
	}
	if len(r.PowerReasons) > 0 && unread != nil {
		r.PowerReasons = append(r.PowerReasons, model.Reason{Code: "telemetry_file_unreadable", Message: unread.Error()})
	}
	if names := slices.Sorted(maps.Keys(c.ahead)); len(r.PowerReasons) > 0 && names != nil {
		r.PowerReasons = append(r.PowerReasons, model.Reason{
			Code: "node_clock_ahead", Message: "the samples of GPU " + names[0] + " are dated in the future", Fix: "keep the nodes' clocks in step, as with NTP",
		})
	}
	mark(r, braked, "hardware-slowdown", "check the node's power supply and cooling, and measure again")
	mark(r, foreign, "foreign-process", "stop that process, or use other GPUs, and measure again")
	mark(r, hot, "thermal-throttling", "check the node's cooling, and measure again")
	if len(devices) == 0 {
		return nil
	}
	return runfolder.WriteFile(runfolder.GPUSamplesPath(pointDir), func(out io.Writer) error { return csv.NewWriter(out).WriteAll(table) })
}

func mark(r *model.Point, findings []string, code, fix string) {
	if len(findings) == 0 {
		return
	}
	message := findings[0]
	if len(findings) > 1 {
		message += fmt.Sprintf("; %d GPUs in all", len(findings))
	}
	r.Mark(model.Suspect, model.Reason{Code: code, Message: message, Fix: fix})
}

// during returns the rows of a window, or all if it lies between two of them.
func during(rows []row, w Window) []row {
	inside := slices.DeleteFunc(slices.Clone(rows), func(s row) bool { return s.time < w.Start || s.time > w.End })
	if len(inside) == 0 {
		return rows
	}
	return inside
}

// shared returns a finding if a foreign process was on the GPU.
func shared(name string, rows []row) []string {
	for _, s := range rows {
		if pids := s.cells[columnForeign]; pids != "" {
			return []string{fmt.Sprintf("GPU %s was also used by process %s", name, pids)}
		}
	}
	return nil
}

// slowed returns a finding if the GPU was often under this throttle.
func slowed(name string, rows []row, throttle, cause string) []string {
	count := 0
	for _, s := range rows {
		if slices.Contains(strings.Fields(s.cells[columnThrottles]), throttle) {
			count++
		}
	}
	if float64(count) < slowedShare*float64(len(rows)) {
		return nil
	}
	return []string{fmt.Sprintf("GPU %s was slowed down %s in %d of %d samples", name, cause, count, len(rows))}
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
	// ahead holds the GPUs whose node's clock is ahead of ours. One that is
	// behind shows as a lack of samples after the window.
	ahead map[string]bool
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
	data, err := io.ReadAll(io.LimitReader(f, runfolder.MaxFileSize))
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
	near := at >= c.window.Start-power.MaxGap && at <= c.window.End+power.MaxGap
	ahead := at > seconds(time.Now())+power.MaxGap
	if err != nil || !near && !ahead {
		return
	}
	cells, err := csv.NewReader(bytes.NewReader(line)).Read()
	if err != nil || len(cells) != len(header) {
		return
	}
	name := cells[columnNode] + "/" + cells[columnIndex]
	if ahead {
		c.ahead[name] = true
	}
	if near {
		c.rows[name] = append(c.rows[name], row{at, cells})
	}
}
