package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

// The steps are Slurm's own. A script stands in for TensorRT-LLM's launcher, whose first task serves.
func TestAWorkerOfTensorRTSpansNodesAsOneStep(t *testing.T) {
	parallel(t)
	p := newSlurmProject(t, testbed.Slurm(t), "fetch: false")
	p.write("launcher", `#!/bin/sh
echo "$SLURM_STEP_ID $SLURM_NTASKS $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES" >task-$SLURM_STEP_ID-$SLURM_PROCID
[ "$SLURM_PROCID" = 0 ] || exec sleep infinity
until [ "$(cat task-$SLURM_STEP_ID-* | wc -l)" = 16 ]; do sleep 0.1; done
exec infersweep sim --ttft=5ms --tpot=2ms --listen=$1`)
	p.add("key", "conc-list: [2], prefill: {num-worker: 2, tp: 16, ep: 1, dp-attn: false}, decode: {num-worker: 0, tp: 1, ep: 1, dp-attn: false}", `
engine: trtllm
command: [./launcher, "${host}:${port}"]
env: {SLURM_MPI_TYPE: pmi2}
bench: {tokenizer: none}
roles:
  router:
    command: [test-router, "${host}:${port}"]
    args: [{each: worker, args: ["http://${host}:${port}"]}]`)
	p.states(p.report(0, "run"), "done 1")

	firsts, _ := filepath.Glob(filepath.Join(p.dir, "task-*-0"))
	var nodes []string
	for _, first := range firsts {
		for task := range 16 {
			words := strings.Fields(p.read(strings.TrimSuffix(first, "0") + fmt.Sprint(task)))
			if words[1] != "16" || words[3] != "0,1,2,3,4,5,6,7" {
				t.Errorf("task %d has %v", task, words)
			}
			nodes = append(nodes, words[2])
		}
	}
	if got := fmt.Sprint(slices.Compact(nodes)); got != "[n1 n2 n3 n4]" && got != "[n3 n4 n1 n2]" {
		t.Errorf("the tasks ran on %s", got)
	}

	p.write("infersweep.yaml", "pools: {box: {executor: slurm, container: apptainer, fetch: false}}")
	p.write("configs/test-master.yaml", strings.Replace(p.read(filepath.Join(p.dir, "configs/test-master.yaml")), "image: none", "image: engine.sif", 1))
	p.contains(p.run(1, "run").stderr.String(), "[no-mpi]", "nothing was started")
}
