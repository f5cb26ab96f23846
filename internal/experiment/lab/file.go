package lab

import (
	"errors"
	"io/fs"

	"github.com/infersweep/infersweep/internal/result"
)

// ReadOptional reads a JSON file that only some runs have, and returns nil for the others.
func ReadOptional[T any](path string) (*T, error) {
	var v T
	if err := result.ReadJSON(path, &v); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &v, nil
}
