package ingest

import (
	"path"

	"github.com/infersweep/infersweep/internal/base/secret"
)

// hideSecrets returns the content of a run folder's file without its secrets,
// which older versions wrote into records, jobs and logs.
func hideSecrets(secrets *secret.Set, name string, data []byte) []byte {
	switch path.Ext(name) {
	case ".log":
		return []byte(secrets.Hide(string(data)))
	case ".json", ".jsonl":
		return secrets.HideJSON(data)
	}
	return data
}
