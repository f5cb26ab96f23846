package command

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

var (
	// launchers start a program on this machine with its words unchanged. Any
	// other might add flags, or start it elsewhere.
	launchers = regexp.MustCompile(`^(numactl|taskset|nice|ionice|chrt|stdbuf|prlimit|mpirun|mpiexec|trtllm-llmapi-launch|uv|uvx|poetry|pixi|conda|mamba|micromamba|python[\d.]*)$`)
	python    = regexp.MustCompile(`^python[\d.]*$`)
)

// findProgram returns the dialect of a command, and the words after its program.
func (r *launchBuilder) findProgram(words []string) (dialect, []string, error) {
	for start := 0; start < len(words) && !strings.HasPrefix(words[0], "-"); start++ {
		d, length, renamed := programAt(words[start:])
		if length == 0 {
			continue
		}
		if start > 0 && !launchers.MatchString(path.Base(words[0])) {
			return d, nil, diag.WithFix(fmt.Errorf("%s stands before the engine, and what it does is not known", words[0]),
				"give the server's own command; then put what must start it into the recipe's command, or the machine into a pool")
		}
		if r.Program = words[:start+length]; holdsSecret(r.Program...) {
			return d, nil, misplacedSecret("a word before the engine's arguments")
		}
		if renamed {
			r.Program = usualProgram(d, words[:start])
		}
		return d, words[start+length:], nil
	}
	for _, d := range dialects() {
		for part, entrypoint := range d.Images {
			if strings.Contains(r.Image, part) && !r.ownEntrypoint {
				r.Program = strings.Fields(entrypoint)
				return d, words, nil
			}
		}
	}
	if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "dynamo.") }) {
		return dialect{}, nil, diag.WithFix(errors.New("this is one of Dynamo's processes, and not a whole deployment"),
			"start from --engine dynamo-sglang, dynamo-vllm or dynamo-trt, and put the worker's own flags into the recipe's args")
	}
	err := errors.New("it starts no engine that has a preset")
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		err = fmt.Errorf("%s is no engine that has a preset", words[0])
	}
	return dialect{}, nil, diag.WithFix(err,
		"write out the server's own command, after the image if it has one; the presets are %s, and a recipe's engine may be any other command", strings.Join(recipe.Engines(), ", "))
}

// programAt returns the engine that words start with and how many words name it, or 0 words.
func programAt(words []string) (_ dialect, length int, renamed bool) {
	for _, d := range dialects() {
		for i, program := range slices.Concat(d.Programs, d.Renamed) {
			want := strings.Fields(program)
			if len(words) >= len(want) && path.Base(words[0]) == want[0] && slices.Equal(words[1:len(want)], want[1:]) {
				return d, len(want), i >= len(d.Programs)
			}
		}
	}
	return dialect{}, 0, false
}

// usualProgram replaces `python -m MODULE` with the engine's program of the same
// installation. before holds the words before the module.
func usualProgram(d dialect, before []string) []string {
	if d.Programs == nil {
		return nil
	}
	program := strings.Fields(d.Programs[0])
	if i := slices.IndexFunc(before, func(word string) bool { return python.MatchString(path.Base(word)) }); i >= 0 {
		folder, _ := path.Split(before[i])
		if folder != "/usr/bin/" { // the system's Python has its scripts elsewhere
			program[0] = folder + program[0]
		}
		before = before[:i]
	}
	return slices.Concat(before, program)
}
