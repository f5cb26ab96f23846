package sweep

// MostSpend returns the most dollars that the jobs can spend on hosted APIs, until the
// run ends or is resumed. Each has a cap of its own.
func (s *Sweep) MostSpend() (usd float64) {
	for _, j := range s.jobs {
		usd += j.Launch.Billing.MaxSpendUSD
	}
	return usd
}
