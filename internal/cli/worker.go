package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/run/executor/kubernetes/depot"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/weights"
	"github.com/infersweep/infersweep/internal/run/worker"
)

func newWorkerCommand() *cobra.Command {
	var stopAtEOF bool
	cmd := &cobra.Command{
		Use:   "worker JOB",
		Short: "Carry out one job of a run (executors start this)",
		Long: `Boot the engine of the job whose folder is JOB, and measure its missing points.

How the job ended is written to status.json in that folder, and does not change
the exit status.`,
		Example: "  infersweep worker .infersweep/runs/1798200000123456/jobs/1-demo-fp8-simfast-sim",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			if stopAtEOF {
				go func() { // ends with the process, since this read cannot be cancelled
					_, _ = io.Copy(io.Discard, cmd.InOrStdin())
					cancel()
				}()
			}
			return worker.Run(ctx, args[0])
		},
	}
	cmd.Flags().BoolVar(&stopAtEOF, "stop-at-eof", false, "stop when standard input ends")
	return cmd
}

func newGuardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:    "guard",
		Short:  "Run one engine process for a worker, and end it when the worker goes",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return guard.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:    "relay -- SOCKET PORT COMMAND...",
		Short:  "Run an engine in a container with no network, and let its guard reach it",
		Hidden: true,
		Args:   cobra.MinimumNArgs(3),
		RunE:   func(_ *cobra.Command, args []string) error { return guard.Relay(args[0], args[1], args[2:]) },
	})
	cmd.AddCommand(&cobra.Command{
		Use:    "weights -- MODEL REVISION",
		Short:  "Get a job's weights into this node's Hub cache",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return weights.Get(cmd.Context(), args[0], args[1], func(text string) { fmt.Fprintln(cmd.OutOrStdout(), text) })
		},
	})
	return cmd
}

func newAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "agent TASK...",
		Short:              "Serve a run from a machine that shares no disk with it",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			// The output is a protocol, of which no byte may be hidden or held back.
			return remote.Main(cmd.Context(), args, cmd.InOrStdin(), underlying(cmd.OutOrStdout()), cmd.ErrOrStderr())
		},
	}
}

func newPodCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "pod TASK",
		Short:  "Serve a run from inside a Kubernetes cluster",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return depot.Main(cmd.Context(), args[0], cmd.InOrStdin(), underlying(cmd.OutOrStdout()))
		},
	}
}
