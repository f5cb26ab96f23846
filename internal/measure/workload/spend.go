package workload

import (
	"context"

	"github.com/infersweep/infersweep/internal/measure/spend"
)

// Estimate returns the most that some workloads can be charged for. It builds the
// requests of each [Fixed] one, and sends none. The other kinds count for nothing
// here, since each asks the server's meter itself when it starts.
func Estimate(ctx context.Context, workloads []Workload, o Options) (spend.Estimate, error) {
	var all spend.Estimate
	for _, w := range workloads {
		fixed, ok := w.(*Fixed)
		if !ok {
			all.Join(spend.Estimate{OpenEnded: "a replay or an eval is counted when it starts"})
			continue
		}
		e, err := fixed.estimate(ctx, o)
		if err != nil {
			return all, err
		}
		all.Join(e)
	}
	return all, nil
}

func (f *Fixed) estimate(ctx context.Context, o Options) (spend.Estimate, error) {
	if f.Search {
		first, _ := NewSearch(f.Spec).Next()
		e, err := (&Fixed{Spec: tryAt(f.Spec, first)}).estimate(ctx, o)
		e.OpenEnded = SearchIsOpenEnded
		return e, err
	}
	plan, err := f.Prepare(ctx, o)
	if err != nil {
		return spend.Estimate{}, err
	}
	defer plan.Close()
	return plan.(fixedPlan).plan.Estimate()
}

// SearchIsOpenEnded is the [spend.Estimate.OpenEnded] of a search.
const SearchIsOpenEnded = "a search chooses its loads as it goes"
