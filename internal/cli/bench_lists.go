package cli

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/numeral"
)

// orList ends the type of a [numberList] in the help.
const orList = "|LIST"

// A numberList is a flag value of one number or several, as in 2,4,8 or 2 4 8. A
// repeated flag replaces the earlier one.
type numberList[N int | float64] struct {
	values *[]N
	parse  func(string) (N, error)
}

func (l numberList[N]) String() string { return strings.Trim(fmt.Sprint(*l.values), "[]") }
func (l numberList[N]) Type() string   { return fmt.Sprintf("%T", N(0)) + orList }
func (numberList[N]) takesWords()      {}

func (l numberList[N]) Set(text string) error {
	*l.values = nil
	for word := range strings.SplitSeq(text, wordSeparator) {
		items := numeral.Split(word)
		if n, err := l.parse(word); err == nil && isOneNumber(word, float64(n)) {
			items = []string{word}
		}
		for _, item := range items {
			n, err := l.parse(item)
			if err != nil {
				return err
			}
			*l.values = append(*l.values, n)
		}
	}
	if len(*l.values) == 0 {
		return errors.New("that is not a number")
	}
	return nil
}

var (
	digitsApart  = regexp.MustCompile(`\d[, ][1-9]`)
	fewThousands = regexp.MustCompile(`^\d[, ]\d{3}$`)
)

// isOneNumber decides a word that also reads as a list: 1,500 and 16,384 are one
// number each, and 128,256 is two.
func isOneNumber(word string, n float64) bool {
	powerOfTwo := n == math.Trunc(n) && bits.OnesCount64(uint64(n)) == 1
	return !digitsApart.MatchString(word) || fewThousands.MatchString(word) || powerOfTwo
}

// listVar declares a flag that takes a [numberList].
func listVar[N int | float64](cmd *cobra.Command, values *[]N, name string, usual N, parse func(string) (N, error), usage string) {
	*values = []N{usual}
	cmd.Flags().Var(numberList[N]{values, parse}, name, usage)
}
