package recipe

import "github.com/infersweep/infersweep/internal/base/yamlnode"

// Builds are an engine's builds for other hardware than its usual image is for.
// Only init uses them, to write a project for the machine at hand.
type Builds struct {
	// OtherImages are for other vendors and generations of GPU.
	OtherImages []string
	// CPU is nil for an engine that cannot run without a GPU.
	CPU *CPUBuild
}

// A CPUBuild says how an engine runs without a GPU.
type CPUBuild struct {
	// Precision, unless empty, is the one that Recipe makes the engine compute in.
	Precision string
	// Recipe is the fields of a recipe, in which THREADS stands for the engine's cores.
	Recipe string
}

// parseBuilds reads its fields of a preset's own section.
func parseBuilds(preset *yamlnode.Fields) Builds {
	b := Builds{OtherImages: preset.Get("other-images").Strings()}
	if node := preset.Get("cpu"); node != nil {
		f := node.Fields()
		b.CPU = &CPUBuild{Precision: f.Get("precision").Text(), Recipe: f.Need("recipe").Str()}
		f.Done()
	}
	return b
}

// EvalContext is the context of an eval whose recipe sets none.
const EvalContext = evalContext
