// Package pyjson reads and writes JSON as Python's json module does, which
// upstream's files and hashes depend on: keys keep their order, 1.0 stays a
// float, and <, > and & are not escaped.
package pyjson

import (
	"errors"
	"slices"
)

// A Member is one key of an [Object].
type Member struct {
	Key   string
	Value any
}

// An Object is a JSON object whose keys keep their order.
type Object []Member

// Get returns the value of key.
func (o Object) Get(key string) (any, bool) {
	for _, m := range o {
		if m.Key == key {
			return m.Value, true
		}
	}
	return nil, false
}

// Number returns the value of key if it is a number.
func (o Object) Number(key string) (float64, bool) {
	v, _ := o.Get(key)
	return Number(v)
}

// Number returns v as a float if it is an int, an int64 or a float64.
func Number(v any) (float64, bool) {
	switch n := v.(type) {
	case int:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	}
	return 0, false
}

// Set replaces the value of key in its place, or appends it.
func (o *Object) Set(key string, value any) {
	for i := range *o {
		if (*o)[i].Key == key {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Member{key, value})
}

// Without returns a copy of o that lacks keys.
func (o Object) Without(keys ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(keys, m.Key) })
}

// MarshalJSON lets encoding/json write an Object in order.
func (o Object) MarshalJSON() ([]byte, error) {
	return Style{Compact: true, Unicode: true}.Marshal(o)
}

// UnmarshalJSON lets encoding/json read an Object in order.
func (o *Object) UnmarshalJSON(data []byte) error {
	v, err := Decode(data)
	if err != nil {
		return err
	}
	object, ok := v.(Object)
	if !ok && v != nil {
		return errors.New("not a JSON object")
	}
	*o = object
	return nil
}
