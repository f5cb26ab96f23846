package changelog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A block is the text of one entry, with the blank lines and comments after it.
type block struct {
	file        string
	text        string
	start, line int
	parsed      *parsedEntry
}

// A parsedEntry is what a block's text holds. Its lines count from the block's first.
type parsedEntry struct {
	Entry
	node   *yamlnode.Node // nil unless the text is a list of one value
	faults diag.List
}

func (b *block) read() *parsedEntry {
	if b.parsed != nil {
		return b.parsed
	}
	r := &parsedEntry{}
	b.parsed = r
	first := diag.Place{File: b.file, Line: 1, Column: 1, Source: lineAt(b.text, 0)}
	if !strings.HasPrefix(b.text, "-") {
		message := "this entry does not start with a dash in the first column"
		if !strings.Contains(b.text, "config-keys:") {
			message = "the file must be a list of entries, and this is not one"
		}
		r.faults.Add(first, ruleBadYAML, message, `start each entry with "- config-keys:", with no indent`)
		return r
	}
	root := yamlnode.Parse(b.file, []byte(b.text), &r.faults)
	if len(r.faults) == 0 && (root.Kind() != yamlnode.List || len(root.Items()) != 1) {
		r.faults.Add(first, ruleBadYAML, "this is not one entry", `start each entry with "- config-keys:", and indent all its other lines`)
	}
	if len(r.faults) > 0 {
		renameRules(r.faults, ruleBadYAML, ruleBadCharacter)
		return r
	}
	r.node = root.Items()[0]
	r.Entry = decodeEntry(r.node)
	if r.ConfigKeys == nil || r.Description == nil || r.PRLink == "" {
		renameRules(r.faults, ruleBadEntry, "") // an unknown field is a required one, misspelt
	}
	renameRules(r.faults, ruleBadEntry, yamlnode.RuleUnknownField)
	return r
}

func renameRules(faults diag.List, rule, except string) {
	for i := range faults {
		if faults[i].Rule != except {
			faults[i].Rule = rule
		}
	}
}

// sound reports whether the block's values can be relied on. A field that we do
// not know leaves the others sound.
func (b *block) sound() bool {
	return !slices.ContainsFunc(b.read().faults, func(f diag.Fault) bool { return f.Rule != yamlnode.RuleUnknownField })
}

// faults returns what is wrong with the entry's YAML and fields. In a project
// of a later dialect, an unknown field is only a warning.
func (b *block) faults(later bool) diag.List {
	faults := slices.Clone(b.read().faults)
	for i := range faults {
		f := &faults[i]
		f.Place = b.shift(f.Place)
		if f.Rule == ruleBadYAML {
			f.Message = lineInMessage().ReplaceAllStringFunc(f.Message, func(mention string) string {
				line, _ := strconv.Atoi(mention[len(" line "):]) // the pattern lets only digits through
				return " line " + strconv.Itoa(b.line+line-1)
			})
		}
		if f.Rule == yamlnode.RuleUnknownField && later {
			f.Severity = diag.Warning
		} else if f.Rule == yamlnode.RuleUnknownField {
			f.Rule = ruleBadEntry
		}
	}
	return faults
}

// lineInMessage finds where a fault of the YAML names a second line.
var lineInMessage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` line \d{1,9}\b`) })

func (b *block) shift(at diag.Place) diag.Place {
	at.Line = b.line + max(0, at.Line-1)
	return at
}

// place returns the block's first line.
func (b *block) place() diag.Place {
	return diag.Place{File: b.file, Line: b.line, Source: lineAt(b.text, 0)}
}

// placeOf returns where the value of a field stands, or its item of that index.
func (b *block) placeOf(field string, index int) diag.Place {
	n := b.read().node.Lookup(field)
	if n == nil {
		return b.place()
	}
	if n.Kind() == yamlnode.List && index < len(n.Items()) {
		n = n.Items()[index]
	}
	return b.shift(n.Place())
}

// identity is equal for blocks that hold the same values, less some fields.
// White space does not count, since an editor trims it inside a block scalar too.
func (b *block) identity(without ...string) string {
	from := b
	if b.read().node == nil {
		from = b.with(tidy(b.text))
	}
	if fields, ok := from.read().node.Value().(ordered.Object); ok {
		if data, err := ordered.Marshal(ordered.Sorted(squeezeValue(fields.Without(without...)))); err == nil {
			return string(data)
		}
	}
	return squeeze(b.text)
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func squeezeValue(v any) any {
	switch v := v.(type) {
	case string:
		return squeeze(v)
	case []any:
		for i := range v {
			v[i] = squeezeValue(v[i])
		}
	case ordered.Object:
		for i := range v {
			v[i].Value = squeezeValue(v[i].Value)
		}
	}
	return v
}

// with returns a block at the same place that holds another text.
func (b *block) with(text string) *block {
	return &block{file: b.file, text: text, start: b.start, line: b.line}
}

// linkLine returns the span of the line that starts the field pr-link, less
// its newline. The span is empty if there is none.
func (b *block) linkLine() (start, end int) {
	start = strings.Index(b.text, "\n  pr-link:") + 1
	if start == 0 {
		return 0, 0
	}
	return start, start + len(lineAt(b.text, start))
}

// writtenLink returns the link without parsing, so that it is cheap and works
// on a broken entry too.
func (b *block) writtenLink() string {
	if i := strings.LastIndex(b.text, "pr-link:"); i >= 0 {
		line, _, _ := strings.Cut(b.text[i+len("pr-link:"):], "\n")
		link, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		return strings.Trim(link, `"'`)
	}
	return ""
}
