package matrix

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// An ExpNameError says that a name of [TestConfigOptions.ExpNames] does not pick exactly one row.
type ExpNameError struct{ error }

// Unwrap returns the error that holds the fix.
func (e ExpNameError) Unwrap() error { return e.error }

// named returns the rows of these names, in the order of the rows. With no names it returns all.
func named(rows []Row, names []string) ([]Row, error) {
	if len(names) == 0 {
		return rows, nil
	}
	var known []string
	count := map[string]int{}
	for _, r := range rows {
		known = append(known, r.ExpName)
		count[r.ExpName]++
	}
	for i, name := range names {
		switch {
		case slices.Contains(names[:i], name):
			return nil, ExpNameError{diag.WithFix(fmt.Errorf("--exp-names has %q twice", name), "give each name once")}
		case count[name] == 0:
			return nil, ExpNameError{diag.WithFix(fmt.Errorf("no row has the exp-name %q", name), "%s", diag.Suggest(name, distinct(known)))}
		case count[name] > 1:
			return nil, ExpNameError{diag.WithFix(fmt.Errorf("%d rows have the exp-name %q", count[name], name), "leave one of them, with --config-keys, --conc or --seq-lens")}
		}
	}
	return keep(rows, func(r Row) bool { return slices.Contains(names, r.ExpName) }), nil
}

// A trimGroup is the rows of which trimming keeps one. A row that is only an eval
// is not among those that measure throughput.
type trimGroup struct {
	shape                    shape
	evalOnly                 bool
	evalFramework, evalSuite string
}

func (r *Row) trimGroup() trimGroup {
	if r.EvalOnly {
		return trimGroup{r.shape(), true, r.EvalFramework, r.EvalSuite}
	}
	return trimGroup{shape: r.shape()}
}

// trim keeps the first row that has the lowest concurrency of its group, at that
// concurrency alone. The row gets the eval of any row of the group.
func trim(rows []Row) []Row {
	groups := map[trimGroup][]*Row{}
	for i := range rows {
		r := &rows[i]
		r.Conc = []int{slices.Min(r.Conc)}
		if r.EvalConc > 0 {
			r.EvalConc = r.Conc[0]
		}
		g := r.trimGroup()
		groups[g] = append(groups[g], r)
	}
	kept := map[*Row]bool{}
	for _, group := range groups {
		lowest := slices.MinFunc(group, func(a, b *Row) int { return a.Conc[0] - b.Conc[0] })
		for _, r := range group {
			lowest.inheritEval(r)
		}
		kept[lowest] = true
	}
	var out []Row
	for i := range rows {
		if kept[&rows[i]] {
			out = append(out, rows[i])
		}
	}
	return out
}

func (r *Row) inheritEval(other *Row) {
	if !other.RunEval {
		return
	}
	r.RunEval = true
	r.EvalAllConcs = r.EvalAllConcs || other.EvalAllConcs
	if r.EvalFramework == "" {
		r.EvalFramework, r.EvalSuite = other.EvalFramework, other.EvalSuite
	}
	if r.MultiNode() {
		r.EvalConc = r.Conc[0]
	}
}

// trimMarked is trim for rows whose evals are marked. In later dialects, evals that trimming made alike are left once.
func trimMarked(rows []Row) []Row {
	rows = trim(rows)
	unmarkRepeats(laterRows(rows))
	return slices.DeleteFunc(rows, func(r Row) bool { return r.EvalOnly && !r.RunEval })
}

// smoke returns the trimmed rows without their evals, and then the marked rows, trimmed, as evals alone.
func smoke(rows []Row) []Row {
	var throughput, evals []Row
	for _, r := range rows {
		if !r.EvalOnly {
			throughput = append(throughput, r)
			throughput[len(throughput)-1].RunEval = false
		}
		if !r.RunEval {
			continue
		}
		r.EvalOnly = true
		if r.MultiNode() {
			r.Conc = []int{r.EvalConc}
		}
		evals = append(evals, r)
	}
	return append(trim(throughput), trim(evals)...)
}

func laterRows(rows []Row) (later []*Row) {
	for i := range rows {
		if rows[i].dialect() != catalog.Pinned {
			later = append(later, &rows[i])
		}
	}
	return later
}
