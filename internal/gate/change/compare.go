package change

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// SamePoint reports whether both sides have a point, and would launch and measure it alike.
func (c *Change) SamePoint(row matrix.Row, conc int) bool {
	oldRow, was := c.MergeBase.ownRow(row, conc)
	newRow, is := c.Head.ownRow(row, conc)
	if !was || !is {
		return false
	}
	before, errBefore := c.MergeBase.Resolve(oldRow, conc)
	after, errAfter := c.Head.Resolve(newRow, conc)
	return (errBefore == nil) == (errAfter == nil) && len(before.Launch.Diff(after.Launch)) == 0 && sameBesidesSettings(before, after)
}

// SamePoints is [Change.SamePoint] for every point of some items.
func (c *Change) SamePoints(items []*Item) bool {
	for _, item := range items {
		for _, row := range item.Rows {
			if slices.ContainsFunc(row.Conc, func(conc int) bool { return !c.SamePoint(row, conc) }) {
				return false
			}
		}
	}
	return true
}

// sameBesidesSettings compares what [model.Launch.Diff] does not: the load, the label,
// the endpoint and routes, and where each process runs.
func sameBesidesSettings(a, b recipe.Resolved) bool {
	fingerprint := func(r recipe.Resolved) (model.Fingerprint, error) {
		r.Launch.Processes = slices.Clone(r.Launch.Processes)
		for i := range r.Launch.Processes {
			p := &r.Launch.Processes[i]
			p.Command, p.Env, p.Options = nil, nil, nil
		}
		return model.NewFingerprint(r.Launch, r.Bench, r.Rates, r.Replay, r.Label)
	}
	x, errA := fingerprint(a)
	y, errB := fingerprint(b)
	return errA == nil && errB == nil && x == y
}

// Differences returns what differs for a config between the merge base and the head: the
// fields that label its curves, and the engine's settings at the points that both sides have.
// An empty value means that the setting is absent.
func (c *Change) Differences(config *Config) []FieldChange {
	if config.Old == nil {
		return nil
	}
	fields := config.ChangedFields()
	all := slices.Clone(fields)
	before, after := launchesByPoint(c.MergeBase.Items(config.Old)), launchesByPoint(c.Head.Items(config.Config))
	for _, point := range slices.Sorted(maps.Keys(before)) {
		if after[point] == nil {
			continue
		}
		for _, d := range before[point].comparable().Diff(after[point].comparable()) {
			found := describe(d)
			// A new image or model is listed once, under that word.
			isField := slices.ContainsFunc(fields, func(f FieldChange) bool { return f.From == found.From && f.To == found.To })
			if !isField && !slices.Contains(all, found) {
				all = append(all, found)
			}
		}
	}
	return all
}

func launchesByPoint(items []*Item) map[string]*Launch {
	all := map[string]*Launch{}
	for _, item := range items {
		for _, l := range item.Launches() {
			all[l.point] = l
		}
	}
	return all
}

func describe(d model.Difference) FieldChange {
	show := func(value string) string {
		if text, err := strconv.Unquote(value); err == nil && d.Kind == model.OptionSetting {
			return cmp.Or(text, value)
		}
		return value
	}
	return FieldChange{strings.TrimSpace(d.Role + " " + cmp.Or(d.Name, string(d.Kind))), show(d.Before), show(d.After)}
}

// comparable returns the engine's settings in the form that [model.Launch.Diff] takes.
// Where a script may give a setting several values, they are joined with "or".
func (l *Launch) comparable() model.Launch {
	if l.Resolved != nil {
		return *cmp.Or(l.Resolved.Launch.Summary(), &model.Launch{})
	}
	spelling := model.SpellingOf(l.Item.Framework)
	values := map[model.Setting][]string{}
	for _, s := range slices.Concat(l.Settings, l.shortFlags(spelling)) {
		if s.ForEngine && !s.IsMapping {
			values[s.modelSetting()] = append(values[s.modelSetting()], s.Value)
		}
	}
	process := model.Process{Env: map[string]string{}}
	for _, s := range slices.SortedFunc(maps.Keys(values), model.Setting.Compare) {
		value := strings.Join(slices.Compact(slices.Sorted(slices.Values(values[s]))), " or ")
		switch {
		case s.Kind == model.EnvSetting:
			process.Env[s.Name] = value
		case s.Kind == model.OptionSetting:
			process.Options = append(process.Options, ordered.Member{Key: s.Name, Value: value})
		case value == "true":
			process.Command = append(process.Command, s.Name)
		default:
			process.Command = append(process.Command, s.Name+"="+value)
		}
	}
	return model.Launch{Engine: l.Item.Framework, Processes: []model.Process{process}}
}

// modelSetting takes a key inside a mapping for an option, under its whole name.
func (s Setting) modelSetting() model.Setting {
	switch {
	case s.Name != Canonical(s.Written):
		return model.Setting{Kind: model.OptionSetting, Name: s.Name}
	case s.IsEnv:
		return model.Setting{Kind: model.EnvSetting, Name: s.Written}
	case model.IsFlag(s.Written):
		return model.Setting{Kind: model.FlagSetting, Name: s.Written}
	}
	return model.Setting{Kind: model.OptionSetting, Name: s.Written}
}

// shortFlags returns the flags such as -tp that the engine takes for a long one.
// [Launch.Settings] has only long flags.
func (l *Launch) shortFlags(spelling model.Spelling) []Setting {
	short := &Launch{Item: l.Item}
	for _, c := range l.Commands {
		for i, w := range c.Words {
			if long := spelling.Flag(w.Text); c.Watched && strings.HasPrefix(long, "--") && !strings.HasPrefix(w.Text, "--") {
				short.addFlag(Setting{ForEngine: true, When: w.When, At: w.Place()}.child(long), c.Words, i)
			}
		}
	}
	return short.Settings
}

// ReadsAlike reports whether two items' scripts run the same commands with the same
// settings, as when an edit is in another config's branch. Only conditions that reading
// cannot decide may still differ. This covers every command, and not only the engine's.
func ReadsAlike(a, b *Item) bool {
	return a.Unread() == nil && b.Unread() == nil && slices.Equal(a.actions(), b.actions())
}

func (it *Item) actions() (texts []string) {
	for _, l := range it.Launches() {
		for _, s := range l.Settings {
			texts = append(texts, s.String())
		}
		for _, c := range l.Commands {
			if !shellscan.OnlyMentions(c.Words) || len(c.Writes) > 0 {
				words := shellscan.Join(slices.Concat(c.Words, c.Input, c.Writes))
				texts = append(texts, shellscan.Show(words+l.HelperText(c, ".py", ".patch", ".diff")))
			}
		}
	}
	return texts
}
