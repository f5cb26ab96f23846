package cli

import (
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/server"
)

func newRunsPushCommand() *cobra.Command {
	var tokenFile, format string
	cmd := &cobra.Command{
		Use:   "push ID URL",
		Short: "Send a run to another machine's serve",
		Long: `Send a run to the 'infersweep serve' at URL, which needs the same token.

ID is a run of this project, or the path of a run folder. The run arrives
unofficial. A second push replaces the first, until the run is staged, published
or withdrawn there.`,
		Example: "  " + tokenVariable + "=$(cat token.txt) infersweep runs push latest https://bench.example.com",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			base, err := url.Parse(args[1])
			if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "" {
				return wrongCall("the URL must be http://HOST:PORT or https://HOST, with no password and no parameters")
			}
			token, err := readToken(tokenFile)
			if err != nil {
				return err
			} else if token == "" {
				return wrongCall("a push needs the server's token, in %s or --token-file", tokenVariable)
			}
			dir, err := folderToPush(args[0])
			if err != nil {
				return err
			}
			if host := base.Hostname(); base.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
				cmd.PrintErrln("warning: over http, the token is not encrypted")
			}
			pushed, err := server.Push(cmd.Context(), base, token, dir)
			if err != nil {
				return err
			}
			return printPushed(cmd, format, base, pushed)
		},
	}
	tokenFileVar(cmd, &tokenFile)
	formatVar(cmd, &format, "table", "json")
	return cmd
}

func folderToPush(arg string) (string, error) {
	if _, err := os.Stat(arg); err == nil {
		return arg, nil
	}
	id, dir, err := findRun(arg)
	if err == nil && dir == "" {
		err = diag.WithFix(fmt.Errorf("this project has no folder of run %d", id), "see the ids with `infersweep runs list`")
	}
	return dir, err
}

func printPushed(cmd *cobra.Command, format string, base *url.URL, p server.Pushed) error {
	for _, note := range p.Notes {
		cmd.PrintErrf("note: %s\n", diag.Printable(note))
	}
	if format == "json" {
		return printJSON(cmd.OutOrStdout(), p)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Run %d %s: %s\n%s?unofficialRun=%[1]d\n",
		p.ID, diag.Printable(string(p.Change)), storedCounts(p.Run), base.JoinPath("inference"))
	return err
}
