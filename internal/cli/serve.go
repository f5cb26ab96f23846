package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/experiment"
	explainer "github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const dashboardAddress = "127.0.0.1:8411"

type serveOptions struct {
	db, listen, token, prices string
	access                    server.Access
	// listening, unless it is nil, is told the address before the first request is answered.
	listening func(net.TCPAddr)
}

func newServeCommand() *cobra.Command {
	var o serveOptions
	var tokenFile string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the dashboard and its API",
		Long: `Serve the dashboard and /api/v1 until Ctrl-C. The first line printed is the URL.

With no --db, this project's run folders are read into its store, at the start
and whenever they change. The store is ` + store.DefaultPath + `, unless
infersweep.yaml names another. A store with no official run shows its
unofficial ones, labelled.

The server is read-only, unless it has a token in ` + tokenVariable + ` or
--token-file. Then it takes the runs that 'runs push' sends with that token.

On loopback it answers only to localhost and the names of --allow-host. Logs go
only to this machine, and to requests with the token, unless --public-logs is given.`,
		Example: `  infersweep serve
  infersweep serve --db postgres://bench@db/results --listen 0.0.0.0:8080 --token-file token.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.token, err = readToken(tokenFile); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	dbVar(cmd, &o.db)
	listenVar(cmd, &o.listen)
	o.accessFlags(cmd)
	pricesVar(cmd, &o.prices)
	tokenFileVar(cmd, &tokenFile)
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

// accessFlags declares the flags that say whom the server answers.
func (o *serveOptions) accessFlags(cmd *cobra.Command) {
	cmd.Flags().Func("allow-host", "also answer to this `HOST` name, such as a proxy's; may be repeated", func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			host, err := server.HostName(item)
			if err != nil {
				return err
			}
			o.access.Hosts = append(o.access.Hosts, host)
		}
		return nil
	})
	cmd.Flags().BoolVar(&o.access.PublicLogs, "public-logs", false, "serve jobs' logs to everyone, and not only to this machine or with the token")
}

// allowHostOf lets the server answer to the host of a URL, which may be empty.
func (o *serveOptions) allowHostOf(address string) {
	if host, err := server.HostName(address); err == nil {
		o.access.Hosts = append(o.access.Hosts, host)
	}
}

func (o serveOptions) run(cmd *cobra.Command) error {
	prices, err := hardware.Load(o.prices)
	if err != nil {
		return err
	}
	own, open := o.db == "", store.Open
	if own {
		o.db, err = indexProject(cmd)
		if cmd.Context().Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
	if own || o.token != "" {
		open = store.OpenOrCreate
	}
	s, err := open(cmd.Context(), o.db)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Floors, err = projectFloors()
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if own {
		ctx, stop := context.WithCancel(cmd.Context())
		var watcher sync.WaitGroup
		watcher.Go(func() { s.Watch(ctx, runfolder.RunsDir, 2*time.Second, log) })
		defer watcher.Wait()
		defer stop()
	}
	return o.serve(cmd, dashboard(s, log, prices, server.AcceptPushes(o.token)))
}

// dashboard returns the pages and the API of a store.
func dashboard(s *store.Store, log *slog.Logger, prices hardware.Table, options ...server.Option) http.Handler {
	options = append(options, server.DescribeFindings[experiment.Summary, explainer.Report]())
	return server.WithPrices(server.Handler(s, log, options...), prices)
}

// serve prints the dashboard's URL on a line of its own, and answers until the
// command's context ends.
func (o serveOptions) serve(cmd *cobra.Command, handler http.Handler) error {
	// A server that takes no pushes, as under the bot, still takes the token for logs.
	token, err := readToken("")
	if err != nil && o.token == "" {
		return err
	}
	o.access.Token = cmp.Or(o.token, token)
	secret.Add(o.access.Token)
	listener, err := listenForDashboard(o.listen)
	if err != nil {
		return diag.WithFix(err, "name another address with --listen; port 0 picks a free one")
	}
	at := *listener.Addr().(*net.TCPAddr)
	note := "Serving %s. Press Ctrl-C to stop.\n"
	if !at.IP.IsLoopback() {
		o.access.AnyHost = true
		note = "Serving %s to all who can reach this address, with no login. Press Ctrl-C to stop.\n"
	}
	o.allowHostOf(o.listen) // it may name this machine
	if o.listening != nil {
		o.listening(at)
	}
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "http://%s\n", &at); err != nil {
		return errors.Join(err, listener.Close())
	}
	cmd.PrintErrf(note, store.Name(o.db))
	return server.Serve(cmd.Context(), listener, server.WithAccess(handler, o.access))
}

// listenForDashboard takes an empty address as the default one, or a free port
// on loopback if that is taken.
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
