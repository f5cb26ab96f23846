package project

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/project/command"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A recipeWriter writes the recipe that makes a preset launch the same thing as a command.
type recipeWriter struct {
	*command.Launch
	preset recipe.Preset
	row    matrix.Row
	book   *recipe.Book
}

// readFrom gives the options the engine and model of their command. It returns nil if they have none.
func (o *InitOptions) readFrom() (*command.Launch, error) {
	if o.From == "" {
		return nil, nil
	}
	l, err := command.Read(textfile.Text(o.From), command.OnThisMachine(o.Model, len(o.Machine.Devices)))
	if err != nil {
		return nil, fmt.Errorf("read the command: %w", err)
	}
	o.Engines, o.Model = []string{l.Engine}, l.Model
	return l, nil
}

// addFromCommand makes the one config of a command.
func (s *starter) addFromCommand(ctx context.Context, l *command.Launch, preset recipe.Preset) error {
	config := s.workload(preset, s.place.mayUseCPU(preset) || l.OnCPU)
	config.Precision = precisionOf("-" + l.Quantization)
	c := s.add(config)
	s.Container, s.Pool, c.Items = l.Container.Runtime, poolFields(l.Container), []string{searchItem(l)}
	c.Image = cmp.Or(l.Image, container.NoImage)
	if err := s.fitContext(c, l.Context, 1, "The command allows"); err != nil {
		return err
	}
	if l.Context == 0 {
		if err := s.fitModel(c); err != nil {
			return err
		}
	}
	if c.Runner == cpuRunner && preset.GPUs == recipe.GPUsRequired {
		s.OneDevice = cpuRunner
	} else {
		s.noteNoGPU(preset)
	}
	if !s.place.canRun() { // a cluster runs the image itself
		s.Container, s.Pool = "", ""
	}
	if s.Container != "" {
		s.noteRuntime(s.place.tryRuntime(ctx, s.Container))
	}
	a := recipeWriter{Launch: l, preset: preset, book: recipe.Load(os.DirFS("."), &diag.List{}), row: matrix.Row{
		Key: c.Key, Config: &catalog.Config{}, Scenario: catalog.Fixed, Model: s.Model, Framework: c.Framework,
		Setup: catalog.Setup{Sizes: l.Sizes, SpecDecoding: l.SpecDecoding}, ISL: c.ISL, OSL: c.OSL, MaxModelLen: c.ISL + c.OSL,
	}}
	text, added := a.recipe(c.ConcEnd)
	_, faults := a.resolve(a.row, text, c.ConcEnd)
	for _, f := range faults {
		if f.Severity == diag.Error {
			return diag.WithFix(fmt.Errorf("the command makes no sound recipe: %s", f.Message), "leave that part out, and add it to the recipe afterwards")
		}
	}
	c.Recipe = text
	s.notes = append(s.notes, l.Notes...)
	if added != nil {
		s.note("For benchmarks, the %s preset adds %s. The recipe's drop leaves one out.", l.Engine, strings.Join(added, " "))
	}
	if need, gpus := l.WorkerGPUs(), len(s.options.Machine.Devices); gpus > 0 && need > gpus {
		s.note("The command takes %d GPUs, and this machine has %d.", need, gpus)
	}
	return nil
}

func searchItem(l *command.Launch) string {
	fields := []string{fmt.Sprint("tp: ", l.TP)}
	for _, f := range []struct {
		name           string
		value, neutral any
	}{{"pp", l.PP, 1}, {"ep", l.EP, 1}, {"dcp-size", l.DCPSize, 1}, {"pcp-size", l.PCPSize, 1}, {"dp-attn", l.DPAttention, false}, {"spec-decoding", l.SpecDecoding, "none"}} {
		if f.value != f.neutral {
			fields = append(fields, fmt.Sprint(f.name, ": ", f.value))
		}
	}
	return strings.Join(fields, ", ")
}

func poolFields(c container.Settings) (text string) {
	if c.Mounts != nil {
		text += ", mounts: " + flowList(c.Mounts, quote)
	}
	if c.ShmSize != "" {
		text += ", shm-size: " + quote(c.ShmSize)
	}
	if c.Options != nil {
		text += ", container-options: " + flowList(c.Options, quote)
	}
	return text
}

func flowList(words []string, write func(string) string) string {
	var items []string
	for _, word := range words {
		items = append(items, write(word))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

var plainArgument = regexp.MustCompile(`^(--?[A-Za-z][\w.-]*(=[\w./-]+)?|(0|[1-9]\d{0,14})(\.\d*[1-9])?)$`)

// recipeWord writes text so that a recipe gives it to the engine as it is.
func recipeWord(text string) string {
	if plainArgument.MatchString(text) {
		return text
	}
	if text = recipe.Literal(text); strings.Contains(text, `"`) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'" // JSON stays legible
	}
	return quote(text)
}

func (a recipeWriter) resolve(row matrix.Row, text string, conc int) (model.Process, diag.List) {
	var faults diag.List
	book := a.book.With(row.Key, []byte(text), &faults)
	r, _ := book.Resolve(recipe.Target{Row: row, Conc: conc, MaxConc: conc}, &faults)
	return append(r.Launch.Processes, model.Process{})[0], faults
}

// presetFlags returns the flags that follow the preset's program for a row, each
// as it is written and with its values.
func (a recipeWriter) presetFlags(row matrix.Row, conc int) map[string][]string {
	p, _ := a.resolve(row, "{command: [program], engine: "+a.Engine+"}", conc)
	flags, flag := map[string][]string{}, ""
	for _, word := range p.Command {
		if name := a.preset.Flag(word); name != "" {
			flag, flags[name] = name, nil
		}
		flags[flag] = append(flags[flag], word)
	}
	return flags
}

// recipe leaves to the preset the flags that follow the row's sizes, where it gives
// them alike, so that those can be varied. It also returns the flags that the preset adds.
func (a recipeWriter) recipe(conc int) (text string, added []string) {
	plain := a.row
	plain.Setup = catalog.Setup{Sizes: catalog.Sizes{Parallelism: model.Parallelism{TP: 1, EP: 1}.Explicit()}, SpecDecoding: "none"}
	doubled := a.row
	doubled.TP, doubled.EP = 2*a.TP, 2*a.EP
	sized, unsized, larger := a.presetFlags(a.row, conc), a.presetFlags(plain, conc), a.presetFlags(doubled, conc)
	follows := func(flag string) bool {
		_, always := unsized[flag]
		return !always || !slices.Equal(sized[flag], unsized[flag]) || !slices.Equal(sized[flag], larger[flag])
	}
	var args, dropped []string
	given := map[string]bool{}
	for _, group := range a.Args {
		flag := a.preset.Flag(group[0])
		given[flag] = true
		own, has := sized[flag]
		if has && follows(flag) && slices.Equal(command.Values(own), command.Values(group)) && a.preset.TurnsOff(own[0]) == a.preset.TurnsOff(group[0]) {
			continue
		}
		if len(group) == 1 {
			args = append(args, recipeWord(group[0]))
		} else {
			args = append(args, flowList(group, recipeWord))
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(sized)) {
		_, always := unsized[flag]
		switch value := strings.Join(command.Values(sized[flag]), " "); {
		case given[flag] || flag == "":
		case !always:
			dropped = append(dropped, flag)
		case !strings.Contains(value, "${") && value != a.row.Model:
			added = append(added, sized[flag][0])
		}
	}
	text = "engine: " + a.Engine + "\n"
	if bare, _ := a.resolve(a.row, text, conc); !slices.Equal(bare.Command[:min(len(bare.Command), len(a.Program))], a.Program) {
		text += "command: " + flowList(a.Program, recipeWord) + "\n"
	}
	text += a.sections(args, dropped)
	return text + a.handles(text, conc), added
}

func (a recipeWriter) sections(args, dropped []string) (text string) {
	if len(a.Env) > 0 {
		text += "env:\n"
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		text += fmt.Sprintf("  %s: %s\n", recipeWord(name), recipeWord(a.Env[name]))
	}
	if a.Secrets != nil {
		text += "secrets: " + flowList(a.Secrets, quote) + "\n"
	}
	if args == nil {
		text += "args: []\n"
	} else {
		text += "args:\n  - " + strings.Join(args, "\n  - ") + "\n"
	}
	if dropped != nil {
		text += "drop: " + flowList(dropped, recipeWord) + "\n"
	}
	if a.Options != nil {
		data, _ := json.MarshalIndent(a.Options, "  ", "  ") // package command has tried it
		text += "options: " + recipe.Literal(string(data)) + "\n"
	}
	return text
}

// handles lists the row's settings that the command's own flags carry out.
func (a recipeWriter) handles(text string, conc int) string {
	var names []string
	_, faults := a.resolve(a.row, text, conc)
	for _, name := range []string{"tp", "pp", "ep", "dcp-size", "pcp-size", "dp-attn", "spec-decoding"} {
		if slices.ContainsFunc(faults, func(f diag.Fault) bool {
			return f.Rule == "unused-setting" && strings.Contains(f.Message, " has "+name+": ")
		}) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return "# The flags above fix these settings, so change them together with the config's.\nhandles: " + flowList(names, quote) + "\n"
}
