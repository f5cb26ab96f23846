package agentic

import (
	"bytes"
	"encoding/json"
)

// A Figure is a number that may be missing. It is read bare or from {"value": N}.
type Figure struct {
	Value float64
	Known bool
}

// Known returns a figure that is there.
func Known[T int | int32 | float64](v T) Figure { return Figure{float64(v), true} }

// MarshalJSON writes the bare number, or null.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Known {
		return []byte("null"), nil
	}
	return json.Marshal(f.Value)
}

// UnmarshalJSON takes what is no number for a missing one, as upstream does.
func (f *Figure) UnmarshalJSON(data []byte) error {
	var wrapped struct{ Value json.RawMessage }
	if data[0] == '{' && json.Unmarshal(data, &wrapped) == nil {
		data = wrapped.Value
	}
	*f = Figure{}
	data = bytes.Trim(data, `"`)
	f.Known = string(data) != "null" && json.Unmarshal(data, &f.Value) == nil
	return nil
}

func (f Figure) or(other Figure) Figure {
	if f.Known {
		return f
	}
	return other
}

func (f Figure) plus(other Figure) Figure {
	return Figure{f.Value + other.Value, f.Known || other.Known}
}

func (f Figure) over(divisor Figure) Figure {
	if !f.Known || divisor.Value <= 0 {
		return Figure{}
	}
	return Known(f.Value / divisor.Value)
}
