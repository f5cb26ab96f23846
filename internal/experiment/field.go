package experiment

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

var (
	sizeFields = []string{"tp", "pp", "ep", "dp-attn", "dcp-size", "pcp-size"}
	rowFields  = []string{"image", "model", "runner", "precision", "framework", "spec-decoding", "conc", "isl", "osl", "max-model-len"}
	// plainFields counts the names that are no worker's.
	plainFields = len(sizeFields) + len(rowFields)
)

// fieldNames lists the fields that can be varied. A multi-node row's sizes are
// named as prefill.tp is.
func fieldNames() []string {
	names := slices.Concat(rowFields, sizeFields)
	for _, role := range []string{"prefill.", "decode."} {
		for _, name := range append([]string{"num-worker"}, sizeFields...) {
			names = append(names, role+name)
		}
	}
	return names
}

// setField changes a row. A field that it lacks is left alone, but the value is checked.
func setField(row *matrix.Row, name, value string) (err error) {
	if role, field, ok := strings.Cut(name, "."); ok {
		return setWorker(map[string]**catalog.Worker{"prefill": &row.Prefill, "decode": &row.Decode}[role], field, value)
	}
	if value == "" {
		return errors.New("a value is empty")
	}
	lengths := row.ISL + row.OSL
	switch name {
	case "image":
		row.Image = value
	case "model":
		row.Model = value
	case "precision":
		row.Precision = value
	case "framework":
		row.Framework = value
	case "runner":
		row.Runner = value
		if row.Config != nil {
			row.Config = new(*row.Config)
			row.Config.Runner = value
		}
	case "spec-decoding":
		row.SpecDecoding = value
		if !slices.Contains([]string{"none", "mtp", "draft_model"}, value) {
			err = fmt.Errorf("%q is not none, mtp or draft_model", value)
		}
	case "conc":
		row.Conc, row.EvalConc = make([]int, 1), 0 // so an eval is at that one too
		err = setCount(&row.Conc[0], value)
	case "isl":
		err = setCount(&row.ISL, value)
	case "osl":
		err = setCount(&row.OSL, value)
	case "max-model-len":
		err = setCount(&row.MaxModelLen, value)
	default:
		_, err = setSize(&row.Sizes, name, value)
	}
	row.MaxModelLen += row.ISL + row.OSL - lengths
	return err
}

func setWorker(at **catalog.Worker, field, value string) (err error) {
	var w catalog.Worker
	if *at != nil {
		w = **at
	}
	var typed any
	if field == "num-worker" {
		err = setCount(&w.NumWorker, value)
		typed = int64(w.NumWorker)
	} else {
		typed, err = setSize(&w.Sizes, field, value)
	}
	if *at != nil {
		*at = w.Rewritten(field, typed)
	}
	return err
}

func setSize(p *catalog.Sizes, field, value string) (typed any, err error) {
	if field == "dp-attn" {
		if p.DPAttention = value == "true"; !p.DPAttention && value != "false" {
			err = fmt.Errorf("%q is not true or false", value)
		}
		return p.DPAttention, err
	}
	size := map[string]*int{"tp": &p.TP, "pp": &p.PP, "ep": &p.EP, "dcp-size": &p.DCPSize, "pcp-size": &p.PCPSize}[field]
	err = setCount(size, value)
	if field != "ep" && field != "dcp-size" {
		p.GPUsPerWorker = 0 // it follows from the sizes again
	}
	return int64(*size), err
}

func setCount(to *int, value string) (err error) {
	const most = 1 << 24
	*to, err = strconv.Atoi(value)
	if err != nil || *to < 1 || *to > most {
		return fmt.Errorf("%q is not a whole number from 1 to %d", value, most)
	}
	return nil
}

// plainNumbers returns the values of a field that holds a number, such as 8k or
// 2,000, in digits. What is no number is left for [setField] to refuse.
func plainNumbers(name, list string) (values []string, isNumeric bool) {
	unit := numeral.Plain
	switch name[strings.IndexByte(name, '.')+1:] {
	case "isl", "osl", "max-model-len":
		unit = numeral.Tokens
	case "conc", "tp", "pp", "ep", "dcp-size", "pcp-size", "num-worker":
	default:
		return nil, false
	}
	values = numeral.Split(list)
	for i, value := range values {
		if n, err := unit.Int(value); err == nil {
			values[i] = strconv.Itoa(n)
		}
	}
	return values, len(values) > 0
}
