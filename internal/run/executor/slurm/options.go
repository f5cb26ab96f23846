package slurm

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/executor"
)

// Options are what a pool passes to sbatch.
type Options struct {
	Partition string `json:"partition,omitempty"`
	Account   string `json:"account,omitempty"`
	QOS       string `json:"qos,omitempty"`
	// GPUType narrows the GPUs asked for, as in --gres=gpu:TYPE:8.
	GPUType string `json:"gpu_type,omitempty"`
	// Raw options come last, and so win over ours.
	Raw []string `json:"raw,omitempty"`
}

func readOptions(f *yamlnode.Fields) any {
	options := Options{
		Partition: f.Get("partition").Scalar(), Account: f.Get("account").Scalar(),
		QOS: f.Get("qos").Scalar(), GPUType: f.Get("gpu-type").Scalar(),
	}
	for _, item := range f.Get("sbatch-options").Items() {
		if !strings.HasPrefix(item.Scalar(), "-") {
			item.Fail("bad-option", "this is not an option of sbatch", "write each as --name or --name=value")
		}
		options.Raw = append(options.Raw, item.Scalar())
	}
	return options
}

func withoutQueueing(pool executor.Pool) executor.Pool {
	var options Options
	if pool.ReadOptions(&options) != nil {
		return pool
	}
	options.Account, options.QOS = "", ""
	options.Raw = slices.DeleteFunc(options.Raw, func(option string) bool { return strings.HasPrefix(option, "--nodelist=") })
	return pool.WithOptions(options)
}
