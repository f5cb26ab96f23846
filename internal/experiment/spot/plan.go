package spot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Plan is all that a spot check may measure. Its run keeps it, and a resume goes by it.
type Plan struct {
	// Jobs are those of the whole grid.
	Jobs []worker.Job `json:"jobs"`
	// Curves has first those that were checked least often.
	Curves []Curve `json:"curves"`
	// Unchecked are the grid's other curves.
	Unchecked []Result `json:"unchecked,omitempty"`
	// Refused counts the points that cannot run.
	Refused int `json:"refused_points,omitempty"`
	// Prices holds the rent of a GPU for an hour, in dollars, by runner label. 0 is unknown.
	Prices map[string]float64 `json:"prices"`
	// Budget is in GPU time, and 0 for none.
	Budget time.Duration `json:"budget_ns,omitempty"`
}

// A Curve is the grid's points on one official curve.
type Curve struct {
	Key    curve.Key `json:"key"`
	Points []Point   `json:"points"`
	// Probe is the index of the point whose turn it is.
	Probe    int                          `json:"probe"`
	Launches map[string]model.Fingerprint `json:"launches"`
	Memory   Memory                       `json:"memory"`
}

// A Point is one of the grid.
type Point struct {
	// Name tells it from the others of its curve, and Topology also names its config.
	Name     string  `json:"name"`
	Topology string  `json:"topology"`
	Config   string  `json:"config"`
	Conc     int     `json:"conc"`
	Rate     float64 `json:"rate,omitempty"`
	// Job is its job's index in the plan, and Index its own in that job.
	Job   int `json:"job"`
	Index int `json:"index"`
	// Official is the [compare.Speed] that run OfficialRun measured, or 0 for none.
	Official    float64 `json:"official_speed,omitempty"`
	OfficialRun int64   `json:"official_run,string,omitempty"`
	// OfficialMethod is the version of that run's method. It is 0 for upstream's, which has no launch.
	OfficialMethod int `json:"official_method_version,omitempty"`
	// Changed is set if its fingerprint is not that of the official point.
	Changed bool `json:"changed,omitempty"`
	// BootSeconds and Seconds estimate its boot, and itself at full length.
	BootSeconds float64 `json:"boot_s"`
	Seconds     float64 `json:"point_s"`
}

// NewPlan sets the grid beside the official curves, and chooses the probes.
func NewPlan(grid *sweep.Plan, official []Official, budget time.Duration, prices hardware.Table) (*Plan, error) {
	p := &Plan{Budget: budget, Prices: map[string]float64{}}
	_, p.Refused = grid.Points()
	for _, job := range grid.Jobs {
		if !job.Refused && !job.Evaluates() {
			p.Jobs = append(p.Jobs, job.Job)
			p.Prices[job.Points[0].Identity.Runner] = cost.Rent(job.Job, prices)
		}
	}
	for _, c := range p.group(official) {
		why := "it has no official curve"
		if i := slices.IndexFunc(official, func(o Official) bool { return o.Key == c.Key }); i >= 0 {
			why = p.pair(c, official[i])
		}
		if why != "" {
			p.Unchecked = append(p.Unchecked, Result{Title: c.Key.FullName(), Key: c.Key, Status: NotChecked, Why: why})
			continue
		}
		c.chooseProbe()
		p.Curves = append(p.Curves, *c)
	}
	slices.SortStableFunc(p.Curves, func(a, b Curve) int { return cmp.Compare(a.Memory.Turn, b.Memory.Turn) })
	if len(p.Curves) > 0 {
		return p, nil
	}
	err := errors.New("no point can run, so no curve can be checked")
	if len(p.Unchecked) > 0 {
		err = fmt.Errorf("no curve can be checked, such as %s: %s", p.Unchecked[0].Title, p.Unchecked[0].Why)
	}
	return nil, diag.WithFix(err, "measure these configs with `infersweep run`, and publish that run")
}

func (p *Plan) identity(point Point) model.Identity {
	return p.Jobs[point.Job].Points[point.Index].Identity
}

// member returns a point as it will lie on its curve.
func member(id model.Identity, simulated bool) curve.Member {
	return curve.NewMember(model.Point{Identity: id, Check: model.Check{Simulated: simulated}})
}

// group sorts the points into curves. Only its replies show that an endpoint is
// simulated, so there the official curves decide.
func (p *Plan) group(official []Official) (curves []*Curve) {
	isOfficial := func(key curve.Key) bool {
		return slices.ContainsFunc(official, func(o Official) bool { return o.Key == key })
	}
	byKey := map[curve.Key]*Curve{}
	for j, job := range p.Jobs {
		for i, spec := range job.Points {
			id := spec.Identity
			m := member(id, job.Simulated)
			if simulated := member(id, true); job.Launch.Endpoint != "" && !isOfficial(m.Curve()) && isOfficial(simulated.Curve()) {
				m = simulated
			}
			c := byKey[m.Curve()]
			if c == nil {
				c = &Curve{Key: m.Curve(), Launches: map[string]model.Fingerprint{}}
				byKey[c.Key], curves = c, append(curves, c)
			}
			topology := id.ConfigKey + " " + m.DescribeTopology()
			c.Points = append(c.Points, Point{Name: topology + " " + id.Load().String(), Topology: topology, Config: id.ConfigKey, Conc: id.Conc, Rate: id.Rate, Job: j, Index: i})
			c.Launches[topology], _ = model.NewFingerprint(c.Launches[topology], job.Launch, job.ImageName) // plain data
		}
	}
	return curves
}

// pair gives a curve's points their official figures. It returns why none has any, or "".
func (p *Plan) pair(c *Curve, o Official) (why string) {
	if first := c.Points[0]; p.Jobs[first.Job].Points[first.Index].Workload.Traits().Searches {
		return "a search finds its loads anew in each run"
	}
	c.Memory = o.Memory
	planned := make([]store.Entry, len(c.Points))
	for i, point := range c.Points {
		planned[i].Member = member(p.identity(point), c.Key.Simulated)
		if p.Jobs[point.Job].CanChoose() { // else a script sends the load, and its record tells
			planned[i].MethodVersion = load.MethodVersion
		}
	}
	why = "none of its points has a valid official one"
	for i, before := range compare.Baselines(planned, o.curve()) {
		if before == nil {
			continue
		}
		point := &c.Points[i]
		point.BootSeconds, point.Seconds = o.Points[before.ID].BootSeconds, o.Points[before.ID].Seconds
		if curve.MethodChanged(before.Member, planned[i].Member) {
			why = "an earlier infersweep measured its official points, by another method"
			continue
		}
		point.Official, point.OfficialRun, point.OfficialMethod = compare.Speed(before.Member), before.Run.ID, before.MethodVersion
		point.Changed = before.Fingerprint != "" && before.Fingerprint != planned[i].Fingerprint
	}
	if slices.ContainsFunc(c.Points, func(p Point) bool { return p.Official > 0 }) {
		c.fillEstimates()
		return ""
	}
	return why
}

// Outline says in a few words what the run will boot.
func (p *Plan) Outline() string {
	return "a spot check of " + diag.Count(len(p.Curves), "official curve")
}

// Create writes the run's folder, with no jobs yet.
func (p *Plan) Create(runsDir string, run runfolder.Run, grid *sweep.Plan) (*sweep.Sweep, error) {
	run.Mode = runfolder.SpotCheck
	return sweep.CreateEmpty(runsDir, run, []*sweep.Plan{grid}, func(f *runfolder.Folder) error {
		return runfolder.WriteExactJSON(runfolder.SpotPlanPath(f.Dir), p)
	})
}

// ReadPlan returns the plan of the run at dir, or nil if that is no spot check.
func ReadPlan(dir string) (*Plan, error) {
	path := runfolder.SpotPlanPath(dir)
	p, err := runfolder.ReadOptional[Plan](path)
	if p != nil && slices.ContainsFunc(p.Curves, p.damaged) {
		return nil, diag.WithFix(fmt.Errorf("%s is damaged", path), "start a new spot check")
	}
	return p, err
}

func (p *Plan) damaged(c Curve) bool {
	outside := func(i, length int) bool { return i < 0 || i >= length }
	return outside(c.Probe, len(c.Points)) || slices.ContainsFunc(c.Points, func(point Point) bool {
		return outside(point.Job, len(p.Jobs)) || outside(point.Index, len(p.Jobs[point.Job].Points))
	})
}
