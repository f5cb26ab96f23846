package lmeval

import "github.com/infersweep/infersweep/internal/upstream/pyjson"

// Encode writes a value in the form that lm-eval logs and hashes: json.dumps with
// ensure_ascii off.
func Encode(v any) ([]byte, error) { return pyjson.Style{Unicode: true}.Marshal(v) }
