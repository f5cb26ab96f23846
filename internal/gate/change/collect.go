package change

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// AddArguments adds the flags among an engine's arguments, which are written at a place.
func (l *Launch) AddArguments(at diag.Place, args []string) {
	var words []shellscan.Word
	for _, arg := range args {
		words = append(words, shellscan.Word{Text: arg})
	}
	l.addWords(Setting{At: at, ForEngine: true}, words)
}

// AddMapping adds the keys of an engine's options or variables, as read from YAML.
func (l *Launch) AddMapping(at diag.Place, mapping any) {
	l.addValue(Setting{At: at, ForEngine: true}, mapping, nil)
}

// addTrace adds the commands and settings of a script. If none of its commands is a
// known server, any of them may start the engine.
func (l *Launch) addTrace(t *shellscan.Trace) {
	l.Commands, l.Assigned = t.Commands, t.Assigned
	hasServer := slices.ContainsFunc(t.Commands, func(c shellscan.Command) bool { return c.Watched })
	if !hasServer {
		l.addVariables(t.Exported, shellscan.Guard{}, true)
	}
	for _, c := range t.Commands {
		forEngine := c.Watched || !hasServer
		l.addVariables(c.Env, c.When, forEngine)
		if !shellscan.OnlyMentions(c.Words) {
			l.addWords(Setting{ForEngine: forEngine}, c.Words)
		}
		if len(c.Writes) > 0 || len(c.Words) > 0 && c.Words[0].Text == "tee" {
			l.addWrittenFile(c)
		}
	}
}

func (l *Launch) addVariables(env []shellscan.Variable, when shellscan.Guard, forEngine bool) {
	for _, v := range env {
		if v.File != nil { // a variable with no file comes from the row
			l.addText(Setting{Name: Canonical(v.Name), Written: v.Name, IsEnv: true, ForEngine: forEngine, At: v.Place(), When: v.When.And(when)}, v.Text)
		}
	}
}

var (
	flagWord     = regexp.MustCompile(`^--[A-Za-z][\w.-]*(=|$)`)
	variableWord = regexp.MustCompile(`^[A-Z][A-Z0-9_]*=`)
)

// addWords adds the long flags of a command, and the variables that it sets as env does.
func (l *Launch) addWords(parent Setting, words []shellscan.Word) {
	for i, w := range words {
		isFlag := strings.HasPrefix(w.Text, "--") && flagWord.MatchString(w.Text)
		if !isFlag && (!strings.Contains(w.Text, "=") || !variableWord.MatchString(w.Text)) {
			continue
		}
		name, _, _ := strings.Cut(w.Text, "=")
		s := parent.child(name)
		s.When, s.IsEnv = w.When, !isFlag
		if parent.At.File == "" {
			s.At = w.Place()
		}
		l.addFlag(s, words, i)
	}
}

// addFlag adds the setting of words[i], once for each value that it can have. A flag
// with no value is "true".
func (l *Launch) addFlag(s Setting, words []shellscan.Word, i int) {
	if _, value, joined := strings.Cut(words[i].Text, "="); joined {
		l.addText(s, value)
		return
	}
	for _, next := range shellscan.After(words, i) {
		if !strings.HasPrefix(next.Text, "-") {
			valued := s
			valued.When = next.When
			l.addText(valued, next.Text)
			s.When = s.When.Unless(next.When)
		}
	}
	if s.When.Possible() {
		l.addText(s, "true")
	}
}

var keyLine = regexp.MustCompile(`^(\s*)["']?([A-Za-z_][\w.-]*)["']?:(?:\s+(.*?))?,?\s*$`)

// addWrittenFile adds the keys of a YAML or JSON file that a command writes. It goes
// line by line, since a script writes such a file in pieces.
func (l *Launch) addWrittenFile(c shellscan.Command) {
	texts := c.Input
	if len(c.Words) > 0 && shellscan.OnlyMentions(c.Words) {
		texts = c.Words[1:]
	} else if len(c.Words) == 0 || c.Words[0].Text != "cat" && c.Words[0].Text != "tee" {
		return
	}
	type level struct {
		indent int
		Setting
	}
	for _, text := range texts {
		open := []level{{-1, Setting{When: text.When, ForEngine: true}}}
		for i, line := range strings.Split(strings.ReplaceAll(text.Text, `\n`, "\n"), "\n") {
			m := keyLine.FindStringSubmatch(line)
			if m == nil {
				continue
			}
			open = slices.DeleteFunc(open, func(outer level) bool { return outer.indent >= len(m[1]) })
			s := open[len(open)-1].child(m[2])
			if text.File != nil {
				s.At = text.File.Place(text.Line + i)
			}
			if m[3] == "" || m[3] == "{" {
				open = append(open[:min(len(open), yamlnode.MaxDepth)], level{len(m[1]), s})
			} else {
				value, _, _ := strings.Cut(m[3], " #")
				l.addText(s, strings.Trim(value, `"' `))
			}
		}
	}
}

// addText adds a setting and, if its value is a JSON object, the keys of that.
func (l *Launch) addText(s Setting, value string) {
	s.Raw, s.Value = value, strings.TrimSpace(shellscan.Show(value))
	s.At = l.Locate(s.At, s.Written)
	if strings.HasPrefix(s.Value, "{") {
		var faults diag.List
		if object, ok := yamlnode.Parse("", []byte(s.Value), &faults).Value().(ordered.Object); ok && faults.Err() == nil {
			l.addValue(s, object, nil)
			return
		}
	}
	l.Settings = append(l.Settings, s)
}

// addValue adds a value of a recipe. Its place is that of the first of nodes that has it.
func (l *Launch) addValue(s Setting, value any, nodes []*yamlnode.Node) {
	if i := slices.IndexFunc(nodes, func(n *yamlnode.Node) bool { return n != nil }); i >= 0 && s.Name != "" {
		s.At = nodes[i].KeyPlace()
	}
	switch v := value.(type) {
	case ordered.Object:
		s.IsMapping = true
		if s.Name != "" {
			s.At = l.Locate(s.At, s.Written)
			l.Settings = append(l.Settings, s)
		}
		for _, m := range v {
			var inner []*yamlnode.Node
			for _, n := range nodes {
				inner = append(inner, n.Lookup(m.Key))
			}
			child := s.child(m.Key)
			child.Value, child.Raw = "", ""
			child.IsEnv = strings.HasSuffix(s.Name, "environment") || s.Is("env")
			l.addValue(child, m.Value, inner)
		}
	case []any:
		var words []shellscan.Word
		for _, element := range v {
			words = append(words, shellscan.Word{Text: fmt.Sprint(element), When: s.When})
		}
		l.addWords(s, words)
		l.addText(s, shellscan.Join(words))
	case string:
		l.addCommandLine(s, v)
		l.addText(s, v)
	case nil:
		l.addText(s, "null")
	default:
		l.addText(s, fmt.Sprint(v))
	}
}

// addCommandLine adds the flags of a text that a launcher will put on a shell's command line.
func (l *Launch) addCommandLine(s Setting, text string) {
	if !strings.HasPrefix(text, "--") && !strings.Contains(text, " --") || s.When != (shellscan.Guard{}) {
		return
	}
	f, err := shellscan.Parse("", []byte("run "+strings.ReplaceAll(text, "\n", " ")))
	if err != nil {
		return // the text stays a setting, in which a check can still look for a flag
	}
	if t, err := f.Read(shellscan.Options{}); err == nil && len(t.Commands) > 0 {
		words := t.Commands[len(t.Commands)-1].Words
		for i := range words {
			words[i].When = shellscan.Guard{} // guards of two traces do not mix
		}
		l.addWords(s, words)
	}
}

// addCatalogSettings adds the variables that the catalog gives a multi-node item.
func (l *Launch) addCatalogSettings() {
	it := l.Item
	for _, text := range it.Settings() {
		name, value := benchscript.SplitSetting(text)
		s := Setting{Name: Canonical(name), Written: name, IsEnv: true, ForEngine: true, At: it.Side.Find(it.Place.File, it.Place.Line, text)}
		// A single quote at the end belongs to the last argument.
		l.addCommandLine(s, strings.Trim(strings.TrimPrefix(text, name+"="), `"`))
		l.addText(s, value)
	}
}
