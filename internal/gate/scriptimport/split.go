package scriptimport

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

// A question divides the rows of a config in two.
type question struct {
	yes, no condition
	holds   func(*scriptRun) bool
}

// A condition is an expression of a recipe. One that compares a number has its test too.
type condition struct {
	text string
	test shellscan.Test
}

func comparison(t shellscan.Test) condition {
	return condition{fmt.Sprint(t.Formula, " ", t.Operator, " ", t.Number), t}
}

// implies reports whether other holds wherever c does, as conc >= 8 does where conc == 16.
func (c condition) implies(other condition) bool {
	a, b := c.test, other.test
	bounds := []int64{a.Number - 1, a.Number, a.Number + 1, b.Number - 1, b.Number, b.Number + 1}
	return a.Formula != "" && a.Formula == b.Formula && !slices.ContainsFunc(bounds, func(n int64) bool { return a.Holds(n) && !b.Holds(n) })
}

// narrowed returns the conditions with one more, less those that it makes needless.
func narrowed(conditions []condition, c condition) []condition {
	return append(slices.DeleteFunc(slices.Clone(conditions), c.implies), c)
}

// A branch is the value that a setting has where all of some conditions hold.
type branch struct {
	conditions []condition
	value      string
}

// condition returns all of them as one expression, which is empty if there are none.
func (b branch) condition() string {
	var all []string
	for _, c := range b.conditions {
		all = append(all, c.text)
	}
	return strings.Join(all, " and ")
}

// numberVariables are the variables of a script in which rows can differ, in the order in which they are asked.
var numberVariables = []string{"ISL", "OSL", "TP", "EP_SIZE", "PP_SIZE", "DCP_SIZE", "PCP_SIZE", "CONC"}

var opposites = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// questions returns the ways to divide the runs. The script's own tests come
// before those that only the rows suggest, so that a bound is the script's where it can be.
func questions(runs []*scriptRun) []question {
	all := []question{
		{condition{text: "eval"}, condition{text: "not eval"}, func(r *scriptRun) bool { return r.target.Row.EvalOnly }},
		{condition{text: "dp_attn"}, condition{text: "not dp_attn"}, func(r *scriptRun) bool { return r.target.Row.DPAttention }},
	}
	var tests []shellscan.Test
	for _, r := range runs {
		tests = append(tests, r.trace.Tests...)
		spec := strconv.Quote(r.target.Row.SpecDecoding)
		all = append(all, question{condition{text: "spec_decoding == " + spec}, condition{text: "spec_decoding != " + spec}, func(other *scriptRun) bool {
			return other.target.Row.SpecDecoding == r.target.Row.SpecDecoding
		}})
	}
	for _, variable := range numberVariables {
		for _, r := range runs {
			tests = append(tests, shellscan.Test{Formula: expressionNames[variable], Operator: ">=", Number: r.number(variable)})
		}
	}
	for _, t := range tests {
		if i := slices.IndexFunc(numberVariables, func(v string) bool { return expressionNames[v] == t.Formula }); i >= 0 {
			all = append(all, question{
				comparison(t), comparison(shellscan.Test{Formula: t.Formula, Operator: opposites[t.Operator], Number: t.Number}),
				func(r *scriptRun) bool { return t.Holds(r.number(numberVariables[i])) },
			})
		}
	}
	seen := map[condition]bool{}
	return slices.DeleteFunc(all, func(q question) bool {
		repeated := seen[q.yes]
		seen[q.yes] = true
		return repeated
	})
}

func (r *scriptRun) number(variable string) int64 {
	n, _ := strconv.ParseInt(r.given[variable], 10, 64) // it was written from a number
	return n
}

// split divides the runs until each part has one value. A run that lacks the
// setting has the value "", and gets no branch.
func split(runs []*scriptRun, values map[*scriptRun]string, asked []question, conditions []condition) []branch {
	var best *question
	var bestYes, bestNo []*scriptRun
	if disorder(runs, values) > 0 {
		for i, q := range asked {
			yes := slices.DeleteFunc(slices.Clone(runs), func(r *scriptRun) bool { return !q.holds(r) })
			no := slices.DeleteFunc(slices.Clone(runs), q.holds)
			if len(yes) == 0 || len(no) == 0 {
				continue
			}
			if best == nil || disorder(yes, values)+disorder(no, values) < disorder(bestYes, values)+disorder(bestNo, values) {
				best, bestYes, bestNo = &asked[i], yes, no
			}
		}
	}
	switch {
	case best != nil:
		return slices.Concat(
			split(bestYes, values, asked, narrowed(conditions, best.yes)),
			split(bestNo, values, asked, narrowed(conditions, best.no)))
	case values[runs[0]] == "":
		return nil
	}
	// If no question tells the runs apart, the check of the whole recipe finds the difference.
	return []branch{{conditions, values[runs[0]]}}
}

// disorder is 0 for runs of one value. It grows with the number of values, and then with the runs that are mixed.
func disorder(runs []*scriptRun, values map[*scriptRun]string) int {
	const perValue = 1 << 20
	distinct := map[string]bool{}
	for _, r := range runs {
		distinct[values[r]] = true
	}
	if len(distinct) < 2 {
		return 0
	}
	return (len(distinct)-1)*perValue + len(runs)
}
