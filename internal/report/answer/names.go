package answer

import (
	"context"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// CheckNames refuses an accelerator, framework or precision that no curve in the
// store has, since an answer without it would pass for one that had compared it.
// It is for what people type: the dashboard's filters may name what a store lacks.
func (s Scope) CheckNames(ctx context.Context, r *store.Reader) error {
	if len(s.Hardware)+len(s.Frameworks)+len(s.Precisions) == 0 {
		return nil
	}
	keys, err := r.Keys(ctx)
	if err != nil || len(keys) == 0 {
		return err
	}
	stored := map[string][]string{}
	for _, k := range keys {
		stored["hardware"] = append(stored["hardware"], k.Hardware)
		stored["framework"] = append(stored["framework"], k.Framework)
		stored["precision"] = append(stored["precision"], k.Precision)
	}
	for _, list := range []struct {
		field string
		typed []string
	}{{"hardware", s.Hardware}, {"framework", s.Frameworks}, {"precision", s.Precisions}} {
		known := slices.Compact(slices.Sorted(slices.Values(stored[list.field])))
		for _, typed := range list.typed {
			matches := func(value string) bool { return curve.SameName(list.field, typed, value) }
			if strings.TrimSpace(typed) != "" && !slices.ContainsFunc(known, matches) {
				return diag.WithFix(wrong("no results are of the %s %q", list.field, typed), "%s", diag.Suggest(typed, known))
			}
		}
	}
	return nil
}
