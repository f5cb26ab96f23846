package curve

import (
	"github.com/infersweep/infersweep/internal/base/shell"
)

// A Command starts one program of a launch.
type Command struct {
	// Role is empty where the engine is one program.
	Role string `json:"role,omitempty"`
	Line string `json:"line"`
}

// Commands returns the lines for a shell that launched the point's engine. It is
// never nil.
func (p Member) Commands() []Command {
	all := []Command{}
	if p.Launch == nil {
		return all
	}
	for _, role := range p.Launch.Processes {
		if len(role.Command) > 0 {
			all = append(all, Command{role.Role, shell.Line(role.Env, role.Command)})
		}
	}
	return all
}
