//go:build !linux

package guard

import "syscall"

// Outside Linux an engine is its process group: a descendant that leaves the
// group is not followed.

func adoptOrphans() {}

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func endDescendants() {}
