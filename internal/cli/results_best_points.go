package cli

import (
	"fmt"
	"io"

	"github.com/infersweep/infersweep/internal/report/answer"
)

// pointColumns are the first columns of a ranking by rate, or of embeddings or rerank.
func pointColumns(r answer.Ranking) []rankingColumn {
	column := func(heading string, value func(answer.Entry) float64) rankingColumn {
		return rankingColumn{heading, func(e answer.Entry) string { return amount(value(e)) }}
	}
	var columns []rankingColumn
	if r.Workload.Traffic.OpenLoop {
		columns = append(columns,
			column("req/s/GPU", func(e answer.Entry) float64 { return e.RatePerGPU }),
			column("req/s", func(e answer.Entry) float64 { return e.Point.Rate }),
			column("Missed at", func(e answer.Entry) float64 { return e.MissedRate }))
	}
	if !r.Workload.Generates() {
		columns = append(columns,
			column("texts/s/GPU", func(e answer.Entry) float64 { return e.TextsPerGPU }),
			column("Latency s", func(e answer.Entry) float64 { return e.Point.Latency }))
	}
	return append(columns, column("$/1k req", func(e answer.Entry) float64 { return e.RequestCost }))
}

func printPoint(w io.Writer, r answer.Ranking, label string, p answer.Measurement) {
	figures := fmt.Sprintf("%s tok/s/user, %s %s, TTFT %s s", amount(p.Interactivity), amount(p.Value), r.Y.Unit, amount(p.TTFT))
	if !r.Workload.Generates() {
		figures = fmt.Sprintf("%s %s, latency %s s", amount(p.Value), r.Y.Unit, amount(p.Latency))
	}
	if p.Rate > 0 && p.Attainment > 0 {
		figures += fmt.Sprintf(", %.1f%% of requests within the limits", 100*p.Attainment)
	}
	sayf(w, "   %-8s %s, %s: %s", label, p.Parallelism, p.Load(), figures)
}
