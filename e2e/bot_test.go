package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge/forgetest"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

const sweepLabel = "full-sweep-fail-fast"

// botFlags let the test find the processes of a sweep, and their races.
var botFlags = []string{"--write-gap", "0", "--pass-env", "INFERSWEEP_TEST", "--pass-env", "GORACE"}

// steady is a recipe whose points are slow enough to be valid on a busy machine.
func steady(tpot int) string {
	return fmt.Sprintf("args: [--ttft=200ms, --tpot=%dms]\nbench: {num-prompts: '${2 * conc}', num-warmups: 0}\n", tpot)
}

func botEntry(link string) string {
	return "- config-keys:\n    - key\n  description:\n    - \"A change\"\n  pr-link: " + link + "\n"
}

// botRepo returns a project with one config of two points, whose owner is olga.
func botRepo(t *testing.T, image, pool string) gittest.Repo {
	repo := gittest.New(t)
	repo.Commit("first", map[string]string{
		"configs/test-master.yaml": "key: {image: '" + image + "', model: m, model-prefix: m, precision: fp8, framework: sim, runner: box, multinode: false,\n" +
			"  scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{tp: 1, conc-list: [1, 2]}]}]}}\n",
		"configs/runners.yaml": "labels: {box: [localhost]}\n", "recipes/key.yaml": steady(60), "CODEOWNERS": "* @olga\n",
		"perf-changelog.yaml": botEntry("https://forge.test/acme/bench/pull/1"), "infersweep.yaml": "pools: {box: {executor: local" + pool + "}}\n",
	})
	return repo
}

// propose commits a new recipe and its entry to a new branch.
func propose(repo gittest.Repo, branch, recipe string, files map[string]string) {
	repo.Git("checkout", "-q", "-b", branch, "main")
	repo.Write(files)
	repo.Commit(branch+"-1", map[string]string{"recipes/key.yaml": recipe, "perf-changelog.yaml": repo.Git("show", "main:perf-changelog.yaml") + "\n\n" + botEntry("XXX")})
}

// spy is a recipe whose engine first says who it is and what it was given.
const spy = `engine: [/bin/sh, -c, 'echo "uid $(id -u), shell $(readlink /bin/sh)"; env; exec "$0" sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1', '${infersweep}', '${port}']
env: {GORACE: atexit_sleep_ms=0}
bench: {tokenizer: none, num-prompts: 2, num-warmups: 0}
`

// openToOthers lets another user reach the project, and returns a program that it can run.
func (p *project) openToOthers() string {
	if os.Getuid() != 0 {
		p.Skip("needs root, to run a fork's code as another user")
	}
	path, err := exec.LookPath("infersweep")
	p.check(err)
	program := filepath.Join(p.TempDir(), "infersweep")
	// A copy that this process wrote could be busy, if another test forked meanwhile.
	p.wait(p.start("install", "-m", "755", path, program), 0)
	p.check(os.Chmod(filepath.Dir(filepath.Dir(program)), 0o755))
	return program
}

// A workflow calls `bot step` for the newest event of a stand-in for GitHub.
type workflow struct {
	*project
	github  *forgetest.GitHub
	program string
}

func newWorkflow(t *testing.T, repo gittest.Repo, env ...string) *workflow {
	g := forgetest.New(t, repo)
	g.CloneURL, g.Roles = g.URL+"/git", map[string]string{"ann": "write"}
	p := newProject(t, append(env, "GITHUB_API_URL="+g.URL, "GITHUB_REPOSITORY="+forgetest.Repository, "INFERSWEEP_BOT_TOKEN="+forgetest.WorkflowToken,
		"ACTIONS_RUNTIME_TOKEN=of-the-runner", "CLOUD_KEY=of-the-machine", "TEAM_PASSWORD=of-the-team", "NCCL_DEBUG=for-all")...)
	p.env = append(p.env, "GITHUB_EVENT_PATH="+filepath.Join(p.dir, "event.json"))
	return &workflow{p, g, "infersweep"}
}

// label opens a pull request and labels it. It returns the comment and the new engine log.
func (w *workflow) label(o forgetest.Proposal, flags ...string) (comment, log string) {
	w.Helper()
	before := w.files("*/engine.log")
	w.github.Open(o)
	w.github.Label("ann", o.Number, sweepLabel)
	events := w.github.Deliveries()
	w.write("event.json", string(events[len(events)-1]))
	w.wait(w.start(w.program, append(append([]string{"bot", "step", "--pass-env", "NCCL_*", "--pass-secret", "*_PASSWORD", "--pass-secret", "*_TOKEN"}, botFlags...), flags...)...), 0)
	for path, text := range w.files("*/engine.log") {
		if before[path] == "" {
			log += text
		}
	}
	for _, secret := range []string{forgetest.WorkflowToken, "INFERSWEEP_BOT", "ACTIONS_", "GITHUB_", "CLOUD_KEY"} {
		if strings.Contains(log, secret) {
			w.Errorf("the engine was given %s:\n%s", secret, log)
		}
	}
	if o.Fork && strings.Contains(log, "TEAM_PASSWORD") {
		w.Errorf("a fork was given a secret:\n%s", log)
	}
	return w.github.Notes(o.Number, "github-actions[bot]")[0].Body, log
}

func TestBotStep(t *testing.T) {
	testbed.Slow(t)
	t.Run("a sweep gets only the variables that are passed, and a fork gets no bare machine", func(t *testing.T) {
		t.Parallel()
		repo := botRepo(t, "none", "")
		w := newWorkflow(t, repo)
		propose(repo, "own", spy, nil)
		comment, log := w.label(forgetest.Proposal{Number: 2, Author: "ann", Branch: "own"})
		w.contains(comment, "of 2 points", "(simulated)")
		w.contains(log, "NCCL_DEBUG=for-all", "TEAM_PASSWORD=")

		propose(repo, "fork", spy, map[string]string{"infersweep.yaml": "pools: {box: {executor: local, container: podman}}\n"})
		comment, log = w.label(forgetest.Proposal{Number: 3, Author: "sam", Branch: "fork", Fork: true})
		w.contains(comment, "would not run in a container")
		if log != "" {
			t.Errorf("the fork ran:\n%s", log)
		}
	})

	t.Run("a sweep goes to the pool of the main branch", func(t *testing.T) {
		t.Parallel()
		repo := botRepo(t, "none", "")
		repo.Commit("cluster", map[string]string{"infersweep.yaml": "pools: {box: {executor: slurm, partition: main}}\n"})
		w := newWorkflow(t, repo, testbed.Slurm(t))
		propose(repo, "own", spy, map[string]string{"infersweep.yaml": "pools: {box: {executor: local}}\n"})
		comment, log := w.label(forgetest.Proposal{Number: 2, Author: "ann", Branch: "own"})
		w.contains(log+comment, "SLURM_JOB_ID=")
	})

	t.Run("a fork runs as another user", func(t *testing.T) {
		t.Parallel()
		repo := botRepo(t, "none", "")
		w := newWorkflow(t, repo)
		w.program = w.openToOthers()
		propose(repo, "fork", spy, nil)
		comment, log := w.label(forgetest.Proposal{Number: 2, Author: "sam", Branch: "fork", Fork: true}, "--fork-user", "nobody")
		w.contains(log+comment, fmt.Sprint("uid ", testbed.Nobody), "NCCL_DEBUG=for-all")
	})

	t.Run("a fork runs in a container", func(t *testing.T) {
		t.Parallel()
		podman := testbed.Podman(t)
		repo := botRepo(t, testbed.Image, ", container: podman, "+hostLibraries)
		w := newWorkflow(t, repo, podman)
		propose(repo, "fork", spy, nil)
		name, _, _ := strings.Cut(podman, "=")
		comment, log := w.label(forgetest.Proposal{Number: 2, Author: "sam", Branch: "fork", Fork: true}, "--pass-env", name)
		w.contains(log+comment, "shell busybox")
	})
}

func TestBotWaitsForAForgeThatIsDownAtItsStart(t *testing.T) {
	parallel(t)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer down.Close()
	p := newProject(t, "INFERSWEEP_BOT_SECRET="+webhookSecret, "INFERSWEEP_BOT_TOKEN="+forgetest.Token)
	bot := p.start("infersweep", "bot", "--api", down.URL, "--repo", forgetest.Repository, "--listen", "127.0.0.1:0")
	t.Cleanup(func() { bot.interrupt() }) // for a test that fails
	p.await("the bot's URL", func() bool { return bot.stdout.String() != "" || bot.ended() })
	if bot.ended() {
		t.Fatal(bot.stderr.String())
	}
	list := strings.TrimSpace(bot.stdout.String()) + "/api/v1/pulls"
	p.await("the notice", func() bool { return strings.Contains(p.get(list), "The forge is down") })
	bot.interrupt()
	p.wait(bot, 0)
}
