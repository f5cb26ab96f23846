package command

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

//go:embed dialects.yaml
var dialectsFile []byte

// A dialect is one entry of dialects.yaml.
type dialect struct {
	Engine               string
	Programs, Renamed    []string
	Images               map[string]string
	Model, Owned         []string
	Sizes                map[string][]string
	Context              string
	Speculation, Draft   []string
	MTP                  string
	UnderscoresAreDashes bool   `yaml:"underscores-are-dashes"`
	EPSwitch             string `yaml:"ep-switch"`
	DPAttnSwitch         string `yaml:"dp-attn-switch"`
	OptionsFile          string `yaml:"options-file"`
	DPAttnOption         string `yaml:"dp-attn-option"`
	SpeculationOption    string `yaml:"speculation-option"`
}

var dialects = sync.OnceValue(func() (all []dialect) {
	if err := yaml.Unmarshal(dialectsFile, &all); err != nil {
		panic(err) // embedded data, which every test of this package reads
	}
	return all
})

// Installed returns what shows that an engine is installed: a program, or else a package of Python.
func Installed(engine string) (program, module string) {
	for _, d := range dialects() {
		if d.Engine != engine || d.Programs == nil {
			continue
		}
		word := strings.Fields(d.Programs[0])[0]
		if module, _, dotted := strings.Cut(word, "."); dotted {
			return "", module
		}
		return word, ""
	}
	return "", ""
}

// findProgram returns the dialect of a command, and the words after its program.
func (l *Launch) findProgram(words []string) (dialect, []string, error) {
	for end := 1; end <= len(words); end++ {
		for _, d := range dialects() {
			for i, program := range slices.Concat(d.Programs, d.Renamed) {
				want := strings.Fields(program)
				if len(words[end-1:]) < len(want) || path.Base(words[end-1]) != want[0] || !slices.Equal(words[end:end-1+len(want)], want[1:]) {
					continue
				}
				if end += len(want) - 1; i < len(d.Programs) {
					l.Program = words[:end]
				}
				return d, words[end:], nil
			}
		}
	}
	for _, d := range dialects() {
		for part, entrypoint := range d.Images {
			if strings.Contains(l.Image, part) {
				l.Program = strings.Fields(entrypoint)
				return d, words, nil
			}
		}
	}
	return dialect{}, nil, diag.WithFix(errors.New("it starts no engine that has a preset"),
		"write out the server's own command, after the image if it has one; the presets are %s, and a recipe's engine may be any other command", strings.Join(recipe.Engines(), ", "))
}

// flags is the arguments of an engine, each flag with its values.
type flags struct {
	dialect
	preset recipe.Preset
	groups [][]string
}

func (f *flags) read(words []string) (plain []string) {
	for _, word := range words {
		switch name, value, joined := strings.Cut(word, "="); {
		case f.preset.Flag(word) == "" && f.groups == nil:
			plain = append(plain, word)
		case f.preset.Flag(word) == "":
			f.groups[len(f.groups)-1] = append(f.groups[len(f.groups)-1], word)
		case joined:
			f.groups = append(f.groups, []string{f.spell(name) + "=" + value})
		default:
			f.groups = append(f.groups, []string{f.spell(name)})
		}
	}
	return plain
}

// spell writes a flag so that its preset knows it.
func (f *flags) spell(name string) string {
	if head, key, dotted := strings.Cut(name, "."); f.UnderscoresAreDashes {
		if name = strings.ReplaceAll(head, "_", "-"); dotted {
			name += "." + key
		}
	}
	for _, names := range f.Sizes {
		if slices.Contains(names[1:], name) {
			return names[0]
		}
	}
	return name
}

// Values returns what follows the flag of a group, however it is attached.
func Values(group []string) []string {
	if _, value, joined := strings.Cut(group[0], "="); joined {
		return append([]string{value}, group[1:]...)
	}
	return group[1:]
}

// get returns the first value of the last of these flags.
func (f *flags) get(names ...string) (value string, given bool) {
	for _, group := range f.groups {
		if slices.Contains(names, f.preset.Flag(group[0])) {
			value, given = append(slices.Clone(Values(group)), "")[0], true
		}
	}
	return value, given
}

func (f *flags) has(names ...string) bool {
	_, given := f.get(names...)
	return given
}

func (l *Launch) readEngine(words []string) error {
	d, words, err := l.findProgram(words)
	if err != nil {
		return err
	} else if slices.ContainsFunc(l.Program, holdsSecret) {
		return diag.WithFix(errors.New("a secret stands before the engine's arguments"), "leave it out")
	}
	f := flags{dialect: d}
	f.preset, _ = recipe.LookupPreset(d.Engine)
	plain := f.read(words)
	named, flagged := f.get(d.Model...)
	if !flagged && plain != nil {
		named, plain = plain[0], plain[1:]
	}
	if l.Engine, l.Model = d.Engine, cmp.Or(l.Model, l.onHost(named)); l.Model == "" || holdsSecret(l.Model) {
		return diag.WithFix(errors.New("it is not clear which model it serves"), "name it with --model")
	} else if len(plain) > 0 {
		return diag.WithFix(fmt.Errorf("%s before the first flag cannot be placed", diag.Count(len(plain), "word")), "write out the server's own command, then the model, then its flags")
	}
	if err := cmp.Or(l.readOptions(&f), l.readSizes(&f)); err != nil {
		return err
	}
	l.readSpeculation(&f)
	for _, group := range f.groups {
		if named == "" { // then it may stand anywhere among the flags
			group = slices.DeleteFunc(group, func(word string) bool { return word == l.Model })
		}
		if len(group) == 0 {
			continue
		}
		switch flag := f.preset.Flag(group[0]); {
		case flag == d.OptionsFile || slices.Contains(d.Model, flag) || slices.Contains(d.Owned, flag):
		case slices.ContainsFunc(group, holdsSecret) || recipe.LooksSecret(flag) && len(Values(group)) > 0:
			l.note("Left out: %s, which looks like a secret. The recipe's secrets can pass a variable instead.", flag)
		default:
			l.Args = append(l.Args, group)
		}
	}
	return nil
}

func (l *Launch) readOptions(f *flags) error {
	name, given := f.get(f.OptionsFile)
	if !given {
		return nil
	} else if holdsSecret(name) {
		return fmt.Errorf("the value of %s holds a secret", f.OptionsFile)
	}
	name = l.onHost(name)
	file, err := os.Open(name)
	if err != nil {
		return diag.WithFix(fmt.Errorf("read the file of %s: %w", f.OptionsFile, err), "give its path on this machine")
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		err = fmt.Errorf("it is larger than %d KiB", MaxSize>>10)
	} else if err == nil {
		err = yaml.Unmarshal(data, &l.Options)
	}
	if err == nil {
		_, err = json.Marshal(l.Options)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

// readSizes follows upstream, whose tp counts the GPUs of data parallelism too.
func (l *Launch) readSizes(f *flags) (err error) {
	const most = 1024
	size := func(name string) int {
		text, given := f.get(f.Sizes[name]...)
		n, parseErr := strconv.Atoi(text)
		if given && (parseErr != nil || n < 1 || n > most) {
			err = fmt.Errorf("%s is not a whole number from 1 to %d", f.Sizes[name][0], most)
		}
		return min(max(n, 1), most)
	}
	l.TP, l.PP, l.EP, l.DCPSize, l.PCPSize = size("tp"), size("pp"), size("ep"), size("dcp"), size("pcp")
	dp := size("dp")
	if l.DPAttn = f.has(f.DPAttnSwitch) || l.Options[f.DPAttnOption] == true; !l.DPAttn {
		l.TP, l.DPAttn = l.TP*dp, dp > 1 && f.DPAttnSwitch == ""
	}
	if slices.ContainsFunc(f.groups, func(group []string) bool { return f.EPSwitch != "" && group[0] == f.EPSwitch || group[0] == "-ep" }) {
		l.EP = l.TP * l.PCPSize
	}
	if size("nodes") > 1 {
		return diag.WithFix(errors.New("it is one of several nodes"), "leave those flags out, and then make the config a multi-node one")
	}
	text, _ := f.get(f.Context)
	l.Context, _ = strconv.Atoi(text) // "32k" and "auto" leave it open
	return err
}

func (l *Launch) readSpeculation(f *flags) {
	method, given := f.get(f.Speculation...)
	if option := l.Options[f.SpeculationOption]; option != nil {
		method, given = fmt.Sprint(option), true
	}
	switch {
	case !given || method == "0" || method == "none":
		l.SpecDecoding = "none"
	case regexp.MustCompile("(?i)"+cmp.Or(f.MTP, "mtp")).MatchString(method) && !f.has(f.Draft...):
		l.SpecDecoding = "mtp"
	default:
		l.SpecDecoding = "draft_model"
	}
}
