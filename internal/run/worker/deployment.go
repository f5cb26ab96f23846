package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// A deployment is the running processes of a launch.
type deployment struct {
	job       Job
	dir, self string
	members   []*member
	// attached are the metrics of the workers that srt-slurm has started, which are no members.
	attached []telemetry.Route
	// meter is set for a hosted API.
	meter *spend.Meter
	// died ends the job's work, with a *failure, when any process does.
	died     context.CancelCauseFunc
	watchers sync.WaitGroup
}

// A member is one process of a deployment, under its guard.
type member struct {
	model.Process
	guard     *guard.Process
	host, log string
	ownDisk   bool
}

func (m *member) url() string {
	return "http://" + net.JoinHostPort(m.host, strconv.Itoa(m.guard.Ports[0]))
}

func (d *deployment) project() string { return runfolder.ProjectOf(runfolder.RunDirOf(d.dir)) }

// title names the member in a message.
func (d *deployment) title(m *member) string {
	if len(d.members) == 1 {
		return "the engine"
	}
	return m.Name() + " on " + m.guard.Node
}

// url returns where the load goes.
func (d *deployment) url() string {
	for _, m := range slices.Backward(d.members) {
		if m.Rank == 0 {
			return m.url()
		}
	}
	return d.job.Launch.Endpoint
}

// workers returns the process that serves for each worker.
func (d *deployment) workers() []*member {
	return slices.DeleteFunc(slices.Clone(d.members), func(m *member) bool { return m.Rank > 0 || !m.IsWorker() })
}

// nodes returns the job's machines, this one first.
func (d *deployment) nodes(ctx context.Context) ([]executor.Node, error) {
	if d.job.Nodes == 1 {
		return []executor.Node{{Address: "127.0.0.1"}}, nil
	}
	allocated := kinds.Of(d.job.Pool).Nodes
	if allocated == nil {
		return nil, fmt.Errorf("the executor %q cannot give a job several nodes", d.job.Pool.Executor)
	}
	nodes, err := allocated(ctx)
	if err == nil && len(nodes) < d.job.Nodes {
		err = fmt.Errorf("the job needs %d nodes, and was given %d", d.job.Nodes, len(nodes))
	}
	return nodes, err
}

// place starts a guard for each process on its node, and so learns all addresses.
func (d *deployment) place(ctx context.Context) error {
	nodes, err := d.nodes(ctx)
	if err != nil {
		return err
	}
	if err := d.emptyScratch(); err != nil {
		return err
	}
	processes := d.job.Launch.Processes
	for _, p := range processes {
		m := &member{Process: p, host: nodes[p.Node].Address, ownDisk: nodes[p.Node].OwnDisk, log: runfolder.ProcessLogPath(d.dir, p.Name())}
		if p.Role == processes[len(processes)-1].Role && p.Rank == 0 { // the router, or the only worker
			m.log = runfolder.EngineLogPath(d.dir)
		}
		if m.guard, err = guard.Open(ctx, slices.Concat(nodes[p.Node].Prefix, []string{d.self, "guard"})); err != nil {
			f := fail("node-lost", "", "%v", err)
			f.machine = true
			return f
		}
		d.members = append(d.members, m)
	}
	return nil
}

// scratchDir returns the folder that the processes share, or "" if none needs it.
func (d *deployment) scratchDir() string {
	if d.job.Profiler == nil && !slices.ContainsFunc(d.job.Launch.Processes, recipe.UsesScratchDir) {
		return ""
	}
	return runfolder.ScratchDir(d.dir)
}

// emptyScratch makes sure that no boot finds what a killed one has left, such as its workers' addresses.
func (d *deployment) emptyScratch() error {
	dir := d.scratchDir()
	if dir == "" {
		return nil
	}
	return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755))
}

// values returns what the placeholders of a member's launch stand for.
func (d *deployment) values(m *member) map[string]string {
	values := map[string]string{recipe.LateSelf: d.self, recipe.LateScratchDir: runfolder.ScratchDir(d.dir), recipe.LateOptionsFile: runfolder.ProcessOptionsPath(d.dir, m.Name())}
	address := func(prefix string, of *member) {
		values[prefix+recipe.LateHost] = of.host
		values[prefix+recipe.LatePort] = strconv.Itoa(of.guard.Ports[0])
		values[prefix+recipe.LateAuxPort] = strconv.Itoa(of.guard.Ports[1])
		values[prefix+recipe.LateEventsPort] = strconv.Itoa(of.guard.Ports[2])
	}
	address("", m)
	for _, other := range d.members {
		address(other.Name()+".", other)
	}
	return values
}

// launched returns the launch as a person could type it again.
func (d *deployment) launched() *model.Launch {
	var launch model.Launch
	for _, m := range d.members {
		values := d.values(m)
		values[recipe.LateSelf], values[recipe.LateOptionsFile], values[recipe.LateScratchDir] = "infersweep", "options.yaml", "scratch"
		launch.Processes = append(launch.Processes, recipe.Filled(m.Process, values))
	}
	return d.job.summaryOf(launch)
}

// start runs a member's command.
func (d *deployment) start(m *member) error {
	values := d.values(m)
	if err := writeOptions(m.Options, values); err != nil {
		return err
	}
	filled := recipe.Filled(m.Process, values)
	if err := d.addProfiler(m, &filled); err != nil {
		return err
	}
	process := recipe.Runnable(d.job.Launch, filled, d.job.InImage())
	spec := guard.Spec{Command: process.Command, Env: process.Env, Dir: d.project(), Log: m.log, Secrets: d.job.secrets(), Sampling: d.sampling(m)}
	if m.ownDisk {
		spec.Mirror = &guard.Mirror{Files: map[string][]byte{}, Outbox: d.outbox(m)}
		if options, err := os.ReadFile(values[recipe.LateOptionsFile]); err == nil { // most processes have none
			spec.Mirror.Files[values[recipe.LateOptionsFile]] = options
		}
	}
	switch {
	case m.MPI != "" && m.Rank > 0:
		spec.Command = idleCommand
	case d.job.InContainer():
		if err := d.contain(m, &spec); err != nil {
			return err
		}
	case m.MPI != "": // Slurm tells each node's tasks their GPUs
		spec.Command, spec.InStep = slices.Concat([]string{"srun", "--overlap", "--whole", "--unbuffered", "--export=ALL"}, d.mpiTasks(m), spec.Command), true
	default:
		spec.Env = telemetry.Environment(d.gpus(m))
		maps.Copy(spec.Env, process.Env)
	}
	m.guard.Start(spec)
	d.watchers.Go(func() {
		<-m.guard.Done()
		d.died(d.unexpectedExit(m))
	})
	return nil
}

// writeOptions writes a process's options as JSON, which every YAML reader takes.
func writeOptions(options ordered.Object, values map[string]string) error {
	if len(options) == 0 {
		return nil
	}
	data, err := engineargs.File(options)
	if err != nil {
		return err
	}
	return runfolder.Rewrite(values[recipe.LateOptionsFile], []byte(recipe.Fill(string(data), values)+"\n"))
}

// gpus returns the member's share of the GPUs that the job has on its node.
func (d *deployment) gpus(m *member) []telemetry.GPU {
	return m.guard.Usable(m.FirstGPU, min(m.GPUs, d.job.GPUs))
}

// secrets names the variables that reach the engine by name, and whose values must reach no file.
func (j Job) secrets() []string {
	return append([]string{"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "OPENAI_API_KEY"}, j.Launch.Secrets...)
}

// unexpectedExit explains the end of a member that nobody asked to stop.
func (d *deployment) unexpectedExit(m *member) *failure {
	exit := m.guard.Exit()
	f := fail(codeEngineDied, "", "%s %s", d.title(m), exit.How)
	f.log, f.machine = m.log, exit.Lost
	if exit.NotStarted {
		f.Code, f.Fix = "engine-missing", d.job.InstallFix()
	}
	return f
}

const codeEngineDied = "engine-died"

// stop ends every process, and waits until all are gone.
func (d *deployment) stop() {
	guards := make([]*guard.Process, len(d.members))
	for i, m := range d.members {
		guards[i] = m.guard
	}
	guard.StopAll(guards)
	d.watchers.Wait()
	_ = os.RemoveAll(d.scratchDir()) // the next boot empties what is left
}

// alive reports whether there are processes, and all of them still run.
func (d *deployment) alive() bool {
	for _, m := range d.members {
		select {
		case <-m.guard.Done():
			return false
		default:
		}
	}
	return len(d.members) > 0
}

// setAside moves files or folders that an earlier try left in the job's folder out of the way.
func setAside(dir string, paths ...string) error {
	var errs []error
	for _, path := range paths {
		_, err := runfolder.SetAside(dir, path)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
