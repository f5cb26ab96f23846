package chat

import (
	"encoding/json"

	"github.com/ardanlabs/jinja"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A value is JSON in a form that gob carries, with a prompt's text copied and
// not escaped.
type value struct {
	Kind  kind
	Key   string // in the object that holds it
	Text  string
	Int   int64
	Float float64
	Items []value
}

type kind int

const (
	null kind = iota
	boolean
	integer
	float
	text
	list
	object
)

func newValue(v any) (value, error) {
	switch v := v.(type) {
	case nil:
		return value{}, nil
	case bool:
		if v {
			return value{Kind: boolean, Int: 1}, nil
		}
		return value{Kind: boolean}, nil
	case int64:
		return value{Kind: integer, Int: v}, nil
	case float64:
		return value{Kind: float, Float: v}, nil
	case json.Number:
		f, err := v.Float64()
		return value{Kind: float, Float: f}, err
	case string:
		return value{Kind: text, Text: v}, nil
	case []any:
		return collect(list, v, func(item any) (string, any) { return "", item })
	case []ordered.Object:
		return collect(list, v, func(item ordered.Object) (string, any) { return "", item })
	case ordered.Object:
		return collect(object, v, func(m ordered.Member) (string, any) { return m.Key, m.Value })
	}
	data, err := ordered.Marshal(v)
	if err == nil {
		v, err = ordered.Decode(data)
	}
	if err != nil {
		return value{}, err
	}
	return newValue(v)
}

func collect[T any](k kind, items []T, open func(T) (string, any)) (value, error) {
	all := value{Kind: k, Items: make([]value, len(items))}
	for i, item := range items {
		key, inner := open(item)
		v, err := newValue(inner)
		if err != nil {
			return value{}, err
		}
		v.Key = key
		all.Items[i] = v
	}
	return all, nil
}

func (v value) jinja() jinja.Value {
	switch v.Kind {
	case boolean:
		return jinja.NewBool(v.Int != 0)
	case integer:
		return jinja.NewInt(v.Int)
	case float:
		return jinja.NewFloat(v.Float)
	case text:
		return jinja.NewString(v.Text)
	case list:
		items := make([]jinja.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.jinja()
		}
		return jinja.NewList(items)
	case object:
		dict := jinja.NewDict()
		for _, item := range v.Items {
			dict.AsDict().Set(item.Key, item.jinja())
		}
		return dict
	}
	return jinja.None()
}
