package sweep

import (
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var (
	// particulars are what one cause says differently for each job: a point's name, a port.
	particulars = regexp.MustCompile(`\S+-conc\d+(-\d+)?|:\d{4,5}\b`)
	digits      = regexp.MustCompile(`\d+`)
)

// Failures returns the failed jobs in groups that failed alike: with one cause,
// and the same errors in their logs but for times, process ids and other numbers.
func (r Report) Failures() [][]JobReport {
	var groups [][]JobReport
	index := map[string]int{}
	for _, job := range r.Jobs {
		if job.State != runfolder.StateFailed || job.Cause == nil {
			continue
		}
		kind := particulars.ReplaceAllString(job.Cause.Message, "") + "\n" + digits.ReplaceAllString(strings.Join(worker.Errors(job.LogTail), "\n"), "")
		if _, seen := index[kind]; !seen {
			index[kind], groups = len(groups), append(groups, nil)
		}
		groups[index[kind]] = append(groups[index[kind]], job)
	}
	return groups
}
