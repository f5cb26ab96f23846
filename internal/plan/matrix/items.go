package matrix

import (
	"slices"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// ItemRows returns the rows of each search-space item of a config, whether or
// not it fits its runner, and with no eval marked. An item with no sound
// concurrency has one row, at 1.
func ItemRows(c *catalog.Config) (items [][]Row) {
	for _, block := range c.Blocks {
		for i := range block.Items {
			item := &block.Items[i]
			row := newRow(c, block, item)
			if item.ConcList != nil || item.ConcStart > 0 {
				row.Conc = slices.DeleteFunc(slices.Clone(concurrencies(item, 2)), func(conc int) bool { return conc < 1 })
			}
			if len(row.Conc) == 0 {
				row.Conc = []int{1}
			}
			items = append(items, selectedItem{row, []string{c.Runner}}.appendRows(nil))
		}
	}
	return items
}
