package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

func (r *launchBuilder) readEngine(words []string) error {
	d, words, err := r.findProgram(words)
	if err != nil {
		return err
	}
	f := &flags{dialect: d}
	f.preset, _ = recipe.LookupPreset(d.Engine)
	r.Engine = d.Engine
	plain, err := r.readFlags(f, words)
	if err != nil {
		return err
	}
	if err := r.readModel(f, plain); err != nil {
		return err
	}
	if err := r.checkSettings(f); err != nil {
		return err
	}
	if err := r.readSizes(f); err != nil {
		return err
	}
	r.readContext(f)
	r.readSpeculation(f)
	r.Quantization, _ = f.get(f.Quantization)
	if holdsSecret(r.Quantization) {
		return misplacedSecret(f.Quantization)
	}
	return r.keepArgs(f)
}

// readFlags gathers the flags of the command line and of the files that it names.
// It returns the plain words before them.
func (r *launchBuilder) readFlags(f *flags, words []string) (plain []string, err error) {
	if plain, f.groups, err = f.group(words); err != nil {
		return nil, err
	}
	if plain == nil && !f.has(f.Model...) { // a model that is named apart may stand anywhere among the flags
		for i, group := range f.groups {
			f.groups[i] = append(group[:1:1], slices.DeleteFunc(group[1:], func(word string) bool { return word == r.Model })...)
		}
	}
	if err := f.checkValues(); err != nil {
		return nil, err
	}
	if err := r.readConfig(f, words, plain != nil); err != nil {
		return nil, err
	}
	if err := r.readOptions(f); err != nil {
		return nil, err
	}
	err = f.checkValues()
	f.keepLast()
	return plain, err
}

func (r *launchBuilder) readModel(f *flags, plain []string) (err error) {
	named, flagged := f.get(f.Model...)
	if !flagged && plain != nil {
		named, plain = plain[0], plain[1:]
	}
	if len(plain) > 0 {
		what := diag.Count(len(plain), "word")
		if !holdsSecret(plain...) {
			what = strings.Join(plain, " ")
		}
		return diag.WithFix(fmt.Errorf("%s, before the first flag, cannot be placed", what), "write the server's own command, then the model, then its flags")
	}
	if r.Model == "" {
		if r.Model, err = r.placeModel(named); err != nil {
			return err
		}
	}
	if r.Model == "" || holdsSecret(r.Model) {
		return diag.WithFix(errors.New("it is not clear which model it serves"), "name it with --model")
	}
	return nil
}

// checkSettings refuses the flags and variables that no config can stand for, and notices a CPU build.
func (r *launchBuilder) checkSettings(f *flags) error {
	var settings []string
	for _, group := range f.groups {
		if !f.preset.TurnsOff(group[0]) {
			settings = append(settings, f.name(group)+"="+strings.Join(Values(group), " "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		settings = append(settings, name+"="+r.Env[name])
	}
	for _, setting := range settings {
		r.OnCPU = r.OnCPU || f.OnCPU != nil && f.OnCPU.MatchString(setting)
		for _, refused := range f.Refused {
			if name, _, _ := strings.Cut(setting, "="); refused.Pattern.MatchString(setting) {
				return diag.WithFix(fmt.Errorf("%s %s", name, refused.Why), "give a command for one whole server, without it; the recipe and the config can be extended afterwards")
			}
		}
	}
	return nil
}

// keepArgs passes on the flags that the config and the run do not stand for.
func (r *launchBuilder) keepArgs(f *flags) error {
	for _, group := range f.groups {
		switch flag := f.name(group); {
		case flag == f.OptionsFile || flag == f.ConfigFile || slices.Contains(f.Model, flag):
		case slices.Contains(f.Owned, flag):
			r.left = append(r.left, flag)
		default:
			if group = r.moveSecrets(group); group == nil {
				continue
			}
			placed, err := r.placeFiles(group)
			if err != nil {
				return err
			}
			r.Args = append(r.Args, placed)
		}
	}
	return nil
}

// readSizes follows upstream, whose tp counts the GPUs of data parallelism too.
func (r *launchBuilder) readSizes(f *flags) (err error) {
	const most = 1024
	size := func(name string) int {
		text, given := f.get(f.Sizes[name])
		n, parseErr := strconv.Atoi(text)
		if given && (parseErr != nil || n < 1 || n > most) {
			err = fmt.Errorf("%s is not a whole number from 1 to %d", f.Sizes[name], most)
		}
		return min(max(n, 1), most)
	}
	r.TP, r.PP, r.EP, r.DCPSize, r.PCPSize = size("tp"), size("pp"), size("ep"), size("dcp"), size("pcp")
	if backend, given := f.get(f.EPImplied); given && backend != "none" {
		r.EP = r.TP
	}
	dp := size("dp")
	r.DPAttention = f.has(f.DPAttnSwitch) && (dp > 1 || !f.DPAttnNeedsDP) || r.Options[f.DPAttnOption] == true
	if !r.DPAttention || f.DPAttnKeepsDP {
		r.TP *= dp
	}
	r.DPAttention = r.DPAttention || dp > 1 && f.DPAttnSwitch == "" || size("attention-dp") > 1
	if f.has(f.EPSwitch) {
		r.EP = r.TP * r.PCPSize
	}
	if size("nodes") > 1 {
		return diag.WithFix(errors.New("it is one of several nodes"), "leave those flags out, and then make the config a multi-node one")
	}
	r.readSplit(f)
	return err
}

// readSplit counts the GPUs of an engine that takes all that it sees.
func (r *launchBuilder) readSplit(f *flags) {
	mode, _ := f.get(f.Split.Mode)
	if f.Split.Mode == "" || mode == "none" {
		return
	}
	if list, given := f.get(f.Split.Lists...); given {
		r.seeDevices(list)
	}
	if mode == "" || mode == "layer" {
		r.PP = max(r.gpus, 1)
	} else {
		r.TP = max(r.gpus, 1)
	}
}

func (r *launchBuilder) readContext(f *flags) {
	text, _ := f.get(f.Context)
	r.Context = recipe.ParseLength(text)
	if f.Slots.Flag == "" || r.Context == 0 {
		return
	}
	text, _ = f.get(f.Slots.Flag)
	slots, _ := strconv.Atoi(text)
	if slots < 1 { // the engine's own choice, which the preset would replace
		f.groups = append(f.groups, []string{f.Slots.Flag, strconv.Itoa(f.Slots.Default)}, []string{f.Slots.Unified})
		f.keepLast()
	}
	if !f.has(f.Slots.Unified) {
		r.Context = max(1, r.Context/slots)
	}
}

func (r *launchBuilder) readSpeculation(f *flags) {
	var methods []string
	for _, flag := range f.Speculation {
		if method, given := f.get(flag); given && method != "0" && method != "none" {
			methods = append(methods, method)
		}
	}
	if option := r.Options[f.SpeculationOption]; option != nil {
		methods = append(methods, fmt.Sprint(option))
	}
	switch mtp := regexp.MustCompile("(?i)" + cmp.Or(f.MTP, "mtp")); {
	case methods == nil:
		r.SpecDecoding = "none"
	case slices.ContainsFunc(methods, mtp.MatchString) && !f.has(f.Draft...):
		r.SpecDecoding = "mtp"
	default:
		r.SpecDecoding = "draft_model"
	}
}
