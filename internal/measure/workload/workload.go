// Package workload is the one way in which a load is planned, sent and saved.
//
// A [Workload] is what to send at one point: [Fixed] lengths, a [Replay] of
// traces, or an [Eval]. It makes a [Plan] with no server, so that this can happen
// while an engine boots. The plan runs against a [Target] and gives a
// [Measurement], which makes the point's record and writes its files. A [Loop]
// takes points through these steps for bench, replay and the worker of a run.
//
// Other packages ask for a workload's [Traits], and not for its kind. A new kind
// is a file here and a line in the table of kinds. Outside this package it needs
// only its section of a recipe and, if it fixes no lengths, its name in model.
package workload

import (
	"context"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// A Workload is what to send at one point. Each kind is a pointer to a struct,
// which only Check changes.
type Workload interface {
	Traits() Traits
	// Check finds what would keep the workload from running, before a GPU is
	// taken. It may set [Traits.Pin].
	Check(ctx context.Context, c Checker) error
	// Prepare builds the requests, and sends none.
	Prepare(ctx context.Context, o Options) (Plan, error)
	// With returns a copy with these settings.
	With(Common) Workload
	// Shortened returns a copy that gives a rough figure in about a fifth of the time.
	Shortened() Workload
	// SameAs reports whether this is what a recipe resolves to, but for what a
	// run adds to that.
	SameAs(resolved Workload) bool
	// Command returns the call of infersweep that sends the same load, or nil if
	// there is none.
	Command(baseURL string) []string
}

// An Axis is the setting in which the points of one curve differ.
type Axis string

// The axes.
const (
	Concurrency Axis = "concurrency"
	RequestRate Axis = "request_rate"
)

// Common holds the settings that the kinds share. A kind ignores those that it
// has no use for.
type Common struct {
	Model, ServedModel, Tokenizer string
	// Salt changes the prompts, and keeps their lengths.
	Salt string
}

// Traits are the facts by which a workload is planned and scheduled.
type Traits struct {
	// Key is the kind's key in job.json.
	Key string
	// Curve names the curve of its points, which lie along Axis.
	Curve model.Workload
	Axis  Axis
	// Searches is set if it finds its place along Axis, which its record then has.
	Searches bool
	// Eval is set if the result is scores, and not speeds.
	Eval bool
	Common
	// Probe has the route and the fields of its requests. An engine is ready
	// once it has answered a request like these.
	Probe load.Spec

	// RateFromData is set if its file gives its rate, which its recipe then lacks.
	RateFromData bool
	// OwnBoot is set if no other point may be measured on the same boot.
	OwnBoot bool
	// NeedsEmptyCache is set if the prompts of earlier points could move its figures.
	NeedsEmptyCache bool
	// CountsWords is set if it has no tokenizer, and takes a common word for one token.
	CountsWords bool
	// LargePlan is set if no second plan should wait in memory beside its own.
	LargePlan bool

	// The size of the measurement. Each is 0 if it is not set ahead.
	Warmups, Requests int
	Duration          time.Duration
	// LongestRequest is the most tokens of a prompt and its reply, or 0 if not known.
	LongestRequest int

	// Files are the user's files and folders that it reads, besides a tokenizer.
	// One may be on the Hub.
	Files []string
	// Program, if any, is started beside the worker.
	Program string
	// Hashed is what its fingerprint covers besides the recipe's bench section.
	Hashed []any
	// Pin is the hash of the data that [Workload.Check] found.
	Pin string
}

// A Checker is what [Workload.Check] may use.
type Checker struct {
	Preparer *load.Preparer
	// NoDownloads leaves large data where it is, unchecked.
	NoDownloads bool
	// Once calls check the first time that it sees key, and repeats the answer
	// after that.
	Once func(key string, check func() (pin string, err error)) (string, error)
}

// Options are what a plan depends on besides its workload.
type Options struct {
	// Preparer keeps the tokenizers that have been loaded.
	Preparer *load.Preparer
	// Server is the zero value if Launched, which says that we start the engine.
	Server   endpoint.Server
	Launched bool
	// IdleTimeout, unless 0, replaces the workload's own.
	IdleTimeout time.Duration
	// Salt is added to the workload's own.
	Salt string
	// Letters replaces words by letters where [Traits.CountsWords] is set.
	Letters bool
	// FromRecipe makes advice name a recipe's fields, and not a command's flags.
	FromRecipe bool
	// Assumed, if set, lets the workload fill in a missing model or tokenizer,
	// and is told each choice.
	Assumed func(what string)

	// lengthened says that the point has been too short once.
	lengthened bool
}

// ErrInputChanged is wrapped by the error of a plan whose data no longer matches its pin.
var ErrInputChanged = prompts.ErrChanged

// A Plan is a workload that is ready to be sent. It runs once, and must be closed.
type Plan interface {
	// Run warms the server up and measures it. An error means that nothing could
	// be measured. Failed requests and the end of ctx give a measurement.
	Run(ctx context.Context, t Target) (Measurement, error)
	Close()
}

// A Target is where a plan runs, and who hears of it.
type Target struct {
	Server  endpoint.Server
	Metrics []telemetry.Route
	// Logs are the files in which the engines state their KV capacity.
	Logs []string
	// Limit, unless 0, ends the run with the cause Overdue.
	Limit   time.Duration
	Overdue error
	// OnWarm is called between the warm-up and the measurement, and Progress a
	// few times a second from one goroutine at a time. Either may be nil.
	OnWarm   func()
	Progress func(load.Progress)

	// The rest is for a workload that writes its files as it goes.
	Dir       string
	Identity  model.Identity
	Simulated bool
}

// A Measurement is what a plan's run found.
type Measurement interface {
	// Incomplete reports whether any request failed or was cut short.
	Incomplete() bool
	// Window is the time that was measured.
	Window() telemetry.Window
	// Readings are what the target's metrics showed during that time.
	Readings() telemetry.Readings
	// Record returns the point's record, and is called once. A fault of the
	// engine, if not nil, fails the point and is its first reason.
	Record(id model.Identity, fault *model.Reason) (model.Point, error)
	// Save writes the point's folder, and the record last, since that marks the
	// point as finished. It may lower the verdict by what the caller has added to
	// the record.
	Save(dir string, record *model.Point) error
}

// failWith fails a check, with the fault that explains its reasons before them.
func failWith(check *model.Check, fault *model.Reason) {
	if fault == nil {
		return
	}
	reasons := []model.Reason{*fault}
	for _, reason := range check.Reasons {
		if reason.Code != "interrupted" {
			reasons = append(reasons, reason)
		}
	}
	check.Verdict, check.Reasons = model.Failed, reasons
}
