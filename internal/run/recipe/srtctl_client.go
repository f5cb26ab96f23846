package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// withOurClient resolves a launch in which srt-slurm runs our worker in place of
// the recipe's client, with the load that the recipe asks of that client.
func (c *checkout) withOurClient(t Target, v srtslurm.Recipe, faults *diag.List) (Resolved, error) {
	row := t.Row
	if err := checkAgainstRow(t, v); err != nil {
		return Resolved{}, err
	}
	own, load, err := loadOf(t, v, faults)
	if err != nil {
		return Resolved{}, err
	}
	own.eval.context = evalContextOf(t, v)
	r := resolver{row: row, target: t, base: cmp.Or(presetFor(v.Engine()), &recipe{}), recipe: own, project: c.project, lengths: c.golden, faults: faults}
	s := r.scope(workerGroups(row)[0])
	var out Resolved
	out.Bench, _ = s.bench(own.bench) // its file has no list of rates
	out.Bench.Rate, out.GPUs = load.Rate, gpusThatRun(t, v, faults)
	out.Label = workloadLabel(out.Bench.Prompts)
	switch {
	case row.EvalOnly:
		v = r.unforced(v)
		out.Eval = r.eval(s, forcedIn(v))
	case row.Agentic():
		out.Replay, out.Label = r.replay(s, out.Bench), ""
		// Upstream too plays them in turn on one deployment. Each play has a marker of its own.
		out.Replay.ShareBoot, out.Replay.Trace = true, t.Srtctl.Trace
		out.Timeouts.Point = max(defaultTimeouts.Point, out.Replay.Longest()+10*time.Minute)
		v = r.withGolden(v, out.Replay)
	default:
		v = r.withRowsAcceptance(v)
		s.checkCount(out.Bench.Count)
	}
	if found := forcedIn(v); found != "" && !row.EvalOnly && !r.forces() {
		faults.Warn(s.place, "forced-acceptance", fmt.Sprintf("%s forces speculative acceptance (%s), so its speed is not the engine's own", row.Key, found), "remove that setting")
		out.Label = strings.TrimSpace(out.Label + " forced acceptance")
	}
	out.Launch = model.Launch{SRT: r.withoutPower(v).WithoutClient().Job(t.Srtctl.SetupScript, t.GPUsPerNode), Routes: model.Routes{Metrics: "/metrics"}}
	out.Launch.SRT.OurClient = true
	return out, nil
}

// checkAgainstRow refuses a recipe whose points would be filed wrongly, or could not be measured.
func checkAgainstRow(t Target, v srtslurm.Recipe) error {
	_, disaggregated := sizesOf(t)[srtslurm.RoleDecode]
	err := cmp.Or(v.CheckLabels(labelsOf(t)), v.CheckRoles(disaggregated))
	for _, g := range workerGroups(t.Row) {
		err = cmp.Or(err, v.CheckTP(srtRole(g), g.Parallelism))
	}
	if err == nil && t.Row.Agentic() && !t.Row.EvalOnly {
		return v.CheckSessions()
	}
	return err
}

// gpusThatRun returns the recipe's GPUs, with a warning, if its row counts others.
// Some of upstream's rows leave out data parallelism, and it too divides by the recipe's.
func gpusThatRun(t Target, v srtslurm.Recipe, faults *diag.List) *RoleGPUs {
	var own, said RoleGPUs
	own.Prefill, own.Decode = v.GPUs()
	for role, size := range sizesOf(t) {
		if role == srtslurm.RoleDecode {
			said.Decode += size.Workers * size.GPUs
		} else {
			said.Prefill += size.Workers * size.GPUs
		}
	}
	if own == said {
		return nil
	}
	faults.Warn(v.Place(v.Roles()[0].WorkersKey...), "other-gpus",
		fmt.Sprintf("%s counts %d prefill and %d decode GPUs, and this recipe runs %d and %d, by which its figures are divided", t.Row.Key, said.Prefill, said.Decode, own.Prefill, own.Decode),
		"make the row's workers match the recipe")
	return &own
}

// RoleGPUs are the GPUs of all workers that prefill, and of all that only decode.
type RoleGPUs struct{ Prefill, Decode int }

// Topology returns that of a row, with these GPUs. g may be nil.
func (g *RoleGPUs) Topology(row model.Topology) model.Topology {
	switch {
	case g == nil:
		return row
	case row.Prefill.Count == 0:
		row.GPUs = g.Prefill
		return row
	}
	row.Prefill.GPUs, row.Decode.GPUs = g.Prefill, g.Decode
	return model.WithRoles(row.Prefill, row.Decode)
}

// loadOf returns the load of an srt-slurm recipe as the sections of one of ours.
func loadOf(t Target, v srtslurm.Recipe, faults *diag.List) (*recipe, srtslurm.Load, error) {
	row, own := t.Row, &recipe{place: v.Place()}
	for _, role := range v.Roles() {
		if name := role.Arg("served-model-name"); name != "" {
			own.bench = []loadSetting{{"served-model-name", own.place, &tree{constant: name}}}
		}
	}
	if row.EvalOnly { // which sends a load of its own
		return own, srtslurm.Load{}, nil
	}
	load, err := v.Load(srtslurm.Point{Agentic: row.Agentic(), ISL: row.ISL, OSL: row.OSL, Conc: t.Conc})
	for _, s := range load.Bench {
		own.bench = append(own.bench, loadSetting{s.Name, s.Place, &tree{constant: s.Value}})
	}
	for _, s := range load.Replay {
		own.replay = append(own.replay, loadSetting{s.Name, s.Place, &tree{constant: s.Value}})
	}
	if !row.MultiNode() { // these have chosen the variant
		load.Unused = slices.DeleteFunc(load.Unused, func(key []string) bool { return slices.Contains(key, "CONC") || slices.Contains(key, "KV_OFFLOADING") })
	}
	warnUnused(v, load.Unused, "only upstream's client uses", faults)
	return own, load, err
}

// warnUnused names keys of a recipe that have no effect, at the first of them.
func warnUnused(v srtslurm.Recipe, keys [][]string, who string, faults *diag.List) {
	if len(keys) == 0 {
		return
	}
	var names []string
	for _, key := range keys {
		names = append(names, strings.TrimPrefix(strings.Join(key, "."), "benchmark.env."))
	}
	fix := "nothing need be done"
	if slices.Contains(names, srtslurm.CorpusVariable) {
		fix = "see that the trace of the run is the corpus that " + srtslurm.CorpusVariable + " names"
	}
	faults.Warn(v.Place(keys[0]...), srtslurm.RuleUnusedKey, fmt.Sprintf("%s %s", who, strings.Join(names, ", ")), fix)
}

// evalContextOf returns the context of an eval where the recipe's is the limit, and else 0.
func evalContextOf(t Target, v srtslurm.Recipe) int {
	roles := v.Roles()
	context := roles[len(roles)-1].Context()
	if usual := (evalSection{}).contextFor(t.Row); usual > 0 && context > usual {
		return 0
	}
	return context
}

// withoutPower leaves out srt-slurm's sampling of power, which waits for marks that only upstream's client writes.
func (r *resolver) withoutPower(v srtslurm.Recipe) srtslurm.Recipe {
	const fix = "for the power of fixed-length rows, give the pool srtctl: {client: upstream}"
	switch at := v.Place("telemetry"); {
	case r.row.EvalOnly:
	case r.row.RequirePower:
		r.faults.Add(r.row.Place, "not-runnable", r.row.Key+" requires power, which our client does not record under srt-slurm", fix)
	case v.SamplesPower() || r.row.Power:
		r.faults.Warn(at, srtslurm.RuleUnusedKey, "telemetry is left out, since our client does not record power under srt-slurm", fix)
	}
	if v.SamplesPower() {
		return v.With(nil, "telemetry")
	}
	return v
}
