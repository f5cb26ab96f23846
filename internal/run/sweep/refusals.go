package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// writeRefusals records why some of the plan's points will not be measured, and which jobs they were in.
func (p *Plan) writeRefusals(folder *runfolder.Folder) error {
	if _, refused := p.Points(); refused == 0 {
		return nil
	}
	faults := slices.DeleteFunc(slices.Clone(p.Faults), func(f diag.Fault) bool { return f.Severity != diag.Error })
	for i := range faults {
		if err := folder.Append(runfolder.Event{Cause: new(reasonOf(faults[i : i+1]))}); err != nil {
			return err
		}
	}
	var jobs []runfolder.RefusedJob
	for _, job := range p.Jobs {
		if job.Refused {
			jobs = append(jobs, runfolder.RefusedJob{
				Name: job.Name, Pool: job.Pool.Name, Configs: job.configs(), Planned: len(job.Points), Cause: reasonOf(job.faultsAmong(faults)),
			})
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	return folder.Append(runfolder.Event{Refused: jobs})
}

// faultsAmong returns the faults of the job's config. Without any, it was refused with
// others of its pool, or for a fault of the whole project.
func (p *Planned) faultsAmong(faults diag.List) diag.List {
	for _, concerns := range []func(diag.Fault) bool{
		func(f diag.Fault) bool { return f.Place == p.Place() },
		func(f diag.Fault) bool { return strings.Contains(f.Message, fmt.Sprintf("pool %q", p.Pool.Name)) },
	} {
		if found := slices.DeleteFunc(slices.Clone(faults), func(f diag.Fault) bool { return !concerns(f) }); len(found) > 0 {
			return found
		}
	}
	return faults
}

// reasonOf joins faults into one reason, which has the code of the first.
func reasonOf(faults diag.List) model.Reason {
	var messages, fixes []string
	for _, f := range faults {
		messages = append(messages, f.Place.String()+": "+f.Message)
		if f.Fix != "" {
			fixes = append(fixes, f.Fix)
		}
	}
	reason := model.Reason{Message: strings.Join(slices.Compact(messages), "; "), Fix: strings.Join(slices.Compact(fixes), "; ")}
	if len(faults) > 0 {
		reason.Code = faults[0].Rule
	}
	return reason
}

func (p *Planned) configs() (keys []string) {
	for _, point := range p.Points {
		if key := point.Identity.ConfigKey; !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
