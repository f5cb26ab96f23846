package slurm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
)

var (
	gresPattern    = regexp.MustCompile(`(?:^|,)gpu:(?:[^:,(]+:)*(\d+)\b`)
	maxTimePattern = regexp.MustCompile(`^(?:(?:(\d+)-)?(\d+):)?(\d+):\d+$`)
	archPattern    = regexp.MustCompile(`(?m)^NodeName=(\S+) .*?\bArch=(\S+)`)
)

// Describe asks Slurm about the pool's partition, or if it names none about the default one.
func (s *cluster) Describe(ctx context.Context, pool executor.Pool) (executor.Description, error) {
	const fix = "run this where Slurm's commands work, and check the pool's partition in infersweep.yaml"
	var options Options
	if err := pool.ReadOptions(&options); err != nil {
		return executor.Description{}, err
	}
	out, err := command(ctx, "", "sinfo", "--noheader", "--all", "--Node", "--format=%P|%N|%l|%G|%c|%m")
	if err != nil {
		return executor.Description{}, diag.WithFix(err, fix)
	}
	found, err := parsePartition(out, options.Partition)
	if err != nil {
		return executor.Description{}, diag.WithFix(err, fix)
	}
	details, _ := command(ctx, "", "scontrol", "--all", "--oneliner", "show", "nodes") // a site may hide them
	found.Processor, found.OtherProcessors = chooseProcessor(details, partitionRows(out, options.Partition))
	found.TooSmallFix = "choose another partition in infersweep.yaml, or leave these rows out"
	return found, nil
}

// partitionRows returns sinfo's fields for each node of the partitions that name lists.
func partitionRows(out, name string) (rows [][]string) {
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		partition, isDefault := strings.CutSuffix(fields[0], "*")
		if len(fields) >= 4 && (strings.Contains(","+name+",", ","+partition+",") || name == "" && isDefault) {
			rows = append(rows, append(fields, "", ""))
		}
	}
	return rows
}

func parsePartition(out, name string) (executor.Description, error) {
	var p executor.Description
	nodes, unlimited := map[string]bool{}, false
	for _, row := range partitionRows(out, name) {
		nodes[row[1]] = true
		gpus := 0
		for _, m := range gresPattern.FindAllStringSubmatch(row[3], -1) {
			gpus += number(m[1])
		}
		p.GPUsPerNode = max(p.GPUsPerNode, gpus)
		p.Share = withNode(p.Share, gpus, number(row[4]), number(row[5]))
		if m := maxTimePattern.FindStringSubmatch(row[2]); m != nil {
			p.MaxTime = max(p.MaxTime, time.Duration((number(m[1])*24+number(m[2]))*60+number(m[3]))*time.Minute)
		} else {
			unlimited = true
		}
	}
	if unlimited {
		p.MaxTime = 0
	}
	p.Nodes = len(nodes)
	switch {
	case p.Nodes > 0:
		return p, nil
	case name == "":
		return p, errors.New("the cluster has no default partition")
	}
	return p, fmt.Errorf("the cluster has no partition %q", name)
}

// withNode counts one more node. A tenth of its memory is left, since sinfo includes what
// the site keeps for the system.
func withNode(s executor.Share, gpus, cpus, memoryMiB int) executor.Share {
	if gpus <= 0 || cpus <= 0 {
		return s
	}
	node := executor.Share{CPUs: cpus / gpus, MemoryMiB: memoryMiB / 10 * 9 / gpus, OfGPUs: gpus}
	if s.OfGPUs > 0 {
		node = executor.Share{CPUs: min(s.CPUs, node.CPUs), MemoryMiB: min(s.MemoryMiB, node.MemoryMiB), OfGPUs: max(s.OfGPUs, gpus)}
	}
	return node
}

// chooseProcessor returns "" if any node has this program's processor, and else one
// that we have a build for. The others are the nodes that cannot run that build.
func chooseProcessor(details string, rows [][]string) (processor string, others map[string]string) {
	known := slices.Sorted(maps.Values(otherProcessors(details, rows, "")))
	if !slices.Contains(known, runtime.GOARCH) {
		for _, candidate := range slices.Compact(known) {
			if _, err := executor.Program(executor.PlatformOf("linux", candidate)); err == nil {
				return candidate, otherProcessors(details, rows, candidate)
			}
		}
	}
	return "", otherProcessors(details, rows, runtime.GOARCH)
}

// otherProcessors reads scontrol's account of the nodes. One that has never been up names none.
func otherProcessors(details string, rows [][]string, ours string) map[string]string {
	wanted, others := map[string]bool{}, map[string]string{}
	for _, row := range rows {
		wanted[row[1]] = true
	}
	for _, m := range archPattern.FindAllStringSubmatch(details, -1) {
		if arch := executor.PlatformOf("linux", m[2]).Arch; wanted[m[1]] && arch != ours {
			others[m[1]] = arch
		}
	}
	return others
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // an absent part counts as 0
	return n
}

// allocatedNodes returns the nodes of the Slurm job that this process is in.
func allocatedNodes(ctx context.Context) ([]executor.Node, error) {
	list := os.Getenv("SLURM_JOB_NODELIST")
	if list == "" {
		return nil, errors.New("a job of several nodes must run under Slurm")
	}
	out, err := command(ctx, "", "sinfo", "--noheader", "--all", "--Node", "--nodes="+list, "--format=%N %o")
	if err != nil {
		return nil, err
	}
	var nodes []executor.Node
	seen := map[string]bool{} // a node is listed once for each of its partitions
	for line := range strings.Lines(out) {
		name, host, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seen[name] {
			continue
		}
		seen[name] = true
		addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", host)
		if err != nil {
			return nil, fmt.Errorf("find the address of node %s: %w", name, err)
		}
		node := executor.Node{Address: addresses[0].String()}
		if name != os.Getenv("SLURMD_NODENAME") {
			// Steps overlap, since several workers may share a node and its GPU list.
			node.Prefix = []string{"srun", "--overlap", "--whole", "--unbuffered", "--nodes=1", "--ntasks=1", "--nodelist=" + name}
			nodes = append(nodes, node)
		} else {
			nodes = append([]executor.Node{node}, nodes...)
		}
	}
	return nodes, nil
}
