package store

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/base/secret"
)

// Secrets returns what to hide in a run's logs and messages: the values that this
// process knows, and the credentials that older versions stored in its launches.
func (r *Reader) Secrets(ctx context.Context, runID int64) (*secret.Set, error) {
	bodies, err := query(ctx, r.tx, scanValue[[]byte], "SELECT body FROM points WHERE run_id = $1", runID)
	var values []string
	for _, body := range bodies {
		values = append(values, secret.FindInJSON(body)...)
	}
	slices.Sort(values)
	return secret.Known().With(slices.Compact(values)...), err
}
