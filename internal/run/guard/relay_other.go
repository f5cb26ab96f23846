//go:build !linux

package guard

import "errors"

var errNoRelay = errors.New("a container with a network of its own needs Linux")

// Relay works on Linux only.
func Relay(string, string, []string) error { return errNoRelay }

func openRelay(string, int) (stop func(), err error) { return nil, errNoRelay }
