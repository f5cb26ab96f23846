package shellscan

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// arithmetic returns the values of the inside of (( )).
func (r *reader) arithmetic(x syntax.ArithmExpr) []Word {
	defer r.leave()
	if !r.deeper() {
		return nil
	}
	switch x := x.(type) {
	case *syntax.ParenArithm:
		return r.arithmetic(x.X)
	case *syntax.Word:
		if name := x.Lit(); syntax.ValidName(name) {
			values, foreign := r.get(name)
			return r.doubtNumber(x, within(append(present(values), Word{Text: unknown(name), When: foreign}), r.now()))
		}
		return r.doubtNumber(x, r.expand(x, plain))
	case *syntax.UnaryArithm:
		switch x.Op {
		case syntax.Minus:
			return r.operate("-", []Word{{Text: "0"}}, r.arithmetic(x.X))
		case syntax.Not:
			return r.operate("==", []Word{{Text: "0"}}, r.arithmetic(x.X))
		case syntax.Inc, syntax.Dec:
			r.store(x.X, []Word{r.opaque("")})
		}
	case *syntax.BinaryArithm:
		return r.binaryArithmetic(x)
	}
	return []Word{r.opaque("")}
}

func (r *reader) binaryArithmetic(x *syntax.BinaryArithm) []Word {
	operator := x.Op.String()
	if arms, ok := x.Y.(*syntax.BinaryArithm); ok && x.Op == syntax.TernQuest {
		return r.either(r.arithmetic(x.X), r.arithmetic(arms.X), r.arithmetic(arms.Y))
	}
	values := r.arithmetic(x.Y)
	if _, plainOperator := calculate(operator, 1, 1); plainOperator || !strings.HasSuffix(operator, "=") {
		return r.operate(operator, r.arithmetic(x.X), values)
	}
	if operator != "=" {
		values = r.operate(strings.TrimSuffix(operator, "="), r.arithmetic(x.X), values)
	}
	r.store(x.X, values)
	return values
}

// either returns the values of test ? yes : no.
func (r *reader) either(test, yes, no []Word) []Word {
	holds := r.compare("-ne", test, []Word{{Text: "0"}})
	values := r.few(append(within(yes, holds), within(no, holds.not())...))
	if len(values) == 1 && len(test) == 1 && len(yes) == 1 && len(no) == 1 && test[0].formula() != "" {
		values[0] = values[0].givenBy(test[0].operand() + " ? " + yes[0].operand() + " : " + no[0].operand())
	}
	return values
}

func (r *reader) store(target syntax.ArithmExpr, values []Word) {
	if name, ok := target.(*syntax.Word); ok {
		r.set(name.Lit(), values)
	}
}

func (r *reader) operate(operator string, left, right []Word) (out []Word) {
	for _, a := range left {
		for _, b := range within(right, a.When) {
			x, isNumber := integer(a.Text)
			y, isNumberToo := integer(b.Text)
			n, ok := calculate(operator, x, y)
			w := Word{Text: strconv.FormatInt(n, 10), When: b.When}.calculatedFrom(a, operator, b)
			if !r.spend(0) || !ok || !isNumber || !isNumberToo {
				w.Text = r.opaque("").Text
			}
			out = append(out, w)
		}
	}
	return r.few(out)
}

func calculate(operator string, x, y int64) (n int64, ok bool) {
	truth := func(holds bool) (int64, bool) {
		if holds {
			return 1, true
		}
		return 0, true
	}
	switch operator {
	case "+":
		return x + y, true
	case "-":
		return x - y, true
	case "*":
		return x * y, true
	case "/", "%":
		if y == 0 {
			return 0, false
		} else if operator == "/" {
			return x / y, true
		}
		return x % y, true
	case "==":
		return truth(x == y)
	case "!=":
		return truth(x != y)
	case "<":
		return truth(x < y)
	case "<=":
		return truth(x <= y)
	case ">":
		return truth(x > y)
	case ">=":
		return truth(x >= y)
	case "&&":
		return truth(x != 0 && y != 0)
	case "||":
		return truth(x != 0 || y != 0)
	}
	return 0, false
}
