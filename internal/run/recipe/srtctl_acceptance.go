package recipe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// This file sets the acceptance of drafts in a recipe of srt-slurm, through the
// slots that the preset of its engine has for our own recipes.

// forcedIn returns what the recipe's workers have of [forcedAcceptance], or "".
func forcedIn(v srtslurm.Recipe) string {
	return forcedAcceptance.FindString(fmt.Sprint(v.WithoutClient().Fields))
}

func (r *resolver) srtBuilder(v srtslurm.Recipe, role srtslurm.Role) *builder {
	b := r.builder(workerGroups(r.row)[0], nil)
	b.place = v.Place(role.ArgsKey...)
	return b
}

// withGolden sets each role that drafts to its golden acceptance length, and tells replay of it.
func (r *resolver) withGolden(v srtslurm.Recipe, replay *workload.Replay) srtslurm.Recipe {
	if !r.forces() {
		return v
	}
	for _, role := range v.Roles() {
		b := r.srtBuilder(v, role)
		golden := r.golden(b, v.Process(role), replay.ExtraBody)
		if golden == nil {
			continue
		}
		replay.Acceptance, b.AcceptanceLength = golden, golden.Length
		v = r.forced(b, v, role.Name)
		if asked, ok := r.rowsAcceptance(); ok && asked != golden.Length {
			r.faults.Warn(r.row.Place, ruleAcceptance, fmt.Sprintf("%s sets an acceptance length of %v, and the golden one, %v, takes its place", r.row.Key, asked, golden.Length), "correct that setting")
		}
	}
	return v
}

// rowsAcceptance returns the length that the row's settings have upstream's launcher force.
func (r *resolver) rowsAcceptance() (float64, bool) {
	settings := r.row.Settings()
	length, err := strconv.ParseFloat(settings.Value("SYNTHETIC_ACCEPTANCE_LENGTH"), 64)
	return length, settings.SyntheticAcceptance() && err == nil && length >= 1
}

// withRowsAcceptance forces the length that a fixed-length row asks for, if any.
func (r *resolver) withRowsAcceptance(v srtslurm.Recipe) srtslurm.Recipe {
	if !r.row.Settings().SyntheticAcceptance() {
		return v
	}
	length, ok := r.rowsAcceptance()
	for _, role := range v.Roles() {
		b := r.srtBuilder(v, role)
		drafts := func(s slot) bool { return engineargs.Word(b.read(v.Process(role), s)) != "" }
		b.AcceptanceLength = length
		if ok && slices.ContainsFunc(r.base.forcing.drafts, drafts) {
			v = r.forced(b, v, role.Name)
		}
	}
	if !ok || forcedIn(v) == "" {
		r.faults.Add(r.row.Place, ruleAcceptance, r.row.Key+" sets SYNTHETIC_ACCEPTANCE, and has no length to force or no worker that drafts",
			"give SYNTHETIC_ACCEPTANCE_LENGTH and a recipe that speculates, or remove the setting")
	}
	return v
}

// forced sets a role to b's acceptance length, and warns of each other value that it had.
func (r *resolver) forced(b *builder, v srtslurm.Recipe, role string) srtslurm.Recipe {
	for _, s := range r.base.forcing.unset {
		v = r.replaced(b, v, role, s, nil)
	}
	for _, f := range r.base.forcing.set {
		v = r.replaced(b, v, role, f.slot, b.tree(f.value))
	}
	return v
}

// unforced lets an eval's engines verify their drafts, as upstream's launchers do.
func (r *resolver) unforced(v srtslurm.Recipe) srtslurm.Recipe {
	if forcedIn(v) == "" {
		return v
	}
	for _, role := range v.Roles() {
		for _, f := range r.base.forcing.set {
			v = r.replaced(r.srtBuilder(v, role), v, role.Name, f.slot, nil)
		}
	}
	return v
}

// replaced returns v with a value in a slot of a role. Nil empties the slot.
func (r *resolver) replaced(b *builder, v srtslurm.Recipe, roleName string, s slot, value any) srtslurm.Recipe {
	roles := v.Roles()
	role := roles[slices.IndexFunc(roles, func(role srtslurm.Role) bool { return role.Name == roleName })]
	was, now := engineargs.Word(b.read(v.Process(role), s)), engineargs.Word(value)
	head, rest, _ := strings.Cut(string(s), ".")
	key := append(slices.Clone(role.ArgsKey), role.ArgKey(head))
	if head == "env" {
		key = append(slices.Clone(role.EnvKey), rest)
	}
	if was != "" && !sameWord(was, now) {
		message := fmt.Sprintf("%s takes %s in place of the recipe's %s", s, now, was)
		if value == nil {
			message = fmt.Sprintf("%s is left out of the launches that must not have it, such as an eval's", s)
		}
		r.faults.Warn(v.Place(key...), ruleAcceptance, message, "remove that setting; the run sets the acceptance")
	}
	switch {
	case was == "" && value == nil:
		return v
	case value == nil && head == "env":
		return v.With(nil, key...).With(nil, "environment", rest)
	case value == nil && rest == "":
		return v.With(nil, key...)
	case head == "env", rest == "":
		return v.With(now, key...)
	}
	var object ordered.Object
	_ = object.UnmarshalJSON([]byte(role.Arg(head))) // what is no object has no keys
	object = object.Without(rest)
	if value != nil {
		object.Set(rest, value)
	}
	return v.With(engineargs.Word(object), key...)
}

// sameWord reports whether two values are equal, as text or as numbers.
func sameWord(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return a == b || errA == nil && errB == nil && x == y
}
