package answer

import (
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Change is an entry of the changelog.
type Change struct {
	ConfigKeys  []string `json:"config_keys"`
	Description string   `json:"description"`
	PRLink      *string  `json:"pr_link"`
}

// NewChange returns an entry as answers give it.
func NewChange(e dump.ChangelogEntry) Change {
	return Change{append([]string{}, e.ConfigKeys...), e.Description, e.PRLink}
}

// changesOf returns the entries of a run that name a config of the curve. If
// none can be seen to, it returns them all, since one of them asked for it.
func changesOf(c store.Curve, entries []dump.ChangelogEntry) []Change {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e dump.ChangelogEntry) bool { return e.EvalsOnly })
	named := slices.DeleteFunc(slices.Clone(entries), func(e dump.ChangelogEntry) bool {
		return !slices.ContainsFunc(e.ConfigKeys, func(pattern string) bool { return names(pattern, c) })
	})
	if len(named) == 0 {
		named = entries
	}
	changes := []Change{}
	for _, e := range named {
		changes = append(changes, NewChange(e))
	}
	return changes
}

// names reports whether a config key, which may have wildcards, is one of the
// curve's. Upstream's points do not record theirs, but its keys start with
// MODEL-PRECISION-HARDWARE-FRAMEWORK.
func names(pattern string, c store.Curve) bool {
	matches := func(pattern, key string) bool {
		ok, _ := path.Match(pattern, key) // a malformed pattern matches nothing
		return ok
	}
	if slices.ContainsFunc(c.Points, func(p store.Entry) bool { return p.ConfigKey != "" }) {
		return slices.ContainsFunc(c.Points, func(p store.Entry) bool { return matches(pattern, p.ConfigKey) })
	}
	prefix, rest, _ := strings.Cut(pattern, "-")
	models, _ := curve.ModelKeys(prefix)
	pattern, key := models[0]+"-"+rest, c.Model+"-"+c.Precision+"-"+c.Hardware+"-"+c.Framework
	if c.SpecMethod == "none" && slices.Contains(strings.Split(rest, "-"), "mtp") && c.Kind != model.Replay {
		return false
	}
	return matches(pattern, key) || matches(pattern, key+"-"+c.SpecMethod) || strings.HasPrefix(pattern, key+"-")
}
