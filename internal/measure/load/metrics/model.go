package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
)

// mostNames bounds the names of models that are kept and shown.
const mostNames = 8

// checkModel keeps the served model's name, and doubts a point that another
// model answered than the one asked for.
func (r *Report) checkModel(t *Trace, done []*Request) {
	seen := map[string]bool{}
	for _, q := range done {
		seen[q.Model] = true
	}
	delete(seen, "")
	replied := slices.Sorted(maps.Keys(seen))
	replied = replied[:min(len(replied), mostNames)]
	r.ServedModels = safeNames(replied)
	n := t.Naming
	if n == nil {
		return
	}
	// Some servers repeat the name of the request, whatever it is.
	own := slices.DeleteFunc(slices.Clone(replied), func(name string) bool { return name == n.Asked })
	if len(own) == 0 && len(n.Listed) == 1 {
		r.ServedModels = safeNames(n.Listed)
	}
	mayBeAsked := func(name string) bool { return endpoint.MayBeSame(name, n.Asked) }
	switch {
	case severalModels(replied):
		r.suspect("several-models", "turn off fallbacks in the gateway, or ask for a name that only one model answers to",
			"the replies came from several models: %s", quoted(replied))
	case n.Deployment || slices.ContainsFunc(own, mayBeAsked):
	case slices.ContainsFunc(n.Listed, mayBeAsked) && (len(own) == 0 || slices.Contains(n.Listed, n.Asked)):
		if len(own) > 0 {
			r.note("model-alias", "", "the server lists %q, and its replies name %s", n.Asked, quoted(own))
		}
	case len(own) > 0:
		r.suspect("other-model", t.modelFix(own), "%q was asked for, but the replies name %s", n.Asked, quoted(own))
	case len(n.Listed) > 0:
		r.suspect("other-model", t.modelFix(n.Listed), "%q was asked for, but the server lists only %s", n.Asked, quoted(n.Listed))
	}
}

func severalModels(names []string) bool {
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(other string) bool { return !endpoint.MayBeSame(name, other) }) {
			return true
		}
	}
	return false
}

func (t *Trace) modelFix(served []string) string {
	flag := "--served-model-name"
	if t.ownFigures {
		flag = "--model"
	}
	return fmt.Sprintf("check the server's address and the model's name; if it is the same model, ask for it with %s (in a recipe, bench.served-model-name)",
		diag.Printable(shell.Line(nil, []string{flag, safeNames(served)[0]})))
}

// safeNames returns the first names, fit to be stored.
func safeNames(names []string) (safe []string) {
	for _, name := range names[:min(len(names), mostNames)] {
		safe = append(safe, fmt.Sprintf("%.300s", secret.Hide(name)))
	}
	return safe
}

func quoted(names []string) string {
	var all []string
	for _, name := range safeNames(names) {
		all = append(all, fmt.Sprintf("%q", name))
	}
	if more := len(names) - len(all); more > 0 {
		all = append(all, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(all, ", ")
}
