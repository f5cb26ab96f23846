package ingest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// fields are one JSON object, whose types vary with its age: numbers and
// booleans may be strings.
type fields map[string]any

func (f fields) has(keys ...string) bool {
	for _, key := range keys {
		if f[key] != nil {
			return true
		}
	}
	return false
}

// text returns the first of keys that has a string or a number.
func (f fields) text(keys ...string) string {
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

func (f fields) flag(key string) bool {
	return f[key] == true || strings.EqualFold(f.text(key), "true")
}

func (f fields) object(path ...string) fields {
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
func (f fields) whole(fault *error, keys ...string) int {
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
