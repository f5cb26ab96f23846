// Package recipe says how an engine is launched for a row. It alone finds and
// resolves launch files.
//
// A preset is embedded data that gives an engine's command, its flags for the
// row's model, port, parallelism and length, and its routes. A recipe, in the
// project's recipes folder, adds to a preset or replaces parts of it. Both are
// written in one form, whose values may hold expressions over the row.
//
// A preset may wrap another, as Dynamo's workers wrap their engines, and may name
// a frontend, whose processes it shares with the other presets that do.
//
// In a checkout of upstream, a config with no recipe is launched by upstream's
// own script or srt-slurm recipe. Elsewhere it gets the bare preset.
//
// Arguments are a list, and no shell splits or expands them. A row's setting that
// nothing in the launch depends on is a fault, because the point would be
// labelled with something that never ran.
package recipe

import (
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

// A recipe is one parsed file: a project's recipe, or a preset.
type recipe struct {
	place      diag.Place
	engine     string  // a preset's name, or "" for the framework's
	own        bool    // the engine is a command of the user's own
	version    version // of the engine, where the recipe states it
	endpoint   template
	billing    model.Billing
	common     layer
	roles      map[string]layer
	routes     model.Routes
	timeouts   Timeouts
	bench      []loadSetting
	replay     []loadSetting
	acceptance acceptanceChoice
	eval       evalSection
	label      template
	secrets    []string
	handles    []string // settings of the row that the author vouches for
	preset     Preset
	forcing    acceptanceSlots // of a preset
	served     servedSlots     // of a preset

	// The rest is a preset's too.
	mpiCommand []template // of a worker that spans nodes
	routerMode string     // the flag that says how its frontend routes
	// wrapped is the preset that this one wraps, with its flags renamed.
	renames map[string]string
	wrapped *recipe
}

// A layer is what one file says about one kind of process.
type layer struct {
	command []template
	steps   []step
	drop    []string
}

// A step adds one flag with its values, or holds further steps under a
// condition or a loop.
type step struct {
	words   []template
	when    *expression
	each    string // a role: repeat for each of its workers
	env     []setting
	options *tree
	steps   []step
}

type setting struct {
	name  string
	value template
}

// A Preset is what is known of an engine apart from its launch.
type Preset struct {
	Name string
	// Frameworks are the values of a config's framework that mean this engine.
	// The first is the one that init writes.
	Frameworks []string
	// Image is the container image that init writes.
	Image string
	Builds
	Program   string // the first word of its command
	Install   string // how to get the engine
	GPUs      GPUUse
	Simulated bool
	// Frontend names the router that even a lone worker has, and Wraps the preset of
	// the engine that the workers run. Both may be empty.
	Frontend, Wraps string

	// Profiler is nil for an engine that has none that we can drive.
	Profiler *Profiler

	model.Spelling
	// routerFlags are varied in the router, and not in the workers.
	routerFlags []string
	flagQuery   flagQuery
	// apiKey has the flags and variables that make the engine ask requests for a key.
	apiKey     []string
	imageShell bool
	// sizeOptions gives the row's setting that each of these options would override.
	sizeOptions map[string]string
	// optionFlags gives the flag that means the same as each of these options.
	optionFlags map[string]string
	// setOption is the flag that sets any option, as KEY=VALUE or a JSON object.
	setOption string
	// optionPrefix makes a flag of any option's name.
	optionPrefix string
}

// GPUUse says whether an engine needs the GPUs that its row names.
type GPUUse string

// The ways to use GPUs. An engine for which they are optional gets them where
// the pool has some, and otherwise runs rows of one GPU on the CPU.
const (
	GPUsRequired GPUUse = "required"
	GPUsOptional GPUUse = "optional"
	GPUsUnused   GPUUse = "unused"
)

// Timeouts are the deadlines of a job's phases. Zero means the default.
type Timeouts struct {
	// Fetch is for getting the image and the weights.
	Fetch time.Duration `json:"fetch_ns"`
	// Boot lasts until the engine has answered one request.
	Boot time.Duration `json:"boot_ns"`
	// Point is for one point's warm-up and measurement.
	Point time.Duration `json:"point_ns"`
	// Idle is how long a request may go without a byte from the engine.
	Idle time.Duration `json:"idle_ns"`
}

var defaultTimeouts = Timeouts{Fetch: 4 * time.Hour, Boot: time.Hour, Point: 2 * time.Hour, Idle: 30 * time.Minute}
