// Package chat renders a model's Jinja chat template as transformers does.
//
// A template is a program from a stranger, and the Jinja library has no limit
// on time, memory or depth; in Go a stack overflow ends the whole process. So
// templates run only in a child process, which is this same program started
// again. The child serves one render after another, and goes when idle.
package chat

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

// The limits of a template, and of one render.
const (
	largestSource = 1 << 20
	longestRender = 10 * time.Second
	mostMemory    = 512 << 20
	largestStack  = 32 << 20
	longestIdle   = time.Second
)

// A Template may be used from many goroutines, and renders for one at a time.
type Template struct {
	name    string
	program program

	mu    sync.Mutex
	child *child // nil while idle
	idle  *time.Timer
	fatal error // why a child died; every later render would cost as much
}

// Compile checks a template. name is for errors, and variables are the
// special tokens, such as bos_token.
func Compile(name, source string, variables map[string]string) (*Template, error) {
	return compile(name, program{source, variables, longestRender})
}

func compile(name string, p program) (*Template, error) {
	t := &Template{name: name, program: p}
	if len(p.Source) > largestSource {
		return nil, t.explain(fmt.Errorf("it is larger than the limit of %d MiB", largestSource>>20))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle = time.AfterFunc(longestIdle, t.stopChild)
	if err := t.ensureChild(); err != nil {
		return nil, t.explain(err)
	}
	return t, nil
}

// Render writes messages, then the prompt that starts the model's answer.
func (t *Template) Render(messages []ordered.Object) (string, error) {
	chat, err := newValue(messages)
	if err != nil {
		return "", err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.idle.Reset(longestIdle)
	if err := t.ensureChild(); err != nil {
		return "", t.explain(err)
	}
	text, err := t.child.ask(chat)
	if _, died := errors.AsType[exitError](err); died {
		t.child, t.fatal = nil, err
	}
	if err != nil {
		return "", t.explain(err)
	}
	return text, nil
}

// ensureChild sees that a child is running with the template compiled.
func (t *Template) ensureChild() error {
	if t.child != nil || t.fatal != nil {
		return t.fatal
	}
	c, err := startChild()
	if err != nil {
		return fmt.Errorf("start a process for it: %w", err)
	}
	if _, err := c.ask(t.program); err != nil {
		c.stop()
		return err
	}
	t.child = c
	return nil
}

// stopChild ends the child, so that none is left beside a measurement.
func (t *Template) stopChild() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.child != nil {
		t.child.stop()
		t.child = nil
	}
}

func (t *Template) explain(err error) error {
	return diag.WithFix(fmt.Errorf("the chat template %s: %w", t.name, err),
		"check that the chat suits this model, or use --backend openai-chat without --use-chat-template, so that the server applies the template")
}
