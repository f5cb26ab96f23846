// Package plot draws curves in a terminal: throughput a GPU against
// interactivity, with a dotted line along each frontier, by the rule of a ranking.
// A workload by rate has latency against rate, and embeddings have texts against latency.
package plot

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
)

const (
	columns, rows = 65, 17
	ticks         = 4 // steps along each axis
	markers       = "●▲■◆▼★✚✖"
	suspectMarker = '?'
)

// colours are ANSI codes that read on a light and on a dark ground.
var colours = []int{33, 208, 35, 170, 37, 136, 99, 160}

type cell struct {
	r      rune
	series int
}

type canvas struct {
	cells      [rows][columns]cell
	x          metric.XAxis
	y          metric.Metric
	across, up scale
	colour     bool
	// The words are for the axes, for what an undrawn point lacks, and for the suspect marker.
	xWords, yWords, lacking, doubt string
}

func newCanvas(w model.Workload, colour bool) canvas {
	c := canvas{colour: colour, x: metric.UsualXAxis(w), doubt: "suspect, and on no frontier"}
	latency := "seconds a request (" + c.x.Percentile + ")"
	switch {
	case w.Traffic.OpenLoop:
		c.y, _ = metric.Pick(model.E2EL, w, c.x.Percentile) // the key is built in
		c.xWords, c.yWords, c.lacking, c.doubt = "requests/s offered", latency, "latency", "not sustained, or suspect"
	case !w.Generates():
		c.y = metric.TextsPerGPU
		c.xWords, c.yWords, c.lacking = latency, "texts/s a GPU", "latency"
	default:
		c.y = metric.All[0]
		c.xWords, c.yWords, c.lacking = "tokens/s a user ("+c.x.Percentile+")", "tokens/s a GPU", c.x.Percentile+" tokens/s a user"
	}
	return c
}

// Draw returns a chart for each model and workload that has points. Curves
// beyond the eighth of a chart are left out, and it says so.
func Draw(curves []curve.Curve, colour bool) string {
	var charts []string
	for len(curves) > 0 {
		first := curves[0]
		n := slices.IndexFunc(curves, func(c curve.Curve) bool { return c.Model != first.Model || c.Workload != first.Workload })
		if n < 0 {
			n = len(curves)
		}
		if chart := draw(curves[:n], colour); chart != "" {
			charts = append(charts, chart)
		}
		curves = curves[n:]
	}
	return strings.Join(charts, "\n")
}

func (c *canvas) place(p curve.Member) (x, y float64, ok bool) {
	x, hasX := c.x.Of(p)
	y, hasY := p.Value(c.y.Source())
	return x, y, hasX && hasY
}

func draw(all []curve.Curve, colour bool) string {
	curves := all[:min(len(all), len(colours))]
	c := newCanvas(all[0].Workload, colour)
	var xs, ys []float64
	for _, series := range curves {
		for _, p := range series.Points {
			if x, y, ok := c.place(p); ok {
				xs, ys = append(xs, x), append(ys, y)
			}
		}
	}
	if xs == nil {
		return ""
	}
	c.across, c.up = newScale(xs), newScale(ys)
	for i, series := range curves {
		if series.Traffic.OpenLoop {
			continue
		}
		var path [][2]float64
		front := metric.NewFrontier(series.Points, c.x, c.y, hardware.Table{})
		for _, stretch := range front.Line(c.x) {
			path = append(path, stretch.Path()...)
		}
		if path != nil { // a flat stretch ends at a point, and starts under one
			c.line(slices.Insert(path, 0, [2]float64{front.Places[0].X, front.Places[0].Y}), i)
		}
	}
	var legend []string
	suspect := false
	for i, series := range curves {
		legend = append(legend, c.mark(series, i))
		suspect = suspect || slices.ContainsFunc(series.Points, func(p curve.Member) bool {
			_, _, placed := c.place(p)
			return placed && p.Verdict == model.Suspect
		})
	}
	if suspect {
		legend = append(legend, string(suspectMarker)+" "+c.doubt)
	}
	if more := len(all) - len(curves); more > 0 {
		legend = append(legend, diag.Count(more, "more curve")+" on the dashboard")
	}
	title := fmt.Sprintf("%s, %s: %s", diag.Printable(curve.ModelName(all[0].Model)), diag.Printable(all[0].Sequence()), c.yWords)
	if slices.ContainsFunc(curves, func(c curve.Curve) bool { return c.Simulated }) {
		title += " (simulated)"
	}
	return title + c.up.remark() + "\n" + c.String() + "  " + strings.Join(legend, "\n  ") + "\n"
}

// mark draws the points of a curve, and returns its line of the legend.
func (c *canvas) mark(series curve.Curve, i int) string {
	marker := cell{[]rune(markers)[i], i}
	undrawn := 0
	for _, p := range series.Points {
		x, y, ok := c.place(p)
		switch {
		case !ok:
			undrawn++
		case p.Verdict == model.Suspect:
			*c.cellAt(x, y) = cell{suspectMarker, i}
		default:
			*c.cellAt(x, y) = marker
		}
	}
	entry := c.paint(marker) + " " + diag.Printable(series.Name())
	switch {
	case undrawn > 0 && series.PaidByToken && !series.Traffic.OpenLoop:
		entry += ": not drawn, since a hosted API has no figure for each GPU"
	case undrawn > 0:
		entry += fmt.Sprintf(": %s not drawn, with no %s", diag.Count(undrawn, "point"), c.lacking)
	}
	return entry
}

// position returns the column and the row of a place, with their fractions.
func (c *canvas) position(x, y float64) (column, row float64) {
	return c.across.share(x) * (columns - 1), c.up.share(y) * (rows - 1)
}

func (c *canvas) cellAt(x, y float64) *cell {
	column, row := c.position(x, y)
	return &c.cells[int(math.Round(row))][int(math.Round(column))]
}

// line puts a dot on a path in each row, or in every other column.
func (c *canvas) line(path [][2]float64, series int) {
	lastColumn, lastRow := c.position(path[0][0], path[0][1])
	for i := 1; i < len(path); i++ {
		column0, row0 := c.position(path[i-1][0], path[i-1][1])
		column1, row1 := c.position(path[i][0], path[i][1])
		for step := 1.0; step <= columns; step++ {
			column, row := math.Round(column0+(column1-column0)*step/columns), math.Round(row0+(row1-row0)*step/columns)
			if math.Abs(column-lastColumn) >= 2 || math.Abs(row-lastRow) >= 1 {
				c.cells[int(row)][int(column)] = cell{'·', series}
				lastColumn, lastRow = column, row
			}
		}
	}
}

func (c *canvas) paint(what cell) string {
	switch {
	case what.r == 0:
		return " "
	case c.colour:
		return fmt.Sprintf("\x1b[38;5;%dm%c\x1b[0m", colours[what.series], what.r)
	}
	return string(what.r)
}

func label(v float64) string {
	if v >= 1000 {
		return strconv.FormatFloat(v/1000, 'g', 4, 64) + "k"
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

func (c *canvas) String() string {
	var b strings.Builder
	for row := rows - 1; row >= 0; row-- {
		line := fmt.Sprintf("%7s │", "")
		if row%((rows-1)/ticks) == 0 {
			line = fmt.Sprintf("%7s ┤", label(c.up.value(float64(row)/(rows-1))))
		}
		for _, what := range c.cells[row] {
			line += c.paint(what)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	const span = (columns - 1) / ticks
	fmt.Fprintf(&b, "%8s└%s┬\n%10s", "", strings.Repeat("┬"+strings.Repeat("─", span-1), ticks), label(c.across.value(0)))
	for i := 1; i <= ticks; i++ {
		fmt.Fprintf(&b, "%*s", span, label(c.across.value(float64(i)/ticks)))
	}
	fmt.Fprintf(&b, "\n%*s\n", 9+columns, c.xWords+c.across.remark())
	return b.String()
}
