package runfolder

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/secret"
)

// SecretsOf returns what to hide in the files of the run folder at dir: the
// values that this process knows, and those of [secretValues].
func SecretsOf(dir string) *secret.Set { return secret.Known().With(secretValues(dir)...) }

// AddSecretsOf makes the secrets of the run folder at dir known to this process.
// It is for the user's own runs: a stranger's could have any text hidden.
func AddSecretsOf(dir string) { secret.Add(secretValues(dir)...) }

// secretValues returns the credentials that older versions let into the launches
// of a run, and the values that its declared secrets have in this environment.
func secretValues(dir string) (values []string) {
	jobs, _ := os.ReadDir(filepath.Join(dir, JobsDir)) // a run may have none
	for _, job := range jobs {
		data, err := ReadFile(JobPath(JobDir(dir, job.Name())))
		var declared struct{ Launch struct{ Secrets []string } }
		if err != nil || json.Unmarshal(data, &declared) != nil {
			continue // whatever needs the job reports it
		}
		values = append(values, secret.FindInJSON(data)...)
		values = append(values, secret.InVariables(declared.Launch.Secrets...)...)
	}
	return values
}
