package project

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/store"
)

// Compare judges one run by the history before it, or the second of two by the
// first. Each is an id, [LatestRun], [PreviousRun] or a path, and none is the
// latest. read gives the store, and is called only if that is needed.
func Compare(ctx context.Context, args []string, read func(func(*store.Reader) error) error) (report compare.Report, err error) {
	if len(args) == 0 {
		args = []string{LatestRun}
	}
	side := func(r *store.Reader, arg string) (compare.Side, error) {
		if newer, ok := runsBack[arg]; ok {
			return compare.NewestSide(ctx, r, newer)
		} else if id := runIDOf(arg); id != 0 {
			return compare.RunSide(ctx, r, id)
		}
		return compare.FileSide(ctx, arg)
	}
	do := func(r *store.Reader) error {
		var sides []compare.Side
		for _, arg := range args {
			s, err := side(r, arg)
			if err != nil {
				return err
			}
			sides = append(sides, s)
		}
		if len(sides) == 2 {
			report = compare.Sides(sides[0], sides[1])
			return nil
		}
		report, err = compare.WithHistory(ctx, r, sides[0])
		return err
	}
	if len(args) == 2 && !slices.ContainsFunc(args, func(arg string) bool { _, word := runsBack[arg]; return word || runIDOf(arg) != 0 }) {
		err = do(nil) // two paths need no store
	} else {
		err = read(do)
	}
	return report, err
}
