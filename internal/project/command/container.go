package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// Options of "docker run" and "podman run", by what becomes of them. Any other
// is an error, since it is not even known whether it takes a value.
var (
	keptSwitches    = strings.Fields("--privileged --init --oom-kill-disable --no-healthcheck --no-hosts")
	managedSwitches = strings.Fields("--rm --detach --interactive --tty --publish-all --quiet --read-only --sig-proxy --replace --disable-content-trust")
	// managed options are set by a run, in its own way.
	managed = strings.Fields(`--name --ipc --publish --expose --restart --pull --hostname --label --label-file --cidfile --attach --detach-keys
		--health-cmd --health-interval --health-retries --health-start-period --health-start-interval --health-timeout --network-alias`)
	kept = strings.Fields(`--add-host --annotation --blkio-weight --cap-add --cap-drop --cgroup-parent --cgroupns --cgroups --cpu-period --cpu-quota
		--cpu-shares --cpus --cpuset-cpus --cpuset-mems --device --device-cgroup-rule --dns --dns-option --dns-search --group-add --hooks-dir --log-driver
		--log-opt --memory --memory-reservation --memory-swap --memory-swappiness --oom-score-adj --pid --pids-limit --platform --runtime --security-opt
		--stop-signal --stop-timeout --storage-opt --sysctl --tmpfs --ulimit --user --userns --uts --volume-driver --volumes-from
		--blkio-weight-device --cpu-rt-period --cpu-rt-runtime --device-read-bps --device-read-iops --device-write-bps --device-write-iops`)
	longNames = map[byte]string{
		'd': "--detach", 'i': "--interactive", 't': "--tty", 'P': "--publish-all", 'q': "--quiet", 'a': "--attach", 'c': "--cpu-shares",
		'e': "--env", 'h': "--hostname", 'l': "--label", 'm': "--memory", 'p': "--publish", 'u': "--user", 'v': "--volume", 'w': "--workdir",
	}
	gpuDevice = regexp.MustCompile(`^(/dev/(kfd|dri|nvidia)|(nvidia|amd)\.com/gpu)`)
	gpuList   = regexp.MustCompile(`device=([\w-]+(,(\d+|GPU-[\w-]+))*)`)
)

// readContainer takes the words after the runtime's name, and returns the command inside.
// outer holds the variables that the runtime itself is given.
func (r *launchBuilder) readContainer(runtime string, words []string, outer map[string]string) ([]string, error) {
	if len(words) > 0 && words[0] == "container" {
		words = words[1:]
	}
	if len(words) == 0 || words[0] != "run" {
		return nil, diag.WithFix(errors.New("it is not a `run` command"), "give the `%s run` that starts the server, with nothing between those two words", runtime)
	}
	for _, name := range slices.Sorted(maps.Keys(outer)) {
		if name == "DOCKER_HOST" || name == "DOCKER_CONTEXT" || name == "CONTAINER_HOST" {
			return nil, diag.WithFix(fmt.Errorf("%s sends the container to another engine", name), "leave it out, and run infersweep on the machine that has the GPUs")
		}
	}
	r.Container.Runtime = runtime
	options, words := splitOptions(words[1:])
	// A variable of --env wins over one of --env-file, wherever it stands.
	isFile := func(o option) bool { return o.name == "--env-file" }
	files := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return !isFile(o) })
	options = slices.Concat(files, slices.DeleteFunc(options, isFile))
	var entrypoint []string
	for _, o := range options {
		if o.name == "--entrypoint" {
			entrypoint, r.ownEntrypoint = strings.Fields(o.value), true
		} else if err := r.containerOption(o, func(name string) string { return cmp.Or(outer[name], r.with.Getenv(name)) }); err != nil {
			return nil, err
		}
	}
	if len(words) == 0 || holdsSecret(words[0]) {
		return nil, errors.New("it names no image")
	}
	r.Image = words[0]
	return append(entrypoint, words[1:]...), nil
}

// An option has its long name, and a value unless it is a switch.
type option struct{ name, value string }

func isSwitch(name string) bool {
	return slices.Contains(keptSwitches, name) || slices.Contains(managedSwitches, name)
}

// splitOptions returns the options that words start with, and the words after them.
func splitOptions(words []string) (options []option, rest []string) {
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' {
		word := words[0]
		words = words[1:]
		if word == "--" {
			break
		}
		name, value, joined := strings.Cut(word, "=")
		if word[1] != '-' { // as in -it, -dp 80:80 or -eNAME=VALUE
			letters := word[1:]
			for ; len(letters) > 1 && isSwitch(longNames[letters[0]]) && letters[1] != '='; letters = letters[1:] {
				options = append(options, option{name: longNames[letters[0]]})
			}
			name, value, joined = cmp.Or(longNames[letters[0]], "-"+letters[:1]), strings.TrimPrefix(letters[1:], "="), len(letters) > 1
		}
		if !joined && !isSwitch(name) && len(words) > 0 {
			words, value = words[1:], words[0]
		}
		options = append(options, option{name, value})
	}
	return options, words
}

func (r *launchBuilder) containerOption(o option, getenv func(string) string) error {
	switch c := &r.Container; {
	case o.name == "--env":
		return r.containerVariable(o.value, getenv)
	case o.name == "--env-file":
		return r.readEnvFile(o.value, getenv)
	case slices.Contains(managedSwitches, o.name):
	case slices.Contains(managed, o.name), o.name == "--device" && gpuDevice.MatchString(o.value), o.name == "--runtime" && o.value == "nvidia":
		r.left = append(r.left, o.name)
	case holdsSecret(o.value):
		return misplacedSecret(o.name)
	case o.name == "--gpus":
		r.left = append(r.left, o.name)
		r.readGPUs(o.value)
	case o.name == "--network" || o.name == "--net":
		r.left = append(r.left, o.name)
		if !slices.Contains([]string{"host", "bridge", "default"}, o.value) {
			return diag.WithFix(fmt.Errorf("%s %s cannot be kept, since a run uses the host's network", o.name, o.value), "leave it out, and give the addresses of any containers that the engine needs")
		}
	case o.name == "--workdir":
		r.workdir = o.value
	case o.name == "--volume":
		r.readVolume(o.value)
	case o.name == "--mount":
		r.readMount(o.value)
	case o.name == "--shm-size":
		c.ShmSize = o.value
	case slices.Contains(kept, o.name), slices.Contains(keptSwitches, o.name):
		c.Options = append(c.Options, strings.TrimSuffix(o.name+"="+o.value, "="))
	default:
		return diag.WithFix(fmt.Errorf("%s is not a known option of `%s run`", o.name, c.Runtime), "leave it out, and then add it to the pool's container-options")
	}
	return nil
}

func (r *launchBuilder) readGPUs(value string) {
	if m := gpuList.FindStringSubmatch(value); m != nil {
		r.seeDevices(m[1])
	} else if n, err := strconv.Atoi(strings.TrimPrefix(value, "count=")); err == nil && n > 0 {
		r.gpus = n
	}
}

// containerVariable reads NAME=VALUE, or a NAME whose value is the shell's.
func (r *launchBuilder) containerVariable(text string, getenv func(string) string) error {
	name, value, given := strings.Cut(text, "=")
	if !recipe.IsVariableName(name) {
		return diag.WithFix(errors.New("a variable of the container has no valid name"), "write it as NAME=VALUE")
	}
	if !given {
		value = getenv(name)
	}
	switch {
	case given || value != "":
		r.set(name, value)
	case secret.IsName(name):
		r.set(name, recipe.SecretReference(name))
	default:
		return notSet(name)
	}
	return nil
}

// readEnvFile reads Docker's format, in which quotes and spaces are part of a value.
func (r *launchBuilder) readEnvFile(name string, getenv func(string) string) error {
	text, err := r.readText(name)
	if err != nil {
		return fmt.Errorf("--env-file: %w", err)
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimLeft(line, " \t"); line == "" || line[0] == '#' {
			continue
		}
		if err := r.containerVariable(line, getenv); err != nil {
			return fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return nil
}

func (r *launchBuilder) readVolume(value string) {
	parts := append(strings.Split(value, ":"), "", "")
	r.mount(bind{parts[0], parts[1], slices.Contains(strings.Split(parts[2], ","), "ro")}, "--volume="+value)
}

func (r *launchBuilder) readMount(value string) {
	var b bind
	for field := range strings.SplitSeq(value, ",") {
		switch key, text, _ := strings.Cut(field, "="); key {
		case "source", "src":
			b.source = text
		case "target", "destination", "dst":
			b.target = text
		case "readonly", "ro":
			b.readOnly = text != "false" && text != "0"
		}
	}
	r.mount(b, "--mount="+value)
}

// mount keeps what is no plain bind, such as a named volume, as the option that gave it.
func (r *launchBuilder) mount(b bind, written string) {
	if strings.HasPrefix(b.source, ".") {
		b.source, _ = filepath.Abs(b.source) // without a working folder, it is kept as an option
	}
	b.source, b.target = filepath.Clean(b.source), filepath.Clean(b.target)
	if !filepath.IsAbs(b.source) || !filepath.IsAbs(b.target) || strings.ContainsAny(b.source+b.target, ",:") {
		r.Container.Options = append(r.Container.Options, written)
		return
	}
	r.binds = append(r.binds, b)
	variable := "HF_HOME"
	switch {
	case strings.HasSuffix(b.target, "/.cache/huggingface/hub"):
		variable = "HF_HUB_CACHE"
	case !strings.HasSuffix(b.target, "/.cache/huggingface"):
		r.keep(b)
		return
	}
	if !strings.Contains(b.source, "/.cache/huggingface") {
		r.note("A run uses the Hugging Face cache of your shell. To keep the command's, export %s=%s.", variable, b.source)
	}
}
