// Package shell writes text so that a POSIX shell reads it back unchanged.
package shell

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+=:,./-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Line writes a command so that a shell starts the same program with the same
// arguments and variables. Flags such as --tp=8 stay unquoted.
func Line(env map[string]string, command []string) string {
	var words []string
	names := slices.Sorted(maps.Keys(env))
	if slices.ContainsFunc(names, func(name string) bool { return !variableName.MatchString(name) }) {
		words = append(words, "env", "--")
	}
	for _, name := range names {
		words = append(words, word(name)+"="+word(env[name]))
	}
	for i, arg := range command {
		if i == 0 && strings.Contains(arg, "=") { // bare, it would be an assignment
			words = append(words, quote(arg))
		} else {
			words = append(words, word(arg))
		}
	}
	return strings.Join(words, " ")
}

func word(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return quote(s)
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
