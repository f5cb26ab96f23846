package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// A Command is an external task: a program that evaluates an endpoint and
// leaves results*.json in lm-eval's shape under $EVAL_RESULT_DIR.
//
// It is the program and its arguments, which pass through no shell.
type Command []string

// Fetch has nothing to get: a command brings its own data.
func (Command) Fetch(context.Context, func(string)) (string, error) { return "", nil }

// Files is empty, for the same reason.
func (Command) Files() []string { return nil }

// Digest is empty, for the same reason.
func (Command) Digest() (string, error) { return "", nil }

// Run runs the command, and moves what it leaves into o.Dir. The command writes
// to an empty folder, so an older result is never taken for its own.
func (c Command) Run(ctx context.Context, o Options) ([]lmeval.File, error) {
	o = o.withDefaults()
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := MarkStarted(o.Dir, lmeval.CommandFile); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(o.Dir, "output-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch) // only if nothing is left in it
	absolute, err := filepath.Abs(scratch)
	if err != nil {
		return nil, err
	}
	env, err := o.environment(absolute)
	if err != nil {
		return nil, err
	}
	simulated := o.isSimulated(ctx)
	if err := c.run(ctx, env, o.Output); err != nil {
		return nil, fmt.Errorf("run %s: %w", c[0], err)
	}
	files, err := o.adopt(scratch, simulated)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, diag.WithFix(fmt.Errorf("%s left no results*.json", c[0]), "make it write one, in lm-eval's shape, under $EVAL_RESULT_DIR")
	}
	if err := o.noteMeta(); err != nil {
		return nil, err
	}
	return files, os.Remove(filepath.Join(o.Dir, lmeval.CommandFile))
}

// Tasks returns the tasks of all files.
func Tasks(files []lmeval.File) []model.TaskResult {
	tasks := []model.TaskResult{}
	for _, file := range files {
		tasks = append(tasks, file.Tasks...)
	}
	return tasks
}

// isSimulated is false for a server that lists no model, which is the command's concern.
func (o Options) isSimulated(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	models, err := o.Server.Models(ctx, "")
	return err == nil && models[0].Simulated()
}

// environment is what a command is told. The names are upstream's, where it has one.
func (o Options) environment(dir string) ([]string, error) {
	root, err := o.Server.Root()
	if err != nil {
		return nil, err
	}
	chat, err := o.Server.URL(endpoint.ChatRoute)
	if err != nil {
		return nil, err
	}
	limit := ""
	if o.Limit > 0 {
		limit = strconv.Itoa(o.Limit)
	}
	return []string{
		"EVAL_BASE_URL=" + root.String(), "EVAL_CHAT_URL=" + chat, "EVAL_MODEL=" + o.Model, "EVAL_RESULT_DIR=" + dir, "EVAL_LIMIT=" + limit,
		"EVAL_CONCURRENT_REQUESTS=" + strconv.Itoa(o.Conc), "EVAL_MAX_TOKENS=" + strconv.Itoa(o.MaxTokens),
		endpoint.KeyVariable + "=" + cmp.Or(strings.TrimSpace(os.Getenv(endpoint.KeyVariable)), "EMPTY"),
	}, nil
}

// run runs the command in a process group of its own, and ends the whole group.
// The group's leader does that when its pipe from us closes, so also if we are killed.
func (c Command) run(ctx context.Context, env []string, output io.Writer) error {
	leader := exec.Command("/bin/sh", "-c", "trap '' TERM INT HUP; read _; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return err
	}
	if err := leader.Start(); err != nil {
		return err
	}
	group := leader.Process.Pid
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	log := secret.NewLogWriter(output)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	err = cmd.Run()
	_ = log.Flush() // the result does not depend on it
	_ = syscall.Kill(-group, syscall.SIGKILL)
	_, _ = lifeline.Close(), leader.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay): // it succeeded, and left a child that held its output open
		return nil
	}
	return err
}

// adopt moves the results and samples files from any depth of scratch, since
// lm-eval writes to a folder named after the model, into o.Dir.
func (o Options) adopt(scratch string, simulated bool) (files []lmeval.File, err error) {
	var folders []string
	taken := map[string]bool{}
	err = filepath.WalkDir(scratch, func(from string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, to := entry.Name(), filepath.Join(o.Dir, entry.Name())
		isResults, _ := filepath.Match("results*.json", name)
		isSamples, _ := filepath.Match("samples*.jsonl", name)
		switch {
		case entry.IsDir():
			folders = append(folders, from)
			return nil
		case !entry.Type().IsRegular() || !isResults && !isSamples:
			return nil
		case taken[name]:
			return diag.WithFix(fmt.Errorf("the command left two files named %q", name), "give each a name of its own")
		}
		taken[name] = true
		if err := moveWithoutSecrets(from, to); err != nil || isSamples {
			return err
		}
		file, err := o.amend(to, simulated)
		files = append(files, file)
		return err
	})
	for i := len(folders) - 1; i > 0; i-- {
		_ = os.Remove(folders[i]) // one that holds other files stays
	}
	return files, err
}

func moveWithoutSecrets(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	err = runfolder.WriteFile(to, func(w io.Writer) error {
		_, err := io.Copy(w, textfile.NewReader(file))
		return err
	})
	if err != nil {
		return err
	}
	return os.Remove(from)
}

// amend removes the API key, which lm-eval records, from a results file, and
// notes a limit or the simulated engine there. It edits text, so the rest stays as it is.
func (o Options) amend(path string, simulated bool) (lmeval.File, error) {
	if info, err := os.Stat(path); err != nil || info.Size() > runfolder.MaxFileSize {
		return lmeval.ReadFile(path) // which explains either
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return lmeval.File{}, err
	}
	text := string(secret.HideJSON(data))
	if limited := o.Limit > 0; (simulated || limited) && bytes.Contains(data, []byte(`"results"`)) {
		text = strings.Replace(text, "{", fmt.Sprintf(`{"infersweep": {"simulated": %t, "limit": %d},`, simulated, o.Limit), 1)
	}
	if err := runfolder.WriteBytes(path, []byte(text)); err != nil {
		return lmeval.File{}, err
	}
	return lmeval.ReadFile(path)
}
