package review

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

// root returns the line of the launch file that leads to a command.
func (p *launch) root(c shellscan.Command) diag.Place {
	switch {
	case p.lane == nil || c.File.Name == p.lane.File && p.lane.exists():
		return c.Place()
	case c.Via != 0 && isShell(p.lane.File):
		f, _ := p.lane.side.script(p.lane.File) // it has been read
		return f.Place(c.Via)
	case c.File.Name != "":
		return p.place(nowhere, path.Base(c.File.Name))
	case len(c.Words) > 1 && c.Words[0].Text == "run":
		return p.place(nowhere, path.Base(c.Words[1].Text))
	case len(c.Words) > 0:
		return p.place(nowhere, c.Words[0].Text)
	}
	return p.lane.at()
}

// helpersOf returns the texts of the lane's helpers with an extension that a command names.
func (p *launch) helpersOf(c shellscan.Command, extensions ...string) string {
	if p.lane == nil || onlyMentions(c.Words) {
		return ""
	}
	var all strings.Builder
	for _, w := range c.Words {
		if !slices.Contains(extensions, path.Ext(w.Text)) {
			continue
		}
		for _, helper := range p.lane.files() {
			if path.Base(helper) == path.Base(w.Text) {
				text, _ := p.lane.side.text(helper)
				all.WriteString(text)
			}
		}
	}
	return all.String()
}

// basis returns all that a decision on a command rests on: its text, that of the
// helper that it is in, and that of the lane's patches.
func (p *launch) basis(c shellscan.Command) string {
	parts := []string{shellscan.Show(shellscan.Join(c.Input)), p.helpersOf(c, ".py")}
	for line := c.Line; line <= c.EndLine; line++ {
		parts = append(parts, c.File.Place(line).Source)
	}
	if p.lane != nil {
		for _, file := range p.lane.files() {
			if text, _ := p.lane.side.text(file); file != p.lane.File && (file == c.File.Name || !isShell(file)) {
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

// python returns the Python that a command runs, inline or from a helper, less its comments.
func (p *launch) python(c shellscan.Command) string {
	text := p.helpersOf(c, ".py")
	if i := slices.IndexFunc(c.Words, func(w shellscan.Word) bool {
		return len(w.Text) < 200 && strings.ContainsAny(w.Text, "yY") && pythonWord.MatchString(w.Text)
	}); i >= 0 && !onlyMentions(c.Words) {
		text += shellscan.Join(c.Words[i+1:]) + "\n" + shellscan.Join(c.Input)
	}
	return code(text)
}

// verb finds the first of some programs in a command, after any wrapper such as
// sudo, env, xargs or find -exec. It returns the program and its arguments.
func verb(c shellscan.Command, programs ...string) (string, []shellscan.Word) {
	if onlyMentions(c.Words) {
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

func has(words []shellscan.Word, texts ...string) bool {
	return slices.ContainsFunc(words, func(w shellscan.Word) bool { return slices.Contains(texts, w.Text) })
}

// after returns the values of some options.
func after(words []shellscan.Word, options ...string) (values []shellscan.Word) {
	for i, w := range words {
		name, value, joined := strings.Cut(w.Text, "=")
		if w.Text = value; joined && slices.Contains(options, name) {
			values = append(values, w)
		} else if slices.Contains(options, name) {
			values = append(values, shellscan.After(words, i)...)
		}
	}
	return values
}

var inPlace = regexp.MustCompile(`^(-[a-zA-Z0-9]*i|--in-place)`)

// targets returns the files that a command writes. A relative one has its folder before it.
func targets(c shellscan.Command) []shellscan.Word {
	written := slices.Clone(c.Writes)
	operands := func(args []shellscan.Word) []shellscan.Word {
		return slices.DeleteFunc(slices.Clone(args), func(w shellscan.Word) bool { return strings.HasPrefix(w.Text, "-") })
	}
	switch name, args := verb(c, "sed", "perl", "cp", "mv", "ln", "install", "rsync", "tee", "rm", "curl", "wget", "tar", "unzip", "dd"); name {
	case "sed", "perl":
		if files := operands(args); len(files) > 0 && slices.ContainsFunc(args, func(w shellscan.Word) bool { return inPlace.MatchString(w.Text) }) {
			written = append(written, files[1:]...)
			if wrapper := c.Words[0].Text; wrapper == "find" || wrapper == "xargs" {
				written = slices.Concat(written, c.Words[1:len(c.Words)-len(args)], c.Input)
			}
		}
	case "cp", "mv", "ln", "install", "rsync":
		if !has(c.Words, "pip") {
			written = slices.Concat(written, shellscan.Last(operands(args)), after(args, "-t", "--target-directory"))
		}
	case "tee", "rm":
		written = append(written, operands(args)...)
	case "curl", "wget", "tar", "unzip", "dd":
		written = append(written, after(args, "-o", "-O", "--output", "-P", "-C", "-d", "of")...)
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
