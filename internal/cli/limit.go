package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// metricsVar declares the flag that names the workers behind a router.
func metricsVar(cmd *cobra.Command, urls *[]string) {
	cmd.Flags().StringArrayVar(urls, "metrics-url", nil, "read metrics at `[ROLE=]URL` too; ROLE is prefill or decode (repeatable)")
}

// printLimit says what limits a point, if that is known. program is how the user calls infersweep.
func printLimit(w io.Writer, what string, d *model.Diagnosis, program string) {
	if d == nil || d.Limit == nil {
		return
	}
	fmt.Fprintln(w, diag.Printable(fmt.Sprintf("%s: limit: %s [%s]", what, d.Limit.Message, d.Limit.Cause)))
	if d.Limit.Command != "" {
		fmt.Fprintf(w, "  test it: %s\n", diag.Printable(program+strings.TrimPrefix(d.Limit.Command, "infersweep")))
	}
}

// printLimits says what limits a run's points. It names only the
// first point of a curve that each cause limits, which is where the curve bends.
func printLimits(cmd *cobra.Command, points []model.Point) {
	type kind struct{ series, workload, topology, cause string }
	var told []kind
	for _, p := range points {
		if p.Diagnosis == nil || p.Diagnosis.Limit == nil {
			continue
		}
		k := kind{seriesName(p), p.Title(), p.RecipeFingerprint, p.Diagnosis.Limit.Cause}
		if !slices.Contains(told, k) {
			printLimit(cmd.ErrOrStderr(), fmt.Sprintf("%s %s %s%s", k.series, k.workload, p.Load(), simulatedTag(p.Simulated)), p.Diagnosis, invocation(cmd))
		}
		told = append(told, k)
	}
}

// printProfiles names the folder of each point's profiles.
func printProfiles(cmd *cobra.Command, runDir string) {
	var dirs []string
	for _, path := range runfolder.Profiles(runDir) {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, dir := range slices.Compact(dirs) {
		cmd.PrintErrf("profiles for Perfetto: %s\n", diag.Printable(dir))
	}
}

// An engineColumn is one of the figures of a diagnosis.
type engineColumn struct {
	title, name, format string
	scale               float64
}

var engineColumns = []engineColumn{
	{"Running", "mean_running", "%.1f", 1}, {"Waiting", "mean_waiting", "%.1f", 1}, {"Peak KV", "peak_kv_usage", "%.0f%%", 100},
	{"Preempted", "preemptions", "%.0f", 1}, {"Cache hits", "cache_hit_rate", "%.0f%%", 100}, {"Acceptance", "acceptance_length", "%.2f", 1},
	{"Throttled", "throttled_share", "%.0f%%", 100},
}

// cell returns "" for a figure that is not known.
func (c engineColumn) cell(d *model.Diagnosis) string {
	if d == nil {
		return ""
	}
	value, known := d.Figures[c.name]
	if !known {
		return ""
	}
	return fmt.Sprintf(c.format, c.scale*value)
}

// engineSummary gives the figures of a diagnosis in a line, or "" if it has none.
func engineSummary(d *model.Diagnosis) string {
	var parts []string
	for _, c := range engineColumns {
		if cell := c.cell(d); cell != "" {
			parts = append(parts, strings.ToLower(c.title[:1])+c.title[1:]+" "+cell)
		}
	}
	return strings.Join(parts, ", ")
}

// printEngineTable prints what the engine said of each point, if it said anything.
func printEngineTable(w io.Writer, points []model.Point) {
	points = slices.DeleteFunc(slices.Clone(points), func(p model.Point) bool { return engineSummary(p.Diagnosis) == "" })
	if len(points) == 0 {
		return
	}
	columns := slices.DeleteFunc(slices.Clone(engineColumns), func(c engineColumn) bool {
		return !slices.ContainsFunc(points, func(p model.Point) bool { return c.cell(p.Diagnosis) != "" })
	})
	header := table.Row{"Config", "Workload", "GPUs", "Load"}
	numeric := []int{len(header)}
	for _, c := range columns {
		header = append(header, c.title)
		numeric = append(numeric, len(header))
	}
	t := newTable(append(header, "Limit"), numeric...)
	for _, p := range points {
		drawn := curve.NewMember(p)
		row := table.Row{diag.Printable(seriesName(p)) + simulatedTag(p.Simulated), drawn.Sequence(), drawn.DescribeTopology(), p.Load().Cell()}
		for _, c := range columns {
			row = append(row, cmp.Or(c.cell(p.Diagnosis), "-"))
		}
		cause := "-"
		if p.Diagnosis.Limit != nil {
			cause = diag.Printable(p.Diagnosis.Limit.Cause)
		}
		t.AppendRow(append(row, cause))
	}
	fmt.Fprintf(w, "\n%s\n", t.Render())
}
