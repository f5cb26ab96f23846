package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/series"
)

// benchProgress shows a call as it goes: one line redrawn on a terminal, and
// elsewhere a new line at each stage and every few seconds.
type benchProgress struct {
	w                        io.Writer
	terminal, quiet, several bool
	point, stage             string
	printed                  time.Time
	drawn                    bool
}

func newBenchProgress(w io.Writer, quiet, several bool) *benchProgress {
	return &benchProgress{w: w, terminal: isTerminal(w), quiet: quiet, several: several}
}

func (b *benchProgress) Assumed(what string) { b.say("assuming " + what) }

// say prints a line that stays, even if b is quiet.
func (b *benchProgress) say(line string) {
	b.clear()
	fmt.Fprintln(b.w, line)
}

func (b *benchProgress) Loading(name string) {
	b.point = diag.Printable(name)
	b.show("loading the tokenizer", "")
}

func (b *benchProgress) Preparing(name string) {
	b.point, b.stage = name, ""
	b.show("building prompts", "")
}

func (b *benchProgress) Progress(p load.Progress) {
	stage, detail := "measuring", fmt.Sprintf(" %d", p.Done)
	if p.WarmingUp {
		stage = "warming up"
	}
	if p.Total > 0 {
		detail += fmt.Sprintf("/%d", p.Total)
	}
	if p.Failed > 0 {
		detail += fmt.Sprintf(", %d failed", p.Failed)
	}
	if p.Chunks > 0 || p.Elapsed > time.Second {
		detail += fmt.Sprintf(", %d open, %.0f chunks/s, %v", p.InFlight, float64(p.Chunks)/p.Elapsed.Seconds(), p.Elapsed.Round(time.Second))
		if p.Limit > 0 {
			detail += fmt.Sprintf(" of %v", p.Limit)
		}
	}
	b.show(stage, detail)
}

func (b *benchProgress) Measured(p series.Result) {
	b.clear()
	if b.several && !b.quiet {
		fmt.Fprintf(b.w, "%s: %s, %s output tok/s, median TTFT %s ms, TPOT %s ms\n", p.Name, benchVerdict(p),
			benchRate(p.Figures.Rates, outputTokenRate), benchFigure(p.Figures.Latencies.MS("median", metrics.TTFT)), benchFigure(p.Figures.Latencies.MS("median", metrics.TPOT)))
	}
}

func (b *benchProgress) show(stage, detail string) {
	const interval, columns = 5 * time.Second, 79
	line := b.point + ": " + stage + detail
	switch {
	case b.quiet:
	case b.terminal:
		fmt.Fprintf(b.w, "\r\x1b[K%.*s", columns, line)
		b.drawn = true
	case stage != b.stage || time.Since(b.printed) >= interval:
		fmt.Fprintln(b.w, line)
		b.stage, b.printed = stage, time.Now()
	}
}

func (b *benchProgress) clear() {
	if b.drawn {
		fmt.Fprint(b.w, "\r\x1b[K")
		b.drawn = false
	}
}
