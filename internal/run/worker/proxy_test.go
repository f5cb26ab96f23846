package worker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor"
)

func TestAJobsOwnNodesAreNeverBehindTheProxy(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "sinfo"), []byte("#!/bin/sh\necho n1 192.0.2.1; echo n2 192.0.2.2"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv("SLURM_JOB_NODELIST", "n[1-2]")
	t.Setenv("SLURMD_NODENAME", "n1")
	t.Setenv("http_proxy", "http://127.0.0.1:1")
	for had, want := range map[string]string{
		"":               "localhost,127.0.0.1,0.0.0.0,192.0.2.1,192.0.2.2",
		".lab,localhost": ".lab,localhost,127.0.0.1,0.0.0.0,192.0.2.1,192.0.2.2",
		"*":              "*",
	} {
		t.Setenv("NO_PROXY", "")
		t.Setenv("no_proxy", had)
		err := (&deployment{job: Job{Nodes: 2, Pool: executor.Pool{Executor: "slurm"}}}).bypassProxy(t.Context())
		if upper, lower := os.Getenv("NO_PROXY"), os.Getenv("no_proxy"); err != nil || upper != want || lower != want {
			t.Errorf("%q became %q and %q, want %q (%v)", had, upper, lower, want, err)
		}
	}
}
