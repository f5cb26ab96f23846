package recipe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/model"
)

// Runnable returns a process of the launch, already [Process.Filled], as it is to
// be started. Most stay as they are. A shell goes before one that needs it:
//
//   - to put secrets into its arguments or variables, so that their values are in
//     no command line of a container runtime or of Slurm;
//   - to unset a variable that it would inherit;
//   - to read the start-up file of an image that sets its library paths there.
//
// The shell reads only names and quoted text, and is replaced by the program.
func Runnable(l model.Launch, p model.Process, inContainer bool) model.Process {
	program, imageShell := "sh", inContainer && l.ImageShell
	if imageShell {
		program = "bash"
	}
	if !imageShell && len(p.Unset) == 0 && len(referencedSecrets([]model.Process{p})) == 0 {
		return p
	}
	var script, plain []string
	for _, name := range p.Unset {
		script = append(script, "unset "+name+";")
	}
	p.Env = maps.Clone(p.Env)
	var exports []string
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if secretReference.MatchString(p.Env[name]) {
			exports = append(exports, name+"="+shellWord(p.Env[name]))
			delete(p.Env, name)
		}
	}
	if exports != nil {
		script = append(script, "export "+strings.Join(exports, " ")+";")
	}
	script = append(script, "exec")
	if !slices.ContainsFunc(p.Command, secretReference.MatchString) {
		p.Command = slices.Concat([]string{program, "-c", strings.Join(append(script, `"$@"`), " "), program}, p.Command)
		return p
	}
	for _, word := range p.Command {
		if secretReference.MatchString(word) {
			script = append(script, shellWord(word))
			continue
		}
		plain = append(plain, word)
		script = append(script, fmt.Sprintf(`"${%d}"`, len(plain)))
	}
	p.Command = slices.Concat([]string{program, "-c", strings.Join(script, " "), program}, plain)
	return p
}

// shellWord writes text as one word in which a shell expands the secrets and nothing else.
func shellWord(text string) string {
	var word strings.Builder
	references := secretReference.FindAllStringSubmatch(text, -1)
	for i, literal := range secretReference.Split(text, -1) {
		if literal != "" {
			word.WriteString(shell.Line(nil, []string{literal}))
		}
		if i < len(references) {
			word.WriteString(`"${` + references[i][1] + `}"`)
		}
	}
	return word.String()
}
