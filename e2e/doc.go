// Package e2e tests the whole program as a user runs it: real processes, real
// signals, and real engines and clusters where the machine has them.
package e2e
