package recipe

import (
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

// addFrontend gives a preset what presets/frontends/NAME.yaml holds: further
// settings for its workers, its routes, and the roles that are no workers.
func (r *recipe) addFrontend(faults *diag.List) {
	file := "presets/frontends/" + r.preset.Frontend + ".yaml"
	data, _ := model.Presets.ReadFile(file) // an empty one lacks its fields
	f := yamlnode.Parse(file, data, faults).Fields()
	var frontend recipe
	frontend.read(f)
	r.routerMode = f.Need("router-mode").Text()
	f.Done()
	r.common.steps = append(r.common.steps, frontend.common.steps...)
	r.routes = frontend.routes
	maps.Copy(r.roles, frontend.roles)
}

// wrap makes a preset build on that of the engine which its program runs. That
// engine's workers' arguments come first, with the model after a flag and each
// flag under the name that renames gives it.
func (r *recipe) wrap(engine *recipe) {
	respell := func(l layer) layer { return layer{steps: r.respelled(l.steps)} }
	r.wrapped = &recipe{common: respell(engine.common), roles: map[string]layer{}}
	for role, l := range engine.roles {
		r.wrapped.roles[role] = respell(l)
	}
	r.forcing, r.preset.sizeOptions = engine.forcing, engine.preset.sizeOptions
	r.preset.Spelling = model.SpellingOf(r.preset.Name)
}

func (r *recipe) respelled(steps []step) []step {
	steps = slices.Clone(steps)
	for i, s := range steps {
		steps[i].steps = r.respelled(s.steps)
		if len(s.words) == 0 {
			continue
		}
		first := s.words[0]
		if name, renamed := r.renames[first.texts[0]]; renamed {
			steps[i].words = slices.Concat([]template{{texts: []string{name}}}, s.words[1:])
		} else if slices.Equal(first.uses(), []string{"model"}) {
			steps[i].words = []template{{texts: []string{string(r.served.weights)}}, first}
		}
	}
	return steps
}
