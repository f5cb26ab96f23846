package runqueue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// OwnVariables matches the variables of the bot and its forge, which no setting passes on.
var OwnVariables = []string{"INFERSWEEP_BOT_*", "GITHUB_*", "GITEA_*", "GH_*", "ACTIONS_*", "INPUT_*", "GIT_*"}

// plainVariables reach every task. They say where things are, and hold no secret.
var plainVariables = append(kinds.Variables(),
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE",
	"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "DOCKER_HOST",
	"INFERSWEEP_IMAGE",
)

// planLimit bounds the planning of one change.
const planLimit = 5 * time.Minute

// Processes gives each task a process of its own.
type Processes struct {
	// Command starts one that calls [Serve].
	Command []string
	// Env holds patterns of further variables for every task, and Secrets for all but a fork's.
	Env, Secrets []string
	// ForkUser, if set, runs the tasks of forks. Without one they are held to containers.
	ForkUser *user.User
}

// A PermanentError says why a task cannot be done, however often it is tried.
type PermanentError string

func (p PermanentError) Error() string { return string(p) }

// Plan plans a task.
func (p Processes) Plan(ctx context.Context, t Task) (Plan, error) {
	limited, cancel := context.WithTimeout(ctx, planLimit)
	defer cancel()
	t.Run = 0
	r, err := p.run(limited, t)
	switch {
	case ctx.Err() == nil && limited.Err() != nil:
		return Plan{}, PermanentError("planning took longer than " + planLimit.String())
	case err != nil || r.Plan == nil:
		return Plan{}, err
	}
	return *r.Plan, nil
}

// Measure returns once the task's run has ended. If ctx ends first, the run can be resumed.
func (p Processes) Measure(ctx context.Context, t Task) error {
	// The process of a bot that was killed may take a moment to follow it.
	if lock := flock.New(runfolder.LockPath(t.RunDir()), flock.SetFlag(os.O_RDONLY|syscall.O_NONBLOCK)); exists(t.RunDir()) {
		_, _ = lock.TryLockContext(ctx, 50*time.Millisecond)
		_ = lock.Close()
	}
	_, err := p.run(ctx, t)
	return err
}

func (p Processes) run(ctx context.Context, t Task) (r reply, err error) {
	t.Contain = t.Fork && p.ForkUser == nil
	cmd, err := p.command(ctx, t)
	if err != nil {
		return r, err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return r, err
	}
	cmd.Cancel, cmd.WaitDelay = stdin.Close, 10*time.Second
	if err := cmd.Start(); err != nil {
		return r, diag.WithFix(fmt.Errorf("start the sweep: %w", err), "with --fork-user, that user must reach this program and the project")
	}
	_ = json.NewEncoder(stdin).Encode(t) // Wait tells if it was not read
	if err := cmd.Wait(); err != nil {
		return r, fmt.Errorf("the sweep's process: %w: %.300s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	if err = json.Unmarshal(stdout.Bytes(), &r); err == nil && r.Problem != "" {
		err = PermanentError(r.Problem)
	}
	return r, err
}

func (p Processes) command(ctx context.Context, t Task) (*exec.Cmd, error) {
	fresh := !exists(t.RunDir())
	if fresh { // an earlier try may have been cut short
		if err := os.RemoveAll(t.Checkout()); err != nil {
			return nil, err
		}
	}
	if err := t.CheckOut(ctx); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = t.Checkout(), p.environment(t), &syscall.SysProcAttr{Setsid: true}
	if !t.Fork || p.ForkUser == nil {
		return cmd, t.shareImages()
	}
	as := credential(p.ForkUser)
	cmd.SysProcAttr.Credential = as
	if !fresh {
		return cmd, nil
	}
	return cmd, filepath.WalkDir(t.Checkout(), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(as.Uid), int(as.Gid)))
	})
}

// shareImages lets the task use the image files of the bot's project.
func (t Task) shareImages() error {
	images, link := filepath.Join(t.project(), worker.ImagesDir), filepath.Join(t.Checkout(), worker.ImagesDir)
	if exists(link) {
		return nil
	}
	return errors.Join(os.MkdirAll(images, 0o755), os.Symlink(images, link))
}

func credential(u *user.User) *syscall.Credential {
	number := func(id string) uint32 {
		n, _ := strconv.ParseUint(id, 10, 32) // ids are decimal on Unix
		return uint32(n)
	}
	as := &syscall.Credential{Uid: number(u.Uid), Gid: number(u.Gid)}
	groups, _ := u.GroupIds() // without them it can only do less
	for _, id := range groups {
		as.Groups = append(as.Groups, number(id))
	}
	return as
}

// Matches reports whether a variable's name fits one of the patterns.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // a broken pattern allows nothing
		return ok
	})
}

func (p Processes) environment(t Task) []string {
	allowed, refused, other := slices.Concat(plainVariables, p.Env), OwnVariables, t.Fork && p.ForkUser != nil
	if t.Fork {
		refused = slices.Concat(refused, p.Secrets)
	} else {
		allowed = append(allowed, p.Secrets...)
	}
	if other {
		refused = append(refused, "XDG_*")
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !Matches(allowed, name) || Matches(refused, name)
	})
	if u := p.ForkUser; other {
		// Git reads another user's repository only if the user's own settings allow it.
		env = append(env, "HOME="+u.HomeDir, "USER="+u.Username, "LOGNAME="+u.Username, "GIT_CONFIG_GLOBAL="+filepath.Join(t.Repo, SharedConfig))
	}
	return env
}

// SharedConfig is the file in a task's repository that declares it safe for other users.
const SharedConfig = "shared.config"
