package telemetry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// queryNVIDIA returns a row of cells for each line. Only the last field may hold
// a comma, since the tool does not quote. Lines of fewer cells are its warnings.
func queryNVIDIA(ctx context.Context, what, fields string, args ...string) ([][]string, error) {
	out, err := runTool(ctx, "nvidia-smi", append([]string{"--query-" + what + "=" + fields, "--format=csv,noheader,nounits"}, args...)...)
	var rows [][]string
	width := strings.Count(fields, ",") + 1
	for line := range strings.Lines(string(out)) {
		if row := strings.SplitN(line, ",", width); len(row) == width {
			for i := range row {
				row[i] = strings.TrimSpace(row[i])
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 && what == "gpu" && words(string(out)) != "" {
		return nil, fmt.Errorf("nvidia-smi listed no GPU: %s", words(string(out)))
	}
	return rows, err
}

func discoverNVIDIA(ctx context.Context) ([]GPU, error) {
	list, limited := os.LookupEnv(CUDAVariable)
	if limited && list == "" {
		return nil, nil
	}
	rows, err := queryNVIDIA(ctx, "gpu", "index,uuid,memory.total,driver_version,name")
	if err != nil && !strings.Contains(err.Error(), "No devices were found") {
		return nil, err
	}
	var gpus []GPU
	for _, row := range rows {
		index, err := strconv.Atoi(row[0])
		if err != nil || !strings.HasPrefix(row[1], "GPU-") {
			return nil, fmt.Errorf("nvidia-smi listed a GPU without an index or a UUID: %s", words(strings.Join(row, ", ")))
		}
		memory, _ := strconv.Atoi(row[2]) // a card that shares the host's memory gives none
		gpus = append(gpus, GPU{Vendor: NVIDIA, Index: index, UUID: row[1], MemoryMiB: memory, Driver: row[3], Name: row[4], Selector: strconv.Itoa(len(gpus))})
	}
	mixed := slices.ContainsFunc(gpus, func(g GPU) bool { return g.Name != gpus[0].Name })
	picked := visible(gpus, list, func(g GPU) string { return g.UUID })
	switch {
	case !limited:
		return gpus, nil
	case strings.Contains(list, "MIG-"):
		return nil, diag.WithFix(errors.New("CUDA_VISIBLE_DEVICES names a MIG slice, which has no power reading of its own"), "use whole GPUs")
	case mixed && len(picked) > 0 && !strings.Contains(list, "GPU-") && os.Getenv("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
		return nil, diag.WithFix(
			errors.New("this machine has GPUs of several models, so CUDA and nvidia-smi may mean different cards by the numbers in CUDA_VISIBLE_DEVICES"),
			"set CUDA_DEVICE_ORDER=PCI_BUS_ID, or list UUIDs")
	}
	return picked, nil
}

// The bits of NVML's reasons for lower clocks that are no choice of the user's.
var nvidiaThrottles = []struct {
	bits uint64
	name string
}{{0x20 | 0x40, throttleThermal}, {0x04 | 0x80, throttlePower}, {0x08, "hardware"}}

// nvidia reads the GPUs with these UUIDs.
type nvidia []string

func (n nvidia) read(ctx context.Context) (map[string]reading, error) {
	const fields = "uuid,power.draw,clocks.current.sm,clocks.current.memory,temperature.gpu,memory.used,clocks_throttle_reasons.active"
	rows, err := queryNVIDIA(ctx, "gpu", fields, "--id="+strings.Join(n, ","))
	readings := map[string]reading{}
	for _, row := range rows {
		r := reading{watts: number(row[1]), coreMHz: number(row[2]), memoryMHz: number(row[3]), celsius: number(row[4]), usedMiB: number(row[5])}
		mask, _ := strconv.ParseUint(row[6], 0, 64) // 0 where the card does not say
		for _, t := range nvidiaThrottles {
			if mask&t.bits != 0 {
				r.throttles = append(r.throttles, t.name)
			}
		}
		readings[row[0]] = r
	}
	return readings, err
}

func (nvidia) survey(ctx context.Context) (map[string]occupancy, error) {
	rows, err := queryNVIDIA(ctx, "compute-apps", "gpu_uuid,pid,process_name")
	found := map[string]occupancy{}
	for _, row := range rows {
		// The MPS server works on behalf of its clients, which are listed too.
		if pid, _ := strconv.Atoi(row[1]); pid > 0 && !strings.HasSuffix(row[2], "nvidia-cuda-mps-server") {
			found[row[0]] = occupancy{pids: append(found[row[0]].pids, pid)}
		}
	}
	return found, err
}
