package resultjson

import (
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// Launch is a [model.Launch.Summary] as records and the API have it. One process
// stands at the top level, and several stand under roles.
type Launch struct {
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Options ordered.Object    `json:"options,omitempty"`
	Roles   []RoleLaunch      `json:"roles,omitempty"`
}

// A RoleLaunch is the command of one role, such as prefill or router.
type RoleLaunch struct {
	Name    string            `json:"name"`
	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	Options ordered.Object    `json:"options,omitempty"`
}

// NewLaunch returns the keys of a launch, or nil for nil.
func NewLaunch(l *model.Launch) *Launch {
	if l == nil {
		return nil
	}
	keys := &Launch{}
	for _, p := range l.Processes {
		if p.Role == "" {
			keys.Command, keys.Env, keys.Options = p.Command, p.Env, p.Options
		} else {
			keys.Roles = append(keys.Roles, RoleLaunch{p.Role, p.Command, p.Env, p.Options})
		}
	}
	return keys
}

// Launch is the reverse of [NewLaunch]. The keys name no engine, so the point's
// framework stands for it.
func (k *Launch) Launch(framework string) *model.Launch {
	if k == nil {
		return nil
	}
	l := &model.Launch{Engine: framework}
	if len(k.Command)+len(k.Env)+len(k.Options) > 0 {
		l.Processes = []model.Process{{Command: k.Command, Env: k.Env, Options: k.Options}}
	}
	for _, role := range k.Roles {
		l.Processes = append(l.Processes, model.Process{Role: role.Name, Command: role.Command, Env: role.Env, Options: role.Options})
	}
	return l
}

type bootKeys struct {
	Launch        *Launch            `json:"launch,omitempty"`
	Node          string             `json:"node,omitempty"`
	Phases        map[string]float64 `json:"phases,omitempty"`
	ImageDigest   string             `json:"image_digest,omitempty"`
	ModelRevision string             `json:"model_revision,omitempty"`
	EngineVersion string             `json:"engine_version,omitempty"`
}

func bootKeysOf(b model.Boot) bootKeys {
	return bootKeys{NewLaunch(b.Launch), b.Node, b.Phases, b.ImageDigest, b.ModelRevision, b.EngineVersion}
}

func (k bootKeys) boot(framework string) model.Boot {
	return model.Boot{
		Launch: k.Launch.Launch(framework), Node: k.Node, Phases: k.Phases,
		ImageDigest: k.ImageDigest, ModelRevision: k.ModelRevision, EngineVersion: k.EngineVersion,
	}
}
