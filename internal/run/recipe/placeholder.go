package recipe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// The names of placeholders. One about another process has that process's name
// and a dot before it: ${prefill0.port}.
const (
	LateHost        = "host"
	LatePort        = "port"
	LateAuxPort     = "aux_port"
	LateEventsPort  = "events_port"
	LateScratchDir  = "scratch_dir"
	LateOptionsFile = "options_file"
	LateSelf        = "infersweep"
)

func placeholder(process, name string) string {
	if process != "" {
		name = process + "." + name
	}
	return "${" + name + "}"
}

// Filled returns a process with [Fill] applied to its command and environment.
func Filled(p model.Process, values map[string]string) model.Process {
	p.Command, p.Env = slices.Clone(p.Command), maps.Clone(p.Env)
	for i, word := range p.Command {
		p.Command[i] = Fill(word, values)
	}
	for name, value := range p.Env {
		p.Env[name] = Fill(value, values)
	}
	return p
}

// UsesScratchDir reports whether a process names the folder that its job's processes share.
func UsesScratchDir(p model.Process) bool {
	return strings.Contains(fmt.Sprint(p.Command, p.Env, p.Options), placeholder("", LateScratchDir))
}

var placeholderPattern = regexp.MustCompile(`\$\{[\w.-]+\}`)

// Fill replaces the placeholders in text that values has, and leaves other text alone.
func Fill(text string, values map[string]string) string {
	return placeholderPattern.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := values[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}
