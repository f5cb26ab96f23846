package ingest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A RowVersion identifies one copy of a row within a run. Of the copies with one key,
// only one is stored; see [Deduplicate].
type RowVersion struct {
	// Key is the same for all rows of a run that measure the same thing.
	Key string     `json:"name"`
	At  diag.Place `json:"-"`
	// Attempt is 0 for a row that holds for every attempt.
	Attempt int `json:"attempt"`
	// Upload is the id of the row's artifact, or [lastUpload].
	Upload int64 `json:"upload"`
	Failed bool  `json:"failed"`
	// Value is the throughput or the score.
	Value float64 `json:"value"`
	// Size and Digest are those of the row as it is stored. Of two copies of one
	// measurement, the larger says more.
	Size   int    `json:"size"`
	Digest string `json:"digest"`
}

// lastUpload is that of an artifact saved without its id, since a download by
// name gives the last.
const lastUpload = runfolder.MaxRunID

// A Row is a [Measurement] or an [Eval].
type Row interface{ version() RowVersion }

func (m Measurement) version() RowVersion { return m.Version }
func (e Eval) version() RowVersion        { return e.Version }

// VersionOf returns the version of a row.
func VersionOf(row Row) RowVersion { return row.version() }

func (v RowVersion) withDigest(row any) RowVersion {
	data := encode(row)
	v.Size, v.Digest = len(data), digest(data)
	return v
}

func encode(v any) []byte {
	data, _ := json.Marshal(v) // rows hold only what JSON gave, and finite numbers
	return data
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// beats reports whether v should be stored in place of other. Where nothing says which row is later, the lower
// figure stays, so that a doubt never flatters.
func (v RowVersion) beats(other RowVersion) bool {
	if v.Attempt == other.Attempt && v.Upload == other.Upload && v.Failed != other.Failed {
		return other.Failed
	}
	return cmp.Or(
		cmp.Compare(v.Attempt, other.Attempt), cmp.Compare(v.Upload, other.Upload), cmp.Compare(other.Value, v.Value),
		cmp.Compare(v.Size, other.Size), cmp.Compare(v.Digest, other.Digest),
	) > 0
}

// Outdated reports whether the row is of an attempt before this one.
func (v RowVersion) Outdated(attempt int) bool { return v.Attempt > 0 && v.Attempt < attempt }

func (v RowVersion) repeats(other RowVersion) bool {
	return v.Value == other.Value && v.Failed == other.Failed
}

// Deduplicate chooses one version for each key, among rows and those that are stored,
// for a run whose highest attempt is given. It returns the rows to write,
// and refuses each that is outdated or differs from the row that stays. A stored
// row that gives way to another measurement gets a line in notes.
func Deduplicate[R Row](rows []R, stored map[string]RowVersion, attempt int) (write []R, refused []Refusal, notes []string) {
	best, winner := map[string]RowVersion{}, map[string]int{}
	for key, v := range stored {
		if !v.Outdated(attempt) {
			best[key] = v
		}
	}
	for i, row := range rows {
		v := row.version()
		if held, ok := best[v.Key]; !v.Outdated(attempt) && (!ok || v.beats(held)) {
			best[v.Key], winner[v.Key] = v, i
		}
	}
	for i, row := range rows {
		v := row.version()
		switch held := best[v.Key]; {
		case v.Outdated(attempt):
			refused = append(refused, Refuse(v.At, 1, Superseded, fmt.Errorf("the row is of attempt %d, and the run has reached attempt %d", v.Attempt, attempt)))
		case v.repeats(held):
		case v.Upload != held.Upload || v.Attempt != held.Attempt:
			refused = append(refused, Refuse(v.At, 1, Superseded, errors.New("a later upload of the run measured this again")))
		default:
			refused = append(refused, Refuse(v.At, 1, Conflict, diag.WithFix(
				fmt.Errorf("the run has this row twice: %g here, and %g in %s, which stays", v.Value, held.Value, cmp.Or(held.At.String(), "the store")),
				"if these are two runs or attempts, ingest each with its own --run-id or --attempt")))
		}
		if at, won := winner[v.Key]; won && at == i {
			write = append(write, row)
			if old, ok := stored[v.Key]; ok && !old.Outdated(attempt) && !v.repeats(old) {
				notes = append(notes, fmt.Sprintf("%s: %g replaces the stored %g of the same row", v.At, v.Value, old.Value))
			}
		}
	}
	return write, refused, notes
}
