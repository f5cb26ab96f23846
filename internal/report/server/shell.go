package server

import (
	"github.com/infersweep/infersweep/internal/base/shell"

	"github.com/infersweep/infersweep/internal/result"
)

// A command starts one program of a launch.
type command struct {
	// Role is empty where the engine is one program.
	Role string `json:"role,omitempty"`
	Line string `json:"line"`
}

func commands(l *result.Launch) []command {
	all := []command{}
	if l == nil {
		return all
	}
	for _, role := range append([]result.RoleLaunch{{Command: l.Command, Env: l.Env}}, l.Roles...) {
		if len(role.Command) > 0 {
			all = append(all, command{role.Name, shell.Line(role.Env, role.Command)})
		}
	}
	return all
}
