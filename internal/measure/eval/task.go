// Package eval measures whether an endpoint still answers rightly.
//
// GSM8K is built in, as upstream runs it through lm-evaluation-harness
// ("lm-eval"): the same prompts, verdicts, scores and files. So are fidelity,
// which compares log-probabilities with a reference's, and tools, which checks
// tool calls and structured output. Any other task is an external command. Each
// leaves a results file in lm-eval's shape. The gate holds such files against
// floors, and a comparison pairs their samples.
//
// A question that the server never answers is an error, not a wrong answer: the
// eval is then incomplete and has no score.
package eval

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// A Task scores a model's answers.
type Task interface {
	// Fetch downloads the task's published data if it needs any, and returns the
	// folder to name as [Spec.Data]. It tells announce of each file, in words for the user.
	Fetch(ctx context.Context, announce func(name string)) (string, error)
	// Files lists the files and folders that the task reads.
	Files() []string
	// Digest reads those, and returns their hash or "" if there are none.
	Digest() (string, error)
	// Run asks the questions, and leaves lm-eval's files in o.Dir.
	Run(ctx context.Context, o Options) ([]lmeval.File, error)
}

// builtIn makes each task that has a name.
var builtIn = map[string]func(Spec) Task{
	GSM8K:    func(s Spec) Task { return gsm8kTask{s.Data} },
	Fidelity: func(s Spec) Task { return fidelityTask{s.Recordings} },
	Tools:    func(Spec) Task { return toolsTask{} },
}

// BuiltIn lists the names of the built-in tasks.
func BuiltIn() []string { return slices.Sorted(maps.Keys(builtIn)) }

// A Spec is what an eval asks.
type Spec struct {
	// Name is a built-in task, and Command an external one. With neither, the task is GSM8K.
	Name    string   `json:"task,omitempty"`
	Command []string `json:"command,omitempty"`
	// More are the built-in tasks that are asked after that one.
	More []string `json:"more_tasks,omitempty"`
	// Data is the folder of the task's files, or "" for the published ones.
	Data string `json:"data,omitempty"`
	// Reference is what the recipe names to compare with, and Recordings the files
	// that the run has found there or was given instead.
	Reference    []string       `json:"reference,omitempty"`
	Recordings   []string       `json:"recordings,omitempty"`
	Limit        int            `json:"limit,omitempty"`
	MaxTokens    int            `json:"max_tokens"`
	ExtraBody    ordered.Object `json:"extra_body,omitempty"`
	MetricPrefix string         `json:"metric_prefix,omitempty"`
}

// Names lists the built-in tasks that are asked, in order.
func (s Spec) Names() []string {
	if len(s.Command) > 0 {
		return s.More
	}
	return append([]string{cmp.Or(s.Name, GSM8K)}, s.More...)
}

// SetNames makes the spec ask these built-in tasks, of which there is at least one, and no other.
func (s *Spec) SetNames(names ...string) {
	s.Command, s.Name, s.More = nil, names[0], slices.Clone(names[1:])
	if s.Name == GSM8K { // which is the default, and so stays out of fingerprints
		s.Name = ""
	}
}

// Includes reports whether the spec asks every task that other asks.
func (s Spec) Includes(other Spec) bool {
	lacks := func(name string) bool { return !slices.Contains(s.Names(), name) }
	return slices.Equal(s.Command, other.Command) && !slices.ContainsFunc(other.Names(), lacks)
}

// Compares reports whether one of the tasks needs recordings of a reference.
func (s Spec) Compares() bool { return slices.Contains(s.Names(), Fidelity) }

// OnlyRecording returns the spec that makes such a recording, and asks nothing else.
func (s Spec) OnlyRecording() Spec {
	s.SetNames(Fidelity)
	s.Recordings = nil
	return s
}

// Task returns what the spec names, as one task.
func (s Spec) Task() (Task, error) {
	var all tasks
	if len(s.Command) > 0 {
		all = append(all, Command(s.Command))
	}
	names := s.Names()
	for i, name := range names {
		newTask, ok := builtIn[name]
		if !ok {
			return nil, diag.WithFix(fmt.Errorf("%q is not a built-in task", name), "%s", diag.Suggest(name, BuiltIn()))
		}
		if slices.Contains(names[:i], name) {
			return nil, diag.WithFix(fmt.Errorf("the task %s is named twice", name), "name it once")
		}
		all = append(all, newTask(s))
	}
	if len(all) == 1 {
		return all[0], nil
	}
	return all, nil
}

// FetchData returns the folder of the task's data, which it downloads if the spec names none.
func (s Spec) FetchData(ctx context.Context, announce func(name string)) (string, error) {
	if s.Data != "" {
		return s.Data, nil
	}
	task, err := s.Task()
	if err != nil {
		return "", err
	}
	return task.Fetch(ctx, announce)
}

// tasks are asked one after another, and leave their files in one folder.
type tasks []Task

func (all tasks) Fetch(ctx context.Context, announce func(name string)) (string, error) {
	for _, task := range all {
		dir, err := task.Fetch(ctx, announce)
		if dir != "" || err != nil {
			return dir, err
		}
	}
	return "", nil
}

func (all tasks) Files() (paths []string) {
	for _, task := range all {
		paths = append(paths, task.Files()...)
	}
	return paths
}

func (all tasks) Digest() (string, error) {
	joined := ""
	for _, task := range all {
		digest, err := task.Digest()
		if err != nil {
			return "", err
		}
		joined += digest
	}
	return joined, nil
}

func (all tasks) Run(ctx context.Context, o Options) (files []lmeval.File, err error) {
	for _, task := range all {
		made, err := task.Run(ctx, o)
		if err != nil {
			return nil, err
		}
		files = append(files, made...)
	}
	return files, nil
}
