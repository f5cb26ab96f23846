package recipe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

// flagQuery says how a preset's programs are asked for their flags.
type flagQuery struct {
	// help has the arguments that print the flags, for a worker and for the router.
	help map[string][]string
	// programs has the words that start each.
	programs map[string][]string
	// refusal matches the line in which the parser names the flags that it does not know.
	refusal *regexp.Regexp
	// removedIn gives the release that removed a flag which the preset passes to earlier ones.
	removedIn map[string]string
}

func (r *recipe) parseFlagQuery(node *yamlnode.Node) flagQuery {
	f := node.Fields()
	defer f.Done()
	a := flagQuery{help: map[string][]string{}, programs: map[string][]string{}, removedIn: map[string]string{}}
	for _, pair := range f.Get("removed-in").Pairs() {
		a.removedIn[pair.Key.Scalar()] = pair.Value.Scalar()
	}
	for role, command := range map[string][]template{model.RoleWorker: r.common.command, model.RoleRouter: r.roles[model.RoleRouter].command} {
		if words := f.Get(role).Strings(); len(words) > 0 {
			a.help[role], a.programs[role] = words, scope{}.texts(command)
		}
	}
	if pattern := f.Get("refusal").Text(); pattern != "" {
		a.refusal = regexp.MustCompile(`(?im)^.*(?:` + pattern + `).*$`) // embedded data, which every test of this package reads
	}
	return a
}

// A FlagCheck finds the flags of a process that its program does not know,
// without booting it.
//
// The program's help lists most of its flags, and is the same for every launch.
// It leaves out hidden flags and abbreviations, so a flag that it lacks is only
// in doubt. The program's own parser then decides, in a trial that cannot get
// past parsing because it ends with a flag that no engine has.
type FlagCheck struct {
	// Name is the program's, for messages.
	Name string
	// Help prints the program's flags.
	Help []string
	// Trial is the process with made-up addresses and secrets, and that last flag.
	Trial model.Process

	preset Preset
	flags  []string // of the process, as they are written
}

// trialFlag ends every trial.
const trialFlag = "--infersweep-only-checks-the-flags"

// FlagCheckOf returns the check of a process of the launch. There is none for a
// program other than the preset's, which might boot whatever it is asked.
func FlagCheckOf(l model.Launch, p model.Process) (FlagCheck, bool) {
	preset, _ := LookupPreset(l.Engine)
	role := model.RoleWorker
	if p.Role == model.RoleRouter {
		role = model.RoleRouter
	}
	program := preset.flagQuery.programs[role]
	if program == nil || len(p.Command) < len(program) || !slices.Equal(p.Command[1:len(program)], program[1:]) {
		return FlagCheck{}, false
	}
	if first := p.Command[0]; first != program[0] && (!path.IsAbs(first) || path.Base(first) != program[0]) {
		return FlagCheck{}, false
	}
	c := FlagCheck{preset: preset, Help: slices.Concat(p.Command[:len(program)], preset.flagQuery.help[role]), Trial: Filled(p, madeUpValues(p))}
	c.Name = program[len(program)-1]
	if len(program) == 2 { // a program and its subcommand
		c.Name = strings.Join(program, " ")
	}
	c.Trial.Command = append(c.Trial.Command, trialFlag)
	for _, word := range p.Command[len(program):] {
		if name, _, _ := strings.Cut(word, "="); model.IsFlag(name) && !strings.Contains(name, " ") {
			name, _, _ = strings.Cut(name, ".")
			c.flags = append(c.flags, name)
		}
	}
	return c, true
}

// RunsItsPreset reports whether the workers are the preset's own program, with nothing around it.
func RunsItsPreset(l model.Launch) bool {
	if len(l.Processes) == 0 {
		return false
	}
	_, direct := FlagCheckOf(l, l.Processes[0])
	return direct
}

// HasFlagCheck reports whether the launch's preset can ask its engine for its flags.
func HasFlagCheck(l model.Launch) bool {
	preset, _ := LookupPreset(l.Engine)
	return len(preset.flagQuery.programs) > 0
}

// madeUpValues gives each placeholder of a process a value of its kind.
func madeUpValues(p model.Process) map[string]string {
	const port = "18000"
	byName := map[string]string{LateHost: "127.0.0.1", LatePort: port, LateAuxPort: port, LateEventsPort: port, LateOptionsFile: "/dev/null"}
	texts := slices.Clone(p.Command)
	for _, value := range p.Env {
		texts = append(texts, value)
	}
	made := map[string]string{}
	for _, match := range placeholderPattern.FindAllString(strings.Join(texts, " "), -1) {
		name := match[2 : len(match)-1]
		made[name] = cmp.Or(byName[name[strings.LastIndexByte(name, '.')+1:]], "unused")
	}
	return made
}

var (
	colourPattern = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// optionLine matches a line of help that starts with a flag.
	optionLine = regexp.MustCompile(`(?m)^[ \t]{0,4}-.*$`)
	flagInText = regexp.MustCompile(`(?:^|[\s,/'"])(--?[A-Za-z][\w-]*)`)
)

func flagsIn(lines []string) (flags []string) {
	for _, line := range lines {
		for _, m := range flagInText.FindAllStringSubmatch(line, -1) {
			flags = append(flags, m[1])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(flags)))
}

// ListedFlags returns the flags that a program's help describes.
func ListedFlags(help string) []string {
	return flagsIn(optionLine.FindAllString(colourPattern.ReplaceAllString(help, ""), -1))
}

// Doubts returns the flags of the process that are not among those known.
func (c FlagCheck) Doubts(known []string) []string {
	return slices.DeleteFunc(slices.Clone(c.flags), func(flag string) bool { return slices.Contains(known, flag) })
}

// Judge returns an error if the output of the trial refuses any of the doubts.
// complete is set if the parser has seen all flags.
func (c FlagCheck) Judge(doubts, known []string, output string) (complete bool, err error) {
	const mostQuoted = 300
	lines := c.preset.flagQuery.refusal.FindAllString(colourPattern.ReplaceAllString(output, ""), -1)
	named := flagsIn(lines)
	var refused, fixes []string
	for _, flag := range doubts {
		// Some parsers name a flag with dashes where it was written with underscores.
		if !slices.Contains(named, flag) && !slices.Contains(named, strings.ReplaceAll(flag, "_", "-")) {
			continue
		}
		refused = append(refused, flag)
		if near, ok := diag.Nearest(flag, known); ok {
			fixes = append(fixes, fmt.Sprintf("did you mean %s? If not,", near))
		}
	}
	complete = slices.Contains(named, trialFlag)
	if refused == nil {
		return complete, nil
	}
	if release := c.preset.flagQuery.removedIn[refused[0]]; release != "" {
		fixes = []string{fmt.Sprintf("write engine-version: %s, from which on the preset does without it; or", release)}
	}
	said := secret.Hide(strings.TrimSpace(strings.ReplaceAll(lines[len(lines)-1], " "+trialFlag, "")))
	return complete, diag.WithFix(fmt.Errorf("%s does not take %s: it says \"%.*s\"", c.Name, strings.Join(refused, ", "), mostQuoted, said),
		"%s", strings.Join(append(fixes, "correct the flag, or list it under drop if the preset adds it"), " "))
}
