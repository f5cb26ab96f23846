// Package dump reads the JSON that upstream publishes: the artifacts of its
// workflows and the answers of its API, of every age.
//
// Keys were renamed and their types changed over time, so each object is read as a
// loose [Row], whose methods return typed values. Our own aggregate files and API
// answers have the same formats, with more keys. Unknown figures are kept.
package dump

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// A Row is one JSON object. Its types vary with its age: numbers and booleans may be strings.
type Row map[string]any

// A Kind says what a row holds.
type Kind int

// The kinds of row.
const (
	KindUnknown Kind = iota
	// KindResult is a point or an eval; see [Row.IsEval].
	KindResult
	// KindUnofficialRun is the answer of /api/unofficial-run; see [Row.Results].
	KindUnofficialRun
	// KindChangelog is the content of changelog_metadata.json.
	KindChangelog
	// KindListedRun is an item of a list of runs, such as gh run list prints.
	KindListedRun
	// KindReliability is a row of /api/v1/reliability, which names no run.
	KindReliability
	// KindRunStats is the content of run_stats.json.
	KindRunStats
)

// Kind tells what the row holds by its keys, since files may have any name.
func (f Row) Kind() Kind {
	switch {
	case f.has("n_success"):
		return KindReliability
	case f.has("hw", "hardware", model.TotalThroughput, "em_strict"):
		return KindResult
	case f.has("benchmarks", "evaluations"):
		return KindUnofficialRun
	case f.has("entries") && f.has("base_ref", "head_ref"):
		return KindChangelog
	case f.has(runIDKeys...) && f.has(startKeys...):
		return KindListedRun
	}
	for label := range f {
		if f.object(label).has("n_success") {
			return KindRunStats
		}
	}
	return KindUnknown
}

// IsEval reports whether a result is an eval, and not a point.
func (f Row) IsEval() bool { return f.has("task") }

// Results returns the points and evals in a row of [KindUnofficialRun].
func (f Row) Results() []Row { return append(f.objects("benchmarks"), f.objects("evaluations")...) }

// list returns the items under key. A single value counts as a list of one.
func (f Row) list(key string) []any {
	items, isList := f[key].([]any)
	if isList || f[key] == nil {
		return items
	}
	return []any{f[key]}
}

// objects is list for rows. An item that is no object gives an empty row.
func (f Row) objects(key string) (rows []Row) {
	for _, item := range f.list(key) {
		object, _ := item.(map[string]any)
		rows = append(rows, object)
	}
	return rows
}

func (f Row) has(keys ...string) bool {
	for _, key := range keys {
		if f[key] != nil {
			return true
		}
	}
	return false
}

// text returns the first of keys that has a string or a number.
func (f Row) text(keys ...string) string {
	for _, key := range keys {
		switch v := f[key].(type) {
		case string:
			if v = strings.TrimSpace(v); v != "" {
				return v
			}
		case float64:
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return ""
}

func (f Row) flag(key string) bool {
	return f[key] == true || strings.EqualFold(f.text(key), "true")
}

func (f Row) object(path ...string) Row {
	for _, key := range path {
		f, _ = f[key].(map[string]any)
	}
	return f
}

func number(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case string:
		n, err := strconv.ParseFloat(strings.TrimSpace(v), 64)
		return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
	}
	return 0, false
}

// whole returns the first of keys that is there, or 0. A value that is not a
// count sets *fault.
func (f Row) whole(fault *error, keys ...string) int {
	for _, key := range keys {
		if f[key] == nil || f[key] == "" {
			continue
		}
		n, ok := number(f[key])
		if !ok || n < 0 || n > math.MaxInt32 || n != math.Trunc(n) {
			*fault = fmt.Errorf("%s is %.40s, not a count", key, encode(f[key]))
			return 0
		}
		return int(n)
	}
	return 0
}

var lengthsInName = regexp.MustCompile(`_([0-9]{1,4})k([0-9]{1,4})k[_./]`)

// lengths returns the last input and output lengths that a path names, as in
// agg_dsr1_8k1k.json, or zeros.
func lengths(path string) (isl, osl int) {
	for _, match := range lengthsInName.FindAllStringSubmatch(path, -1) {
		isl, _ = strconv.Atoi(match[1])
		osl, _ = strconv.Atoi(match[2])
	}
	return isl * 1024, osl * 1024
}

func encode(v any) []byte {
	data, _ := json.Marshal(v) // rows hold only what JSON gave
	return data
}
