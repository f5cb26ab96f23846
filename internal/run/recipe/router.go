package recipe

import "slices"

// SplitOverride returns the part of an override that is for the workers, and the
// flags of it that the preset knows to be the router's.
func (p Preset) SplitOverride(o Override) (workers, router Override) {
	ofRouter := func(word string) bool { return slices.Contains(p.routerFlags, p.Flag(word)) }
	workers = o
	workers.Args, workers.Drop = nil, nil
	for _, words := range o.Args {
		if ofRouter(words[0]) {
			router.Args = append(router.Args, words)
		} else {
			workers.Args = append(workers.Args, words)
		}
	}
	for _, flag := range o.Drop {
		if ofRouter(flag) {
			router.Drop = append(router.Drop, flag)
		} else {
			workers.Drop = append(workers.Drop, flag)
		}
	}
	return workers, router
}

// presetRole returns what the preset says of a process that is no worker. The
// simulated router's arguments mean nothing to a router of the user's own.
func (r *resolver) presetRole(role string) layer {
	if r.base.preset.Simulated && r.base.preset.Frontend == "" && len(r.recipe.roles[role].command) > 0 {
		return layer{}
	}
	return r.base.roles[role]
}
