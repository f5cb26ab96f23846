package dump

import (
	"fmt"
	"strings"
)

// A ChangelogEntry is one reason for a run.
type ChangelogEntry struct {
	BaseRef     string   `json:"base_ref"`
	HeadRef     string   `json:"head_ref"`
	ConfigKeys  []string `json:"config_keys"`
	Description string   `json:"description"`
	PRLink      *string  `json:"pr_link"`
	AppendOnly  bool     `json:"append_only"`
	EvalsOnly   bool     `json:"evals_only"`
}

// ParseChangelog reads the content of changelog_metadata.json, which is also what a
// change's plan has under changelog_metadata.
func ParseChangelog(data []byte) ([]ChangelogEntry, error) {
	f, err := Decode(data)
	return f.Changelog(), err
}

// ChangelogRow returns the content of changelog_metadata.json for the entries of one change.
func ChangelogRow(entries []ChangelogEntry) Row {
	file, written := Row{}, []Row{}
	for _, e := range entries {
		file["base_ref"], file["head_ref"] = e.BaseRef, e.HeadRef
		written = append(written, Row{
			"config-keys": e.ConfigKeys, "description": strings.Split(e.Description, "\n"), "pr-link": e.PRLink,
			"append-only": e.AppendOnly, "evals-only": e.EvalsOnly,
		})
	}
	file["entries"] = written
	return file
}

// Changelog reads a row of [KindChangelog].
func (f Row) Changelog() []ChangelogEntry {
	var entries []ChangelogEntry
	for _, in := range f.objects("entries") {
		entry := ChangelogEntry{
			BaseRef: f.text("base_ref"), HeadRef: f.text("head_ref"), ConfigKeys: in.texts("config-keys"),
			Description: strings.Join(in.texts("description"), "\n"), AppendOnly: in.flag("append-only"), EvalsOnly: in.flag("evals-only"),
		}
		if link := in.text("pr-link"); strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://") {
			entry.PRLink = &link
		}
		entries = append(entries, entry)
	}
	return entries
}

func (f Row) texts(key string) []string {
	all := []string{}
	for _, item := range f.list(key) {
		all = append(all, fmt.Sprint(item))
	}
	return all
}
