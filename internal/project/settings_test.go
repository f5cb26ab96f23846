package project

import (
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

func settingsOf(text string) (Settings, diag.List) {
	var faults diag.List
	return readSettings(fstest.MapFS{SettingsFile: {Data: []byte(text)}}, &faults), faults
}

func TestEveryFieldOfAPoolIsRead(t *testing.T) {
	s, faults := settingsOf("\uFEFFpools:\r\n  a: {executor: slurm, partition: p, account: 0123, qos: q, gpu-type: h100, sbatch-options: [--mem=0],\r\n" +
		"    gpus-per-node: 4, pack: yes, max-jobs: 9, fetch: false, container: enroot, mounts: [/a, '/b:/c:ro'], shm-size: 1g, container-options: [-x],\r\n" +
		"    srtctl: {setup-script: s.sh, preflight: false}}\r\n")
	want := []executor.Pool{{
		Name: "a", Executor: "slurm", GPUsPerNode: 4, Pack: true, MaxJobs: 9, NoFetch: true,
		Options:   []byte(`{"partition":"p","account":"0123","qos":"q","gpu_type":"h100","raw":["--mem=0"]}`),
		Srtctl:    srtslurm.Options{SetupScript: "s.sh", NoPreflight: true},
		Container: container.Settings{Runtime: "enroot", Mounts: []string{"/a:/a", "/b:/c:ro"}, ShmSize: "1g", Options: []string{"-x"}},
	}}
	if diff := cmp.Diff(want, s.Pools); diff != "" || len(faults) > 0 {
		t.Errorf("pools (-want +got):\n%s%s", diff, faults.Text())
	}
}

func TestAFieldThatWouldBeIgnoredIsAFault(t *testing.T) {
	for pool, rule := range map[string]string{
		"executor: local, partition: p":                      "slurm-only",
		"executor: local, container: enroot":                 "slurm-only",
		"executor: local, mounts: [/a]":                      "no-container",
		"executor: local, container: docker, mounts: [data]": "bad-mount",
		"executor: slurm, sbatch-options: [job.sh]":          "bad-option",
		"executor: local, container: docker, shm-size: lots": "bad-value",
		"executor: slurm, partiton: p":                       "unknown-field",
	} {
		if _, faults := settingsOf("pools: {a: {" + pool + "}}"); len(faults) != 1 || faults[0].Rule != rule {
			t.Errorf("%s: want %s, got:\n%s", pool, rule, faults.Text())
		}
	}
}

func TestSettingsMayEndInYml(t *testing.T) {
	files := fstest.MapFS{"infersweep.yml": {Data: []byte("pools: {a: {executor: slurm}}")}}
	var faults diag.List
	if s := readSettings(files, &faults); len(s.Pools) != 1 || s.Pools[0].Executor != "slurm" || len(faults) > 0 {
		t.Errorf("got %+v\n%s", s, faults.Text())
	}
	files[SettingsFile] = &fstest.MapFile{}
	readSettings(files, &faults)
	if faults.Err() == nil {
		t.Error("one of two settings files was passed over in silence")
	}
}
