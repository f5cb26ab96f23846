package spot

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// ErrNoOfficial is the error for a project with nothing to check.
var ErrNoOfficial = diag.WithFix(errors.New("a spot check compares with the official curves, and the store has none"),
	"measure them with `infersweep run`, and then: infersweep runs publish latest")

// An Official is an official curve, and what earlier spot checks know of it. It is
// plain data, so that a process with no store can plan a check.
type Official struct {
	Key    curve.Key       `json:"key"`
	Points []OfficialPoint `json:"points"`
	Memory Memory          `json:"memory"`
}

// An OfficialPoint has only the figures that a check needs.
type OfficialPoint struct {
	Run   int64              `json:"run"`
	Point ingest.Measurement `json:"point"`
	// BootSeconds and Seconds are as in [Point].
	BootSeconds float64 `json:"boot_s"`
	Seconds     float64 `json:"point_s"`
}

// ReadOfficial returns the official curves, with what the spot checks under runsDir found.
func ReadOfficial(ctx context.Context, s *store.Store, runsDir string) (all []Official, err error) {
	memories := readMemories(runsDir)
	err = s.Read(ctx, func(r *store.Reader) error {
		curves, err := officialCurves(ctx, r)
		for _, c := range curves {
			all = append(all, newOfficial(c, memories[c.Key], runsDir))
		}
		return err
	})
	return all, err
}

func officialCurves(ctx context.Context, r *store.Reader) ([]store.Curve, error) {
	if !r.Official {
		return nil, ErrNoOfficial
	}
	shown, err := r.Curves(ctx)
	if err != nil {
		return nil, err
	}
	var models []string
	for _, c := range shown {
		models = append(models, c.Model)
	}
	slices.Sort(models)
	return r.Latest(ctx, store.Query{Models: slices.Compact(models)})
}

func newOfficial(c store.Curve, memory Memory, runsDir string) Official {
	if memory.Official != c.Run.ID {
		memory = Memory{Turn: memory.Turn, Official: c.Run.ID}
	}
	o := Official{Key: c.Key, Memory: memory}
	for _, p := range c.Points {
		boot, point := estimateSeconds(p, runsDir)
		needed := []string{model.TotalThroughput, p.ThroughputName(), model.MedianE2EL}
		p.Metrics = maps.Clone(p.Metrics)
		maps.DeleteFunc(p.Metrics, func(name string, _ float64) bool { return !slices.Contains(needed, name) })
		p.Launch, p.Intervals, p.EngineMetrics = nil, nil, nil
		o.Points = append(o.Points, OfficialPoint{p.Run.ID, ingest.Measurement{Member: p.Member}, boot, point})
	}
	return o
}

func (o Official) curve() store.Curve {
	c := store.Curve{Key: o.Key}
	for i, p := range o.Points {
		c.Points = append(c.Points, store.Entry{ID: int64(i), Member: p.Point.Member, Run: store.Run{ID: p.Run}})
	}
	return c
}

// mostTurns is beyond any true count of checks.
const mostTurns = 1_000_000

// readMemories returns each curve's newest. A run that cannot be read adds nothing.
func readMemories(runsDir string) map[curve.Key]Memory {
	memories := map[curve.Key]Memory{}
	runs, _ := os.ReadDir(runsDir) // oldest first, since ids are times
	for _, run := range runs {
		report, _ := ReadReport(filepath.Join(runsDir, run.Name()))
		if report == nil {
			continue
		}
		for _, r := range report.Curves {
			if len(r.Probes) > 0 && r.Memory.Turn >= 0 && r.Memory.Turn < mostTurns {
				memories[r.Key] = r.Memory
			}
		}
	}
	return memories
}
