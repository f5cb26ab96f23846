package project

import "context"

// DryFetch only finds out whether the variants could get what they need.
func (e *Experiment) DryFetch(ctx context.Context, announce func(string)) error {
	for _, plan := range e.plans {
		if err := plan.DryFetch(ctx, announce); err != nil {
			return err
		}
	}
	return nil
}
