package ingest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/runfolder"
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

// ParseChangelog reads the content of a [runfolder.ChangelogFile], which is also what a
// change's plan has under changelog_metadata.
func ParseChangelog(data []byte) ([]ChangelogEntry, error) {
	f, err := decodeRow(bytes.TrimSpace(data))
	return f.changelog(), err
}

// WriteChangelog gives a run folder its entries, which are all of one change.
func WriteChangelog(dir string, entries []ChangelogEntry) error {
	file, written := fields{}, []fields{}
	for _, e := range entries {
		file["base_ref"], file["head_ref"] = e.BaseRef, e.HeadRef
		written = append(written, fields{
			"config-keys": e.ConfigKeys, "description": strings.Split(e.Description, "\n"), "pr-link": e.PRLink,
			"append-only": e.AppendOnly, "evals-only": e.EvalsOnly,
		})
	}
	file["entries"] = written
	return runfolder.WriteJSON(filepath.Join(dir, runfolder.ChangelogFile), file)
}

func (f fields) changelog() []ChangelogEntry {
	texts := func(v any) []string {
		all := []string{}
		for _, text := range list(v) {
			all = append(all, fmt.Sprint(text))
		}
		return all
	}
	var entries []ChangelogEntry
	for _, v := range list(f["entries"]) {
		object, _ := v.(map[string]any)
		in := fields(object)
		entry := ChangelogEntry{
			BaseRef: f.text("base_ref"), HeadRef: f.text("head_ref"), ConfigKeys: texts(in["config-keys"]),
			Description: strings.Join(texts(in["description"]), "\n"), AppendOnly: in.flag("append-only"), EvalsOnly: in.flag("evals-only"),
		}
		if link := in.text("pr-link"); strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://") {
			entry.PRLink = &link
		}
		entries = append(entries, entry)
	}
	return entries
}
