package telemetry

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDiscoveryDescribesEachGPU(t *testing.T) {
	for tool, tc := range map[string]struct {
		answers map[string]string
		first   GPU
	}{
		"nvidia-smi": {nvidiaAnswers, GPU{NVIDIA, 0, "GPU-aa11", "NVIDIA H100", 81559, "580.65", "0"}},
		"amd-smi":    {amdAnswers, GPU{AMD, 1, "u1", "MI300X", 196592, "6.12", "0"}},
	} {
		standIn(t, tool, tc.answers)
		gpus, err := Discover(t.Context())
		if err != nil || len(gpus) < 2 {
			t.Fatalf("%s: got %v, %v", tool, gpus, err)
		}
		if diff := cmp.Diff(tc.first, gpus[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tool, diff)
		}
	}
}

func TestDiscoveryHonoursVisibleDevices(t *testing.T) {
	for env, want := range map[string]string{
		"CUDA_VISIBLE_DEVICES=2,0":                       "GPU-bb33 GPU-aa11",
		"CUDA_VISIBLE_DEVICES=GPU-b,GPU-aa22":            "GPU-bb33 GPU-aa22",
		"CUDA_VISIBLE_DEVICES=GPU-aa":                    "",
		"CUDA_VISIBLE_DEVICES=1,-1,2":                    "GPU-aa22",
		"CUDA_VISIBLE_DEVICES=":                          "",
		"ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1":  "u0",
		"ROCR_VISIBLE_DEVICES=GPU-f1":                    "u1",
		"ROCR_VISIBLE_DEVICES=1,0 HIP_VISIBLE_DEVICES=1": "u1",
		"HIP_VISIBLE_DEVICES=1":                          "u0",
		"ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=1":   "u0",
		"HIP_VISIBLE_DEVICES= CUDA_VISIBLE_DEVICES=1":    "u0",
		"ROCR_VISIBLE_DEVICES=":                          "",
	} {
		if strings.HasPrefix(env, "CUDA") {
			standIn(t, "nvidia-smi", nvidiaAnswers)
		} else {
			standIn(t, "amd-smi", amdAnswers)
		}
		for setting := range strings.FieldsSeq(env) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		gpus, err := Discover(t.Context())
		var uuids []string
		for _, g := range gpus {
			uuids = append(uuids, g.UUID)
		}
		if got := strings.Join(uuids, " "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", env, got, err, want)
		}
	}
}

func TestDiscoverySaysWhyItCannotTell(t *testing.T) {
	mixed := map[string]string{"uuid": "0, GPU-a, 1, 580, T4\n1, GPU-b, 1, 580, H100\n"}
	for _, tc := range []struct {
		tool          string
		answers       map[string]string
		visible, want string
	}{
		{"no-tool", nil, "0", ""},
		{"nvidia-smi", map[string]string{"uuid": "No devices were found\n"}, "0", ""},
		{"amd-smi", map[string]string{"list --json": "[]"}, "0", ""},
		{"nvidia-smi", nil, "0", "nvidia-smi: exit status 9: the driver is not loaded"},
		{"amd-smi", nil, "0", "amd-smi: exit status 9: the driver is not loaded"},
		{"amd-smi", map[string]string{"list": `{"error": "no access"}`}, "0", "no access"},
		{"nvidia-smi", map[string]string{"uuid": "Unknown Error\n"}, "0", "Unknown Error"},
		{"nvidia-smi", mixed, "0", "several models"},
		{"nvidia-smi", nvidiaAnswers, "MIG-1234", "MIG slice"},
	} {
		standIn(t, tc.tool, tc.answers)
		t.Setenv("CUDA_VISIBLE_DEVICES", tc.visible)
		gpus, err := Discover(t.Context())
		if len(gpus) > 0 || (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, %v; want no GPUs and %q", tc.tool, gpus, err, tc.want)
		}
	}
}
