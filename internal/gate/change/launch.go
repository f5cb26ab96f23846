package change

import (
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Launch is what an item's launch file does at one point, in one form for
// scripts and for both kinds of recipe.
type Launch struct {
	// Item is nil for the lines that a change adds to a shared file.
	Item     *Item
	Settings []Setting
	// Commands are those of a script, or of a recipe's processes and helpers.
	Commands []shellscan.Command
	Assigned []shellscan.Variable
	// Resolved is set for an item that [Item.IsOwnRecipe].
	Resolved *recipe.Resolved

	point string // the name of the first point that it launches
}

// Find returns the settings of these names that can hold under a guard.
func (l *Launch) Find(when shellscan.Guard, names ...string) (found []Setting) {
	for _, s := range l.Settings {
		if s.Is(names...) && s.When.And(when).Possible() {
			found = append(found, s)
		}
	}
	return found
}

// First returns the first setting of these names, or the zero one.
func (l *Launch) First(names ...string) Setting {
	if found := l.Find(shellscan.Guard{}, names...); len(found) > 0 {
		return found[0]
	}
	return Setting{}
}

// Speculates returns the guard under which the launch turns speculation on.
func (l *Launch) Speculates() shellscan.Guard {
	g := shellscan.Never
	for _, s := range l.Settings {
		_, inConfig := s.Under("speculative-config")
		about := inConfig || s.Is("speculative-algorithm", "speculative-algo", "num-speculative-tokens")
		if about && (s.IsMapping || !s.Off()) && !s.IsEnv {
			g = g.Or(s.When)
		}
	}
	return g
}

// Locate returns at, if that is in a file. A word that a recipe has made is in none,
// and then the result is the first line of the launch file that holds needle.
func (l *Launch) Locate(at diag.Place, needle string) diag.Place {
	switch {
	case at.File != "":
		return at
	case l.Item == nil:
		return diag.Place{}
	case !l.Item.HasFile():
		return l.Item.LaunchPlace()
	}
	return l.Item.Side.Find(l.Item.File, 0, needle)
}

// CallPlace returns the line of the launch file that leads to a command, which may be in a helper.
func (l *Launch) CallPlace(c shellscan.Command) diag.Place {
	var needle string
	switch {
	case l.Item == nil || c.File.Name == l.Item.File && l.Item.HasFile():
		return c.Place()
	case c.Via != 0 && IsShell(l.Item.File):
		f, _ := l.Item.Side.script(l.Item.File) // it has been read
		return f.Place(c.Via)
	case c.File.Name != "":
		needle = path.Base(c.File.Name)
	case len(c.Words) > 1 && c.Words[0].Text == runHelper:
		needle = path.Base(c.Words[1].Text)
	case len(c.Words) > 0:
		needle = c.Words[0].Text
	default:
		return l.Item.LaunchPlace()
	}
	return l.Locate(diag.Place{}, needle)
}

// HelperText returns the contents of the item's helpers that a command names, if they
// have one of these extensions.
func (l *Launch) HelperText(c shellscan.Command, extensions ...string) string {
	if l.Item == nil || shellscan.OnlyMentions(c.Words) {
		return ""
	}
	var all strings.Builder
	for _, w := range c.Words {
		if !slices.Contains(extensions, path.Ext(w.Text)) {
			continue
		}
		for _, helper := range l.Item.Files() {
			if path.Base(helper) == path.Base(w.Text) {
				text, _ := l.Item.Side.Text(helper)
				all.WriteString(text)
			}
		}
	}
	return all.String()
}
