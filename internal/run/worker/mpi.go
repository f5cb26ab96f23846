package worker

import (
	"slices"
	"strconv"
	"strings"
)

// idleCommand is what a guard runs on a node whose tasks another node has started.
// It only gives the guard something to sample the GPUs for.
var idleCommand = []string{"sleep", "infinity"}

// mpiTasks returns the options of srun that start a worker's command once for each
// of its GPUs. The first task, which serves, is on the leader's node.
func (d *deployment) mpiTasks(leader *member) []string {
	var nodes []string
	for _, m := range d.members {
		if m.Role == leader.Role && m.Index == leader.Index {
			nodes = append(nodes, slices.Repeat([]string{m.guard.Node}, m.GPUs)...)
		}
	}
	return []string{
		"--mpi=" + leader.MPI, "--kill-on-bad-exit=1", "--cpu-bind=none", "--distribution=arbitrary",
		"--nodes=" + strconv.Itoa(len(nodes)/leader.GPUs), "--ntasks=" + strconv.Itoa(len(nodes)), "--ntasks-per-node=" + strconv.Itoa(leader.GPUs),
		"--nodelist=" + strings.Join(nodes, ","),
	}
}
