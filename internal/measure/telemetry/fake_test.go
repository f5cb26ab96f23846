package telemetry

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

// standIn makes name the only vendor's tool on the PATH. It prints the answer
// whose key occurs in its arguments, and fails if there is none. The function
// that is returned changes an answer.
func standIn(t *testing.T, name string, answers map[string]string) func(key, answer string) {
	dir := t.TempDir()
	set := func(key, answer string) { writeFile(t, filepath.Join(dir, key+".out"), answer) }
	script := []string{"#!/bin/sh", `case "$*" in`}
	for key, answer := range answers {
		set(key, answer)
		script = append(script, "*'"+key+"'*) exec /bin/cat '"+filepath.Join(dir, key)+".out';;")
	}
	writeFile(t, filepath.Join(dir, name), strings.Join(append(script, "esac", "echo the driver is not loaded; exit 9"), "\n"))
	t.Setenv("PATH", dir)
	for _, variable := range []string{"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"} {
		t.Setenv(variable, "")
		_ = os.Unsetenv(variable)
	}
	return set
}

var nvidiaAnswers = map[string]string{
	"driver_version": "0, GPU-aa11, 81559, 580.65, NVIDIA H100\n1, GPU-aa22, 81559, 580.65, NVIDIA H100\n2, GPU-bb33, [N/A], 580.65, NVIDIA H100\n",
	"power.draw":     "WARNING: infoROM is corrupted\nGPU-aa11, 700.00, 1980, 2619, 60, 70000, 0x0000000000000004\nGPU-aa22, 500.00, 1200, 2619, 91, [N/A], 0x0000000000000020\n",
	"compute-apps":   "GPU-aa11, 4000001, python3\nGPU-aa11, 4000002, nvidia-cuda-mps-server\nGPU-bb33, 4000003, /opt/a, b\n",
}

// The runtime's order of these cards is the reverse of the tool's.
var amdAnswers = map[string]string{
	"list -e": `WARNING: [render] group
[{"gpu": 0, "uuid": "u0", "node_id": 9, "hip_uuid": "GPU-f0"}, {"gpu": 1, "uuid": "u1", "node_id": 8, "hip_uuid": "GPU-f1"}]`,
	"static": `{"gpu_data": [{"gpu": 0, "asic": {"market_name": "MI300X"}, "driver": "N/A", "vram": {"size": "N/A"}},
		{"gpu": 1, "asic": {"market_name": "MI300X"}, "driver": {"version": "6.12"}, "vram": {"size": {"value": 196592, "unit": "MB"}}}]}`,
	"metric -p": "a warning\ngpu,vcn_activity,socket_power,gfx_0_clk,mem_0_clk,edge,hotspot,used_vram\r\n" +
		"0,\"['N/A', 'N/A']\",700,2100,1300,N/A,70,9\r\n1,\"['N/A', 'N/A']\",500,900,1300,N/A,99,9\r\n\r\n",
	"metric --throttle": "gpu,ppt_violation_status,hbm_thermal_violation_status\n0,ACTIVE,NOT ACTIVE\n1,NOT ACTIVE,ACTIVE\n",
	"process": `[{"gpu": 0, "process_list": [{"process_info": {"pid": 4000001, "memory_usage": {"vram_mem": {"value": 4096, "unit": "B"}}}},
		{"process_info": {"pid": 4000002, "memory_usage": {"vram_mem": {"value": 0, "unit": "B"}}}}]},
		{"gpu": 1, "process_list": [{"process_info": "No running processes detected"}]}]`,
}
