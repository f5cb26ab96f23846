package recipe

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// A Target is one point of a row, and what its launch may depend on besides.
type Target struct {
	Row  matrix.Row
	Conc int
	// MaxConc is the highest concurrency that the catalog gives this setup. A
	// launch that is sized by it serves the whole curve from one boot.
	MaxConc int
	// GPUsPerNode is what a node of the pool has, or 0 for a pool of one machine.
	GPUsPerNode int
	// Srtctl is how the pool uses srt-slurm for the row's config.
	Srtctl   srtslurm.Options
	Override Override
}

// Resolved is how one point is launched and measured.
type Resolved struct {
	Launch model.Launch
	Preset Preset
	Bench  load.Spec
	// Rates has a point for each, from the lowest; see [Resolved.Points].
	Rates    []float64
	Eval     eval.Spec        // of an eval-only row
	Replay   *workload.Replay // of any other agentic row
	Timeouts Timeouts
	// Label puts the point on a curve of its own.
	Label string
	// OwnWeights is set if the launch names other weights than the row's model at its latest revision.
	OwnWeights bool
	// GPUs, unless nil, are those that the launch runs on, where the row counts others.
	GPUs *RoleGPUs
	// File is the recipe that was used, or "" for a bare preset.
	File string

	// usualTimeout is the deadline that the load may raise, or 0 if the recipe sets its own.
	usualTimeout time.Duration
	// context is the most tokens that the launch takes, or 0 if it does not say.
	context int
}

// Names of the engines that are no preset.
const (
	engineCommand  = "command"
	engineEndpoint = "endpoint"
)

// Resolve finds the target's recipe and evaluates it. It reports false, with
// the faults recorded here or by [Load], if the point cannot be launched.
func (b *Book) Resolve(t Target, faults *diag.List) (Resolved, bool) {
	var own diag.List
	defer func() { *faults = append(*faults, own...) }()
	r := resolver{row: t.Row, target: t, recipe: b.find(t.Row.Key, &own), project: b.upstream.project, lengths: b.upstream.golden, faults: &own}
	if b.broken[r.recipe] {
		return Resolved{}, false
	}
	if r.recipe == nil && b.upstream.serves(t) {
		resolved := b.upstream.resolve(t, &own)
		overrideForeign(t, &resolved, &own)
		checkSecrets(t, resolved, &own)
		return resolved, own.Err() == nil
	}
	if r.recipe == nil {
		r.recipe = &recipe{}
	}
	if r.base = r.recipe.base(t.Row.Framework); r.base == nil {
		own.Add(t.Row.Config.Place, "no-recipe", fmt.Sprintf("nothing says how to launch framework %q", t.Row.Framework),
			fmt.Sprintf("write %s with an engine: %s, or a command as a list", r.recipeFile(), strings.Join(Engines(), ", ")))
		return Resolved{}, false
	}
	resolved := r.resolve()
	if resolved.OwnLoads() && t.Conc < t.MaxConc {
		own = nil
		return b.resolveHighest(t, faults)
	}
	overrideForeign(t, &resolved, &own)
	if own.Err() == nil {
		checkSecrets(t, resolved, &own)
	}
	return resolved, own.Err() == nil
}

// base returns the preset that the recipe builds on.
func (r *recipe) base(framework string) *recipe {
	known := presetFor(cmp.Or(r.engine, framework))
	switch {
	case r.endpoint.texts != nil:
		base := &recipe{preset: Preset{Name: engineEndpoint, GPUs: GPUsUnused}}
		if known != nil {
			// The cache of a server that others may be using is left alone.
			base.routes, base.bench = model.Routes{Metrics: known.routes.Metrics, Version: known.routes.Version}, known.bench
		}
		return base
	case r.own, known == nil && len(r.common.command) > 0:
		return &recipe{preset: Preset{Name: engineCommand, GPUs: GPUsOptional}}
	}
	return known
}

type resolver struct {
	row          matrix.Row
	target       Target
	base, recipe *recipe
	project      fs.FS
	lengths      policy.Golden
	faults       *diag.List
	// These are known once the load is.
	sharedPrefix float64
	shareBoot    bool
	// routerMode is known once the router is built.
	routerMode string
}

func (r *resolver) recipeFile() string {
	return cmp.Or(r.recipe.place.File, Dir+"/"+r.row.Key+".yaml")
}

func (r *resolver) resolve() Resolved {
	base, own := r.base, r.recipe
	out := Resolved{Preset: base.preset, File: own.place.File}
	out.Launch = model.Launch{
		Engine: base.preset.Name,
		Routes: model.Routes{
			Health:  cmp.Or(own.routes.Health, base.routes.Health),
			Metrics: cmp.Or(own.routes.Metrics, base.routes.Metrics),
			Reset:   cmp.Or(own.routes.Reset, base.routes.Reset),
			Version: cmp.Or(own.routes.Version, base.routes.Version),
		},
		ImageShell: base.preset.imageShell,
		Frontend:   base.preset.Frontend,
	}
	out.Timeouts = own.timeouts.Or(base.timeouts).Or(defaultTimeouts)
	r.checkOverride()
	all := workerGroups(r.row)
	s := r.scope(all[0])
	out.Bench, out.Rates = s.bench(slices.Concat(base.bench, own.bench))
	r.row.MaxModelLen = max(r.row.MaxModelLen, out.Bench.Prompts.Context()) + out.Bench.Prompts.ImageRoom()
	if own.timeouts.Point == 0 {
		out.usualTimeout = out.Timeouts.Point
	}
	out.Timeouts.Point = cmp.Or(own.timeouts.Point, pointTimeout(out.Bench, out.Timeouts.Point))
	if !r.row.Agentic() && !s.Eval {
		r.sharedPrefix = out.Bench.Prompts.SharedPrefix
	}
	out.Label = cmp.Or(s.text(own.label), workloadLabel(out.Bench.Prompts))
	if r.row.Agentic() && !s.Eval {
		out.Replay, out.Label = r.replay(s, out.Bench), s.text(own.label)
		r.shareBoot = out.Replay.ShareBoot
		out.Timeouts.Point = cmp.Or(own.timeouts.Point, max(out.Timeouts.Point, out.Replay.Longest()+10*time.Minute))
	}
	if own.endpoint.texts != nil {
		out.Launch.Endpoint, out.Launch.Billing = r.endpoint(s), own.billing
		r.checkRoute(out)
	} else {
		out.Launch.Processes = r.processes(all, out.Replay)
		out.Preset.Simulated = out.Preset.Simulated || runsMocker(out.Launch.Processes)
	}
	out.Launch.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(base.secrets, own.secrets, referencedSecrets(out.Launch.Processes)))))
	switch found := forcedAcceptance.FindString(fmt.Sprint(out.Launch.Processes)); {
	case s.Eval:
		out.Eval = r.eval(s, found)
	case out.Replay == nil && found != "":
		r.faults.Warn(s.place, "forced-acceptance", fmt.Sprintf("%s forces speculative acceptance (%s) in a fixed-length row, so its speed is not the engine's own", r.row.Key, found), "remove that setting")
		out.Label = strings.TrimSpace(out.Label + " forced acceptance")
	case out.Launch.Endpoint != "" && r.forces():
		out.Replay.RealAcceptance = true // nothing can be set in an engine that is running
	}
	if out.Rates == nil {
		s.checkCount(out.Bench.Count)
	}
	r.fitRequests(s, &out)
	return out
}

// workloadLabel keeps prompts with a shared prefix, or much shorter ones, off the curve of random ones.
func workloadLabel(p prompts.Spec) string {
	var parts []string
	if p.Named() { // it has curves of its own
		return ""
	}
	if prefix := p.PrefixLabel(); prefix != "" {
		parts = append(parts, prefix)
	}
	if p.RangeRatio < prompts.UpstreamRangeRatio {
		parts = append(parts, fmt.Sprintf("lengths from %.6g%%", 100*p.RangeRatio))
	}
	return strings.Join(parts, ", ")
}

// Or fills the deadlines that t leaves at zero from other.
func (t Timeouts) Or(other Timeouts) Timeouts {
	return Timeouts{cmp.Or(t.Fetch, other.Fetch), cmp.Or(t.Boot, other.Boot), cmp.Or(t.Point, other.Point), cmp.Or(t.Idle, other.Idle)}
}

func (r *resolver) endpoint(s scope) string {
	text, at := s.text(r.recipe.endpoint), r.recipe.endpoint.place
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		r.faults.Add(at, "bad-endpoint", "the endpoint is not an http or https URL", "write it like http://10.0.0.5:8000")
	case u.User != nil: // a name with no password is a key too
		at.Source = ""
		r.faults.Add(at, ruleSecret, secretMessage("the endpoint"), inRequests.fix(""))
	case u.RawQuery != "":
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "/"), "/v1")
}

func (r *resolver) scope(t workerGroup) scope {
	row := r.row
	v := variables{
		Key: row.Key, Image: row.Image, Model: row.Model, ModelPrefix: row.ModelPrefix, Precision: row.Precision,
		Framework: row.Framework, Runner: row.Runner, SpecDecoding: row.SpecDecoding, Disagg: row.Disagg, KVTransfer: row.KVP2PTransfer,
		ISL: row.ISL, OSL: row.OSL, MaxModelLen: row.MaxModelLen, Conc: r.target.Conc, MaxConc: r.target.MaxConc,
		KVOffloading: cmp.Or(row.KVOffloading, "none"), TotalCPUDRAMGB: row.TotalCPUDRAMGB,
		Role: t.role, TP: t.TP, PP: t.PP, DCPSize: t.DCPSize, PCPSize: t.PCPSize, EP: t.EP, DPAttn: t.DPAttention,
		GPUs: t.WorkerGPUs(), Nodes: 1, SharedPrefix: r.sharedPrefix, ShareBoot: r.shareBoot, RouterMode: r.routerMode,
		OptionsFile: placeholder("", LateOptionsFile), ScratchDir: placeholder("", LateScratchDir), Self: placeholder("", LateSelf),
	}
	v.Since = imageVersion(row.Image).since
	if r.recipe.version != nil {
		v.Since = r.recipe.version.since
	}
	if row.KVOffloadBackend != nil {
		v.KVOffloadBackend = row.KVOffloadBackend.Name
	}
	if v.Eval = row.EvalOnly; v.Eval {
		v.MaxModelLen = r.recipe.eval.contextFor(row)
	}
	v.address("")
	at := r.recipe.place
	if at.File == "" {
		at = row.Config.Place
	}
	return scope{v, at, r.faults}
}

// worker builds one process of a worker. A golden acceptance length depends on
// the launch's draft length, so that launch is built a second time with it.
func (r *resolver) worker(b *builder, p model.Process, replay *workload.Replay) model.Process {
	build := func() {
		b = newBuilder(b.scope, b.preset, b.workers)
		r.applyPreset(b, p.Role)
		b.apply(r.recipe.common, false)
		b.apply(r.recipe.roles[p.Role], false)
		ofWorkers, _ := b.preset.SplitOverride(r.target.Override)
		b.override(ofWorkers)
		b.finish(&p)
	}
	build()
	if r.forces() {
		if replay.Acceptance = r.golden(b, p, replay.ExtraBody); replay.Acceptance != nil {
			b.AcceptanceLength = replay.Acceptance.Length
			build()
			r.force(b, &p)
		}
	}
	p.MPI = r.mpiKind(b)
	r.checkSettings(b)
	r.checkProcess(b, p)
	return p
}

func (r *resolver) builder(t workerGroup, workers map[string]int) *builder {
	return newBuilder(r.scope(t), r.base.preset, workers)
}

// checkProcess reports a process that could not work as the worker will use it.
func (r *resolver) checkProcess(b *builder, p model.Process) {
	at := b.place
	switch {
	case len(b.command) == 0:
		r.faults.Add(at, "no-command", fmt.Sprintf("%s needs a %s, and nothing says how to start one", r.row.Key, p.Role),
			fmt.Sprintf("give roles.%s.command in %s", p.Role, r.recipeFile()))
	case !b.used[LatePort] && p.Rank == 0:
		r.faults.Add(at, "no-port", "the launch never passes ${port} to the "+p.Role,
			`each job gets a free port, so that no other server is measured by mistake: add an argument such as "--port=${port}"`)
	case b.Nodes > 1 && p.MPI == "" && !b.used["node_rank"]:
		r.faults.Add(at, "no-rank", fmt.Sprintf("a %s worker spans %d nodes, but the launch does not use node_rank", p.Role, b.Nodes),
			"pass ${nodes}, ${node_rank}, ${leader_host} and ${leader_port} in "+r.recipeFile())
	case len(p.Options) > 0 && !b.used[LateOptionsFile]:
		r.faults.Add(at, "unused-options", "the options would be ignored, since no argument names their file", "pass ${options_file} to the engine, or use args")
	}
}
