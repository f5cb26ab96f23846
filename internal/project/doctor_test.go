package project

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// findingsOf runs the doctor in a new folder with these files, where the PATH has
// only these scripts. It returns the findings by name.
func findingsOf(t *testing.T, files, programs map[string]string) map[string]Finding {
	t.Helper()
	bin := t.TempDir()
	t.Chdir(t.TempDir())
	t.Setenv("PATH", bin)
	t.Setenv("HF_HUB_OFFLINE", "1")
	var errs []error
	for name, script := range programs {
		errs = append(errs, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	for name, text := range files {
		errs = append(errs, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	findings := map[string]Finding{}
	for _, f := range Doctor(t.Context()) {
		findings[f.Name] = f
	}
	return findings
}

func TestDoctorSaysWhatIsMissing(t *testing.T) {
	project := func(pool string) map[string]string {
		return map[string]string{
			SettingsFile:           "pools: {box: {" + pool + "}}",
			"configs/runners.yaml": "labels: {box: [a]}",
			"configs/a-master.yaml": `key: {image: none, model: m, model-prefix: m, precision: fp8, framework: sim, runner: box, multinode: false,
  scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{tp: 1, conc-list: [1, 2]}]}]}}`,
		}
	}
	brokenDocker := map[string]string{"docker": "echo 'no daemon' >&2; exit 1", "sinfo": "echo 'main*|a|infinite|gpu:8'"}
	for _, tc := range []struct {
		name            string
		files, programs map[string]string
		// finding has this status, and text in what was found. With no status it is not there.
		finding, status, text string
	}{
		{"no project", nil, nil, "project", Absent, ""},
		{"an executor's client is missing", nil, nil, "Slurm", Absent, "sbatch"},
		{"an executor's client is there", nil, map[string]string{"sbatch": ""}, "Slurm", Present, "sbatch"},
		{"a sweep can start", project("executor: local"), nil, "sweep", Present, "2 points in 1 job"},
		{"the settings have a fault", project("executor: lokal"), nil, "project", Problem, "lokal"},
		{"a pool cannot be described", project("executor: slurm"), nil, "sweep", Problem, "sinfo"},
		{"this machine's runtime is tried", project("executor: local, container: docker"), brokenDocker, "docker", Problem, "no daemon"},
		{"a cluster's runtime is not", project("executor: slurm, container: docker"), brokenDocker, "docker", "", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			findings := findingsOf(t, tc.files, tc.programs)
			if got := findings[tc.finding]; got.Status != tc.status || !strings.Contains(got.Found, tc.text) {
				t.Errorf("got %+v, among %+v", got, findings)
			}
		})
	}
}
