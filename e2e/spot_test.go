package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// The times to the first token, in milliseconds, are so far apart that no busy machine hides the drop.
const fastTTFT, slowTTFT = 300, 1000

// paced is a recipe of one wave of requests, on a fixed schedule.
func paced(ttft int) string {
	return fmt.Sprintf("args: [--ttft=%dms, --tpot=20ms]\nbench: {num-prompts: '${conc}', num-warmups: 0, random-range-ratio: 1}\n", ttft)
}

// spotCheck returns the output of a call of run.
func (p *project) spotCheck(status int, args ...string) string {
	p.Helper()
	c := p.run(status, append([]string{"run"}, args...)...)
	return c.stdout.String()
}

// A quiet night takes two boots within 4% of each other, so package spot tests it on a scripted engine.
func TestSpotCheck(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", "tp: 1, conc-list: [1, 2]", paced(fastTTFT))
	p.contains(p.run(1, "run", "--spot-check").stderr.String(), "runs publish")
	p.contains(p.run(2, "run", "--spot-check", "--conc", "2").stderr.String(), "takes no --conc")
	official := p.report(0, "run")
	p.run(0, "runs", "publish", "latest")
	curve := p.run(0, "results", "export", "--format", "csv").stdout.String()

	p.contains(p.spotCheck(0, "--spot-check", "--dry-run"), "checking 1 of 1 official curve", "full grid takes about")
	p.contains(p.spotCheck(1, "--spot-check", "--budget", "100ms"), "the budget did not allow it")
	if r := p.report(0, "runs", "show", "latest"); len(r.Points) != 0 || len(r.Skipped) != 2 || r.Planned != 0 {
		t.Errorf("a night with no probe has %d points, %d skipped and %d planned", len(r.Points), len(r.Skipped), r.Planned)
	}

	// The run is killed after its first probe of a slower engine.
	p.write("recipes/key.yaml", paced(slowTTFT))
	before := len(p.results())
	killed := p.start("infersweep", "run", "--spot-check")
	p.await("a probe", func() bool { return len(p.results()) > before })
	killed.kill()
	p.await("the end of the run", func() bool { return killed.ended() && len(p.processes()) == 0 })
	found := p.spotCheck(1, "--resume", "latest")
	dropped := p.report(0, "runs", "show", "latest")
	p.contains(found, "dropped", fmt.Sprintf("explain %d %d --config key", official.ID, dropped.ID))
	if len(dropped.Points) != 2 || dropped.State != runfolder.StateDone {
		t.Errorf("the run is %s, with %d points of the curve", dropped.State, len(dropped.Points))
	}
	p.contains(p.run(0, "explain", fmt.Sprint(official.ID), fmt.Sprint(dropped.ID), "--dry-run").stdout.String(), "ttft")
	if now := p.run(0, "results", "export", "--format", "csv").stdout.String(); now != curve {
		t.Errorf("the official curve changed to:\n%s", now)
	}
}

func TestBotSpotChecksADirectPush(t *testing.T) {
	parallel(t)
	repo := botRepo(t, "none", "")
	repo.Commit("paced", map[string]string{"recipes/key.yaml": paced(fastTTFT)})
	w := newWorkflow(t, repo)
	w.write("event.json", "{}")
	w.add("key", "tp: 1, conc-list: [1, 2]", paced(fastTTFT))
	w.write("configs/test-master.yaml", repo.Git("show", "main:configs/test-master.yaml"))
	w.run(0, "run")
	w.run(0, "runs", "publish", "latest")
	step := func() string {
		return w.run(0, append([]string{"bot", "step", "--spot-check-pushes"}, botFlags...)...).stderr.String()
	}
	step()
	// A broken engine shows that a finding is reported once, since it fails alike at any speed.
	const broken = "args: [--fault=exit-at-boot]\n"
	for i, push := range []struct {
		recipe string
		issues int
	}{{paced(slowTTFT), 1}, {broken, 2}, {broken + "env: {AGAIN: 1}\n", 2}} {
		repo.Commit(fmt.Sprint("push-", i), map[string]string{"recipes/key.yaml": push.recipe})
		log := step()
		if issues := w.github.Issues(); len(issues) != push.issues || !strings.Contains(log, "sweep ended") {
			t.Fatalf("after push %d the issues are %+v\n%s", i, issues, log)
		}
	}
	w.contains(w.github.Issues()[0].Body, "(simulated)", "changed by -", "infersweep explain")
}

// opensOneIssue asks twice for the issue of a spot check.
func (g *gitea) opensOneIssue() {
	client, err := forge.New(forge.Config{Kind: forge.Gitea, API: g.URL + "/api/v1", Repository: "acme/bench", Token: g.Token("bench-bot")})
	g.check(err)
	var addresses []string
	for range 2 {
		address, err := client.EnsureIssue(g.Context(), "bench-bot", time.Now().Add(-time.Hour), "A drop", "<!-- drop -->", "Text")
		g.check(err)
		addresses = append(addresses, address)
	}
	if addresses[0] == "" || addresses[0] != addresses[1] {
		g.Errorf("the issues are %q", addresses)
	}
}
