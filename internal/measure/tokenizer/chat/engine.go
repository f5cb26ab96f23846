package chat

import "github.com/ardanlabs/jinja"

// An engine runs a template, with no limits.
type engine struct {
	template  *jinja.Template
	variables map[string]string
}

func (e *engine) compile(p program) error {
	source, err := rewrite(p.Source)
	if err != nil {
		return err
	}
	e.variables = p.Variables
	e.template, err = jinja.Compile(source)
	return err
}

func (e *engine) render(messages value) (string, error) {
	scope := map[string]jinja.Value{
		"messages":              messages.jinja(),
		"tools":                 jinja.None(),
		"documents":             jinja.None(),
		"add_generation_prompt": jinja.NewBool(true),
		"dict":                  jinja.NewCallable("dict", dict),
	}
	for name, text := range e.variables {
		scope[name] = jinja.NewString(text)
	}
	for _, functions := range []map[string]function{filters, methods} {
		for name, f := range functions {
			scope[filterPrefix+name] = jinja.NewCallable(name, f)
		}
	}
	return e.template.RenderValues(scope)
}
