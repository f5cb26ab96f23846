package curve

import (
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/result"
)

// placement names what the executor chooses afresh for each boot.
func placement(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "-port") || strings.HasSuffix(name, "_port") || name == "port" || name == "--listen" || name == "--host" || strings.HasSuffix(name, "_visible_devices")
}

// Settings flattens a launch into names, such as "arg --kv-cache-dtype", and values.
func Settings(l *result.Launch) map[string]string {
	all := map[string]string{}
	for _, role := range append([]result.RoleLaunch{{Command: l.Command, Env: l.Env, Options: l.Options}}, l.Roles...) {
		set := func(kind, name, value string) {
			if key := strings.Join(strings.Fields(role.Name+" "+kind+" "+name), " "); !placement(name) {
				all[key] = strings.TrimSpace(all[key] + " " + value)
			}
		}
		kind, flag := "program", ""
		for i, word := range role.Command {
			if isFlag(word) {
				kind = "arg"
				if flag, word, _ = strings.Cut(word, "="); word == "" && (i+1 == len(role.Command) || isFlag(role.Command[i+1])) {
					word = "set"
				}
			}
			set(kind, flag, word)
		}
		for name, value := range role.Env {
			set("env", name, value)
		}
		for _, m := range role.Options {
			value, _ := pyjson.Canonical.Marshal(m.Value) // it was read from JSON
			set("option", m.Key, string(value))
		}
	}
	return all
}

func isFlag(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return strings.HasPrefix(word, "-") && err != nil
}
