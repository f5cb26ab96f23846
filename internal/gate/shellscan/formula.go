package shellscan

import (
	"regexp"
	"strings"
)

// These runes enclose the formula and the text of a part, and stand for a space in
// a formula, so that no word is split there.
const (
	formulaStart = "\ue004"
	formulaValue = "\ue005"
	formulaEnd   = "\ue006"
	formulaSpace = "\ue007"
)

var formulaPart = regexp.MustCompile(formulaStart + "([^" + formulaValue + "]*)" + formulaValue + "([^" + formulaEnd + "]*)" + formulaEnd)

// A Part is a piece of a word's text.
type Part struct {
	Text string
	// Formula gives Text from [Exact.Names], in the Expr language. It is empty for
	// a part that is written out, or whose origin was lost on the way.
	Formula string
}

// Parts splits the word where its text follows from a named variable.
func (w Word) Parts() (parts []Part) {
	marked, from := w.marked(), 0
	for _, m := range formulaPart.FindAllStringSubmatchIndex(marked, -1) {
		if m[0] > from {
			parts = append(parts, Part{Text: marked[from:m[0]]})
		}
		parts = append(parts, Part{marked[m[4]:m[5]], strings.ReplaceAll(marked[m[2]:m[3]], formulaSpace, " ")})
		from = m[1]
	}
	if from < len(marked) {
		parts = append(parts, Part{Text: marked[from:]})
	}
	return parts
}

// marked returns the text with its formulas, unless the text was changed since they were noted.
func (w Word) marked() string {
	if w.formulas != "" && formulaPart.ReplaceAllString(w.formulas, "$2") == w.Text {
		return w.formulas
	}
	return w.Text
}

// givenBy returns the word with one formula for all of its text.
func (w Word) givenBy(formula string) Word {
	w.formulas = formulaStart + strings.ReplaceAll(formula, " ", formulaSpace) + formulaValue + w.Text + formulaEnd
	return w
}

// formula returns the formula of a word that is all one, or "".
func (w Word) formula() string {
	if w.formulas == "" {
		return ""
	}
	if parts := w.Parts(); len(parts) == 1 {
		return parts[0].Formula
	}
	return ""
}

// operand returns a number as it stands in a larger formula.
func (w Word) operand() string {
	if formula := w.formula(); formula != "" {
		return "(" + formula + ")"
	}
	return w.Text
}

// calculatedFrom notes that the word is a operator b, if either follows from a variable.
func (w Word) calculatedFrom(a Word, operator string, b Word) Word {
	switch {
	case a.formula() == "" && b.formula() == "":
		return w
	case operator == "/": // the shell drops the fraction
		return w.givenBy("int(" + a.operand() + " / " + b.operand() + ")")
	}
	return w.givenBy(a.operand() + " " + operator + " " + b.operand())
}

// splittable marks the spaces at which the word splits.
func (w Word) splittable() Word {
	w.Text, w.formulas = spaces.Replace(w.Text), spaces.Replace(w.formulas)
	return w
}

// A Test compares a formula with a number, such as conc >= 16.
type Test struct {
	Formula, Operator string
	Number            int64
}

var testOperators = map[string]string{"-eq": "==", "-ne": "!=", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">=", "=": "==", "==": "==", "!=": "!=", "match": "=="}

func (r *reader) noteTest(a Word, operator string, b Word) {
	n, isNumber := integer(b.Text)
	if symbol := testOperators[operator]; symbol != "" && isNumber && a.formula() != "" {
		r.trace.Tests = append(r.trace.Tests, Test{a.formula(), symbol, n})
	}
}

// Holds reports whether the test holds where its formula has this value.
func (t Test) Holds(value int64) bool {
	n, _ := calculate(t.Operator, value, t.Number)
	return n != 0
}
