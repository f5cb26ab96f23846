package explain

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// A Difference is something that is not the same in both runs. An empty side was not set.
type Difference struct {
	// Name is the one that --vary takes, where it has one. Title is for people.
	Name  string `json:"name"`
	Title string `json:"title"`
	Good  string `json:"good"`
	Bad   string `json:"bad"`
}

func differ(name, good, bad string) Difference { return Difference{name, name, good, bad} }

// A change is a difference that can be reverted by itself.
type change struct {
	Difference
	// undo reverts all of it but tied, the settings that only follow it.
	undo func(*trial.Request)
	tied []setting
	// follows tells such a setting by its two values. It may be nil.
	follows func(good, bad string) bool
}

// The names of changes that get a treatment of their own.
const (
	nameImage = "image"
	nameNode  = "node"
	// nameMethod is a fact, since every boot measures by today's method.
	nameMethod = "infersweep's method version"
)

// A differences is all that differs at one point.
type differences struct {
	pair
	changes []change
	// facts cannot be reverted. Those in hidden could move the figure by themselves,
	// and the others may follow from a change.
	facts, hidden []Difference
}

func newDifferences(p pair, anyNode bool) *differences {
	d := &differences{pair: p}
	d.compareImages()
	d.compareModels()
	d.compareLaunches()
	d.compareLoads()
	d.compareMachines(anyNode)
	d.compareReports()
	// Without a container, an image is only a name, unless the launch uses it.
	if i := d.index(nameImage); i >= 0 && d.changes[i].tied == nil && !p.good.job.InImage() && !p.bad.job.InImage() && p.bad.job.Launch.SRT == nil {
		d.changes[i].Title = "image (never run)"
		d.facts, d.changes = append(d.facts, d.changes[i].Difference), slices.Delete(d.changes, i, i+1)
	}
	return d
}

func (d *differences) index(name string) int {
	return slices.IndexFunc(d.changes, func(c change) bool { return c.Name == name })
}

func (d *differences) add(c change) {
	if c.Good != c.Bad {
		d.changes = append(d.changes, c)
	}
}

// fact adds one that both runs know.
func (d *differences) fact(name, good, bad string, hidden bool) {
	if good != bad && good != "" && bad != "" {
		d.facts = append(d.facts, differ(name, good, bad))
		if hidden {
			d.hidden = append(d.hidden, differ(name, good, bad))
		}
	}
}

// holding tells the settings that differ only in that they hold these names.
func holding(goodName, badName string) func(good, bad string) bool {
	return func(good, bad string) bool {
		return strings.Contains(good, goodName) && strings.ReplaceAll(good, goodName, badName) == bad
	}
}

func (d *differences) compareImages() {
	good, bad := d.good.job, d.bad.job
	c := change{Difference: differ(nameImage, good.ImageName, bad.ImageName), follows: holding(good.ImageName, bad.ImageName)}
	if c.Good == c.Bad && good.Image.Digest != "" && bad.Image.Digest != "" { // a tag that moved
		c.Good, c.Bad = c.Good+" "+good.Image.Digest, c.Bad+" "+bad.Image.Digest
	} else if c.Good == c.Bad {
		d.fact("image digest", d.good.record.ImageDigest, d.bad.record.ImageDigest, true)
	}
	c.undo = func(o *trial.Request) {
		o.Job.ImageName, o.Job.Image, o.Job.Points[0].Identity.Image = good.ImageName, good.Image, good.ImageName
	}
	d.add(c)
}

func (d *differences) compareModels() {
	good, bad := d.good.point(), d.bad.point()
	if good.Identity.ModelPath == bad.Identity.ModelPath {
		d.fact("model revision", d.good.record.ModelRevision, d.bad.record.ModelRevision, true)
	}
	for _, path := range slices.Sorted(maps.Keys(bad.Inputs)) {
		d.fact("content of "+path, fmt.Sprintf("%.12s", good.Inputs[path]), fmt.Sprintf("%.12s", bad.Inputs[path]), true)
	}
	d.add(change{
		Difference: differ("model", good.Identity.ModelPath, bad.Identity.ModelPath), follows: holding(good.Identity.ModelPath, bad.Identity.ModelPath),
		undo: func(o *trial.Request) {
			o.Job.ModelRevision, o.Job.Points[0].Identity.ModelPath = d.good.job.ModelRevision, good.Identity.ModelPath
			copyModel(&o.Job.Points[0], good)
		},
	})
}

// copyModel copies the parts of a load that name the model.
func copyModel(to *worker.PointSpec, from worker.PointSpec) {
	common := from.Workload.Traits().Common
	common.Salt = to.Workload.Traits().Salt
	to.Workload = to.Workload.With(common)
}

func (d *differences) compareLoads() {
	good, bad := d.good.point(), d.bad.point()
	common := good.Workload.Traits().Common
	common.Salt = bad.Workload.Traits().Salt
	good.Workload = good.Workload.With(common)
	if d.index("model") >= 0 {
		copyModel(&good, bad)
	}
	before, after := unlike(good.Workload, bad.Workload)
	d.add(change{Difference: differ("load", before, after), undo: func(o *trial.Request) {
		p := &o.Job.Points[0]
		was := *p
		p.Workload = good.Workload
		if d.index("model") >= 0 {
			copyModel(p, was)
		}
	}})
}

// unlike lists the fields in which two values differ as JSON, with each one's values.
func unlike(good, bad any) (before, after string) {
	var sides [2]map[string]string
	for i, v := range []any{good, bad} {
		var plain any
		data, _ := json.Marshal(v) // it was read from JSON
		_ = json.Unmarshal(data, &plain)
		sides[i] = map[string]string{}
		flatten("", plain, sides[i])
	}
	list := func(own, other map[string]string) string {
		var words []string
		for _, key := range slices.Sorted(maps.Keys(own)) {
			if own[key] != other[key] {
				words = append(words, key+"="+own[key])
			}
		}
		return strings.Join(words, " ")
	}
	return list(sides[0], sides[1]), list(sides[1], sides[0])
}

func flatten(path string, v any, into map[string]string) {
	switch v := v.(type) {
	case map[string]any:
		for key, value := range v {
			flatten(strings.TrimPrefix(path+"."+key, "."), value, into)
		}
	case []any:
		for _, value := range v {
			flatten(path, value, into)
		}
	case nil:
	default:
		into[path] = strings.TrimPrefix(fmt.Sprint(into[path], ",", v), ",")
	}
}

func sameShape(a, b model.Launch) bool {
	return a.Engine == b.Engine && a.Endpoint == b.Endpoint && a.SRT == nil && b.SRT == nil &&
		slices.EqualFunc(a.Processes, b.Processes, func(p, q model.Process) bool { return p.Name() == q.Name() })
}

func (d *differences) compareLaunches() {
	good, bad := d.good.job, d.bad.job
	if !sameShape(good.Launch, bad.Launch) {
		d.compareWholeLaunches()
		return
	}
	sizes := func(s side) []int {
		id := s.point().Identity
		prefill, decode := id.Prefill, id.Decode
		return []int{id.TP, id.PP, id.EP, id.DCPSize, id.PCPSize, id.GPUs, prefill.TP, prefill.EP, decode.TP, decode.EP}
	}
	d.add(change{Difference: differ("topology", d.good.drawn().DescribeTopology(), d.bad.drawn().DescribeTopology()), undo: d.undoTopology, follows: func(good, bad string) bool {
		for i, size := range sizes(d.good) {
			if good == strconv.Itoa(size) && bad == strconv.Itoa(sizes(d.bad)[i]) {
				return true
			}
		}
		return false
	}})
	if script := good.Launch.Script; script != nil && script.Digest != bad.Launch.Script.Digest {
		name := func(s *model.Script) string { return fmt.Sprintf("%s %.12s", s.Path, s.Digest) }
		d.add(change{Difference: differ("script", name(script), name(bad.Launch.Script)), follows: holding(script.Path, bad.Launch.Script.Path), undo: func(o *trial.Request) {
			o.Job.Launch.Script, o.Job.ScriptsOf = script, good.ScriptsOf
		}})
	}
	for _, differing := range good.Launch.Diff(bad.Launch) {
		s, before, after := setting(differing.Setting), differing.Before, differing.After
		if i := slices.IndexFunc(d.changes, func(c change) bool { return c.follows != nil && c.follows(before, after) }); i >= 0 {
			d.changes[i].tied = append(d.changes[i].tied, s)
		} else {
			d.add(change{Difference: s.difference(before, after), undo: func(o *trial.Request) { s.copy(&o.Job.Launch, good.Launch) }})
		}
	}
}

const nameProgram = string(model.ProgramSetting)

func (s setting) difference(good, bad string) Difference {
	d := Difference{string(s.Kind) + "." + s.Name, s.Name, good, bad}
	switch s.Kind {
	case model.ProgramSetting:
		d.Name, d.Title = nameProgram, nameProgram
	case model.FlagSetting:
		d.Name = experiment.ArgName(s.Name)
	case model.OptionSetting:
		d.Title = "option " + s.Name
	}
	if s.Role != model.RoleWorker {
		d.Name, d.Title = s.Role+"."+d.Name, s.Role+" "+d.Title
	}
	return d
}

func (d *differences) undoTopology(o *trial.Request) {
	good, id := d.good.job, &o.Job.Points[0].Identity
	was := *id
	*id = d.good.point().Identity
	id.Image, id.ModelPath, id.Runner = was.Image, was.ModelPath, was.Runner
	o.Job.Nodes, o.Job.GPUs = good.Nodes, good.GPUs
	for i, p := range good.Launch.Processes {
		own := &o.Job.Launch.Processes[i]
		own.Node, own.FirstGPU, own.GPUs = p.Node, p.FirstGPU, p.GPUs
	}
}

// compareWholeLaunches makes one change of launches that have no parts in common.
// Their image and model go with them.
func (d *differences) compareWholeLaunches() {
	good := d.good.job
	describe := func(s side) string {
		l := s.job.Launch
		text := l.Engine + " " + s.drawn().DescribeTopology() + " " + l.Endpoint
		if len(l.Processes) > 0 {
			text += shell.Line(l.Processes[0].Env, l.Processes[0].Command)
		}
		return strings.TrimSpace(text)
	}
	c := change{Difference: differ("launch", describe(d.good), describe(d.bad))}
	bad := d.bad.job
	settings := good.Launch.Diff(bad.Launch)
	if len(settings) == 0 && good.Launch.Engine == bad.Launch.Engine && good.Launch.Endpoint == bad.Launch.Endpoint {
		return
	}
	if c.Good == c.Bad {
		c.Good, c.Bad = listSettings(settings)
	}
	parts := d.changes
	for _, part := range parts {
		d.facts = append(d.facts, part.Difference)
	}
	c.undo = func(o *trial.Request) {
		o.Job.Launch, o.Job.ScriptsOf, o.Job.Simulated, o.Job.Timeouts = good.Launch, good.ScriptsOf, good.Simulated, good.Timeouts
		o.Job.Launch.Processes = slices.Clone(good.Launch.Processes)
		d.undoTopology(o)
		for _, part := range parts {
			part.undo(o)
		}
	}
	d.changes = []change{c}
}

// listSettings writes each side of some settings as NAME=VALUE. Of an option with
// nested fields, it lists only those that differ.
func listSettings(settings []model.Difference) (good, bad string) {
	before, after := map[string]any{}, map[string]any{}
	for _, d := range settings {
		add := func(side map[string]any, value string) {
			switch {
			case value == "":
			case d.Kind == model.OptionSetting:
				side[d.Name] = json.RawMessage(value)
			default:
				side[setting(d.Setting).difference("", "").Name] = value
			}
		}
		add(before, d.Before)
		add(after, d.After)
	}
	return unlike(before, after)
}

func (d *differences) compareMachines(anyNode bool) {
	good, bad := d.good.job, d.bad.job
	// The rest of a pool changes how long a job waits, and not how it runs.
	matter := func(p executor.Pool) executor.Pool {
		if strip := kinds.Of(p).WithoutQueueing; strip != nil {
			p = strip(p)
		}
		return executor.Pool{Name: p.Name, Executor: p.Executor, Container: p.Container, Options: p.Options}
	}
	before, after := unlike(matter(good.Pool), matter(bad.Pool))
	d.add(change{Difference: differ("pool", before, after), undo: func(o *trial.Request) {
		o.Job.Pool, o.Job.Points[0].Identity.Runner = good.Pool, d.good.point().Identity.Runner
	}})
	nodes := differ(nameNode, d.good.record.Node, d.bad.record.Node)
	if !anyNode && before == after && kinds.Of(bad.Pool).PinsNode && max(good.Nodes, bad.Nodes) == 1 && bad.Launch.SRT == nil && nodes.Good != "" && nodes.Bad != "" {
		d.add(change{Difference: nodes, undo: func(o *trial.Request) { o.Node = nodes.Good }})
	} else {
		d.fact(nameNode, nodes.Good, nodes.Bad, true)
	}
	d.fact("shared its machine", strconv.FormatBool(good.Pool.Pack), strconv.FormatBool(bad.Pool.Pack), true)
}

// compareReports compares what the engines said of themselves.
func (d *differences) compareReports() {
	good, bad := d.good.record, d.bad.record
	if before, after := curve.NewMember(good), curve.NewMember(bad); curve.MethodChanged(before, after) {
		d.fact(nameMethod, strconv.Itoa(before.MethodVersion), strconv.Itoa(after.MethodVersion), true)
	}
	// With the same image and program, another version was installed in between.
	d.fact("engine version", good.EngineVersion, bad.EngineVersion, !slices.ContainsFunc(d.changes, func(c change) bool {
		return c.Name == nameImage && d.bad.job.InImage() || c.Name == nameProgram || c.Name == "launch"
	}))
	for _, name := range slices.Sorted(maps.Keys(bad.EngineMetrics)) {
		before, known := good.EngineMetrics[name]
		after := bad.EngineMetrics[name]
		// Rates differ a little by chance.
		if known && math.Abs(after-before) > 0.01*max(1, math.Abs(before)) {
			title := strings.NewReplacer("kv_", "KV ", "_tokens", " in tokens", "_", " ").Replace(name)
			d.facts = append(d.facts, Difference{name, title, number(before), number(after)})
		}
	}
}

func number(v float64) string { return strconv.FormatFloat(math.Round(100*v)/100, 'f', -1, 64) }
