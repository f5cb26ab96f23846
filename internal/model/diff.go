package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A SettingKind is a part of a process's launch.
type SettingKind string

// The kinds of setting. The program is the words that are no flag's.
const (
	ProgramSetting SettingKind = "program"
	FlagSetting    SettingKind = "flag"
	EnvSetting     SettingKind = "env"
	OptionSetting  SettingKind = "option"
)

// A Setting is one part of the launch of a role's processes. A flag has its usual name.
type Setting struct {
	Role string
	Kind SettingKind
	Name string
}

// String names the setting as comparisons do: "prefill arg --max-num-seqs".
func (s Setting) String() string {
	kind := string(s.Kind)
	if s.Kind == FlagSetting {
		kind = "arg"
	}
	return strings.TrimSpace(s.Role + " " + kind + " " + s.Name)
}

// Compare orders settings by role, kind and name.
func (s Setting) Compare(other Setting) int {
	return cmp.Or(cmp.Compare(s.Role, other.Role), cmp.Compare(s.Kind, other.Kind), cmp.Compare(s.Name, other.Name))
}

// incidental reports whether the setting changes no figure: a port, an address or a
// device that is chosen afresh for each boot, or the name that upstream's script gets
// for its row.
func (s Setting) incidental() bool {
	name := strings.ToLower(s.Name)
	endsWith := func(end string) bool { return strings.HasSuffix(name, end) }
	return slices.Contains([]string{"port", "--listen", "--host", "--http-host", "sglang_host_ip", "etcd_endpoints", "recipe_fingerprint"}, name) ||
		slices.ContainsFunc([]string{"-port", "_port", "_visible_devices", "-client-urls", "-peer-urls"}, endsWith) ||
		strings.HasPrefix(name, "dyn_") && endsWith("_host")
}

// A Difference is a setting that two launches do not share. An empty side means that it is not set.
type Difference struct {
	Setting
	Before, After string
}

// Diff returns the settings in which another launch differs from l, in order. This
// is the one rule for whether two launches are the same: the spelling and order of
// flags, ports and devices make no difference. Where a role has several processes,
// the values are those of the first one that differs.
func (l Launch) Diff(other Launch) []Difference {
	l.Processes, other.Processes = l.compared(), other.compared()
	before, after := l.settingsByProcess(), other.settingsByProcess()
	var all []Difference
	for _, p := range slices.Concat(other.Processes, l.Processes) {
		was, is := before[p.Name()], after[p.Name()]
		for _, s := range slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is)) {
			if was[s] != is[s] && !slices.ContainsFunc(all, func(d Difference) bool { return d.Setting == s }) {
				all = append(all, Difference{s, was[s], is[s]})
			}
		}
	}
	slices.SortFunc(all, func(a, b Difference) int { return a.Compare(b.Setting) })
	return all
}

// compared returns the processes. A recipe of srt-slurm counts as one, whose options are the recipe.
func (l Launch) compared() []Process {
	if l.SRT == nil {
		return l.Processes
	}
	p := Process{Role: RoleWorker, Options: l.SRT.Recipe}
	if l.SRT.SetupScript != "" {
		p.Command = []string{"--setup-script", l.SRT.SetupScript}
	}
	return []Process{p}
}

func (l Launch) settingsByProcess() map[string]map[Setting]string {
	all := map[string]map[Setting]string{}
	for _, p := range l.Processes {
		all[p.Name()] = p.settings(SpellingOf(l.Engine))
	}
	return all
}

// settings returns the value of each setting. None is empty.
func (p Process) settings(spelling Spelling) map[Setting]string {
	all := map[Setting]string{}
	for _, g := range spelling.Groups(p.Command) {
		if g.Flag == "" {
			all[Setting{p.Role, ProgramSetting, ""}] = strings.Join(g.Words, " ")
			continue
		}
		values := FlagValues(g.Words)
		switch {
		case spelling.TurnsOff(g.Words[0]) && !strings.Contains(g.Words[0], "="):
			values = []string{"off"}
		case len(values) == 0:
			values = []string{"set"}
		}
		s := Setting{p.Role, FlagSetting, g.Flag}
		if s.incidental() && len(values) > 1 { // what follows a port is the program's own argument
			all[Setting{p.Role, ProgramSetting, ""}] += " " + strings.Join(values[1:], " ")
		}
		all[s] = strings.TrimPrefix(all[s]+" "+cmp.Or(strings.Join(values, " "), `""`), " ")
	}
	for name, value := range p.Env {
		all[Setting{p.Role, EnvSetting, name}] = cmp.Or(value, `""`)
	}
	for _, m := range p.Options {
		value, _ := ordered.Marshal(ordered.Sorted(m.Value)) // it was read from JSON or YAML
		all[Setting{p.Role, OptionSetting, m.Key}] = string(value)
	}
	maps.DeleteFunc(all, func(s Setting, _ string) bool { return s.incidental() })
	return all
}

// A FlagGroup is a flag with the words that follow it or, with no flag, the words
// before the first.
type FlagGroup struct {
	// Flag is the usual name. Words start with the flag as it was written.
	Flag  string
	Words []string
}

// Groups splits a command at its flags.
func (s Spelling) Groups(command []string) []FlagGroup {
	all := []FlagGroup{{}}
	for _, word := range command {
		if flag := s.Flag(word); flag != "" {
			all = append(all, FlagGroup{Flag: flag})
		}
		last := &all[len(all)-1]
		last.Words = append(last.Words, word)
	}
	return all
}
