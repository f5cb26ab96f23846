// Package plot draws curves in a terminal: throughput a GPU against
// interactivity, with a dotted line along each frontier.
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
	xMax, yMax float64
	colour     bool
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
	y, hasY := p.Value(model.TotalThroughput)
	return x, y, hasX && hasY
}

func draw(all []curve.Curve, colour bool) string {
	curves := all[:min(len(all), len(colours))]
	c := canvas{colour: colour, x: metric.UsualXAxis(all[0].Workload)}
	for _, series := range curves {
		for _, p := range series.Points {
			if x, y, ok := c.place(p); ok {
				c.xMax, c.yMax = max(c.xMax, x), max(c.yMax, y)
			}
		}
	}
	if c.xMax == 0 {
		return ""
	}
	c.xMax, c.yMax = roundUp(c.xMax), roundUp(c.yMax)
	for i, series := range curves {
		front := metric.NewFrontier(series.Points, c.x, metric.All[0], hardware.Table{}).Indexes()
		for n := 1; n < len(front); n++ {
			c.line(series.Points[front[n-1]], series.Points[front[n]], i)
		}
	}
	var legend []string
	suspect := false
	for i, series := range curves {
		marker := []rune(markers)[i]
		legend = append(legend, c.paint(cell{marker, i})+" "+diag.Printable(series.Name()))
		for _, p := range series.Points {
			if x, y, ok := c.place(p); ok && p.Verdict == model.Suspect {
				c.set(x, y, cell{suspectMarker, i})
				suspect = true
			} else if ok {
				c.set(x, y, cell{marker, i})
			}
		}
	}
	if suspect {
		legend = append(legend, string(suspectMarker)+" suspect, and on no frontier")
	}
	if more := len(all) - len(curves); more > 0 {
		legend = append(legend, diag.Count(more, "more curve")+" on the dashboard")
	}
	title := fmt.Sprintf("%s, %s: tokens/s a GPU", diag.Printable(curve.ModelName(all[0].Model)), all[0].Sequence())
	if slices.ContainsFunc(curves, func(c curve.Curve) bool { return c.Simulated }) {
		title += " (simulated)"
	}
	return title + "\n" + c.String() + "  " + strings.Join(legend, "\n  ") + "\n"
}

// roundUp returns the end of an axis that holds v and has round ticks.
func roundUp(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(v/ticks)))
	for _, step := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if step*unit*ticks >= v {
			return step * unit * ticks
		}
	}
	return 10 * unit * ticks
}

func (c *canvas) set(x, y float64, what cell) {
	c.cells[int(math.Round(y/c.yMax*(rows-1)))][int(math.Round(x/c.xMax*(columns-1)))] = what
}

func (c *canvas) line(from, to curve.Member, series int) {
	x0, y0, _ := c.place(from)
	x1, y1, _ := c.place(to)
	steps := math.Ceil(max(math.Abs(x1-x0)/c.xMax*columns/2, math.Abs(y1-y0)/c.yMax*rows))
	for i := 1.0; i < steps; i++ {
		c.set(x0+(x1-x0)*i/steps, y0+(y1-y0)*i/steps, cell{'·', series})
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
			line = fmt.Sprintf("%7s ┤", label(c.yMax*float64(row)/(rows-1)))
		}
		for _, what := range c.cells[row] {
			line += c.paint(what)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	const span = (columns - 1) / ticks
	fmt.Fprintf(&b, "%8s└%s┬\n%9s0", "", strings.Repeat("┬"+strings.Repeat("─", span-1), ticks), "")
	for i := 1; i <= ticks; i++ {
		fmt.Fprintf(&b, "%*s", span, label(c.xMax*float64(i)/ticks))
	}
	fmt.Fprintf(&b, "\n%*s\n", 9+columns, "tokens/s a user ("+c.x.Percentile+")")
	return b.String()
}
