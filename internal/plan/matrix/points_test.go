package matrix_test

import (
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

func TestConcurrenciesBelongToASetup(t *testing.T) {
	row := func(image string, concs ...int) matrix.Row {
		return matrix.Row{Scenario: catalog.Fixed, Image: image, Conc: concs}
	}
	known := matrix.ConcurrenciesOf([]matrix.Row{row("a", 4), row("a", 32), row("b", 64)})
	eval := row("a", 4, 8, 8, 64)
	eval.Marked, eval.RunEval, eval.EvalOnly = true, true, true
	if got := known.Missing(eval); !slices.Equal(got, []int{8, 64}) {
		t.Errorf("missing: got %v, want 8 and 64", got)
	}
	if got := known.Max(row("a", 4)); got != 32 {
		t.Errorf("the highest concurrency is %d, want 32", got)
	}
	if got := known.Max(row("c", 2)); got != 2 {
		t.Errorf("the highest concurrency of a new setup is %d, want its own", got)
	}
}
