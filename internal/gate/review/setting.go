package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

// A setting is one flag, variable or key that a launch gives an engine.
type setting struct {
	// name is in lower case with dashes, and has a dot before each key of a
	// mapping, however that was written. shown is its last part as written.
	name, shown string
	// value is raw with a mark for each unknown part.
	value, raw string
	at         diag.Place
	when       shellscan.Guard
	// mapping is set where the value was read as one, whose keys are settings too.
	mapping bool
	env     bool
	// engine is unset for what a script gives other programs than the engine.
	engine bool
}

func canonical(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"))
}

// is reports whether the setting's name is one of these, or ends in one.
func (s setting) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		rest, ok := strings.CutSuffix(s.name, name)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}

// under returns the rest of the name after a part of it.
func (s setting) under(part string) (rest string, ok bool) {
	_, rest, ok = strings.Cut("."+s.name+".", "."+part+".")
	return strings.TrimSuffix(rest, "."), ok
}

func (s setting) ofPrefill() bool {
	_, role := s.under("prefill")
	_, env := s.under("prefill-environment")
	return role || env
}

func (s setting) off() bool {
	return slices.Contains([]string{"", "0", "false", "none", "null", "no", "off", "disabled"}, strings.ToLower(s.value))
}

func (s setting) String() string {
	switch {
	case s.env:
		return s.shown + "=" + s.value
	case !strings.HasPrefix(s.shown, "-"):
		return s.shown + ": " + s.value
	case s.value == "true":
		return s.shown
	}
	return s.shown + " " + s.value
}

func (s setting) child(key string) setting {
	s.name, s.shown, s.mapping, s.env = strings.TrimPrefix(s.name+"."+canonical(key), "."), key, false, false
	return s
}

// find returns the settings of these names that can hold under a guard.
func (p *launch) find(when shellscan.Guard, names ...string) (found []setting) {
	for _, s := range p.settings {
		if s.is(names...) && s.when.And(when).Possible() {
			found = append(found, s)
		}
	}
	return found
}

// value returns the first setting of a name, or the zero one.
func (p *launch) value(names ...string) setting {
	if found := p.find(shellscan.Guard{}, names...); len(found) > 0 {
		return found[0]
	}
	return setting{}
}

// speculates returns the guard under which the launch turns speculation on.
func (p *launch) speculates() shellscan.Guard {
	g := shellscan.Never
	for _, s := range p.settings {
		_, config := s.under("speculative-config")
		if (config || s.is("speculative-algorithm", "speculative-algo", "num-speculative-tokens")) && (s.mapping || !s.off()) && !s.env {
			g = g.Or(s.when)
		}
	}
	return g
}

// place returns where a word stands. One that no file holds as it is, since a
// recipe made it, is sought by a text.
func (p *launch) place(at diag.Place, needle string) diag.Place {
	switch {
	case at.File != "":
		return at
	case p.lane == nil:
		return nowhere
	case !p.lane.exists():
		return p.lane.at()
	}
	return p.lane.side.find(p.lane.File, 0, needle)
}

// take adds the commands and settings of a script.
func (p *launch) take(t *shellscan.Trace) {
	p.commands, p.assigned = t.Commands, t.Assigned
	served := slices.ContainsFunc(t.Commands, func(c shellscan.Command) bool { return c.Watched })
	variables := func(env []shellscan.Variable, when shellscan.Guard, engine bool) {
		for _, v := range env {
			if v.File != nil { // else it is the row's
				p.takeText(setting{name: canonical(v.Name), shown: v.Name, env: true, engine: engine, at: v.Place(), when: v.When.And(when)}, v.Text)
			}
		}
	}
	if !served {
		variables(t.Exported, shellscan.Guard{}, true)
	}
	for _, c := range t.Commands {
		variables(c.Env, c.When, c.Watched || !served)
		if !onlyMentions(c.Words) {
			p.takeWords(setting{engine: c.Watched || !served}, c.Words)
		}
		if len(c.Writes) > 0 || len(c.Words) > 0 && c.Words[0].Text == "tee" {
			p.takeWritten(c)
		}
	}
}

var (
	flagWord     = regexp.MustCompile(`^--[A-Za-z][\w.-]*(=|$)`)
	variableWord = regexp.MustCompile(`^[A-Z][A-Z0-9_]*=`)
)

// takeWords adds the flags of a command, and the variables that it sets as env does.
func (p *launch) takeWords(from setting, words []shellscan.Word) {
	for i, w := range words {
		isFlag := strings.HasPrefix(w.Text, "--") && flagWord.MatchString(w.Text)
		if !isFlag && (!strings.Contains(w.Text, "=") || !variableWord.MatchString(w.Text)) {
			continue
		}
		name, value, joined := strings.Cut(w.Text, "=")
		s := from.child(name)
		if s.when, s.env = w.When, !isFlag; from.at.File == "" {
			s.at = w.Place()
		}
		if joined {
			p.takeText(s, value)
			continue
		}
		for _, next := range shellscan.After(words, i) {
			if !strings.HasPrefix(next.Text, "-") {
				valued := s
				valued.when, s.when = next.When, s.when.Unless(next.When)
				p.takeText(valued, next.Text)
			}
		}
		if s.when.Possible() {
			p.takeText(s, "true")
		}
	}
}

var keyLine = regexp.MustCompile(`^(\s*)["']?([A-Za-z_][\w.-]*)["']?:(?:\s+(.*?))?,?\s*$`)

// takeWritten adds the keys of a YAML or JSON file that a command writes. It goes
// line by line, since a script writes such a file in pieces.
func (p *launch) takeWritten(c shellscan.Command) {
	texts := c.Input
	if len(c.Words) > 0 && onlyMentions(c.Words) {
		texts = c.Words[1:]
	} else if len(c.Words) == 0 || c.Words[0].Text != "cat" && c.Words[0].Text != "tee" {
		return
	}
	type level struct {
		indent int
		setting
	}
	for _, text := range texts {
		open := []level{{-1, setting{when: text.When, engine: true}}}
		for i, line := range strings.Split(strings.ReplaceAll(text.Text, `\n`, "\n"), "\n") {
			m := keyLine.FindStringSubmatch(line)
			if m == nil {
				continue
			}
			open = slices.DeleteFunc(open, func(l level) bool { return l.indent >= len(m[1]) })
			s := open[len(open)-1].child(m[2])
			if text.File != nil {
				s.at = text.File.Place(text.Line + i)
			}
			if m[3] == "" || m[3] == "{" {
				open = append(open[:min(len(open), yamlnode.MaxDepth)], level{len(m[1]), s})
			} else {
				value, _, _ := strings.Cut(m[3], " #")
				p.takeText(s, strings.Trim(value, `"' `))
			}
		}
	}
}

// takeText adds a setting and, if its value is a JSON object, the keys of that.
func (p *launch) takeText(s setting, value string) {
	s.value, s.at = strings.TrimSpace(shellscan.Show(value)), p.place(s.at, s.shown)
	if s.raw = value; strings.HasPrefix(s.value, "{") {
		var faults diag.List
		if object, ok := yamlnode.Parse("", []byte(s.value), &faults).Value().(ordered.Object); ok && faults.Err() == nil {
			p.takeValue(s, object, nil)
			return
		}
	}
	p.settings = append(p.settings, s)
}

// takeValue adds a value of a recipe. Its place is that of the first of nodes that has it.
func (p *launch) takeValue(s setting, value any, nodes []*yamlnode.Node) {
	if i := slices.IndexFunc(nodes, func(n *yamlnode.Node) bool { return n != nil }); i >= 0 && s.name != "" {
		s.at = nodes[i].KeyPlace()
	}
	switch v := value.(type) {
	case ordered.Object:
		if s.mapping = true; s.name != "" {
			s.at = p.place(s.at, s.shown)
			p.settings = append(p.settings, s)
		}
		for _, m := range v {
			var inner []*yamlnode.Node
			for _, n := range nodes {
				inner = append(inner, n.Lookup(m.Key))
			}
			child := s.child(m.Key)
			child.value, child.raw, child.env = "", "", strings.HasSuffix(s.name, "environment") || s.is("env")
			p.takeValue(child, m.Value, inner)
		}
	case []any:
		var words []shellscan.Word
		for _, item := range v {
			words = append(words, shellscan.Word{Text: fmt.Sprint(item), When: s.when})
		}
		p.takeWords(s, words)
		p.takeText(s, shellscan.Join(words))
	case string:
		p.takeArguments(s, v)
		p.takeText(s, v)
	case nil:
		p.takeText(s, "null")
	default:
		p.takeText(s, fmt.Sprint(v))
	}
}

// takeArguments adds the flags of a text that is part of a command line.
func (p *launch) takeArguments(s setting, text string) {
	if !strings.HasPrefix(text, "--") && !strings.Contains(text, " --") || s.when != (shellscan.Guard{}) {
		return
	}
	f, err := shellscan.Parse("", []byte("run "+strings.ReplaceAll(text, "\n", " ")))
	if err != nil {
		return // the text stays a setting, where Check 8 still finds a flag in it
	}
	if t, err := f.Read(shellscan.Options{}); err == nil && len(t.Commands) > 0 {
		words := t.Commands[len(t.Commands)-1].Words
		for i := range words {
			words[i].When = shellscan.Guard{} // guards of two traces do not mix
		}
		p.takeWords(s, words)
	}
}

// takeAdditional adds the variables that the catalog gives a multi-node lane.
func (p *launch) takeAdditional() {
	l := p.lane
	for _, text := range additional(l.Row) {
		name, value, _ := strings.Cut(text, "=")
		at := l.side.find(l.Place.File, l.Place.Line, text)
		s := setting{name: canonical(name), shown: name, env: true, engine: true, at: at}
		p.takeArguments(s, strings.Trim(value, `"`))
		p.takeText(s, strings.Trim(value, `"'`))
	}
}
