// Package matrixjson writes and hashes the rows of a matrix, byte for byte as
// upstream's generate_sweep_configs.py, ci_priority.py and process_changelog.py do.
//
// A row is given as its keys and values, in upstream's order.
package matrixjson

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// Matrix writes n rows as one JSON array on one line. It asks for each row in turn.
func Matrix(n int, row func(i int) ordered.Object) ([]byte, error) {
	const usualBytes = 700
	out := append(make([]byte, 0, usualBytes*n+len("[]\n")), '[')
	for i := range n {
		if i > 0 {
			out = append(out, ", "...)
		}
		data, err := pyjson.Style{}.Marshal(row(i))
		if err != nil {
			return nil, err
		}
		out = append(out, data...)
	}
	return append(out, "]\n"...), nil
}

// Prioritized writes a matrix or a plan whose rows have been given their priorities.
func Prioritized(payload any) ([]byte, error) { return pyjson.Style{Compact: true}.Marshal(payload) }

// Fingerprint returns a row's recipe-fingerprint: the hash of all but conc and exp-name.
func Fingerprint(row ordered.Object) string { return hash(canonical(row.Without("conc", "exp-name"))) }

// QueueToken returns the hash by which upstream's scheduler knows the row at this
// path of keys and indexes in a plan.
func QueueToken(namespace string, path []string, row ordered.Object) string {
	const digits = 32
	return hash(fmt.Appendf(nil, "%s:%s:%s", namespace, strings.Join(path, "/"), canonical(row)))[:digits]
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func canonical(row ordered.Object) []byte {
	data, _ := pyjson.Canonical.Marshal(row) // only a number that is not finite fails, and no reader gives one
	return data
}
