package export

import (
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A column is a name and one point's value.
type column struct {
	name  string
	value any
}

// Points returns a header, and a row for each point of the curves that scope chose.
func Points(scope answer.Scope, curves []store.Curve, prices hardware.Table) [][]any {
	rows := [][]any{nil}
	for _, c := range columns(pointRow{}, prices) {
		rows[0] = append(rows[0], c.name)
	}
	asked := scope.Describe("")
	for _, c := range curves {
		x := metric.UsualXAxis(c.Workload)
		usual := metric.For(c.Workload, x.Percentile)[0]
		frontier := metric.NewFrontier(c.Members(), x, usual, prices).Indexes()
		warnings := answer.Warnings(c, curves)
		for i, p := range c.Points {
			point := pointRow{Entry: p, asked: asked, warnings: warnings}
			if _, placed := x.Of(p.Member); placed && p.Rate == 0 {
				point.onFrontier = slices.Contains(frontier, i)
			}
			var row []any
			for _, c := range columns(point, prices) {
				row = append(row, c.value)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// A pointRow is a point, and what its curve and the question add to it.
type pointRow struct {
	store.Entry
	// onFrontier is nil for a point with no interactivity, or at a rate, which is neither on its frontier nor beaten.
	onFrontier any
	asked      string
	warnings   []string
}

func present[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

// columns may gain more at its end, and must otherwise keep its order.
func columns(p pointRow, prices hardware.Table) []column {
	var reasons, notes []string
	for _, r := range p.Reasons {
		reasons = append(reasons, r.Code)
	}
	for _, note := range p.Notes {
		notes = append(notes, note.Message)
	}
	all := []column{
		{"model", p.Model}, {"benchmark_type", p.Kind}, {"isl", present(int(p.ISL))}, {"osl", present(int(p.OSL))},
		{"hardware", p.Key.Hardware}, {"framework", p.Framework}, {"precision", p.Precision}, {"spec_method", p.SpecMethod},
		{"disagg", p.Disagg}, {"offload_mode", p.OffloadMode}, {"label", p.Label}, {"simulated", p.Simulated},
		{"config_key", p.ConfigKey}, {"parallelism", p.DescribeTopology()}, {"num_gpus", present(p.GPUs)}, {"conc", present(p.Conc)},
		{"date", p.Run.Date}, {"run_id", strconv.FormatInt(p.Run.ID, 10)}, {"standing", p.Run.Standing}, {"image", present(p.Image)}, {"node", p.Node},
		{"verdict", p.Verdict}, {"reasons", strings.Join(reasons, " ")}, {"on_frontier", p.onFrontier},
	}
	for _, family := range []string{model.Interactivity, model.TTFT, model.TPOT, model.ITL, model.E2EL} {
		for _, statistic := range []string{"mean", "median", "p75", "p90", "p99", "std"} {
			if statistic == "std" && family == model.Interactivity {
				continue // the inverse of a deviation is no spread
			}
			c := column{name: model.MetricName(statistic, family)}
			if v, ok := p.Metrics[c.name]; ok {
				c.value = v
			}
			all = append(all, c)
		}
	}
	for _, name := range []string{model.TotalThroughput, model.MedianInteractivity} {
		all = append(all, column{name + "_low", present(p.Intervals[name][0])}, column{name + "_high", present(p.Intervals[name][1])})
	}
	figures := metric.FiguresOf(p.Member, prices)
	values := figures.Values()
	for _, m := range metric.All {
		name := m.Key
		if m.Kind == metric.Throughput || m.Measured() {
			name = m.Source()
		}
		all = append(all, column{name, present(values[m.Key])})
	}
	for _, tier := range hardware.Tiers {
		all = append(all, column{"usd_per_hour_" + tier, present(figures.USDPerHour(tier))})
	}
	all = append(all, column{"kw", present(figures.KW())}, column{"prices", prices.String()},
		column{"date_assumed", p.Run.DateAssumed}, column{"notes", strings.Join(notes, "; ")},
		column{"asked", p.asked}, column{"warnings", strings.Join(p.warnings, " ")})
	all = append(all, trafficColumns(p.Entry)...)
	for _, name := range []string{model.EndpointTotal, model.TokenCost, model.RequestCost} {
		c := column{name: "api_" + name}
		if p.Hosted() {
			c.value = present(p.Metrics[name])
		}
		all = append(all, c)
	}
	return all
}

// trafficColumns are those of named workloads, rates, limits and other APIs.
func trafficColumns(p store.Entry) []column {
	traffic := p.Point.Traffic
	var limits, sustained, within any
	if traffic.Limits.Any() {
		limits = traffic.Limits.String()
	}
	if traffic.OpenLoop {
		sustained = p.Sustained()
	}
	if traffic != (model.Traffic{}) {
		within = p.WithinLimits()
	}
	all := []column{
		{"sequence", p.Sequence()}, {"api", present(string(p.API))}, {"request_rate", present(p.Rate)},
		{"burstiness", present(traffic.Burstiness)}, {"limits", limits}, {"sustained", sustained}, {"within_limits", within},
	}
	for _, name := range []string{model.RequestThroughput, model.Goodput, model.Attainment, model.ItemThroughput} {
		c := column{name: name}
		if v, ok := p.Metrics[name]; ok {
			c.value = v
		}
		all = append(all, c)
	}
	return all
}

// Objects turns a header and its rows into JSON objects, without the missing values.
func Objects(rows [][]any) []map[string]any {
	objects := []map[string]any{}
	for _, row := range rows[1:] {
		object := map[string]any{}
		for i, value := range row {
			if value != nil && value != "" {
				object[rows[0][i].(string)] = value
			}
		}
		objects = append(objects, object)
	}
	return objects
}
