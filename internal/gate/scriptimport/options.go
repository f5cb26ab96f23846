package scriptimport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// optionTexts returns the here-documents that make up the engine's file of options.
func (r *scriptRun) optionTexts() (documents []shellscan.Word, err error) {
	started := false
	for i := range r.trace.Commands {
		c := &r.trace.Commands[i]
		started = started || c == r.engine.command
		if !slices.Contains(written(c), r.engine.optionsFile) {
			continue
		}
		redirect := strings.Join(c.Redirects, " ")
		isDocument := shellscan.Join(c.Words) == "cat" && len(c.Input) == 1 && strings.HasSuffix(c.Input[0].Text, "\n")
		if started || !isDocument || !c.When.Always() || redirect != ">" && redirect != ">>" {
			return nil, refuse(c.Place(), "the engine's options are followed only from here-documents that the row alone decides")
		}
		if err := r.checkWord(c.Input[0], "the file of options"); err != nil {
			return nil, err
		}
		if redirect == ">" {
			documents = nil
		} else if documents == nil {
			return nil, refuse(c.Place(), "this adds to a file that the script has not written")
		}
		documents = append(documents, c.Input[0])
	}
	if documents == nil {
		return nil, refuse(r.engine.command.Place(), "the script does not write the engine's options, %s", shellscan.Show(r.engine.optionsFile))
	}
	return documents, nil
}

// readOptions reads the file of options twice: as it is, and with a name in place
// of each part that follows the row, to learn which options those are.
func (r *scriptRun) readOptions() error {
	e := &r.engine
	if e.optionsFile == "" {
		return nil
	}
	documents, err := r.optionTexts()
	if err != nil {
		return err
	}
	var plain, named strings.Builder
	expressions := map[string]string{}
	for _, document := range documents {
		plain.WriteString(document.Text)
		for _, part := range document.Parts() {
			if part.Formula != "" {
				name := fmt.Sprintf("formula-%d-of-the-row", len(expressions))
				expressions[name] = r.expression(part)
				part.Text = name
			}
			named.WriteString(part.Text)
		}
	}
	at := r.placeOf(documents[0])
	var faults diag.List
	options, isMapping := yamlnode.Parse(e.optionsFile, []byte(plain.String()), &faults).Value().(ordered.Object)
	if !isMapping || len(faults) > 0 {
		return refuse(at, "at %s these options are not a sound YAML mapping", r.point())
	}
	e.process.Options = options
	withNames := yamlnode.Parse(e.optionsFile, []byte(named.String()), &faults).Value()
	eachLeaf(options, nil, func(keys []string, value any) {
		text := escape(engineargs.JSON(value))
		if word, isText := value.(string); isText {
			text = quoteText(escape(word))
		}
		if name, _ := ordered.At(withNames, keys...).(string); expressions[name] != "" {
			text = quote(expressions[name])
		}
		e.settings = append(e.settings, setting{key{model.OptionSetting, strings.Join(keys, "\n")}, text, at})
	})
	return nil
}

// eachLeaf visits the values of nested mappings.
func eachLeaf(options ordered.Object, keys []string, visit func(keys []string, value any)) {
	for _, m := range options {
		own := append(slices.Clone(keys), m.Key)
		if nested, ok := m.Value.(ordered.Object); ok && len(nested) > 0 {
			eachLeaf(nested, own, visit)
		} else {
			visit(own, m.Value)
		}
	}
}
