// Package kinds is the table of executors. A new one needs a line here, and its
// fields in project/settings.schema.json.
package kinds

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kubernetes"
	"github.com/infersweep/infersweep/internal/run/executor/local"
	"github.com/infersweep/infersweep/internal/run/executor/slurm"
	"github.com/infersweep/infersweep/internal/run/executor/ssh"
)

// All are the executors that a pool can name. The first serves a project that
// declares no pools. Only tests add to it.
var All = []executor.Kind{
	local.Kind,
	slurm.Kind,
	kubernetes.Kind,
	ssh.Kind,
}

// Of returns the kind of a pool. One that this build does not know, as a newer
// build's run may name, is the zero value.
func Of(pool executor.Pool) executor.Kind {
	i := slices.IndexFunc(All, func(kind executor.Kind) bool { return kind.Name == pool.Executor })
	if i < 0 {
		return executor.Kind{}
	}
	return All[i]
}

// Describe asks a pool's executor what the pool holds.
func Describe(ctx context.Context, pool executor.Pool, here executor.Machine) (executor.Description, error) {
	kind := Of(pool)
	if kind.New == nil {
		return executor.Description{}, fmt.Errorf("unknown executor %q", pool.Executor)
	}
	ex := kind.New(0, here)
	if closer, ok := ex.(io.Closer); ok {
		defer closer.Close()
	}
	return ex.Describe(ctx, pool)
}

// Names returns what a pool can write as its executor.
func Names() []string {
	var names []string
	for _, kind := range All {
		names = append(names, kind.Name)
	}
	return names
}

// Variables returns the variables of the environment that any executor reads.
func Variables() []string {
	names := []string{executor.BuildsVariable}
	for _, kind := range All {
		names = append(names, kind.Variables...)
	}
	return names
}
