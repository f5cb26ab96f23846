package sweep

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// MostSpend returns the most dollars that the run can spend on hosted APIs.
func (s *Sweep) MostSpend() float64 {
	var jobs []worker.Job
	for _, j := range s.jobs {
		jobs = append(jobs, j.Job)
	}
	for _, j := range s.candidates {
		jobs = append(jobs, j.Job)
	}
	return MostSpend(jobs)
}

// MostSpend returns the most dollars that a run of these jobs can spend on hosted APIs.
// The jobs of one recipe share its cap.
func MostSpend(jobs []worker.Job) (usd float64) {
	caps := map[string]float64{}
	for _, j := range jobs {
		caps[j.Recipe] = max(caps[j.Recipe], j.Launch.Billing.MaxSpendUSD)
	}
	for _, limit := range caps {
		usd += limit
	}
	return usd
}

func (j *job) priced() bool { return j.Launch.Billing.Prices.Any() }

// A charge is what one start of a job has taken of its recipe's cap. Until its worker
// says what it spent, that is all that was left.
type charge struct {
	Job     string  `json:"job"`
	Recipe  string  `json:"recipe"`
	USD     float64 `json:"usd"`
	Settled bool    `json:"settled"`
}

// changeCharges rewrites the run's charges, which outlast a resume and a new plan.
func (d *driver) changeCharges(change func([]charge) []charge) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	path := filepath.Join(d.Folder.Dir, "spend.json")
	var charges []charge
	if err := runfolder.ReadJSON(path, &charges); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return runfolder.WriteExactJSON(path, change(charges))
}

// reserveSpend gives a job on a hosted API what is left of its recipe's cap.
func (d *driver) reserveSpend(j *job) error {
	if !j.priced() {
		return nil
	}
	err := d.changeCharges(func(charges []charge) []charge {
		j.SpentUSD = 0
		for _, c := range charges {
			if c.Recipe == j.Recipe {
				j.SpentUSD += c.USD
			}
		}
		return append(charges, charge{Job: j.Name, Recipe: j.Recipe, USD: max(0, j.Launch.Billing.MaxSpendUSD-j.SpentUSD)})
	})
	if err != nil {
		return err
	}
	return writeJob(j.dir, j.Job)
}

// settleSpend replaces the reserve of the job's latest start with what it spent.
func (d *driver) settleSpend(j *job, usd float64) {
	if !j.priced() {
		return
	}
	err := d.changeCharges(func(charges []charge) []charge {
		for i, c := range slices.Backward(charges) {
			if c.Job == j.Name {
				charges[i].USD, charges[i].Settled = usd, true
				break
			}
		}
		return charges
	})
	if err != nil {
		d.fault(err)
	}
}

// settleEnded settles a job whose worker has ended. One that was lost keeps its reserve.
func (d *driver) settleEnded(j *job) {
	status, err := worker.ReadStatus(j.dir)
	if err == nil && status.State.Final() {
		d.settleSpend(j, status.SpentUSD)
	}
}
