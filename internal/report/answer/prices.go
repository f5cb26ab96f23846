package answer

import (
	"context"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/store"
)

// CheckPrices refuses an own price or power that no stored accelerator would take.
// One for a built-in accelerator passes, so that one list serves many stores,
// unless the store has another card of that chip, which the user may have meant.
func CheckPrices(ctx context.Context, r *store.Reader, prices hardware.Table) error {
	names := prices.Own.Names()
	if len(names) == 0 {
		return nil
	}
	stored, err := r.Accelerators(ctx)
	if err != nil || len(stored) == 0 {
		return err
	}
	for _, name := range names {
		takes := func(accelerator string) bool { return prices.EntryFor(accelerator) == name }
		sameChip := func(accelerator string) bool { return hardware.Family(accelerator) == name }
		_, builtIn := hardware.Default().Accelerators[name]
		if slices.ContainsFunc(stored, takes) || builtIn && !slices.ContainsFunc(stored, sameChip) {
			continue
		}
		roles, err := r.RoleAccelerators(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(roles, takes) {
			return diag.WithFix(wrong("no results are of the accelerator %q, so its own price or power would not be used", name), "name one of %s", strings.Join(stored, ", "))
		}
	}
	return nil
}
