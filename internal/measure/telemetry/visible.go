package telemetry

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The variables that restrict a process to some GPUs. On AMD's cards ROCr's is
// applied first. HIP's, or in its absence CUDA's, counts among those that are left.
const (
	CUDAVariable = "CUDA_VISIBLE_DEVICES"
	ROCrVariable = "ROCR_VISIBLE_DEVICES"
	HIPVariable  = "HIP_VISIBLE_DEVICES"
)

// Environment returns the variables that show a process these GPUs and no others,
// whatever it has inherited.
func Environment(gpus []GPU) map[string]string {
	switch {
	case len(gpus) == 0:
		return map[string]string{}
	case gpus[0].Vendor == AMD:
		// Ray refuses ROCr's variable without HIP's, and vLLM wants CUDA's to equal HIP's.
		all := Selectors(Renumbered(gpus))
		return map[string]string{ROCrVariable: Selectors(gpus), HIPVariable: all, CUDAVariable: all}
	}
	return map[string]string{"CUDA_DEVICE_ORDER": "PCI_BUS_ID", CUDAVariable: Selectors(gpus)}
}

// Selectors returns the selectors of the GPUs, with commas between them.
func Selectors(gpus []GPU) string {
	var list []string
	for _, gpu := range gpus {
		list = append(list, gpu.Selector)
	}
	return strings.Join(list, ",")
}

// Renumbered returns the GPUs as a process counts them that sees no others.
func Renumbered(gpus []GPU) []GPU {
	gpus = slices.Clone(gpus)
	for i := range gpus {
		gpus[i].Selector = strconv.Itoa(i)
	}
	return gpus
}

// Unlisted returns the GPUs of a machine on which no tool lists any: those that
// the environment names, or else the first count. Only their vendors and
// selectors are known.
func Unlisted(count int) []GPU {
	vendor, list := NVIDIA, os.Getenv(CUDAVariable)
	rocr := os.Getenv(ROCrVariable)
	// Slurm sets both vendors' variables unless it was told whose GPUs it has.
	if _, err := os.Stat("/dev/kfd"); err == nil || os.Getenv(HIPVariable) != "" || rocr != "" && list == "" {
		vendor, list = AMD, cmp.Or(rocr, hipList())
	}
	gpus := Renumbered(slices.Repeat([]GPU{{Vendor: vendor}}, count))
	if list == "" {
		return gpus
	}
	gpus = nil
	for selector := range strings.SplitSeq(list, ",") {
		gpus = append(gpus, GPU{Vendor: vendor, Selector: strings.TrimSpace(selector)})
	}
	if vendor == AMD && rocr != "" && hipList() != "" {
		return visible(gpus, hipList(), func(g GPU) string { return g.Selector })
	}
	return gpus
}

// hipList returns what HIP picks from the GPUs that ROCr leaves, or "" for all.
// A copy of ROCr's list, which Slurm makes, means the same GPUs.
func hipList() string {
	if list := cmp.Or(os.Getenv(HIPVariable), os.Getenv(CUDAVariable)); list != os.Getenv(ROCrVariable) {
		return list
	}
	return ""
}
