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
	// folder to name as [Spec.Data]. It tells announce of each file.
	Fetch(ctx context.Context, announce func(name string)) (string, error)
	// Digest reads the task's data, and returns its hash or "" if it has none.
	Digest() (string, error)
	// Run asks the questions, and leaves lm-eval's files in o.Dir.
	Run(ctx context.Context, o Options) ([]lmeval.File, error)
}

// builtIn makes each task that has a name.
var builtIn = map[string]func(Spec) Task{
	GSM8K: func(s Spec) Task { return gsm8kTask{s.Data} },
}

// BuiltIn lists the names of the built-in tasks.
func BuiltIn() []string { return slices.Sorted(maps.Keys(builtIn)) }

// A Spec is what an eval asks.
type Spec struct {
	// Name is a built-in task, and Command an external one. With neither, the task is GSM8K.
	Name    string   `json:"task,omitempty"`
	Command []string `json:"command,omitempty"`
	// Data is the folder of the task's files, or "" for the published ones.
	Data         string         `json:"data,omitempty"`
	Limit        int            `json:"limit,omitempty"`
	MaxTokens    int            `json:"max_tokens"`
	ExtraBody    ordered.Object `json:"extra_body,omitempty"`
	MetricPrefix string         `json:"metric_prefix,omitempty"`
}

// Task returns the task that the spec names.
func (s Spec) Task() (Task, error) {
	if len(s.Command) > 0 {
		return Command(s.Command), nil
	}
	newTask, ok := builtIn[cmp.Or(s.Name, GSM8K)]
	if !ok {
		return nil, diag.WithFix(fmt.Errorf("%q is not a built-in task", s.Name), "%s", diag.Suggest(s.Name, BuiltIn()))
	}
	return newTask(s), nil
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

type gsm8kTask struct{ dir string }

func (gsm8kTask) Fetch(ctx context.Context, announce func(name string)) (string, error) {
	return FetchData(ctx, announce)
}

func (t gsm8kTask) Digest() (string, error) {
	data, err := LoadData(t.dir)
	if err != nil {
		return "", err
	}
	return data.Digest(), nil
}

func (t gsm8kTask) Run(ctx context.Context, o Options) ([]lmeval.File, error) {
	data, err := LoadData(t.dir)
	if err != nil {
		return nil, err
	}
	file, err := Run(ctx, data, o)
	if err != nil {
		return nil, err
	}
	return []lmeval.File{file}, nil
}
