package secret

import (
	"regexp"
	"strings"
)

// A passwordFlag is a flag whose name says nothing, but by which a program takes a password.
type passwordFlag struct {
	programs []string
	// pattern matches a call up to the end of the password, which is its one group that is not empty.
	pattern *regexp.Regexp
}

func newPasswordFlag(programs, flag, password string) passwordFlag {
	const otherWords = `(?: +(?:"[^"\n]*"|'[^'\n]*'|\\\n|[^\s;|&"'])+)*? +`
	names := strings.Split(programs, "|")
	return passwordFlag{names, regexp.MustCompile(`\b(?:` + programs + `)` + otherWords + `(?:` + flag + `)(?:` + password + `)`)}
}

const (
	shellWord = `"([^"\n]+)"|'([^'\n]+)'|([^\s;|&"'\\)-][^\s;|&"'\\)]*)`
	// The last form is a key in the place of the user, with no password.
	userAndPassword = `"[^":\n]*:([^"\n]+)"|'[^':\n]*:([^'\n]+)'|[^\s:;|&"']*:(?:` + shellWord + `)|["']?([\w-]{12,}):`
)

var passwordFlags = []passwordFlag{
	newPasswordFlag("curl", `-[fsSLkv]*[uU] *|--(?:proxy-)?user[ =]+`, userAndPassword),
	newPasswordFlag("redis-cli|valkey-cli|keydb-cli|redis-benchmark", `(?:-a|--pass) +`, shellWord),
	newPasswordFlag("mysql|mysqldump|mysqladmin|mariadb", `-p`, shellWord),
	newPasswordFlag("mongosh|mongodump|docker login|podman login|skopeo login|oras login|registry login", `-p *`, shellWord),
	newPasswordFlag("etcdctl", `--user[ =]+`, userAndPassword),
	// A later -p is the port of the ssh that it runs.
	{[]string{"sshpass"}, regexp.MustCompile(`\bsshpass +-p *(?:` + shellWord + `)`)},
}

// findInCalls returns the passwords that the commands in text give to well-known programs.
func findInCalls(text string) (found []Found) {
	if !strings.Contains(text, " -") {
		return nil
	}
	for _, flag := range passwordFlags {
		if !containsAny(text, flag.programs) {
			continue
		}
		for _, m := range flag.pattern.FindAllStringSubmatchIndex(text, -1) {
			start, end := 0, 0
			for group := 2; group < len(m); group += 2 {
				start, end = max(start, m[group]), max(end, m[group+1])
			}
			if value := text[start:end]; !IsPlaceholder(value) && !variable.MatchString(value) {
				found = append(found, Found{Value: value, Start: start})
			}
		}
	}
	return found
}

// variable matches a shell's variable in any letter case, and the start of a command's substitution.
var variable = regexp.MustCompile("^(?:\\$\\w+$|`)")

// findInCallWords is [findInCalls] for a command whose words are apart.
func findInCallWords(words []string) (found []Found) {
	for _, f := range findInCalls(strings.Join(words, " ")) {
		for f.Start > len(words[f.Word]) {
			f.Start -= len(words[f.Word]) + 1
			f.Word++
		}
		if f.end() <= len(words[f.Word]) {
			found = append(found, f)
		}
	}
	return found
}
