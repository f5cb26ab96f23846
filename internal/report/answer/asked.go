package answer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/report/store"
)

// Describe says as of when the scope takes its curves, and by which filters.
// newest is the last day with results, or empty if that is not known.
func (s Scope) Describe(newest string) string {
	text := timeInWords(s.When, newest)
	var filters []string
	for _, filter := range []struct {
		name   string
		values []string
	}{
		{"vendor", s.Vendors}, {"hardware", s.Hardware}, {"framework", s.Frameworks}, {"precision", s.Precisions},
		{"serving", s.Serving}, {"speculation", s.Speculation}, {"variant", []string{s.Label}},
	} {
		if slices.ContainsFunc(filter.values, func(v string) bool { return v != "" }) {
			filters = append(filters, filter.name+" "+strings.Join(filter.values, " or "))
		}
	}
	if filters == nil {
		return text + ", with no filter."
	}
	return text + ", of only: " + strings.Join(filters, "; ") + "."
}

func timeInWords(when store.Query, newest string) string {
	switch {
	case when.RunID != 0 && when.OnlyRun:
		return fmt.Sprintf("The results of run %d alone", when.RunID)
	case when.RunID != 0:
		return fmt.Sprintf("The results as of run %d", when.RunID)
	case when.Date != "" && when.OnlyDate:
		return "The results measured on " + when.Date
	case when.Date != "":
		return "The results as of " + when.Date
	case newest != "":
		return "The latest results, as of " + newest
	}
	return "The latest results"
}

// dated returns sub with its last day of results named in Asked, so that a saved answer says how old it is.
func (s Scope) dated(ctx context.Context, r *store.Reader, sub Subject) (Subject, error) {
	q := s.query(sub)
	dates, err := r.Dates(ctx, q.Models, q.Sequence)
	if len(dates) == 0 || q.Date != "" || q.RunID != 0 {
		return sub, err
	}
	q.Date, q.OnlyDate = dates[0], true
	newest, err := r.Latest(ctx, q)
	guessed := slices.ContainsFunc(newest, func(c store.Curve) bool { return c.Run.DateAssumed })
	sub.Asked = s.Describe(store.DateText(q.Date, guessed))
	return sub, err
}

// Warnings returns what a reader should know of one curve, among the others that are saved with it.
func Warnings(c store.Curve, all []store.Curve) []string {
	warnings := curveNotes([]store.Curve{c})
	var beside []store.Curve
	for _, other := range all {
		if other.Model == c.Model && other.Workload == c.Workload {
			other.HeldBack = nil // that concerns its own rows
			beside = append(beside, other)
		}
	}
	return slices.Compact(append(warnings, curveNotes(beside)...))
}
