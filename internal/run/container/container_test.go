package container

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

func TestWrap(t *testing.T) {
	t.Setenv("MY_TOKEN", "the-value")
	nvidia := []telemetry.GPU{{Vendor: telemetry.NVIDIA, UUID: "GPU-a", Selector: "4"}, {Vendor: telemetry.NVIDIA, UUID: "GPU-b", Selector: "5"}}
	const dockerEnd = "--volume=/p:/p:ro --volume=/d:/d --env=A=1 --env=CUDA_DEVICE_ORDER=PCI_BUS_ID --env=CUDA_VISIBLE_DEVICES=0,1 --env=MY_TOKEN --mine --entrypoint=serve img -x"
	for _, tc := range []struct {
		runtime string
		gpus    []telemetry.GPU
		want    string
	}{
		{Docker, nvidia, `docker run --rm --pull=never --name=n --label=infersweep --network=host --ipc=host --workdir=/p --gpus="device=GPU-a,GPU-b" ` + dockerEnd},
		{Podman, nvidia, "--device=nvidia.com/gpu=GPU-a --device=nvidia.com/gpu=GPU-b " + dockerEnd},
		{Apptainer, nvidia, "--pwd /p --nv --bind=/p:/p:ro --bind=/d:/d --mine img serve -x"},
		{Enroot, nvidia, "--nodelist=n3 --export=ALL --container-image=img --container-mounts=/p:/p:ro,/d:/d --container-workdir=/p --no-container-entrypoint --no-container-mount-home --container-writable --mine env A=1 CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=4,5 serve -x"},
	} {
		w := Settings{Runtime: tc.runtime, Mounts: []string{"/d:/d"}, Options: []string{"--mine"}}.Wrap(Process{
			Name: "n", Node: "n3", Image: Image{Ref: "img"}, Command: []string{"serve", "-x"}, Env: map[string]string{"A": "1"},
			Secrets: []string{"MY_TOKEN", "NOT_SET"}, Dir: "/p", Mounts: []string{"/p:/p:ro"}, GPUs: tc.gpus,
		})
		if got := strings.Join(w.Command, " "); !strings.HasSuffix(got, tc.want) {
			t.Errorf("got  %s\nwant %s", got, tc.want)
		}
	}
}

func TestWhatAContainerIsGiven(t *testing.T) {
	amd := []telemetry.GPU{{Vendor: telemetry.AMD, Selector: "4"}, {Vendor: telemetry.AMD, Selector: "5"}}
	generous := Settings{Runtime: Docker, Mounts: []string{"/d:/d"}, Options: []string{"--ipc", "host", "--network=host", "--mine"}}
	for _, tc := range []struct {
		name         string
		s            Settings
		p            Process
		want, unwant string
	}{
		{"AMD's cards are narrowed once", Settings{Runtime: Docker}, Process{GPUs: amd},
			"--device=/dev/kfd --env=ROCR_VISIBLE_DEVICES=4,5 --env=HIP_VISIBLE_DEVICES=0,1 --env=CUDA_VISIBLE_DEVICES=0,1", ""},
		{"a script has no list to copy", Settings{Runtime: Docker}, Process{GPUs: amd, Script: true}, "--env=HIP_VISIBLE_DEVICES=4,5", "ROCR"},
		{"nor Slurm's list", Settings{Runtime: Enroot}, Process{GPUs: amd, Script: true}, "-u ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES=4,5 --container-remap-root", ""},
		{"RDMA needs devices and locked memory", Settings{Runtime: Docker}, Process{RDMA: true}, "--device=/dev/infiniband --cap-add=IPC_LOCK --ulimit=memlock=-1", ""},
		{"Apptainer takes a home as an option", Settings{Runtime: Apptainer}, Process{Env: map[string]string{"HOME": "/h"}}, "--home /h", "--no-home"},
		{"isolation outweighs the pool", generous, Process{Isolated: true, OwnNetwork: true}, "--network=none --shm-size=32g --volume=/d:/d:ro --mine", "host"},
		{"several nodes need the network", generous, Process{Isolated: true}, "--network=host --ipc=shareable", "--ipc=host"},
		{"workers reach each other", generous, Process{Isolated: true, OwnNetwork: true, Joins: "w"}, "--network=container:w --ipc=container:w", "shm"},
		{"a pool may name a network", Settings{Runtime: Podman, Options: []string{"--network=lab"}}, Process{Isolated: true, OwnNetwork: true}, "--network=lab", "none"},
	} {
		tc.p.Command = []string{"serve"}
		got := tc.s.Wrap(tc.p).Command
		for want := range strings.FieldsSeq(tc.want) {
			if !slices.Contains(got, want) {
				t.Errorf("%s: no %s in %s", tc.name, want, got)
			}
		}
		if tc.unwant != "" && strings.Contains(strings.Join(got, " "), tc.unwant) {
			t.Errorf("%s: %s in %s", tc.name, tc.unwant, got)
		}
	}
}

func standIn(t *testing.T, name, script string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\ncd "+dir+"\necho \"$@\" >> calls\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func TestAnImageIsPulledOnceAndPinned(t *testing.T) {
	dir := standIn(t, Docker, `[ $1 = pull ] && exec touch pulled
[ -e pulled ] && echo '[{"Id": "sha256:11", "RepoDigests": ["nvcr.io/a@sha256:22"], "Config": {"Env": ["CUDA_VERSION=13.0.1"]}}]'`)
	for range 2 {
		image, err := Settings{Runtime: Docker}.Fetch(t.Context(), "nvcr.io#a:1", "")
		if want := (Image{Ref: "sha256:11", Digest: "sha256:22", CUDA: 13}); image != want || err != nil || image.NeedsDriver() != 580 {
			t.Errorf("got %+v, %v", image, err)
		}
	}
	if calls, _ := os.ReadFile(filepath.Join(dir, "calls")); strings.Count(string(calls), "pull --quiet nvcr.io/a:1\n") != 1 {
		t.Errorf("calls:\n%s", calls)
	}
}

func TestAFailedImportLeavesNoFile(t *testing.T) {
	dir := standIn(t, Enroot, `printf abc > "$3"; [ -e once ] || { touch once; echo "401 Unauthorized" >&2; exit 1; }`)
	s, images := Settings{Runtime: Enroot}, t.TempDir()
	if _, err := s.Fetch(t.Context(), "nvcr.io/a/b:1", images); err == nil || !strings.Contains(err.Error(), "401 Unauthorized") {
		t.Fatalf("got %v", err)
	}
	for range 2 {
		image, err := s.Fetch(t.Context(), "nvcr.io/a/b:1", images)
		if err != nil || !strings.HasPrefix(image.Digest, "sha256:ba7816bf") || filepath.Ext(image.Ref) != ".sqsh" {
			t.Errorf("got %+v, %v", image, err)
		}
	}
	if calls, _ := os.ReadFile(filepath.Join(dir, "calls")); strings.Count(string(calls), "docker://nvcr.io#a/b:1\n") != 2 {
		t.Errorf("calls:\n%s", calls)
	}
}

func TestEnrootIsGivenANameThatItCanRead(t *testing.T) {
	for name, want := range map[string]string{
		"org/engine:v1":                 "org/engine:v1",
		"org/engine:v1@sha256:ab":       "registry-1.docker.io#org/engine:sha256:ab",
		"ubuntu@sha256:ab":              "registry-1.docker.io#library/ubuntu:sha256:ab",
		"docker.io/org/engine:v1":       "registry-1.docker.io#org/engine:v1",
		"nvcr.io#a/b:1@sha256:ab":       "nvcr.io#a/b:sha256:ab",
		"host.example:5000/b@sha256:ab": "host.example:5000#b:sha256:ab",
		"localhost/b:1":                 "localhost#b:1",
	} {
		if got := enrootName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestFindNeverPulls(t *testing.T) {
	for _, runtime := range []string{Docker, Enroot} {
		dir := standIn(t, runtime, "exit 1")
		_, found := Settings{Runtime: runtime}.Find(t.Context(), "a:1", dir)
		if calls, _ := os.ReadFile(filepath.Join(dir, "calls")); found || strings.TrimPrefix(string(calls), "image inspect a:1\n") != "" {
			t.Errorf("%s: found %v, after:\n%s", runtime, found, calls)
		}
	}
}

func TestOnlyAMovingTagFromARegistryIsPulledAgain(t *testing.T) {
	for name, want := range map[string]bool{
		"org/a": true, "host:5000/a": true, "org/a:nightly": true, "org/a:latest-cu130": true, "nvcr.io#a:dev": true,
		"org/a:v1.2": false, "org/a:nightly-0f3a9c1": false, "org/a:nightly-dev-20260101": false, "org/a:latest@sha256:ab": false, "a.sif": false,
	} {
		if HasMovingTag(name) != want {
			t.Errorf("%s moves: want %v", name, want)
		}
	}
	for digests, pulls := range map[string]int{`"a@sha256:22"`: 1, "": 0} {
		dir := standIn(t, Docker, `echo '[{"Id": "sha256:11", "RepoDigests": [`+digests+`]}]'`)
		err := Settings{Runtime: Docker}.Refresh(t.Context(), "a:nightly", "")
		if calls, _ := os.ReadFile(filepath.Join(dir, "calls")); err != nil || strings.Count(string(calls), "pull") != pulls {
			t.Errorf("%v, after:\n%s", err, calls)
		}
	}
}
