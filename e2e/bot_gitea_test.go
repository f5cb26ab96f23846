package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/report/server"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

type object = map[string]any

// A gitea is the repository acme/bench on a real server, and its bot.
type gitea struct {
	*project
	*testbed.Forge
	program, address string
	bot              *call
}

const (
	giteaRepo     = "/repos/acme/bench"
	webhookSecret = "0123456789abcdef"
)

func (g *gitea) remote(user, repository string) string {
	return strings.Replace(g.URL, "//", "//"+user+":"+g.Token(user)+"@", 1) + "/" + repository + ".git"
}

func (g *gitea) startBot() {
	g.Cleanup(func() { g.bot.interrupt() }) // for a test that fails
	g.bot = g.start(g.program, append([]string{"bot", "--forge", "gitea", "--api", g.URL + "/api/v1", "--repository", "acme/bench",
		"--listen", g.address, "--fork-user", "nobody"}, botFlags...)...)
	g.await("the bot's URL", func() bool { return g.bot.stdout.String() != "" || g.bot.ended() })
	if g.bot.ended() {
		g.Fatal(g.bot.stderr.String())
	}
}

// slowly waits without keeping Gitea busy.
func (g *gitea) slowly(what string, ready func() bool) {
	g.Helper()
	g.await(what, func() bool {
		time.Sleep(300 * time.Millisecond)
		return ready()
	})
}

func (g *gitea) say(user string, number int, body string) {
	g.Call(user, fmt.Sprintf("POST %s/issues/%d/comments", giteaRepo, number), object{"body": body}, nil)
}

// expect waits until the bot has written one of some texts, and returns all that it has.
func (g *gitea) expect(number int, anyOf ...string) (all string) {
	g.Helper()
	defer func() {
		if g.Failed() {
			g.Log(all, g.bot.stderr.String())
		}
	}()
	g.slowly(fmt.Sprintf("%q", anyOf), func() bool {
		var comments []struct{ Body string }
		g.Call("root", fmt.Sprintf("GET %s/issues/%d/comments", giteaRepo, number), nil, &comments)
		all = fmt.Sprint(comments)
		return slices.ContainsFunc(anyOf, func(text string) bool { return strings.Contains(all, text) })
	})
	return all
}

func (g *gitea) label(number int, name string) {
	g.Call("ann", fmt.Sprintf("POST %s/issues/%d/labels", giteaRepo, number), object{"labels": []string{name}}, nil)
}

// sweep waits for all points to be valid, and asks again for those that a busy machine made suspect.
func (g *gitea) sweep(number int) {
	var asked int64
	g.slowly("a whole sweep", func() bool {
		var list struct{ Pulls []server.Pull }
		g.check(json.Unmarshal([]byte(g.get("http://"+g.address+"/api/v1/pulls")), &list))
		if len(list.Pulls) == 0 || list.Pulls[0].Run == nil {
			return false
		}
		run := list.Pulls[0].Run
		if run.State == "failed" && run.ID != asked {
			asked = run.ID
			g.say("ann", number, "/verify")
		}
		return run.State == "done"
	})
}

// The bot is killed during the sweep, and is down at the merge.
func TestBotOnGiteaFromOpeningToTheOfficialCurve(t *testing.T) {
	parallel(t)
	forge := testbed.Gitea(t)
	g := &gitea{Forge: forge, project: newProject(t, "INFERSWEEP_BOT_SECRET="+webhookSecret, "INFERSWEEP_BOT_TOKEN="+forge.Token("bench-bot"))}
	g.program = g.openToOthers()
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	g.check(err)
	g.address = probe.Addr().String()
	g.Call("root", "POST /orgs", object{"username": "acme"}, nil)
	g.Call("root", "POST /orgs/acme/repos", object{"name": "bench", "default_branch": "main"}, nil)
	for user, permission := range map[string]string{"bench-bot": "admin", "ann": "write", "olga": "write"} {
		g.Token(user)
		g.Call("root", "PUT "+giteaRepo+"/collaborators/"+user, object{"permission": permission}, nil)
	}
	for _, name := range []string{sweepLabel, "bug"} {
		g.Call("root", "POST "+giteaRepo+"/labels", object{"name": name, "color": "#008800"}, nil)
	}
	repo := botRepo(t, "none", "")
	propose(repo, "faster", steady(50), nil)
	repo.Git("push", g.remote("ann", "acme/bench"), "main", "faster")
	g.Call("root", "POST "+giteaRepo+"/hooks", object{
		"type": "gitea", "active": true, "events": []string{"push", "pull_request", "issue_comment"},
		"config": object{"url": "http://" + g.address + "/webhook", "content_type": "json", "secret": webhookSecret},
	}, nil)
	g.check(probe.Close())
	g.startBot()
	kill := func() {
		g.check(syscall.Kill(g.bot.Process.Pid, syscall.SIGKILL))
		g.await("the end of the bot and its sweep", func() bool { return len(g.processes()) == 0 })
	}

	g.slowly("the branches", func() bool {
		return g.Try("ann", "POST "+giteaRepo+"/pulls", object{"title": "Faster", "head": "faster", "base": "main"}, nil) == nil
	})
	g.contains(g.expect(1, "adds the label"), "2 rows at `32_8`", "`olga`", "添加标签")
	g.label(1, sweepLabel)
	g.await("a first point", func() bool {
		found, _ := filepath.Glob(filepath.Join(g.dir, ".infersweep/bot/queue/*/checkout", runfolder.RunsDir, "*/jobs/*/*", runfolder.RecordFile))
		return len(found)+len(g.results()) > 0
	})
	kill()
	g.startBot()
	g.sweep(1)
	g.expect(1, "(http://"+g.address+"/runs/")
	g.say("ann", 1, "/stage-results\n/reuse-sweep-run")
	g.say("olga", 1, "As a PR reviewer and CODEOWNER, I have reviewed this.") // Gitea's delivery names the commit
	g.contains(g.expect(1, "Ready to merge"), "Verdict: PASS")
	g.expect(1, "is staged, with 2 points")
	g.slowly("the status", func() bool {
		var status struct{ State string }
		g.Call("root", "GET "+giteaRepo+"/commits/"+repo.Git("rev-parse", "faster")+"/status", nil, &status)
		return status.State == "success"
	})

	kill()
	g.slowly("the merge", func() bool {
		return g.Try("ann", "POST "+giteaRepo+"/pulls/1/merge", object{"Do": "squash"}, nil) == nil
	})
	engines := len(g.files("*/engine.log"))
	g.startBot()
	if all := g.expect(1, "its points are published"); strings.Count(all, "verify sha=") != 1 || len(g.files("*/engine.log")) != engines {
		t.Errorf("the merge started an engine, or there is not one status comment:\n%s", all)
	}
	var points []struct{ Conc int }
	g.check(json.Unmarshal([]byte(g.get("http://"+g.address+"/api/v1/benchmarks?model=m")), &points))
	if len(points) != 2 {
		t.Errorf("the official curve has %v", points)
	}
	g.contains(g.get("http://"+g.address+"/metrics"), `infersweep_runs{standing="official"} 1`, "infersweep_bot_deliveries_refused_total 0")
	g.contains(g.get("http://"+g.address+"/healthz"), "ok")

	// Gitea's event does not say which label was added, and another must approve nothing.
	repo.Git("checkout", "-q", "main")
	repo.Git("pull", "-q", g.remote("ann", "acme/bench"), "main")
	g.Call("sam", "POST "+giteaRepo+"/forks", object{}, nil)
	propose(repo, "fork", steady(40), nil)
	repo.Git("push", g.remote("sam", "sam/bench"), "fork")
	g.slowly("the fork's branch", func() bool {
		return g.Try("sam", "POST "+giteaRepo+"/pulls", object{"title": "From a fork", "head": "sam:fork", "base": "main"}, nil) == nil
	})
	g.expect(2, "adds the label")
	g.label(2, sweepLabel)
	g.sweep(2)
	g.expect(2, "| Topology") // against the official curve
	repo.Commit("fork-2", map[string]string{"recipes/key.yaml": steady(30)})
	repo.Git("push", g.remote("sam", "sam/bench"), "fork")
	approve := "reads the fork's commit `" + repo.Git("rev-parse", "fork")[:9]
	g.expect(2, approve)
	g.label(2, "bug")
	g.say("sam", 2, "/stage-results")
	g.contains(g.expect(2, "needs write permission"), approve)
	g.opensOneIssue()
	g.bot.interrupt()
	g.wait(g.bot, 0)
}
