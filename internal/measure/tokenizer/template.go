package tokenizer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/tokenizer/chat"
)

const (
	templateFile = "chat_template.jinja"
	specialsFile = "special_tokens_map.json"
)

// ChatTemplate returns the model's template, or an error if it has none.
func (t *Tokenizer) ChatTemplate(ctx context.Context) (*chat.Template, error) {
	name, text := t.source.name+": "+configFile+": chat_template", t.config.template()
	f, err := t.source.read(ctx, templateFile)
	switch {
	case err == nil:
		name, text = f.path, string(f.data)
	case !isAbsent(err), text == "" && diag.Fix(err) != "": // the latter: the Hub may have one
		return nil, err
	}
	if text == "" {
		return nil, diag.WithFix(
			fmt.Errorf("the tokenizer %s has no chat template, in %s or in %s", t.source.name, templateFile, configFile),
			"drop --use-chat-template (with --backend openai-chat the server formats the chat), or give --tokenizer the model's instruct version")
	}
	specials, err := t.specialTokens(ctx)
	if err != nil {
		return nil, err
	}
	return chat.Compile(name, text, specials)
}

// template is the config's only template, or its default among several.
func (c *config) template() string {
	var text string
	if json.Unmarshal(c.fields["chat_template"], &text) == nil {
		return text
	}
	var several []struct{ Name, Template string }
	_ = json.Unmarshal(c.fields["chat_template"], &several) // any other value holds no template
	for _, one := range several {
		if one.Name == "default" {
			return one.Template
		}
	}
	return ""
}

// specialTokens are the variables, such as bos_token, that transformers gives a template.
func (t *Tokenizer) specialTokens(ctx context.Context) (map[string]string, error) {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, t.config.fields)
	if t.config.Added == nil { // only then does transformers read the older file
		if err := readOptional(ctx, t.source, specialsFile, &fields); err != nil {
			return nil, err
		}
	}
	var extra map[string]json.RawMessage
	if json.Unmarshal(fields["extra_special_tokens"], &extra) == nil {
		maps.Copy(fields, extra)
	}
	specials := map[string]string{}
	for name, value := range fields {
		var token addedToken
		if json.Unmarshal(value, &token.Content) != nil && json.Unmarshal(value, &token) != nil {
			continue
		}
		if strings.HasSuffix(name, "_token") && token.Content != "" {
			specials[name] = token.Content
		}
	}
	return specials, nil
}
