// Package ordered holds JSON and YAML data whose shape is not ours to know, such
// as an engine's options or a request's extra fields. It is passed on as it was
// written: keys keep their order, and 1.0 stays a float.
package ordered

import (
	"encoding/json"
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

// Number returns v as a float if it is an int, an int64, a float64 or a json.Number.
func Number(v any) (float64, bool) {
	switch n := v.(type) {
	case int:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	case json.Number:
		f, err := n.Float64()
		return f, err == nil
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
	return Marshal(o)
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

// Only returns the members of o that have these keys, in the order of keys.
func (o Object) Only(keys ...string) Object {
	var picked Object
	for _, key := range keys {
		if v, ok := o.Get(key); ok {
			picked.Set(key, v)
		}
	}
	return picked
}
