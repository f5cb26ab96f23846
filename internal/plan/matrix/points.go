package matrix

import "slices"

// SetupID identifies what a row launches, whatever its concurrency. It is the
// row's [Row.Fingerprint] without any eval mark, as upstream takes it.
func (r Row) SetupID() string {
	r.Eval = Eval{}
	return r.Fingerprint()
}

// Concurrencies holds the concurrencies of some rows, by [Row.SetupID].
type Concurrencies map[string][]int

// ConcurrenciesOf collects the concurrencies of rows.
func ConcurrenciesOf(rows []Row) Concurrencies {
	all := Concurrencies{}
	for _, row := range rows {
		all.Add(row)
	}
	return all
}

// Add adds the concurrencies of a row.
func (c Concurrencies) Add(row Row) {
	id := row.SetupID()
	c[id] = append(c[id], row.Conc...)
}

// Missing returns the concurrencies of a row that c lacks for its setup, each once.
func (c Concurrencies) Missing(row Row) (missing []int) {
	known := c[row.SetupID()]
	for _, conc := range row.Conc {
		if !slices.Contains(known, conc) && !slices.Contains(missing, conc) {
			missing = append(missing, conc)
		}
	}
	return missing
}

// Max returns the highest concurrency of a row's setup, the row's own included.
func (c Concurrencies) Max(row Row) int {
	return slices.Max(slices.Concat(c[row.SetupID()], row.Conc))
}
