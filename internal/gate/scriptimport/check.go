package scriptimport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// check resolves the draft for each run, refuses any difference, and counts the boots.
func (d *Draft) check(book *recipe.Book, runs []*scriptRun) error {
	var faults diag.List
	book = book.WithDraft(d.Key, d.Text, &faults)
	boots, fewest := map[string]bool{}, map[string]bool{}
	for _, r := range runs {
		resolved, ok := book.Resolve(r.target, &faults)
		if !ok {
			return r.refuseFault(faults)
		}
		if err := r.compare(resolved); err != nil {
			return err
		}
		if r.target.Row.EvalOnly {
			continue
		}
		largest := r.target
		largest.Conc = largest.MaxConc
		sized, _ := book.Resolve(largest, new(diag.List)) // it is another of the runs
		boots[fmt.Sprint(resolved.Launch.Processes)] = true
		fewest[fmt.Sprint(sized.Launch.Processes)] = true
	}
	d.Boots, d.FewestBoots = len(boots), len(fewest)
	return nil
}

// refuseFault gives the first error that the script's launch has as a recipe.
func (r *scriptRun) refuseFault(faults diag.List) error {
	f := faults[max(0, slices.IndexFunc(faults, func(f diag.Fault) bool { return f.Severity == diag.Error }))]
	at := r.engine.command.Place()
	at.Source = "" // it may hold the credential that the fault is about
	return refuse(at, "as a recipe, its launch has the fault %s: %s", f.Rule, f.Message)
}

func (r *scriptRun) compare(resolved recipe.Resolved) error {
	const differs = "at %s the script has %s for %s, and a recipe would have %s"
	if all := r.launch().Diff(resolved.Launch); len(all) > 0 {
		d := all[0]
		at := cmp.Or(r.setting(key{d.Kind, d.Name}).at, r.engine.command.Place())
		return refuse(at, differs, r.point(), cmp.Or(d.Before, "nothing"), strings.TrimPrefix(d.String(), d.Role+" "), cmp.Or(d.After, "nothing"))
	}
	if r.target.Row.EvalOnly {
		return nil
	}
	theirs, ours := r.load.values(), flagsOf(resolved)
	for _, flag := range slices.Concat(slices.Sorted(maps.Keys(theirs)), slices.Sorted(maps.Keys(ours))) {
		if theirs[flag] != ours[flag] {
			return refuse(r.lineOf(r.measures), differs, r.point(), cmp.Or(theirs[flag], "nothing"), "the client's "+flag, cmp.Or(ours[flag], "nothing"))
		}
	}
	return nil
}
