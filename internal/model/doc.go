// Package model is the typed core that all other groups share. It does no I/O.
//
// A [Point] is the result of one row at one concurrency. Its [Identity] says what
// was measured: a [Workload] on a [Topology]. Its [Metrics] are the figures, its
// [Check] says how far they can be trusted, and its [Launch] is what booted the
// engine. A value that is missing is absent, never zero.
//
// A point has no JSON form of its own. Each file and route that holds one has a
// codec, such as upstream/resultjson for result.json.
package model
