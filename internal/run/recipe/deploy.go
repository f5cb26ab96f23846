package recipe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
)

// A placedWorker is the processes of one worker, without their commands.
type placedWorker struct {
	group workerGroup
	ranks []model.Process
}

// placeWorkers puts every worker on its nodes. It returns nil after a fault.
func (r *resolver) placeWorkers(all []workerGroup) (placed []placedWorker) {
	var nodes placer
	if r.row.MultiNode() {
		nodes.perNode = r.target.GPUsPerNode
	}
	for _, group := range all {
		for index := range group.workers {
			ranks, err := nodes.place(group, index)
			if err != nil {
				r.faults.Add(r.row.Place, "does-not-fit", err.Error(), "change the worker's sizes, or the pool's gpus-per-node")
				return nil
			}
			placed = append(placed, placedWorker{group, ranks})
		}
	}
	return placed
}

// processes builds the launch. It tells replay, which may be nil, the acceptance
// length of the last worker, which is one that decodes.
func (r *resolver) processes(all []workerGroup, replay *workload.Replay) []model.Process {
	placed := r.placeWorkers(all)
	if placed == nil {
		return nil
	}
	counts := map[string]int{}
	for _, group := range all {
		counts[group.role] = group.workers
	}
	var services []model.Process
	if r.needsDiscovery(placed) {
		counts[model.RoleDiscovery] = 1
		services = append(services, r.service(model.RoleDiscovery, all, counts))
	}
	if len(placed) > 1 || len(services) > 0 || r.base.preset.Frontend != "" {
		router := r.service(model.RoleRouter, all, counts)
		r.routerMode = r.base.preset.Value(router.Command, r.base.routerMode)
		services = append(services, router)
	}
	var workers []model.Process
	for _, w := range placed {
		leader := w.ranks[0].Name()
		for _, p := range w.ranks {
			b := r.builder(w.group, counts)
			b.Nodes, b.NodeRank = len(w.ranks), p.Rank
			b.LeaderHost, b.LeaderPort = placeholder(leader, LateHost), placeholder(leader, LateAuxPort)
			workers = append(workers, r.worker(b, p, replay))
		}
	}
	return append(workers, services...)
}

// needsDiscovery reports whether a discovery service is started: a preset's on
// several nodes, and always if the recipe has that role.
func (r *resolver) needsDiscovery(placed []placedWorker) bool {
	_, offered := r.base.roles[model.RoleDiscovery]
	_, asked := r.recipe.roles[model.RoleDiscovery]
	last := placed[len(placed)-1].ranks
	return asked || offered && last[len(last)-1].Node > 0
}

// service builds a process that is no worker.
func (r *resolver) service(role string, all []workerGroup, counts map[string]int) model.Process {
	p, b := model.Process{Role: role}, r.builder(all[0], counts)
	b.Role, b.Disagg = role, len(all) > 1
	b.apply(r.presetRole(role), true)
	b.apply(r.recipe.roles[role], false)
	if role == model.RoleRouter {
		_, ofRouter := b.preset.SplitOverride(r.target.Override)
		b.override(ofRouter)
	}
	b.finish(&p)
	r.checkProcess(b, p)
	return p
}

// applyPreset adds what the preset says of a worker's process.
func (r *resolver) applyPreset(b *builder, role string) {
	for _, preset := range []*recipe{r.base.wrapped, r.base} {
		if preset != nil {
			b.apply(preset.common, true)
			b.apply(preset.roles[role], true)
		}
	}
	if b.Nodes > 1 {
		b.apply(layer{command: r.base.mpiCommand}, true)
	}
}

// mpiVariable is the one by which Slurm is told which kind of MPI a step has.
const mpiVariable = "SLURM_MPI_TYPE"

// mpiKind returns the kind of MPI that joins a worker's nodes, or "" if it has
// one node or its launch joins them by itself.
func (r *resolver) mpiKind(b *builder) string {
	if b.Nodes == 1 || r.base.mpiCommand == nil || b.used["node_rank"] {
		return ""
	}
	return cmp.Or(b.env[mpiVariable], "pmix")
}

// runsMocker reports whether any process is Dynamo's mocker, under whichever preset.
func runsMocker(processes []model.Process) bool {
	return slices.ContainsFunc(processes, func(p model.Process) bool {
		return strings.Contains(strings.Join(p.Command, " "), "dynamo.mocker")
	})
}
