package matrix

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// Check returns every error and warning of these files of fsys, sorted.
// The catalog is never nil: see [catalog.Inspect].
func Check(fsys fs.FS, files catalog.Files) (*catalog.Catalog, diag.List) {
	c, faults := catalog.Inspect(fsys, files)
	e := expansion{Options: Options{Evals: NoEvals}, choose: TestConfigOptions{}.choose}
	for _, config := range c.Configs {
		e.config(config, []string{config.Runner})
	}
	faults, e.faults = append(faults, e.faults...), nil
	if e.points <= MaxPoints {
		rows, _ := e.finish()
		faults = append(faults, repeatedRows(rows)...)
	}
	return c, faults.Sorted()
}

// Warnings returns the warnings that bear on rows: those of their configs, any
// key that hides another, any file that is not read, and rows that are there twice.
func Warnings(c *catalog.Catalog, rows []Row) diag.List {
	warnings := keep(c.Warnings, func(f diag.Fault) bool { return f.Rule == yamlnode.RuleRepeatedKey || f.Rule == catalog.RuleUnreadFile })
	for i := range rows {
		if i == 0 || rows[i].Config != rows[i-1].Config {
			warnings = append(warnings, rows[i].Config.Warnings...)
		}
	}
	return slices.Concat(warnings, repeatedRows(rows)).Sorted()
}

// repeatedRows warns once for each item that gives a row of an earlier one.
func repeatedRows(rows []Row) diag.List {
	type identity struct {
		shape        int
		runner, conc string
	}
	var warnings diag.List
	first := make(map[identity]*Row, len(rows))
	shapes := map[shape]int{}
	for n, group := range ByItem(rows) {
		s := group[0].shape()
		s.deployment.runner = ""
		number, known := shapes[s]
		if !known {
			number, shapes[s] = n, n
		}
		warned := false
		for i := range group {
			r := &group[i]
			id := identity{number, r.Runner, concText(r.Conc)}
			if earlier := first[id]; earlier == nil {
				first[id] = r
			} else if !warned && !sameItem(r, earlier) {
				warned = true
				warnings.Warn(r.Place, "repeated-row", fmt.Sprintf("the row of %s at concurrency %s is also given by %s", r.Key, id.conc, describe(earlier, r)),
					"remove one, unless it is meant to be listed twice")
			}
		}
	}
	return warnings
}

func concText(concs []int) string {
	text := strconv.AppendInt(make([]byte, 0, 32), int64(concs[0]), 10)
	for _, conc := range concs[1:] {
		text = strconv.AppendInt(append(text, ", "...), int64(conc), 10)
	}
	return string(text)
}

// sameItem allows for aliases, which put one place in several blocks.
func sameItem(a, b *Row) bool {
	return a.Config == b.Config && a.Place == b.Place && a.Scenario == b.Scenario && a.ISL == b.ISL && a.OSL == b.OSL &&
		a.TotalCPUDRAMGB == b.TotalCPUDRAMGB && a.VideoSpec == b.VideoSpec
}

// describe says where a row comes from, as seen from another.
func describe(r, from *Row) string {
	switch {
	case r.Config == from.Config:
		return fmt.Sprintf("line %d", r.Place.Line)
	case r.Place.File == from.Place.File:
		return fmt.Sprintf("%s (line %d)", r.Key, r.Place.Line)
	}
	return fmt.Sprintf("%s (%s:%d)", r.Key, r.Place.File, r.Place.Line)
}
