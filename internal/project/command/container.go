package command

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// Options of "docker run", by what becomes of them.
var (
	// switches take no value, and are kept if true.
	switches = map[string]bool{
		"--privileged": true, "--init": true, "--oom-kill-disable": true, "--no-healthcheck": true,
		"--rm": false, "--detach": false, "--interactive": false, "--tty": false, "--publish-all": false,
		"--quiet": false, "--read-only": false, "--sig-proxy": false, "--replace": false,
	}
	shortSwitches = regexp.MustCompile(`^-[ditPq]+$`)
	// managed options are set by a run, in its own way.
	managed = []string{
		"--gpus", "--runtime", "--name", "--network", "--net", "--ipc", "-p", "--publish", "--expose",
		"--restart", "--pull", "-w", "--workdir", "-h", "--hostname", "-l", "--label",
	}
	gpuDevice = regexp.MustCompile(`^(/dev/(kfd|dri)|nvidia\.com/gpu)`)
)

// readContainer takes the words after the runtime's name, and returns the command inside.
func (l *Launch) readContainer(runtime string, words []string, outer map[string]string) ([]string, error) {
	if len(words) > 0 && words[0] == "container" {
		words = words[1:]
	}
	if len(words) == 0 || words[0] != "run" {
		return nil, diag.WithFix(errors.New("it is not a `run` command"), "give the `%s run` that starts the server", runtime)
	}
	l.Container.Runtime = runtime
	var entrypoint []string
	for words = words[1:]; len(words) > 0 && strings.HasPrefix(words[0], "-"); words = words[1:] {
		name, value, joined := strings.Cut(words[0], "=")
		if kept, ok := switches[name]; ok || shortSwitches.MatchString(name) {
			if kept {
				l.Container.Options = append(l.Container.Options, words[0])
			}
			continue
		}
		if len(name) > 2 && name[1] != '-' { // as in -eNAME=VALUE
			name, value = words[0][:2], words[0][2:]
		} else if !joined && len(words) > 1 {
			words, value = words[1:], words[1]
		}
		if name == "--entrypoint" {
			entrypoint = strings.Fields(value)
		} else {
			l.containerOption(name, value, outer)
		}
	}
	if len(words) == 0 || holdsSecret(words[0]) {
		return nil, errors.New("it names no image")
	}
	l.Image = words[0]
	return append(entrypoint, words[1:]...), nil
}

func (l *Launch) containerOption(name, value string, outer map[string]string) {
	switch c := &l.Container; {
	case name == "-e" || name == "--env":
		variable, text, given := strings.Cut(value, "=")
		if known, ok := outer[variable]; !given && ok {
			text, given = known, true
		}
		switch {
		case !recipe.IsVariableName(variable):
			l.note("Left out: an %s that names no variable.", name)
		case given:
			l.set(variable, text)
		default:
			l.Secrets = append(l.Secrets, variable)
		}
	case name == "--env-file":
		l.note("Left out: --env-file, which may hold secrets. Put its variables under env or secrets in the recipe.")
	case holdsSecret(value):
		l.note("Left out: %s, which holds a secret.", name)
	case name == "-v" || name == "--volume":
		l.mount(value)
	case name == "--shm-size":
		c.ShmSize = value
	case slices.Contains(managed, name), name == "--device" && gpuDevice.MatchString(value):
	default:
		c.Options = append(c.Options, name+"="+value)
	}
}

func (l *Launch) mount(volume string) {
	parts := append(strings.Split(volume, ":"), "", "")
	source, target := parts[0], filepath.Clean(parts[1])
	if strings.HasPrefix(source, ".") {
		source, _ = filepath.Abs(source) // without a working folder, it is kept as an option
	}
	switch {
	case strings.HasSuffix(target, "/.cache/huggingface") || strings.HasSuffix(target, "/.cache/huggingface/hub"):
		if !strings.Contains(source, "/.cache/huggingface") {
			l.note("A run mounts this machine's Hugging Face cache. To use %s instead, set HF_HOME or HF_HUB_CACHE.", source)
		}
	case !filepath.IsAbs(source) || !filepath.IsAbs(target) || strings.Contains(source+target, ","):
		l.Container.Options = append(l.Container.Options, "--volume="+volume)
	case slices.Contains(strings.Split(parts[2], ","), "ro"):
		l.Container.Mounts = append(l.Container.Mounts, filepath.Clean(source)+":"+target+":ro")
	default:
		l.Container.Mounts = append(l.Container.Mounts, filepath.Clean(source)+":"+target)
	}
}

// onHost returns where a path of the container is on this machine. Any other word is unchanged.
func (l *Launch) onHost(word string) string {
	found, longest := word, 0
	for _, mount := range l.Container.Mounts {
		parts := strings.Split(mount, ":")
		if rest, ok := strings.CutPrefix(word+"/", parts[1]+"/"); ok && len(parts[1]) > longest {
			found, longest = filepath.Join(parts[0], rest), len(parts[1])
		}
	}
	return found
}
