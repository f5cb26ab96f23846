package server

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/result"
)

var (
	plainWord    = regexp.MustCompile(`^[\w@%+:,./-][\w@%+:,./=-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// A command starts one program of a launch.
type command struct {
	// Role is empty where the engine is one program.
	Role string `json:"role,omitempty"`
	Line string `json:"line"`
}

func commands(l *result.Launch) []command {
	all := []command{}
	if l == nil {
		return all
	}
	for _, role := range append([]result.RoleLaunch{{Command: l.Command, Env: l.Env}}, l.Roles...) {
		if len(role.Command) > 0 {
			all = append(all, command{role.Name, shellLine(role)})
		}
	}
	return all
}

// shellLine writes a launch so that a POSIX shell starts the same program with
// the same arguments and variables. Flags such as --tp=8 stay unquoted.
func shellLine(l result.RoleLaunch) string {
	var words []string
	names := slices.Sorted(maps.Keys(l.Env))
	if slices.ContainsFunc(names, func(name string) bool { return !variableName.MatchString(name) }) {
		words = append(words, "env", "--")
	}
	for _, name := range names {
		words = append(words, shellWord(name)+"="+shellWord(l.Env[name]))
	}
	for i, arg := range l.Command {
		if i == 0 && strings.Contains(arg, "=") { // bare, it would be an assignment
			words = append(words, quote(arg))
		} else {
			words = append(words, shellWord(arg))
		}
	}
	return strings.Join(words, " ")
}

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return quote(s)
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
