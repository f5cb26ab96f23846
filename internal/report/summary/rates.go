package summary

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
)

// A Rate is the share of one accelerator's jobs that succeeded.
type Rate struct {
	Hardware  string  `json:"hardware"`
	Name      string  `json:"name"`
	Simulated bool    `json:"simulated"`
	Succeeded int     `json:"n_success"`
	Total     int     `json:"total"`
	Rate      float64 `json:"rate"`
	// Interval is Wilson's, at 95%.
	Interval model.Interval `json:"interval"`
}

// Rates are those of one period.
type Rates struct {
	// Range is one of [Ranges], or "dates".
	Range string `json:"range"`
	// Newest is the last day with a job, in any period. From and To are the first
	// and the last in this one. Each is empty if there is none.
	Newest string `json:"newest"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Rates has the highest first, and is never nil.
	Rates []Rate `json:"rates"`
}

const usualRange, allTime = "last-3-months", "all-time"

// Ranges lists the periods of upstream's links, the shortest first.
var Ranges = []string{"last-3-days", "last-7-days", "last-month", usualRange, allTime}

// rangeDays has the length of each but the last.
var rangeDays = map[string]int{"last-3-days": 3, "last-7-days": 7, "last-month": 30, usualRange: 90}

// A Period is one of [Ranges], or the days From and To and all between them.
// Either day may be empty, which sets no bound.
type Period struct{ Range, From, To string }

// betweenDates is the Range of the rates of a period that was given by its days.
const betweenDates = "dates"

// SuccessRates sums counts, given oldest first, over a period. With none given, it
// takes the three months that end today or, if they have no job, all time.
func SuccessRates(counts []ingest.JobCount, period Period, today time.Time) (Rates, error) {
	counts = slices.DeleteFunc(slices.Clone(counts), func(c ingest.JobCount) bool { return c.Total == 0 })
	r := Rates{Rates: []Rate{}}
	if len(counts) > 0 {
		r.Newest = counts[len(counts)-1].Date
	}
	days, err := period.inDays(today)
	if err != nil {
		return r, err
	}
	if period == (Period{}) && r.Newest < days.From {
		days = Period{Range: allTime}
	}
	r.Range = days.Range
	for _, c := range counts {
		if c.Date >= days.From && (days.To == "" || c.Date <= days.To) {
			r.add(c)
		}
	}
	slices.SortFunc(r.Rates, func(a, b Rate) int { return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Name, b.Name)) })
	return r, nil
}

// inDays returns the period with both its name and its days.
func (p Period) inDays(today time.Time) (Period, error) {
	if p.From != "" || p.To != "" {
		return Period{betweenDates, p.From, p.To}, p.checkDays()
	}
	p.Range = cmp.Or(p.Range, usualRange)
	if days, bounded := rangeDays[p.Range]; bounded {
		p.From = today.UTC().AddDate(0, 0, 1-days).Format(time.DateOnly)
	} else if p.Range != allTime {
		return p, fmt.Errorf("unknown range %q: choose last-3-days, last-7-days, last-month, %s or %s", p.Range, usualRange, allTime)
	}
	return p, nil
}

func (p Period) checkDays() error {
	for _, day := range []string{p.From, p.To} {
		if _, err := time.Parse(time.DateOnly, day); day != "" && err != nil {
			return fmt.Errorf("%q is no day: write YYYY-MM-DD", day)
		}
	}
	switch {
	case p.Range != "":
		return errors.New("give either a range, or from and to")
	case p.To != "" && p.From > p.To:
		return fmt.Errorf("the period starts on %s, which is after its end on %s", p.From, p.To)
	}
	return nil
}

func (r *Rates) add(c ingest.JobCount) {
	r.From, r.To = cmp.Or(r.From, c.Date), c.Date
	i := slices.IndexFunc(r.Rates, func(rate Rate) bool { return rate.Hardware == c.Hardware && rate.Simulated == c.Simulated })
	if i < 0 {
		i = len(r.Rates)
		r.Rates = append(r.Rates, Rate{Hardware: c.Hardware, Name: curve.Key{Hardware: c.Hardware, Simulated: c.Simulated}.Name(), Simulated: c.Simulated})
	}
	rate := &r.Rates[i]
	rate.Succeeded += c.Succeeded
	rate.Total += c.Total
	rate.Rate = float64(rate.Succeeded) / float64(rate.Total)
	rate.Interval = wilson(rate.Rate, float64(rate.Total))
}

func wilson(share, n float64) model.Interval {
	const z = 1.959964
	centre, half := share+z*z/(2*n), z*math.Sqrt(max(0, share*(1-share))/n+z*z/(4*n*n))
	return model.Interval{max(0, (centre-half)/(1+z*z/n)), min(1, (centre+half)/(1+z*z/n))}
}
