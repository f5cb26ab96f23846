package bot

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/gate/forge"
)

// signOffPhrase makes a note a sign-off.
const signOffPhrase = "As a PR reviewer and CODEOWNER"

// mostCommands is how many commands of one note are read.
const mostCommands = 10

var (
	commandLine = regexp.MustCompile(`(?m)^[ \t]*/(reuse-sweep-run|use|stage-results|verify|accept|override)(?:[ \t]+(.*?))?[ \t]*$`)
	commitLine  = regexp.MustCompile("(?mi)^[ \t]*commit:[ \t]*`?([0-9a-f]{7,64})`?[ \t]*$")
)

// A parsedNote is a note with the commands and the sign-off that it holds.
type parsedNote struct {
	forge.Note
	commands []command
	signs    bool
	// named is the start of the commit in its line "Commit: …".
	named string
	// rest is its text less the lines that are for the bot.
	rest string
}

// A command is one line of a note.
type command struct {
	name, args string
	// key stays the same when another line of its note is edited.
	key string
	in  *parsedNote
}

// parseNote reads Markdown as a forge shows it: commands in code, quotes and HTML do not count.
func parseNote(n forge.Note) parsedNote {
	body := textfile.Text(n.Body[:min(len(n.Body), forge.MaxComment)])
	s := parsedNote{Note: n}
	if !strings.Contains(body, signOffPhrase) && !commandLine.MatchString(body) {
		return s
	}
	s.rest = commitLine.ReplaceAllString(commandLine.ReplaceAllString(body, ""), "")
	for _, line := range proseLines([]byte(body)) {
		if m := commandLine.FindStringSubmatch(line); m != nil {
			c := command{name: m[1], args: m[2], key: n.Key() + "-" + digest(m[1], m[2])[:12]}
			if c.name == "use" {
				c.name = reuse
			}
			if len(s.commands) < mostCommands && !slices.Contains(s.commands, c) {
				s.commands = append(s.commands, c)
			}
		} else if m := commitLine.FindStringSubmatch(line); m != nil {
			s.named = strings.ToLower(m[1])
		} else if strings.HasPrefix(strings.TrimLeft(line, " \t*_#"), signOffPhrase) {
			s.signs = true
		}
	}
	return s
}

// proseLines returns the whole lines that hold prose outside quotes.
func proseLines(source []byte) (lines []string) {
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := n.Kind(); {
		case kind == ast.KindBlockquote:
			return ast.WalkSkipChildren, nil
		case !entering || kind != ast.KindParagraph && kind != ast.KindTextBlock && kind != ast.KindHeading:
			return ast.WalkContinue, nil
		}
		for _, part := range n.Lines().Sliced(0, n.Lines().Len()) {
			start := part.Start
			for start > 0 && source[start-1] != '\n' {
				start--
			}
			lines = append(lines, strings.TrimSuffix(string(source[start:part.Stop]), "\n"))
		}
		return ast.WalkSkipChildren, nil
	})
	return lines
}

// hasBotMarker reports whether a note begins as the bot's do. Such a note asks for nothing.
func (b *Bot) hasBotMarker(n forge.Note) bool { return strings.HasPrefix(n.Body, "<!-- "+b.Name+" ") }

func (l *reconciler) readNotes(ctx context.Context) error {
	notes, err := l.Forge.Notes(ctx, l.pull.Number)
	for _, n := range notes {
		if n.Kind == forge.Review && l.record.Reviews[n.Key()] == "" {
			l.record.Reviews[n.Key()] = digest(n.Body)
		}
		if strings.EqualFold(n.Author, l.self) {
			l.own = append(l.own, n)
		} else if s := parseNote(n); !l.hasBotMarker(n) && (s.signs || len(s.commands) > 0) {
			l.notes = append(l.notes, s)
		}
	}
	return err
}

// byItsAuthor reports whether a note's text is its author's. A writer can edit the
// notes of others, and only a delivery says who did.
func (l *reconciler) byItsAuthor(n forge.Note) bool {
	now, byAuthor := digest(n.Body), false
	edited := n.EditedAt.After(n.At) || n.Kind == forge.Review && l.record.Reviews[n.Key()] != now
	for _, f := range l.deliveries {
		switch {
		case f.Note != n.Key():
		case f.Text != now:
			edited = true
		case !strings.EqualFold(f.Sender, n.Author):
			return false
		default:
			byAuthor = true
		}
	}
	return byAuthor || !edited
}

// commands returns those with one of some names, oldest first.
func (l *reconciler) commands(names ...string) (all []command) {
	for i := range l.notes {
		for _, c := range l.notes[i].commands {
			c.in = &l.notes[i]
			if slices.Contains(names, c.name) {
				all = append(all, c)
			}
		}
	}
	return all
}
