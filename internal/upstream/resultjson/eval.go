package resultjson

import (
	"encoding/json"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// Eval is a [model.Eval] as eval.json has it.
type Eval struct{ model.Eval }

type evalKeys struct {
	identityKeys
	model.Check
	Tasks []model.TaskResult `json:"tasks"`
	Gate  model.Gate         `json:"gate"`
	bootKeys
	Seconds float64 `json:"seconds,omitempty"`
}

// MarshalJSON writes one flat object.
func (e Eval) MarshalJSON() ([]byte, error) {
	return ordered.Marshal(evalKeys{identityKeysOf(e.Identity), e.Check, e.Tasks, e.Gate, bootKeysOf(e.Boot), e.Seconds})
}

// UnmarshalJSON reads what [Eval.MarshalJSON] writes.
func (e *Eval) UnmarshalJSON(data []byte) error {
	var k evalKeys
	err := json.Unmarshal(data, &k)
	e.Eval = model.Eval{Identity: k.identity(), Check: k.Check, Tasks: k.Tasks, Gate: k.Gate, Boot: k.boot(k.Framework), Seconds: k.Seconds}
	return err
}

// Evals are evals that are written as an array of [Eval].
type Evals []model.Eval

// MarshalJSON writes the array.
func (all Evals) MarshalJSON() ([]byte, error) {
	return ordered.Marshal(convert(all, func(e model.Eval) Eval { return Eval{e} }))
}

// UnmarshalJSON reads the array.
func (all *Evals) UnmarshalJSON(data []byte) error {
	var evals []Eval
	err := json.Unmarshal(data, &evals)
	*all = convert(evals, func(e Eval) model.Eval { return e.Eval })
	return err
}
