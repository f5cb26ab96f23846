package model

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A Fingerprint is a hash of all that can change a point.
type Fingerprint string

// NewFingerprint hashes the JSON form of parts. The order of an object's keys is no part of it.
func NewFingerprint(parts ...any) (Fingerprint, error) {
	data, err := ordered.Marshal(parts)
	if err != nil {
		return "", err
	}
	plain, err := ordered.Decode(data)
	if err != nil {
		return "", err
	}
	data, err = ordered.Marshal(ordered.Sorted(plain))
	sum := sha256.Sum256(data)
	return Fingerprint(hex.EncodeToString(sum[:])), err
}

// With returns the fingerprint that also covers text, or f itself if that is empty.
func (f Fingerprint) With(text string) Fingerprint {
	if text == "" {
		return f
	}
	sum := sha256.Sum256([]byte(string(f) + text))
	return Fingerprint(hex.EncodeToString(sum[:]))
}
