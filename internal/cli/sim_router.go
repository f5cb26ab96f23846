package cli

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/sim"
)

func newSimRouterCommand() *cobra.Command {
	var workers, prefill []string
	var policy string
	listen := "127.0.0.1:8000"
	cmd := &cobra.Command{
		Use:     "router",
		Short:   "Spread requests over several simulated engines",
		Example: "  infersweep sim router --worker http://127.0.0.1:8001 --worker http://127.0.0.1:8002 --policy skewed",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			router, err := sim.NewRouter(workers, prefill, policy, nil)
			if err != nil {
				return wrongCall("%w", err)
			}
			listener, err := net.Listen("tcp", listen)
			if err != nil {
				return diag.WithFix(err, "name another address with --listen; port 0 picks a free one")
			}
			fmt.Fprintf(cmd.OutOrStdout(), "http://%s\n", listener.Addr())
			return router.Serve(cmd.Context(), listener)
		},
	}
	f := cmd.Flags()
	f.Var(listenAddress{&listen}, "listen", "where to listen; port 0 picks a free one")
	f.StringArrayVar(&workers, "worker", nil, "the `URL` of an engine that answers requests (repeatable)")
	f.StringArrayVar(&prefill, "prefill", nil, "the `URL` of an engine that computes the prompts for those (repeatable)")
	choiceVar(cmd, &policy, "policy", "skewed gives the first worker four requests of five", sim.RoundRobin, sim.Skewed)
	return cmd
}
