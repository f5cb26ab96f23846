package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/gate/bot"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func newBotCommand() *cobra.Command {
	var o botOptions
	var site serveOptions
	cmd := &cobra.Command{
		Use:   "bot",
		Short: "Check, sweep and publish the pull requests of GitHub or Gitea",
		Long: `Take deliveries at ` + bot.WebhookPath + `, and serve the dashboard, until Ctrl-C. The first line
printed is the URL. The journal and the runs are kept in this folder, which may
be empty. Pools, policy and owners come from the repository's main branch.

Secrets come from the environment:
  ` + botSecretVariable + `   the webhook's secret
  ` + botTokenVariable + `    a token of the forge, or
  ` + botKeyVariable + `  the private key of a GitHub App, with --app-id`,
		Example: `  infersweep -C /srv/bench bot --api https://api.github.com --repo acme/bench --app-id 4711
  infersweep bot --forge gitea --api https://git.example.com/api/v1 --repo acme/bench --listen 0.0.0.0:8411`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.serve(cmd, site) },
	}
	o.flags(cmd)
	listenVar(cmd, &site.listen)
	site.accessFlags(cmd)
	pricesVar(cmd, &site.prices)
	timeVar(cmd, &o.config.Poll, "poll", 5*time.Minute, "how often to look at every pull request, in case a delivery was lost")
	cmd.AddCommand(newBotStepCommand(), newBotTemplateCommand(), newBotTaskCommand())
	return cmd
}

func (o *botOptions) serve(cmd *cobra.Command, site serveOptions) error {
	const shortest = 16
	secret := strings.TrimSpace(os.Getenv(botSecretVariable))
	if len(secret) < shortest {
		return diag.WithFix(wrongCall("the server needs the webhook's secret, of at least %d characters, in %s", shortest, botSecretVariable), "make one with: openssl rand -hex 16")
	} else if o.config.Poll < time.Second {
		return wrongCall("--poll is at least 1s")
	}
	prices, err := hardware.Load(site.prices)
	if err != nil {
		return err
	}
	b, err := o.open(cmd)
	if err != nil {
		return err
	}
	defer b.Store.Close()
	b.Store.Floors, err = projectFloors()
	if err != nil {
		return err
	}
	// The bot waits for a forge that is down or busy, but not for one that refuses it.
	err = b.Connect(cmd.Context())
	if err != nil && !forge.Down(err) && !errors.As(err, new(*forge.LimitError)) {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST "+bot.WebhookPath, b.Webhook(secret))
	mux.Handle("/", dashboard(b.Store, b.Log, prices, server.ListPulls(b.Pulls), server.AddMetrics(b.Metrics)))

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	site.listening = func(at net.TCPAddr) {
		b.Dashboard = cmp.Or(b.Dashboard, ownURL(at))
		helpers.Go(func() { b.Serve(ctx) })
	}
	helpers.Go(func() { b.Store.Watch(ctx, runfolder.RunsDir, 2*time.Second, b.Log) })
	site.db = b.StoreAt
	site.allowHostOf(o.config.Dashboard)
	return site.serve(cmd, mux)
}

// ownURL returns the address of a server that listens at at, under the machine's name if that is on all its networks.
func ownURL(at net.TCPAddr) string {
	host := at.IP.String()
	if at.IP.IsUnspecified() {
		name, _ := os.Hostname()
		host = cmp.Or(name, "localhost")
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(at.Port))
}

func newBotStepCommand() *cobra.Command {
	o := botOptions{config: bot.Config{Poll: 5 * time.Minute}}
	var event string
	var number int
	cmd := &cobra.Command{
		Use:   "step",
		Short: "Do the bot's work once, as a step of a workflow or by hand",
		Long: `Bring the event's pull request up to date, or the one of --pr, or else all. Wait
for the sweeps that this starts, and end. The exit status is 1 if something could
not be read or written; the verdict is in the commit status.

The folder must be the same at each call, since it holds the journal and the runs.
In a workflow, the event, the API and the repository come from its variables.`,
		Example: `  infersweep -C /srv/bench bot step
  infersweep -C /srv/bench bot step --api https://api.github.com --repo acme/bench --pr 12`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("pr") && number < 1 {
				return wrongCall("--pr is the number of a pull request")
			}
			b, err := o.open(cmd)
			if err != nil {
				return err
			}
			defer b.Store.Close()
			if event != "" {
				if err := receiveFile(b, event); err != nil {
					return err
				}
			}
			if number > 0 || b.Idle() {
				b.Hint(number)
			}
			return b.Step(cmd.Context())
		},
	}
	o.flags(cmd)
	cmd.Flags().IntVar(&number, "pr", bot.All, "look at pull request `N`")
	environmentVar(cmd, &event, "event", "GITHUB_EVENT_PATH", "the `FILE` of the event, which is trusted as a signed delivery is")
	return cmd
}

func receiveFile(b *bot.Bot, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > forge.MaxDelivery {
		return wrongCall("%s is no event: one holds at most %d MiB", path, forge.MaxDelivery>>20)
	}
	body, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return b.Receive(textfile.Decode(body))
}

func newBotTemplateCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "template LANGUAGE",
		Short:     "Print the built-in wording in en or zh, to change or translate",
		Example:   "  infersweep bot template en",
		ValidArgs: []string{"en", "zh"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := bot.Template(args[0])
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
}

func newBotTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "task",
		Short:  "Plan or measure one commit for the bot, and end when the bot goes",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runqueue.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), project.PlanRows, project.BotSpotChecks{})
		},
	}
}
