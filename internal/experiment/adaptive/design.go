// Package adaptive carries out a run that decides what to measure from what it has
// seen. Package search makes the decisions, and this one turns them into jobs and
// their records into an answer.
//
// With a goal, the configs of one model, workload and hardware compete for the most
// throughput within the limits. Without one, the topologies of each curve compete
// for its frontier. All that is known is read from the run's own jobs, so a resume
// reads them again and goes on.
package adaptive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/search"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Request asks for an adaptive run.
type Request struct {
	// Goal is nil in a search for whole frontiers.
	Goal *experiment.Goal  `json:"goal,omitempty"`
	Axes []experiment.Axis `json:"axes,omitempty"`
	// Budget, unless 0, is the most GPU time.
	Budget time.Duration `json:"budget_ns,omitempty"`
	// StopWithin, unless 0, lets a point stop once its figures are known to within this share.
	StopWithin float64 `json:"stop_within,omitempty"`
}

// Flags returns the request as the run command takes it.
func (r Request) Flags() []string {
	words := []string{"--adaptive"}
	if r.Goal != nil && r.Goal.Interactivity > 0 {
		words = append(words, "--interactivity", fmt.Sprint(r.Goal.Interactivity))
	}
	if r.Goal != nil && r.Goal.MaxTTFT > 0 {
		words = append(words, "--max-ttft", fmt.Sprint(r.Goal.MaxTTFT, "s"))
	}
	return append(words, experiment.Request{Axes: r.Axes, Budget: r.Budget}.Flags()...)
}

// Between returns the concurrencies that the run may add to a rising grid.
func (r Request) Between(grid []int) []int { return search.Between(grid, r.Goal.Limits()) }

// A Design is all that an adaptive run may boot. The run goes by this alone, so a
// later edit of the project changes nothing, not even on a resume.
type Design struct {
	Request
	// Jobs have every point that may be measured.
	Jobs []worker.Job `json:"jobs"`
	// VariantOf gives each job's index among the request's [experiment.Variants].
	VariantOf []int `json:"variant_of"`
	// Whole are the indexes of the jobs that are measured as they are, such as evals.
	Whole    []int      `json:"whole,omitempty"`
	Contests []*Contest `json:"contests"`
	// Refused has what kept each config or variant out of the contests, in part or whole.
	Refused []string `json:"refused,omitempty"`
	// WholeConfigs is that of the plans.
	WholeConfigs bool `json:"whole_configs,omitempty"`
}

// A Contest is a [search.Contest] and the points that it is about.
type Contest struct {
	search.Contest
	Title   string         `json:"title"`
	Metrics search.Metrics `json:"metrics"`
	// Entrants has one for each ladder.
	Entrants []Entrant `json:"entrants"`
}

// An Entrant is one topology of one config or variant.
type Entrant struct {
	Name string `json:"name"`
	// Variant is its index among the request's [experiment.Variants].
	Variant int `json:"variant"`
	// Places gives the point at each step of its ladder.
	Places map[int]Place `json:"places"`
}

// A Place is a point of one of the design's jobs, by their indexes.
type Place struct {
	Job   int `json:"job"`
	Point int `json:"point"`
}

func (d *Design) point(at Place) worker.PointSpec { return d.Jobs[at.Job].Points[at.Point] }

// mostSteps keeps a design well within the size of a run's files.
const mostSteps = 20_000

// NewDesign takes the plans of the request's variants, made with [Request.Between].
func NewDesign(r Request, plans []*sweep.Plan) (*Design, error) {
	b := builder{Design: &Design{Request: r}, contests: map[curve.Key]*Contest{}, ladders: map[ladderKey]int{}}
	b.WholeConfigs = plans[0].WholeConfigs
	steps := 0
	for variant, plan := range plans {
		if _, refused := plan.Grid().Points(); refused > 0 {
			name := cmp.Or(experiment.Variants(r.Axes)[variant].Label, "the plan")
			b.Refused = append(b.Refused, fmt.Sprintf("%s of %s cannot run", diag.Count(refused, "point"), name))
		}
		for _, job := range plan.Jobs {
			if job.Refused {
				continue
			}
			if err := b.add(plan, job.Job, variant); err != nil {
				return nil, err
			}
			steps += len(job.Points)
		}
	}
	switch {
	case len(b.Jobs) == 0 && b.Refused == nil:
		return nil, run.ErrNoPoints
	case len(b.Jobs) == 0:
		return nil, run.ErrAllRefused
	case steps > mostSteps:
		return nil, diag.WithFix(fmt.Errorf("the search would choose among %d points, and the limit is %d", steps, mostSteps), "name fewer configs, or narrow them with --seq-lens")
	}
	for _, c := range b.Contests {
		for i := range c.Ladders {
			l := &c.Ladders[i]
			slices.Sort(l.Grid)
			slices.Sort(l.Steps)
		}
	}
	return b.Design, nil
}

type builder struct {
	*Design
	contests map[curve.Key]*Contest
	ladders  map[ladderKey]int // the index in its contest
}

type ladderKey struct {
	curve         curve.Key
	config, setup string
}

func (b *builder) add(plan *sweep.Plan, job worker.Job, variant int) error {
	onGrid := slices.DeleteFunc(slices.Clone(job.Points), plan.IsAdded)
	why := b.whyNotSearched(job)
	switch {
	case why == "":
	case len(onGrid) == 0:
		return nil
	case b.Goal != nil && !job.Evaluates():
		return diag.WithFix(fmt.Errorf("%s cannot be searched for a concurrency, since %s", job.Points[0].Identity.ConfigKey, why),
			"leave it out, or measure it without --adaptive")
	default:
		job.Points = onGrid
		b.Whole = append(b.Whole, len(b.Jobs))
		b.keep(job, variant)
		return nil
	}
	for i, p := range job.Points {
		c, ladder := b.ladderOf(job, p, variant)
		l, conc := &c.Ladders[ladder], p.Identity.Conc
		c.Entrants[ladder].Places[conc] = Place{len(b.Jobs), i}
		l.Steps = append(l.Steps, conc)
		if !plan.IsAdded(p) {
			l.Grid = append(l.Grid, conc)
		}
	}
	b.keep(job, variant)
	return nil
}

func (b *builder) keep(job worker.Job, variant int) {
	b.Jobs = append(b.Jobs, job)
	b.VariantOf = append(b.VariantOf, variant)
}

// whyNotSearched returns "" for a job whose points can be chosen one by one.
func (d *Design) whyNotSearched(job worker.Job) string {
	for _, p := range job.Points {
		switch {
		case p.Identity.Hosted():
			return "a hosted API has no throughput for each GPU"
		case !sweep.OnConcurrencyAxis(p):
			return "its recipe sets its own loads"
		case !p.Identity.Generates() || p.Identity.OSL == 1:
			return "it streams no tokens, and so has no interactivity"
		case d.Goal != nil && p.Identity.Traffic.Limits.Any():
			return "its recipe has goodput limits of its own"
		}
	}
	if d.Goal == nil && job.Launch.SRT != nil && !job.CanChoose() {
		return "each point would take a boot"
	}
	return ""
}

// ladderOf returns where a point belongs, and adds the contest and the ladder if they are new.
func (b *builder) ladderOf(job worker.Job, p worker.PointSpec, variant int) (*Contest, int) {
	drawn := curve.NewMember(model.Point{Identity: p.Identity, Check: model.Check{Simulated: job.Simulated}})
	key := drawn.Curve()
	title := key.FullName()
	if b.Goal != nil {
		key = curve.Key{Model: key.Model, Hardware: key.Hardware, Workload: key.Workload, Simulated: key.Simulated}
		title = fmt.Sprintf("%s %s on %s", key.Model, key.Sequence(), key.Hardware)
	}
	c := b.contests[key]
	if c == nil {
		c = &Contest{Contest: search.Contest{Goal: b.Goal.Limits()}, Title: title, Metrics: b.metrics(p.Identity.Workload)}
		b.contests[key], b.Contests = c, append(b.Contests, c)
	}
	own := ladderKey{drawn.Curve(), p.Identity.ConfigKey, p.Identity.RecipeFingerprint}
	if _, found := b.ladders[own]; !found {
		b.ladders[own] = len(c.Ladders)
		c.Ladders = append(c.Ladders, search.Ladder{GPUs: max(1, p.Identity.GPUs), Family: familyOf(p)})
		c.Entrants = append(c.Entrants, Entrant{Name: setupName(p.Identity), Variant: variant, Places: map[int]Place{}})
	}
	return c, b.ladders[own]
}

// setupName names a point's config, variant and topology.
func setupName(id model.Identity) string {
	topology := curve.NewMember(model.Point{Identity: id}).DescribeTopology()
	return strings.Join(strings.Fields(fmt.Sprint(id.ConfigKey, " ", id.Label, " ", topology)), " ")
}

// familyOf is equal for rows of one server that differ only in its size.
func familyOf(p worker.PointSpec) string {
	id := p.Identity
	if id.Multinode {
		return ""
	}
	family, _ := model.NewFingerprint(id.ConfigKey, id.Label, id.EP > 1, p.Row.Without("tp", "ep", "conc", "exp-name", "run-eval")) // plain data
	return string(family)
}

func (r Request) percentile(w model.Workload) string {
	if r.Goal == nil {
		return w.UsualPercentile()
	}
	return cmp.Or(r.Goal.Percentile, w.UsualPercentile())
}

func (r Request) metrics(w model.Workload) search.Metrics {
	m := search.Metrics{
		Throughput:    model.TotalThroughput,
		Interactivity: model.MetricName(r.percentile(w), model.Interactivity),
		TTFT:          model.MetricName(r.percentile(w), model.TTFT),
	}
	if r.Goal != nil {
		m.Throughput = trial.MetricNamed(r.Goal.Maximize).Key
	}
	return m
}

// Outline says in a few words what the run looks for.
func (d *Design) Outline() string {
	ladders := 0
	for _, c := range d.Contests {
		ladders += len(c.Ladders)
	}
	text := "a search for the frontier of " + diag.Count(len(d.Contests), "curve")
	if d.Goal != nil {
		text = "a search for " + d.goalText()
	}
	text += fmt.Sprintf(", among %s", diag.Count(ladders, "setup"))
	if ladders == 0 {
		text = "the full grid, since none of its curves can be searched"
	}
	if d.Budget > 0 {
		text += fmt.Sprintf(", within %v of GPU time", d.Budget)
	}
	return text
}

// goalText names each percentile that the workloads make usual.
func (d *Design) goalText() string {
	var percentiles []string
	for _, job := range d.Jobs {
		if !job.Evaluates() {
			percentiles = append(percentiles, d.percentile(job.Points[0].Identity.Workload))
		}
	}
	slices.Sort(percentiles)
	goal := *d.Goal
	goal.Percentile = strings.Join(slices.Compact(percentiles), " or ")
	return goal.String()
}

// Variants returns each variant's settings, and the jobs of its points.
func (d *Design) Variants() []experiment.Variant {
	variants := experiment.Unplanned(d.Axes)
	for i, job := range d.Jobs {
		v := &variants[d.VariantOf[i]]
		v.Jobs = append(v.Jobs, job)
	}
	return variants
}

func (d *Design) evals() (count int) {
	for _, i := range d.Whole {
		if job := d.Jobs[i]; job.Evaluates() {
			count += len(job.Points)
		}
	}
	return count
}

// Create writes the run's folder.
func (d *Design) Create(runsDir string, about runfolder.Run, plans []*sweep.Plan) (*sweep.Sweep, error) {
	about.Experiment, about.Mode = len(d.Axes) > 0, runfolder.AdaptiveFrontier
	if d.Goal != nil {
		about.Mode = runfolder.AdaptiveGoal
	}
	about.Evals += d.evals()
	return sweep.CreateEmpty(runsDir, about, plans, func(f *runfolder.Folder) error {
		err := runfolder.WriteExactJSON(runfolder.SearchPath(f.Dir), d)
		if about.Experiment { // a variant that cannot run is a finding
			return err
		}
		return errors.Join(err, plans[0].Grid().WriteFindings(f))
	})
}

// ReadDesign returns the design of the run at dir, or nil if the run is not adaptive.
func ReadDesign(dir string) (*Design, error) {
	return runfolder.ReadOptional[Design](runfolder.SearchPath(dir))
}
