package telemetry

import (
	"fmt"
	"strings"
	"testing"
)

func TestAProcessSeesTheGPUsThatItWasGivenWhateverItInherits(t *testing.T) {
	for _, tc := range []struct {
		tool            string
		answers         map[string]string
		inherited, want string
	}{
		{"nvidia-smi", nvidiaAnswers, "CUDA_VISIBLE_DEVICES=GPU-bb33,GPU-aa22", "map[CUDA_DEVICE_ORDER:PCI_BUS_ID CUDA_VISIBLE_DEVICES:2,1]"},
		{"amd-smi", amdAnswers, "HIP_VISIBLE_DEVICES=1", "map[CUDA_VISIBLE_DEVICES:0 HIP_VISIBLE_DEVICES:0 ROCR_VISIBLE_DEVICES:1]"},
		{"amd-smi", amdAnswers, "ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1", "map[CUDA_VISIBLE_DEVICES:0 HIP_VISIBLE_DEVICES:0 ROCR_VISIBLE_DEVICES:1]"},
		{"no-tool", nil, "HIP_VISIBLE_DEVICES=4,5", "map[CUDA_VISIBLE_DEVICES:0,1 HIP_VISIBLE_DEVICES:0,1 ROCR_VISIBLE_DEVICES:4,5]"},
		{"no-tool", nil, "ROCR_VISIBLE_DEVICES=4,5 HIP_VISIBLE_DEVICES=1", "map[CUDA_VISIBLE_DEVICES:0 HIP_VISIBLE_DEVICES:0 ROCR_VISIBLE_DEVICES:5]"},
	} {
		standIn(t, tc.tool, tc.answers)
		for setting := range strings.FieldsSeq(tc.inherited) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		for _, who := range []string{"the run", "its worker"} {
			gpus, _ := Discover(t.Context())
			if tc.answers == nil {
				gpus = Unlisted(0)
			}
			env := Environment(gpus)
			if got := fmt.Sprint(env); got != tc.want {
				t.Errorf("with %s, %s passes on %s, want %s", tc.inherited, who, got, tc.want)
			}
			for name, value := range env {
				t.Setenv(name, value)
			}
		}
	}
}

func TestAnAMDCardIsNamedAsItIsSold(t *testing.T) {
	for _, tc := range [][3]string{
		{"AMD Instinct MI355 OAM", "", "AMD Instinct MI355X"},
		{"AMD Radeon Graphics", "0x75A3", "AMD Instinct MI355X"},
		{"AMD Radeon Graphics", "0x75b3", "AMD Instinct MI355X"},
		{"AMD Instinct MI300X VF", "0x74b5", "AMD Instinct MI300X VF"},
		{"AMD Instinct MI300X OAM", "0x74a1", "AMD Instinct MI300X OAM"},
		{"AMD Instinct MI300A", "0x74a0", "AMD Instinct MI300A"},
	} {
		if got := amdName(tc[0], tc[1]); got != tc[2] {
			t.Errorf("%q: got %q", tc, got)
		}
	}
}
