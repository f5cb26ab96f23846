package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/experiment/spot"
	"github.com/infersweep/infersweep/internal/gate/bot"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// BotSpotChecks is the [bot.SpotChecker] of a real bot.
type BotSpotChecks struct{}

// Official implements [bot.SpotChecker].
func (BotSpotChecks) Official(ctx context.Context, s *store.Store, runsDir string) ([]byte, error) {
	official, err := spot.ReadOfficial(ctx, s, runsDir)
	if errors.Is(err, spot.ErrNoOfficial) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(official)
}

// Drops implements [bot.SpotChecker].
func (BotSpotChecks) Drops(runDir string) (drops []bot.Drop, err error) {
	report, err := spot.ReadReport(runDir)
	if report == nil {
		return nil, err
	}
	for _, c := range report.Curves {
		if !c.Status.Worse() || c.FoundIn != 0 {
			continue
		}
		drop := bot.Drop{Curve: c.Title, Probe: c.Probe.Name, Boots: len(c.Probes), Failure: c.Why}
		if c.Status == spot.Dropped {
			drop.Change, drop.Failure = numeral.Change(*c.Change), ""
		}
		if c.Measured {
			drop.CurveChange = numeral.Change(*c.CurveChange)
		}
		if args := c.Explain(report.Run); args != nil {
			drop.Explain = "infersweep " + shell.Line(nil, args)
		}
		drops = append(drops, drop)
	}
	return drops, nil
}

// Start implements [runqueue.SpotChecker].
func (BotSpotChecks) Start(ctx context.Context, t runqueue.Task, o run.Options) error {
	r := spotRequest{budget: t.SpotCheck.Budget}
	data, err := os.ReadFile(t.OfficialPath())
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &r.official); err != nil {
		return err
	}
	about := runfolder.Run{ID: t.Run, Commit: string(t.Commit), Asked: []string{"bot", "--spot-check"}}
	_, err = new(Outcome).startSpotCheck(ctx, r, about, o)
	return err
}

// Resume implements [runqueue.SpotChecker].
func (BotSpotChecks) Resume(ctx context.Context, s *sweep.Sweep, o run.Options) error {
	plan, err := spot.ReadPlan(s.Folder.Dir)
	if plan == nil {
		return cmp.Or(err, errors.New("the run has lost its plan"))
	}
	new(Outcome).followSpotCheck(plan, &o)
	_, err = run.Resume(ctx, s, nil, o)
	return err
}
