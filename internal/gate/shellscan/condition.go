package shellscan

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// condition returns the guard of a question that reading cannot answer. The same
// question has the same answer wherever the script asks it.
func (r *reader) condition(question string) Guard {
	g, ok := r.conditions[question]
	if !ok {
		g = r.table.fresh()
		r.conditions[question] = g
	}
	return g
}

// test reads the inside of [[ ]].
func (r *reader) test(x syntax.TestExpr) Guard {
	defer r.leave()
	if !r.deeper() {
		return Guard{}
	}
	switch x := x.(type) {
	case *syntax.ParenTest:
		return r.test(x.X)
	case *syntax.Word:
		return r.compare("!=", r.expand(x, plain), []Word{{}})
	case *syntax.UnaryTest:
		switch g := r.test(x.X); x.Op {
		case syntax.TsNot, syntax.TsEmpStr:
			return g.not()
		case syntax.TsNempStr:
			return g
		}
	case *syntax.BinaryTest:
		return r.binaryTest(x)
	}
	return r.table.fresh()
}

func (r *reader) binaryTest(x *syntax.BinaryTest) Guard {
	left, isWord := x.X.(*syntax.Word)
	right, isWordToo := x.Y.(*syntax.Word)
	switch {
	case x.Op == syntax.AndTest:
		return r.test(x.X).And(r.test(x.Y))
	case x.Op == syntax.OrTest:
		return r.test(x.X).Or(r.test(x.Y))
	case !isWord || !isWordToo:
		return r.table.fresh()
	case x.Op == syntax.TsMatch || x.Op == syntax.TsMatchShort:
		return r.compare("match", r.expand(left, plain), r.expand(right, asPattern))
	case x.Op == syntax.TsNoMatch:
		return r.compare("match", r.expand(left, plain), r.expand(right, asPattern)).not()
	}
	return r.compare(x.Op.String(), r.expand(left, plain), r.expand(right, plain))
}

// classicTest reads the arguments of [ or test.
func (r *reader) classicTest(words []Word) Guard {
	if r.undecided() {
		return Never // the caller does not use it
	}
	if len(words) >= 3 {
		r.noteTest(words[0], words[1].Text, words[2])
	}
	holds := Never
	for _, w := range r.combine(words, func(args []string) (string, bool) { return strings.Join(args, splitHere), true }) {
		args := slices.DeleteFunc(strings.Split(w.Text, splitHere), func(arg string) bool { return arg == "]" })
		holds = holds.Or(w.When.And(r.testArguments(args)))
	}
	return holds
}

func (r *reader) testArguments(args []string) Guard {
	switch {
	case len(args) == 3 && args[0] != "!":
		return r.compareTexts(args[1], args[0], args[2])
	case len(args) == 2 && args[0] == "-n":
		return r.compareTexts("!=", args[1], "")
	case len(args) == 2 && args[0] == "-z":
		return r.compareTexts("=", args[1], "")
	case len(args) > 1 && len(args) < 5 && args[0] == "!":
		return r.testArguments(args[1:]).not()
	}
	return r.table.fresh()
}

// compare returns the guard under which an operator of test, or "match", holds.
func (r *reader) compare(operator string, left, right []Word) Guard {
	if r.AllBranches {
		return r.table.fresh()
	}
	holds := Never
	for _, a := range left {
		for _, b := range right {
			if g := a.When.And(b.When); g.Possible() && r.spend(len(a.Text)+len(b.Text)) {
				r.noteTest(a, operator, b)
				holds = holds.Or(g.And(r.compareTexts(operator, a.Text, b.Text)))
			}
		}
	}
	return holds
}

func (r *reader) compareTexts(operator, a, b string) Guard {
	switch operator {
	case "!=":
		return r.compareTexts("=", a, b).not()
	case "match":
		if !strings.ContainsAny(b, `*?[\(`) {
			return r.compareTexts("=", a, b)
		}
		if whole := compilePattern(b, pattern.EntireString); b == "*" || whole != nil && Known(a) {
			return guardOf(whole.MatchString(a))
		}
	case "=", "==":
		if Known(a) && Known(b) || b == "" && unknownPart.ReplaceAllString(a, "") != "" {
			return guardOf(a == b)
		}
		operator = "="
		if b == "" {
			return r.condition("-n " + a).not()
		}
	}
	x, isNumber := integer(a)
	y, isNumberToo := integer(b)
	if n, ok := calculate(testOperators[operator], x, y); ok && isNumber && isNumberToo {
		return guardOf(n != 0)
	}
	return r.condition(a + " " + operator + " " + b)
}

func integer(text string) (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n, err == nil
}
