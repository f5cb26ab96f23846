package replay

import (
	"errors"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// estimate returns the most that the run can be charged for.
func (r *run) estimate() (spend.Estimate, error) {
	const messageFraming = 64 // bytes of a role and its JSON
	empty := slices.Concat(r.writer.head, []byte("]}"))
	own, err := spend.Most(empty, stream.Chat)
	if err != nil && (r.writer.limit == "" || !errors.Is(err, spend.ErrUnlimited)) {
		return spend.Estimate{}, err
	}
	if !r.Spec.Once {
		return spend.Estimate{OpenEnded: "only the time ends it"}, nil
	}
	var e spend.Estimate
	for i := range r.Corpus.Len() {
		tree, err := r.Corpus.Load(i)
		if err != nil {
			return e, err
		}
		for n := range tree.Requests {
			in, asked := tree.Lengths(n, r.Spec.BlockSize)
			most := spend.Tokens{Input: spend.MostInput(empty), Output: own.Output}
			most.Input += float64(r.writer.filler.bytesFor(in) + messageFraming*len(tree.Messages(n)))
			if r.writer.limit != "" {
				most.Output = float64(asked)
			}
			e.Add(most)
		}
	}
	return e, nil
}
