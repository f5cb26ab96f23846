package checks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

// commandBasis returns all that a decision on a command rests on: its text, that of the
// helper that it is in, and that of the item's patches.
func commandBasis(l *change.Launch, c shellscan.Command) string {
	parts := []string{shellscan.Show(shellscan.Join(c.Input)), l.HelperText(c, ".py")}
	for line := c.Line; line <= c.EndLine; line++ {
		parts = append(parts, c.File.Place(line).Source)
	}
	if l.Item != nil {
		for _, file := range l.Item.Files() {
			if text, _ := l.Item.Side.Text(file); file != l.Item.File && (file == c.File.Name || !change.IsShell(file)) {
				parts = append(parts, text)
			}
		}
	}
	return digest(parts...)
}

var (
	pythonWord   = regexp.MustCompile(`(?i)python[\d.]*\W?$|^\W+py\W+$`)
	pythonWrites = regexp.MustCompile(`\.write_(text|bytes)\(|open\([^\n]*["'](w|a|x|r\+)[bt+]*["']|shutil\.(copy|move)|os\.(replace|rename|symlink)\(|inplace\s*=\s*True|\[\s*["']patch["']`)
)

// pythonOf returns the Python that a command runs, inline or from a helper, less its comments.
func pythonOf(l *change.Launch, c shellscan.Command) string {
	text := l.HelperText(c, ".py")
	if i := slices.IndexFunc(c.Words, func(w shellscan.Word) bool {
		return len(w.Text) < 200 && strings.ContainsAny(w.Text, "yY") && pythonWord.MatchString(w.Text)
	}); i >= 0 && !shellscan.OnlyMentions(c.Words) {
		text += shellscan.Join(c.Words[i+1:]) + "\n" + shellscan.Join(c.Input)
	}
	return change.WithoutComments(text)
}

// findProgram finds the first of some programs in a command, after any wrapper such as
// sudo, env, xargs or find -exec. It returns the program and its arguments.
func findProgram(c shellscan.Command, programs ...string) (string, []shellscan.Word) {
	if shellscan.OnlyMentions(c.Words) {
		return "", nil
	}
	wrappers := []string{"sudo", "env", "timeout", "xargs", "find", "srun", "nohup", "time", "exec", "docker", "enroot", "uv", "nice"}
	wrapped := slices.Contains(wrappers, c.Words[0].Text) || !shellscan.Known(c.Words[0].Text)
	for i, w := range c.Words {
		if name := path.Base(w.Text); slices.Contains(programs, name) {
			return name, c.Words[i+1:]
		}
		if !wrapped {
			break
		}
	}
	return "", nil
}

func hasWord(words []shellscan.Word, texts ...string) bool {
	return slices.ContainsFunc(words, func(w shellscan.Word) bool { return slices.Contains(texts, w.Text) })
}

// optionValues returns the values of some options.
func optionValues(words []shellscan.Word, options ...string) (values []shellscan.Word) {
	for i, w := range words {
		name, value, joined := strings.Cut(w.Text, "=")
		if joined && slices.Contains(options, name) {
			w.Text = value
			values = append(values, w)
		} else if slices.Contains(options, name) {
			values = append(values, shellscan.After(words, i)...)
		}
	}
	return values
}

var inPlace = regexp.MustCompile(`^(-[a-zA-Z0-9]*i|--in-place)`)

// writtenFiles returns the files that a command writes. A relative one has its folder before it.
func writtenFiles(c shellscan.Command) []shellscan.Word {
	written := slices.Clone(c.Writes)
	operands := func(args []shellscan.Word) []shellscan.Word {
		return slices.DeleteFunc(slices.Clone(args), func(w shellscan.Word) bool { return strings.HasPrefix(w.Text, "-") })
	}
	switch name, args := findProgram(c, "sed", "perl", "cp", "mv", "ln", "install", "rsync", "tee", "rm", "curl", "wget", "tar", "unzip", "dd"); name {
	case "sed", "perl":
		if files := operands(args); len(files) > 0 && slices.ContainsFunc(args, func(w shellscan.Word) bool { return inPlace.MatchString(w.Text) }) {
			written = append(written, files[1:]...)
			if wrapper := c.Words[0].Text; wrapper == "find" || wrapper == "xargs" {
				written = slices.Concat(written, c.Words[1:len(c.Words)-len(args)], c.Input)
			}
		}
	case "cp", "mv", "ln", "install", "rsync":
		if !hasWord(c.Words, "pip") {
			written = slices.Concat(written, shellscan.Last(operands(args)), optionValues(args, "-t", "--target-directory"))
		}
	case "tee", "rm":
		written = append(written, operands(args)...)
	case "curl", "wget", "tar", "unzip", "dd":
		written = append(written, optionValues(args, "-o", "-O", "--output", "-P", "-C", "-d", "of")...)
	}
	return absolute(c, written)
}

func absolute(c shellscan.Command, files []shellscan.Word) (out []shellscan.Word) {
	for _, w := range files {
		if len(c.Dir) == 0 || strings.HasPrefix(w.Text, "/") || strings.HasPrefix(shellscan.Show(w.Text), shellscan.Unknown) {
			out = append(out, w)
			continue
		}
		for _, dir := range c.Dir {
			if dir.When.And(w.When).Possible() {
				dir.Text += "/" + w.Text
				out = append(out, dir)
			}
		}
	}
	return out
}

// allTexts returns every value and word of a launch that something acts on.
func allTexts(l *change.Launch) []change.Setting {
	texts := slices.Clip(l.Settings)
	for _, c := range l.Commands {
		if shellscan.OnlyMentions(c.Words) && len(c.Writes) == 0 {
			continue
		}
		raw := shellscan.Join(c.Words) + change.WithoutComments(shellscan.Join(c.Input)) + pythonOf(l, c)
		texts = append(texts, change.Setting{At: l.CallPlace(c), Raw: raw})
	}
	return texts
}
