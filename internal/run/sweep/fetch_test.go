package sweep

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// cacheModel gives the Hub cache a model, and keeps the Hub itself out of reach.
func cacheModel(t *testing.T, id, commit string, files ...string) {
	t.Helper()
	cache := t.TempDir()
	t.Setenv("HF_HUB_CACHE", cache)
	t.Setenv("HF_HUB_OFFLINE", "1")
	repo := filepath.Join(cache, "models--"+strings.ReplaceAll(id, "/", "--"))
	snapshot := filepath.Join(repo, "snapshots", commit)
	check(t, errors.Join(os.MkdirAll(snapshot, 0o755), os.MkdirAll(filepath.Join(repo, "refs"), 0o755)))
	writeFile(t, filepath.Join(repo, "refs", "main"), commit)
	for _, name := range files {
		writeFile(t, filepath.Join(snapshot, name), "{}")
	}
}

// containerPlan has one job, which loads org/model from the Hub in an image, on a pool with these traits.
func containerPlan(t *testing.T, traits executor.Traits, runtime, image string) *Plan {
	t.Helper()
	t.Chdir(t.TempDir())
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	const inspected = `[{"Id": "sha256:11", "RepoDigests": ["engine@sha256:22"], "Config": {"Env": ["CUDA_VERSION=13.0"]}}]`
	check(t, os.WriteFile(filepath.Join(bin, container.Docker), []byte("#!/bin/sh\n[ $1 != pull ] && echo '"+inspected+"'"), 0o755))
	writeFile(t, "engine.sif", "abc")

	newFarCluster(t, nil).description = executor.Description{Nodes: 1, GPUsPerNode: 1, Machine: executor.Machine{Driver: "570.1"}}
	kinds.All[len(kinds.All)-1].Traits = traits
	plan := planFor(t, executor.Pool{Name: "box"}, "tp: 1, conc-list: [1]", "bench: {tokenizer: none}", "a")
	plan.Faults = nil
	job := plan.Jobs[0]
	job.Pool.Container.Runtime, job.ImageName = runtime, image
	job.row.Model, job.needsWeights, job.lacksProgram = "org/model", true, false
	return plan
}

var (
	thisMachine = executor.Traits{SameMachine: true, SameDisk: true}
	sharedDisk  = executor.Traits{SameDisk: true}
)

func TestOnlyWhatAJobCanSeeFromHereIsFetchedAndPinned(t *testing.T) {
	commit := strings.Repeat("a", 40)
	for _, tc := range []struct {
		name             string
		traits           executor.Traits
		runtime, image   string
		revision, digest string
	}{
		{"this machine gets both", thisMachine, container.Docker, "engine:1", commit, "sha256:22"},
		{"Docker has a store on each node", sharedDisk, container.Docker, "engine:1", commit, ""},
		{"an image that is a file is on the shared disk", sharedDisk, container.Apptainer, "engine.sif", commit, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("abc")))},
		{"with no shared disk, the job gets the revision that is found here", executor.Traits{}, container.Apptainer, "engine.sif", commit, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cacheModel(t, "org/model", commit, "config.json", "model.safetensors")
			plan := containerPlan(t, tc.traits, tc.runtime, tc.image)
			job := plan.Jobs[0]
			before := job.Points[0].Identity.Fingerprint
			_, err := plan.Fetch(t.Context(), func(string) {})
			check(t, errors.Join(err, plan.Faults.Err()))
			expect(t, "the revision", job.ModelRevision, tc.revision)
			expect(t, "whether the job gets the weights", job.Weights != "", !tc.traits.SameDisk)
			expect(t, "the digest", job.Image.Digest, tc.digest)
			expect(t, "whether the fingerprint changed", job.Points[0].Identity.Fingerprint != before, tc.revision != "")
			expect(t, "whether CUDA 13 on driver 570 is warned of", strings.Contains(plan.Faults.Text(), "old-driver"), tc.digest == "sha256:22")
		})
	}
}

func TestAJobWithoutItsWeightsIsRefusedAndTheRunSaysWhy(t *testing.T) {
	cacheModel(t, "org/model", strings.Repeat("a", 40), "config.json", "model-00001-of-00002.safetensors")
	plan := containerPlan(t, sharedDisk, container.Docker, "engine:1")
	check(t, plan.DryFetch(t.Context(), func(string) {}))
	s, err := Create(runfolder.RunsDir, runfolder.Run{}, plan)
	check(t, err)
	check(t, s.Run(t.Context(), Options{}))
	report, err := s.Report()
	check(t, err)
	if report.State != runfolder.StateFailed || len(report.Jobs) > 0 || !strings.Contains(fmt.Sprint(report.Refusals), "lacks weights of org/model") {
		t.Errorf("the run is %s, with the jobs %v and the refusals %v", report.State, report.Jobs, report.Refusals)
	}
	if jobs := report.RefusedJobs; len(jobs) != 1 || jobs[0].Name != plan.Jobs[0].Name || jobs[0].Cause != report.Refusals[0] {
		t.Errorf("the refused jobs are %+v", jobs)
	}
}

func TestAMovingTagIsPulledAgainOnlyWhereItServesTheJob(t *testing.T) {
	for _, tc := range []struct {
		traits executor.Traits
		image  string
		tried  bool
	}{{thisMachine, "engine:nightly", true}, {thisMachine, "engine:1", false}, {sharedDisk, "engine:nightly", false}} {
		t.Run(tc.image, func(t *testing.T) {
			plan := containerPlan(t, tc.traits, container.Docker, tc.image)
			plan.RefreshImages(t.Context(), func(string) {})
			// The stand-in for Docker fails every pull.
			expect(t, "whether a pull was tried", strings.Contains(plan.Faults.Text(), "old-image"), tc.tried)
		})
	}
}
