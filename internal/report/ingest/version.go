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

// A RowVersion is a row's title to its name within a run.
type RowVersion struct {
	// Name is the same for all rows of a run that measure the same thing.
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

// VersionOf returns the claim of a row.
func VersionOf(row Row) RowVersion { return row.version() }

func (c RowVersion) sealed(row any) RowVersion {
	data := encode(row)
	c.Size, c.Digest = len(data), digest(data)
	return c
}

func encode(v any) []byte {
	data, _ := json.Marshal(v) // rows hold only what JSON gave, and finite numbers
	return data
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// beats is a strict order. Where nothing says which row is later, the lower
// figure stays, so that a doubt never flatters.
func (c RowVersion) beats(other RowVersion) bool {
	if c.Attempt == other.Attempt && c.Upload == other.Upload && c.Failed != other.Failed {
		return other.Failed
	}
	return cmp.Or(
		cmp.Compare(c.Attempt, other.Attempt), cmp.Compare(c.Upload, other.Upload), cmp.Compare(other.Value, c.Value),
		cmp.Compare(c.Size, other.Size), cmp.Compare(c.Digest, other.Digest),
	) > 0
}

// Outdated reports whether the row is of an attempt before this one.
func (c RowVersion) Outdated(attempt int) bool { return c.Attempt > 0 && c.Attempt < attempt }

func (c RowVersion) repeats(other RowVersion) bool {
	return c.Value == other.Value && c.Failed == other.Failed
}

// Deduplicate holds rows against each other and against those that are stored, by
// name, for a run whose highest attempt is given. It returns the rows to write,
// and refuses each that is outdated or differs from the row that stays. A stored
// row that gives way to another measurement gets a line in notes.
func Deduplicate[R Row](rows []R, stored map[string]RowVersion, attempt int) (write []R, refused []Refusal, notes []string) {
	best, winner := map[string]RowVersion{}, map[string]int{}
	for name, c := range stored {
		if !c.Outdated(attempt) {
			best[name] = c
		}
	}
	for i, row := range rows {
		c := row.version()
		if held, ok := best[c.Key]; !c.Outdated(attempt) && (!ok || c.beats(held)) {
			best[c.Key], winner[c.Key] = c, i
		}
	}
	for i, row := range rows {
		c := row.version()
		switch held := best[c.Key]; {
		case c.Outdated(attempt):
			refused = append(refused, Refuse(c.At, 1, Superseded, fmt.Errorf("the row is of attempt %d, and the run has reached attempt %d", c.Attempt, attempt)))
		case c.repeats(held):
		case c.Upload != held.Upload || c.Attempt != held.Attempt:
			refused = append(refused, Refuse(c.At, 1, Superseded, errors.New("a later upload of the run measured this again")))
		default:
			refused = append(refused, Refuse(c.At, 1, Conflict, diag.WithFix(
				fmt.Errorf("the run has this row twice: %g here, and %g in %s, which stays", c.Value, held.Value, cmp.Or(held.At.String(), "the store")),
				"if these are two runs or attempts, ingest each with its own --run-id or --attempt")))
		}
		if at, won := winner[c.Key]; won && at == i {
			write = append(write, row)
			if old, ok := stored[c.Key]; ok && !old.Outdated(attempt) && !c.repeats(old) {
				notes = append(notes, fmt.Sprintf("%s: %g replaces the stored %g of the same row", c.At, c.Value, old.Value))
			}
		}
	}
	return write, refused, notes
}
