package change

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

// A Setting is one flag, variable or key of a launch.
type Setting struct {
	// Name is [Canonical], with a dot before each key of a mapping, however that was
	// written. Written is its last part as the launch file has it.
	Name, Written string
	// Value is Raw with [shellscan.Unknown] for each part that only a run could tell.
	Value, Raw string
	At         diag.Place
	When       shellscan.Guard
	// IsMapping is set if the value is one. Its keys are then settings too.
	IsMapping bool
	IsEnv     bool
	// ForEngine is false for what a script gives to other programs than the engine.
	ForEngine bool
}

// Canonical writes a name in lower case, with dashes between its words and none before it.
func Canonical(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"))
}

// Is reports whether the setting's name is one of these, or ends in a dot and one of these.
func (s Setting) Is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		rest, ok := strings.CutSuffix(s.Name, name)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}

// Under returns the rest of the name after a part of it: "b.c" of "x.a.b.c" for "a".
func (s Setting) Under(part string) (rest string, ok bool) {
	_, rest, ok = strings.Cut("."+s.Name+".", "."+part+".")
	return strings.TrimSuffix(rest, "."), ok
}

// ForPrefill reports whether a recipe gives the setting to its prefill workers alone.
func (s Setting) ForPrefill() bool {
	_, role := s.Under("prefill")
	_, env := s.Under("prefill-environment")
	return role || env
}

// Off reports whether the value turns the setting off.
func (s Setting) Off() bool {
	return slices.Contains([]string{"", "0", "false", "none", "null", "no", "off", "disabled"}, strings.ToLower(s.Value))
}

// String writes the setting as its kind is usually written.
func (s Setting) String() string {
	switch {
	case s.IsEnv:
		return s.Written + "=" + s.Value
	case !strings.HasPrefix(s.Written, "-"):
		return s.Written + ": " + s.Value
	case s.Value == "true":
		return s.Written
	}
	return s.Written + " " + s.Value
}

// child returns the setting of a key inside s.
func (s Setting) child(key string) Setting {
	s.Name = strings.TrimPrefix(s.Name+"."+Canonical(key), ".")
	s.Written = key
	s.IsMapping, s.IsEnv = false, false
	return s
}
