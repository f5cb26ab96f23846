package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"syscall"

	"github.com/infersweep/infersweep/internal/result"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/report/store"
)

const dashboardAddress = "127.0.0.1:8411"

func newServeCommand() *cobra.Command {
	var db, address string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the dashboard and its API",
		Long: `Serve the dashboard and /api/v1 until Ctrl-C. The first line printed is the URL.

With no --db, this project's run folders that are new or changed are first read
into its store: ` + store.DefaultPath + `, unless infersweep.yaml names another.
A store with no official run shows its unofficial ones, labelled.`,
		Example: `  infersweep serve
  infersweep serve --db team.db --listen 0.0.0.0:8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if db != "" {
				return serveStore(cmd, db, address)
			} else if cmd.Flags().Changed("db") {
				return wrongCall("--db needs a file name")
			}
			return serveProject(cmd, address)
		},
	}
	cmd.Flags().StringVar(&db, "db", "", "the store, an SQLite `FILE` that exists (default: this project's)")
	listenVar(cmd, &address)
	return cmd
}

// listenAddress is the value of the dashboard's --listen.
type listenAddress struct{ value *string }

func (a listenAddress) String() string { return *a.value }
func (a listenAddress) Type() string   { return "HOST:PORT" }

func (a listenAddress) Set(s string) error {
	_, port, err := net.SplitHostPort(s)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return errors.New("that is not HOST:PORT, such as " + dashboardAddress)
	}
	*a.value = s
	return nil
}

func listenVar(cmd *cobra.Command, address *string) {
	cmd.Flags().Var(listenAddress{address}, "listen", "where to listen; port 0 picks a free one (default: "+dashboardAddress+", or a free port if that is taken)")
}

// serveProject brings the project's store up to date with its run folders, and serves it.
func serveProject(cmd *cobra.Command, address string) error {
	dirs, err := store.RunFolders(result.RunsDir)
	if err != nil {
		return err
	}
	db, err := indexRuns(cmd, dirs...)
	if cmd.Context().Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	return serveStore(cmd, db, address)
}

// serveStore prints the dashboard's URL on a line of its own, and serves the
// store at db until the command's context ends. An empty address is the
// default one, or a free port on loopback if that is taken.
func serveStore(cmd *cobra.Command, db, address string) error {
	s, err := store.Open(cmd.Context(), db)
	if err != nil {
		return err
	}
	defer s.Close()
	listener, err := listenForDashboard(address)
	if err != nil {
		return diag.WithFix(err, "name another address with --listen; port 0 picks a free one")
	}
	at := *listener.Addr().(*net.TCPAddr)
	note := "Serving %s. Press Ctrl-C to stop.\n"
	if !at.IP.IsLoopback() {
		note = "Serving %s to all who can reach this address, with no login. Press Ctrl-C to stop.\n"
	}
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "http://%s\n", &at)
	cmd.PrintErrf(note, db)
	return server.Serve(cmd.Context(), listener, server.Handler(s, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))))
}

func listenForDashboard(address string) (net.Listener, error) {
	if address != "" {
		return net.Listen("tcp", address)
	}
	listener, err := net.Listen("tcp", dashboardAddress)
	if errors.Is(err, syscall.EADDRINUSE) {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	return listener, err
}
