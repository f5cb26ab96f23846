package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Request asks for an experiment.
type Request struct {
	Axes []Axis `json:"axes"`
	// Repeat is the boots of each variant or, in a search, the most of each
	// finalist. 0 leaves it to the experiment.
	Repeat int   `json:"repeat,omitempty"`
	Goal   *Goal `json:"goal,omitempty"`
	// Budget is in GPU time. With one, the grid is searched for the Goal.
	Budget time.Duration `json:"budget_ns,omitempty"`
	// Evals says that a variant must pass its evals to win.
	Evals bool `json:"evals,omitempty"`
}

// MaxRepeat is the most boots of one variant.
const MaxRepeat = 100

// Flags returns the request as the run command takes it, less the goal.
func (r Request) Flags() (words []string) {
	for _, a := range r.Axes {
		words = append(words, "--vary", a.Name+"="+strings.Join(a.Values, ","))
	}
	if r.Repeat > 0 {
		words = append(words, "--repeat", fmt.Sprint(r.Repeat))
	}
	if r.Evals {
		words = append(words, "--evals")
	}
	if r.Budget > 0 {
		words = append(words, "--budget", r.Budget.String())
	}
	return words
}

// A Design is all that an experiment may boot. Its run goes by this alone, so a
// later edit of the project changes nothing, not even on a resume.
type Design struct {
	Request
	Variants []Variant `json:"variants"`
	// Cells names the points at which variants are compared. A cell is a point
	// less what is varied.
	Cells []string `json:"cells"`
}

// A Variant is one combination of values, and the jobs that measure it once.
type Variant struct {
	Name     string       `json:"name"`
	Settings []Setting    `json:"settings"`
	Jobs     []worker.Job `json:"jobs"`
	// Cells gives the cell of each point of each job.
	Cells [][]int `json:"cells"`
	// Evals are the jobs that evaluate it.
	Evals []worker.Job `json:"evals,omitempty"`
	// Refusal says why some of its points, or all, are in no job.
	Refusal *model.Reason `json:"refusal,omitempty"`
}

// NewDesign takes the plans of the request's [Variants], in their order.
func NewDesign(r Request, plans []*sweep.Plan) (*Design, error) {
	r.assumeRateGoal(plans)
	d := &Design{Request: r}
	cells := map[string]int{}
	for i, settings := range combine(r.Axes) {
		v := Variant{Name: NewVariant(settings).Label, Settings: settings}
		for _, job := range plans[i].Jobs {
			if job.Refused {
				continue
			} else if err := d.check(job.Job); err != nil {
				return nil, err
			}
			if job.Evaluates() {
				v.Evals = append(v.Evals, job.Job)
				continue
			}
			v.Jobs, v.Cells = append(v.Jobs, job.Job), append(v.Cells, d.place(job.Points, cells))
		}
		if _, refused := plans[i].Points(); refused > 0 {
			f := plans[i].Faults[max(0, slices.IndexFunc(plans[i].Faults, func(f diag.Fault) bool { return f.Severity == diag.Error }))]
			v.Refusal = &model.Reason{Code: f.Rule, Message: f.Message, Fix: f.Fix}
		}
		d.Variants = append(d.Variants, v)
	}
	if len(d.Cells) == 0 {
		return nil, run.ErrAllRefused
	}
	return d, cmp.Or(d.checkGoal(), d.checkTwins())
}

// Outline says in a few words what will be booted.
func (d *Design) Outline() string {
	variants, boots := diag.Count(len(d.Variants), "variant"), 0
	for _, v := range d.Variants {
		boots += len(v.Jobs) * max(1, d.Repeat)
	}
	switch {
	case d.Budget > 0:
		return fmt.Sprintf("a search of %s for %s, within %v of GPU time", variants, d.Goal, d.Budget)
	case len(d.Axes) == 0:
		return fmt.Sprintf("%s in %s", diag.Count(len(d.Cells), "point"), diag.Count(boots, "boot"))
	}
	return fmt.Sprintf("%s in %s", variants, diag.Count(boots, "boot"))
}

func (d *Design) varies(names ...string) bool {
	return slices.ContainsFunc(d.Axes, func(a Axis) bool { return slices.Contains(names, a.Name) })
}

func (d *Design) variesWorkers() bool { return d.varies(fieldNames()[plainFields:]...) }

func (d *Design) check(job worker.Job) error {
	switch id := job.Points[0].Identity; {
	case job.Evaluates() && !d.Evals:
		return diag.WithFix(errors.New("an experiment runs no evals unless it is asked to"), "add --evals")
	case id.Multinode && d.varies(sizeFields...):
		return diag.WithFix(fmt.Errorf("%s has workers, each with sizes of its own", id.ConfigKey), "vary them as in prefill.tp or decode.num-worker")
	case !id.Multinode && d.variesWorkers():
		return diag.WithFix(fmt.Errorf("%s has no prefill or decode workers", id.ConfigKey), "vary its own sizes, as in tp")
	case id.Kind == model.Named && d.varies("isl", "osl"):
		return diag.WithFix(fmt.Errorf("%s sends the workload %s, which has lengths of its own", id.ConfigKey, id.Title()), "leave isl and osl out of --vary")
	case id.Kind == model.Replay && d.varies("isl", "osl", "max-model-len"):
		return diag.WithFix(fmt.Errorf("%s has agentic rows, whose lengths are the trace's", id.ConfigKey), "leave them out with --scenario-type fixed-seq-len")
	}
	return nil
}

// place returns the cell of each point, and adds those that are new.
func (d *Design) place(points []worker.PointSpec, cells map[string]int) (places []int) {
	for _, p := range points {
		drawn := curve.NewMember(model.Point{Identity: p.Identity})
		words, row := []string{p.Identity.ConfigKey}, p.Row.Without("conc", "exp-name", "max-model-len")
		for _, a := range d.Axes {
			field, _, _ := strings.Cut(a.Name, ".")
			row = row.Without(field)
		}
		if !p.Identity.HasLengths() || !d.varies("isl", "osl") {
			words = append(words, p.Identity.Title())
		}
		if !d.varies(sizeFields...) && !d.variesWorkers() {
			words = append(words, drawn.DescribeTopology())
		}
		if (!d.varies("conc") || p.Identity.Rate > 0) && !d.Goal.ranksRates() && !p.Workload.Traits().Searches {
			words = append(words, p.Identity.Load().String())
		}
		title := strings.Join(words, " ")
		key := asKey(title, row, d.otherSizes(p))
		if _, ok := cells[key]; !ok {
			cells[key], d.Cells = len(d.Cells), append(d.Cells, title)
		}
		places = append(places, cells[key])
	}
	return places
}

// otherSizes returns the workers of a point, less the sizes that are varied.
func (d *Design) otherSizes(p worker.PointSpec) (sizes []any) {
	for _, role := range []string{"prefill", "decode"} {
		value, _ := p.Row.Get(role)
		workers, _ := value.(ordered.Object)
		sizes = append(sizes, slices.DeleteFunc(slices.Clone(workers), func(m ordered.Member) bool { return d.varies(role + "." + m.Key) }))
	}
	return sizes
}

func asKey(parts ...any) string {
	data, _ := json.Marshal(parts) // plain data
	return string(data)
}

// checkGoal refuses to rank points that do different work.
func (d *Design) checkGoal() error {
	if d.Goal == nil {
		return nil
	}
	var first *worker.PointSpec
	for _, v := range d.Variants {
		for _, job := range v.Jobs {
			for _, p := range job.Points {
				first = cmp.Or(first, &p)
				if !sameWork(first.Identity, p.Identity) {
					return diag.WithFix(errors.New("a goal needs one config and one workload, since only those points can be ranked"),
						"name one key, narrow it with --seq-lens or --scenario-type, and vary no length")
				}
			}
		}
	}
	if d.Goal.ranksRates() && !first.Identity.Traffic.OpenLoop {
		return errNoRates
	}
	d.Goal.Maximize = d.Goal.metric().Name
	d.Goal.Percentile = cmp.Or(d.Goal.Percentile, first.Identity.UsualPercentile())
	return nil
}

// checkTwins refuses two variants that launch the same thing at any point of the
// same workload. Their labels would name a difference that there is not.
func (d *Design) checkTwins() error {
	seen := map[string]Variant{}
	for _, v := range d.Variants {
		for i, job := range v.Jobs {
			for j, p := range job.Points {
				key := asKey(v.Cells[i][j], p.Identity.Load(), p.Identity.ISL, p.Identity.OSL, launched(job, p))
				if twin, ok := seen[key]; ok && twin.Name != v.Name {
					return twinError(twin, v, job)
				}
				seen[key] = v
			}
		}
	}
	return nil
}

// launched returns all that decides what answers a point's requests.
func launched(job worker.Job, p worker.PointSpec) []any {
	parts := []any{job.Pool.Name, job.Launch}
	if job.InImage() {
		parts = append(parts, job.ImageName)
	}
	if job.Launch.Endpoint != "" { // which may serve several models
		traits := p.Workload.Traits()
		parts = append(parts, cmp.Or(traits.ServedModel, traits.Model))
	}
	return parts
}

func twinError(a, b Variant, job worker.Job) error {
	err := fmt.Errorf("%s and %s launch the same thing for %s, so the points would be mislabelled", a.Name, b.Name, job.Points[0].Identity.ConfigKey)
	for i, s := range b.Settings {
		switch {
		case s == a.Settings[i]:
		case s.Name == "image":
			return diag.WithFix(err, "give pool %q a container in infersweep.yaml, since without one no image is run", job.Pool.Name)
		case s.IsField() && job.Launch.Endpoint == "":
			variable := strings.ReplaceAll(s.Name[strings.IndexByte(s.Name, '.')+1:], "-", "_")
			return diag.WithFix(err, "make the recipe depend on ${%s}, or vary the model or a flag in its place", variable)
		}
	}
	return diag.WithFix(err, "remove one of the two values; --repeat measures the noise between boots")
}

// Create writes the run folder of the experiment.
func (d *Design) Create(runsDir string, about runfolder.Run, plans []*sweep.Plan) (*sweep.Sweep, error) {
	about.Experiment = len(d.Axes) > 0
	return sweep.CreateEmpty(runsDir, about, plans, func(f *runfolder.Folder) error { return runfolder.WriteExactJSON(runfolder.DesignPath(f.Dir), d) })
}

// ReadDesign returns the design of the run at dir, or nil if it is no experiment.
func ReadDesign(dir string) (*Design, error) {
	return runfolder.ReadOptional[Design](runfolder.DesignPath(dir))
}

// ReadSummary returns what the run at dir found, or nil if it has no summary.
func ReadSummary(dir string) (*Summary, error) {
	return runfolder.ReadOptional[Summary](runfolder.ExperimentPath(dir))
}
