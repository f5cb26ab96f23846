package cli

import (
	"cmp"
	"log/slog"
	"net/url"
	"os"
	"os/user"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/gate/bot"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// The bot's secrets. No flag holds one, since other users can read a command line.
const (
	botSecretVariable = "INFERSWEEP_BOT_SECRET"
	botTokenVariable  = "INFERSWEEP_BOT_TOKEN"
	botKeyVariable    = "INFERSWEEP_BOT_APP_KEY"
)

type botOptions struct {
	config                         bot.Config
	forge                          forge.Config
	processes                      runqueue.Processes
	appID, db, forkUser, templates string
	languages                      []string
}

// environmentVar adds a flag whose default is a variable, which help shows by name.
func environmentVar(cmd *cobra.Command, value *string, name, variable, usage string) {
	cmd.Flags().StringVar(value, name, "", usage+" (default: $"+variable+")")
	*value = os.Getenv(variable)
}

func (o *botOptions) flags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.forge.Kind, "forge", forge.GitHub, "the kind of forge: github or gitea")
	environmentVar(cmd, &o.forge.API, "api", "GITHUB_API_URL", "the `URL` of the forge's API; Gitea's ends in /api/v1")
	environmentVar(cmd, &o.forge.Repository, "repo", "GITHUB_REPOSITORY", "the repository, as `OWNER/NAME`")
	alias(cmd, "repo", "repository")
	f.StringVar(&o.appID, "app-id", "", "act as the GitHub App with this `ID`")
	f.StringVar(&o.forge.Login, "login", "", "the `USER` that the token writes as, if it may not ask")
	timeVar(cmd, &o.forge.WriteGap, "write-gap", time.Second, "the least time between two writes to the forge")
	f.StringVar(&o.config.Dashboard, "dashboard-url", "", "the `URL` at which people reach the dashboard, for links in comments (default: where the server listens)")
	f.StringVar(&o.config.Name, "status-name", bot.DefaultName, "the `NAME` of the commit status, and of the comments' marker")
	f.StringSliceVar(&o.languages, "languages", []string{"en", "zh"}, "the languages of comments")
	f.StringVar(&o.templates, "templates", "", "a `DIR` of LANGUAGE.tmpl files that replace the wording")
	f.StringVar(&o.config.Recipes, "recipes", "", "a checkout of vLLM's published recipes at `DIR`, for Check 3")
	f.StringArrayVar(&o.processes.Env, "pass-env", nil, "pass the variables that match `PATTERN` to every sweep")
	f.StringArrayVar(&o.processes.Secrets, "pass-secret", nil, "pass the variables that match `PATTERN` to the sweeps of all but forks")
	f.StringVar(&o.forkUser, "fork-user", "", "run the code of forks as `USER`; without one it runs only in containers")
	spot := &o.config.SpotChecks
	timeVar(cmd, &spot.Every, "spot-check-every", 0, "spot-check the official curves this often, such as 24h, and open an issue for a confirmed drop")
	f.BoolVar(&spot.Pushes, "spot-check-pushes", false, "do that after each push to the main branch that merges no pull request")
	f.Var(secondsFlag{&spot.Budget}, "spot-check-budget", "the most GPU time of one spot check, such as 8h")
	dbVar(cmd, &o.db)
}

var statusName = regexp.MustCompile(`^\w+([./-]\w+)*$`)

func (o *botOptions) check() error {
	spot := o.config.SpotChecks
	link, err := url.Parse(o.config.Dashboard)
	switch {
	case o.forge.API == "" || o.forge.Repository == "":
		return wrongCall("name the forge with --api and --repo")
	case o.appID == "" && os.Getenv(botTokenVariable) == "":
		return wrongCall("put a token of the forge in %s, or name an App with --app-id", botTokenVariable)
	case o.appID != "" && os.Getenv(botKeyVariable) == "":
		return wrongCall("--app-id needs the App's private key in %s", botKeyVariable)
	case spot.Every != 0 && spot.Every < time.Minute:
		return wrongCall("--spot-check-every is at least 1m, such as 24h")
	case spot.Budget > 0 && spot.Every == 0 && !spot.Pushes:
		return wrongCall("--spot-check-budget needs --spot-check-every or --spot-check-pushes")
	case !statusName.MatchString(o.config.Name):
		return wrongCall("--status-name is words joined by -, . or /, such as %s", bot.DefaultName)
	case o.config.Dashboard != "" && (err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https"):
		return wrongCall("--dashboard-url begins with http:// or https://")
	}
	for _, pattern := range slices.Concat(o.processes.Env, o.processes.Secrets) {
		if _, err := path.Match(pattern, ""); err != nil || strings.ContainsAny(pattern, "=,") {
			return wrongCall("--pass-env and --pass-secret take one name or pattern each, such as NCCL_*, and no value")
		} else if runqueue.Matches(runqueue.OwnVariables, pattern) {
			return wrongCall("%s belongs to the bot or its forge, and reaches no sweep", pattern)
		}
	}
	return o.findForkUser()
}

func (o *botOptions) findForkUser() (err error) {
	if o.forkUser == "" {
		return nil
	}
	switch o.processes.ForkUser, err = user.Lookup(o.forkUser); {
	case err != nil:
		return wrongCall("--fork-user: %v", err)
	case o.processes.ForkUser.Uid == "0":
		return wrongCall("--fork-user cannot be root, who can read the bot's credentials")
	case os.Geteuid() != 0:
		return diag.WithFix(wrongCall("--fork-user needs a bot that runs as root"), "leave it out, and give the pools a container")
	}
	return nil
}

func (o *botOptions) client() (c *forge.Client, err error) {
	if o.appID == "" {
		o.forge.Token = strings.TrimSpace(os.Getenv(botTokenVariable))
	} else if o.forge.App, err = forge.NewApp(o.appID, []byte(os.Getenv(botKeyVariable))); err != nil {
		return nil, err
	}
	if c, err = forge.New(o.forge); err != nil {
		return nil, wrongCall("%v", err)
	}
	return c, nil
}

// open returns the bot, whose store the caller closes.
func (o *botOptions) open(cmd *cobra.Command) (b *bot.Bot, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); runqueue.Matches(o.processes.Secrets, name) {
			secret.AddVariables(name)
		}
	}
	c := o.config
	if c.Forge, err = o.client(); err != nil {
		return nil, err
	} else if c.Templates, err = bot.LoadTemplates(o.templates, o.languages); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	o.processes.Command = []string{self, "bot", "task"}
	c.Dir, c.Runner, c.Dashboard = ".", o.processes, strings.TrimRight(c.Dashboard, "/")
	c.SpotChecks.Checker = project.BotSpotChecks{}
	c.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	c.Estimate = func(jobs []*sweep.Planned) (float64, int) {
		cost := project.ReadHistory().Cost(&sweep.Plan{Jobs: jobs})
		return *cmp.Or(cost.GPUHours, new(float64)), cost.EstimatedBoots
	}
	if c.StoreAt, err = project.StoreAt(o.db); err != nil {
		return nil, err
	} else if c.Store, err = store.OpenOrCreate(cmd.Context(), c.StoreAt); err != nil {
		return nil, err
	}
	if b, err = bot.New(cmd.Context(), c); err != nil {
		_ = c.Store.Close()
	}
	return b, err
}
