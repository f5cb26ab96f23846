// Package telemetry watches the machine and the engine while a point is measured.
//
// [Discover] finds the GPUs. A [Sampler] on each node appends what the vendor's
// tool says of a job's GPUs to a file, and [Attach] turns those files into a
// point's power figures and doubts. An [EngineWatch] samples the engine's own
// Prometheus metrics, and takes its figures from the rise of its counters.
//
// What a tool or an engine does not offer is absent, never zero.
package telemetry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A Vendor makes GPUs and the tool that reads them.
type Vendor string

// The vendors.
const (
	NVIDIA Vendor = "nvidia"
	AMD    Vendor = "amd"
)

// A GPU is one card of this machine.
type GPU struct {
	Vendor Vendor `json:"vendor"`
	// Index is the number that the vendor's tool gives the card.
	Index     int    `json:"index"`
	UUID      string `json:"uuid"`
	Name      string `json:"name"`
	MemoryMiB int    `json:"memory_mib,omitempty"`
	Driver    string `json:"driver,omitempty"`
	// Selector is the card's number in the variables of [Environment]. Index is
	// not, since runtimes count in an order of their own. Nor will a UUID do:
	// SGLang drops its custom all-reduce if it finds one there.
	Selector string `json:"selector"`
}

// Discover returns the GPUs that this process may use, in the order of the
// vendor's variable for visible devices. A machine without nvidia-smi or
// amd-smi has none. A tool that fails is an error, unless the other finds GPUs.
func Discover(ctx context.Context) ([]GPU, error) {
	var failures []error
	for _, discover := range []func(context.Context) ([]GPU, error){discoverNVIDIA, discoverAMD} {
		gpus, err := discover(ctx)
		if len(gpus) > 0 {
			return gpus, nil
		}
		if !errors.Is(err, exec.ErrNotFound) {
			failures = append(failures, err)
		}
	}
	return nil, errors.Join(failures...)
}

// visible picks from all by a list of positions and starts of UUIDs. As in the
// runtimes, the list ends at the first entry that does not name one new GPU.
func visible(all []GPU, list string, uuid func(GPU) string) (picked []GPU) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.ToLower(strings.TrimSpace(entry))
		var matches []GPU
		for i, g := range all {
			if entry == strconv.Itoa(i) || strings.HasPrefix(entry, "gpu-") && strings.HasPrefix(strings.ToLower(uuid(g)), entry) {
				matches = append(matches, g)
			}
		}
		if len(matches) != 1 || slices.Contains(picked, matches[0]) {
			break
		}
		picked = append(picked, matches[0])
	}
	return picked
}

// toolTimeout is long since a driver that is not kept loaded starts every card
// for each call.
const toolTimeout = 30 * time.Second

// runTool returns what a program prints. Its error holds the program's words.
func runTool(ctx context.Context, name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("no answer in %v", toolTimeout))
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	if err == nil {
		return stdout.Bytes(), nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return nil, fmt.Errorf("%s: %w: %s", name, err, words(stderr.String()+" "+stdout.String()))
}

// words makes a tool's output fit in a message.
func words(output string) string {
	return diag.Printable(fmt.Sprintf("%.500s", strings.Join(strings.Fields(output), " ")))
}

// number returns a tool's cell if it is a plain number of 0 or more, and else "".
func number(cell string) string {
	if n, err := strconv.ParseFloat(cell, 64); err == nil && n >= 0 && n < 1e15 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return ""
}
