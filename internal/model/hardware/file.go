package hardware

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// ProjectFile is the table that a project uses in place of the embedded ones.
const ProjectFile = "prices.yaml"

//go:embed tables/*.yaml
var files embed.FS

// Embedded returns the tables in the binary, newest first. They are shared, and
// must not be changed.
var Embedded = sync.OnceValue(func() (tables []Table) {
	names, _ := fs.Glob(files, "tables/*.yaml") // the pattern is well formed
	for _, name := range slices.Backward(names) {
		data, readErr := files.ReadFile(name)
		t, err := Parse(name, data)
		if err := cmp.Or(readErr, err); err != nil {
			panic("hardware: embedded table: " + err.Error())
		}
		tables = append(tables, t)
	}
	return tables
})

// Default returns the newest embedded table.
func Default() Table { return Embedded()[0] }

// Dated returns the embedded table of this date.
func Dated(date string) (Table, error) {
	var dates []string
	for _, t := range Embedded() {
		if t.AsOf == date {
			return t, nil
		}
		dates = append(dates, t.AsOf)
	}
	return Table{}, fmt.Errorf("no built-in price table is dated %q: there are %s", date, strings.Join(dates, " and "))
}

// Load returns the table that a user names: an embedded one by its date, or a
// file. The empty name stands for [ProjectFile] if the working folder has one,
// and otherwise for [Default].
func Load(name string) (Table, error) {
	if _, err := time.Parse(time.DateOnly, name); err == nil {
		return Dated(name)
	}
	path := name
	if name == "" {
		var err error
		if path, err = textfile.FindYAML(os.DirFS("."), ProjectFile); err != nil {
			return Table{}, err
		}
	}
	f, err := os.Open(path)
	if name == "" && errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	} else if err != nil {
		return Table{}, diag.WithFix(err, "name a YAML file of prices, or the date of a built-in table, such as %s", Default().AsOf)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, yamlnode.MaxBytes+1))
	if err != nil {
		return Table{}, err
	}
	return Parse(path, data)
}

// Parse reads a table from YAML. Its faults are a [diag.List].
func Parse(path string, data []byte) (Table, error) {
	var faults diag.List
	f := yamlnode.Parse(path, data, &faults).Fields()
	t := Table{Name: cmp.Or(f.Get("name").Text(), filepath.Base(path)), Source: f.Get("source").Text(), Accelerators: map[string]Rates{}}
	if date := f.Need("as-of"); date != nil {
		t.AsOf = date.Scalar()
		if _, err := time.Parse(time.DateOnly, t.AsOf); err != nil {
			date.Fail("bad-date", fmt.Sprintf("as-of is %q, which is not a date", t.AsOf), "write the day on which the prices held, as YYYY-MM-DD")
		}
	}
	for _, p := range f.Need("accelerators").Pairs() {
		name := entryName(p.Key.Scalar())
		if _, ok := t.Accelerators[name]; ok {
			p.Key.Fail(yamlnode.RuleRepeatedKey, fmt.Sprintf("%q stands twice, since case and pool names are ignored", name), "keep one of the two")
		}
		t.Accelerators[name] = readRates(p.Value)
	}
	f.Done()
	return t, faults.Err()
}

func readRates(n *yamlnode.Node) Rates {
	f := n.Fields()
	r := Rates{KW: kilowatts.read(f.Get("kw"))}
	if price := f.Get("usd-per-hour"); price.Kind() == yamlnode.Mapping {
		tiers := price.Fields()
		r.USDPerHour = map[string]float64{}
		for _, tier := range Tiers {
			if n := tiers.Get(tier); n != nil {
				r.USDPerHour[tier] = usdPerHour.read(n)
			}
		}
		tiers.Done()
	} else if price != nil {
		r.USDPerHour = everyTier(usdPerHour.read(price))
	}
	f.Done()
	return r
}

func (u unit) read(n *yamlnode.Node) float64 {
	v := n.Float()
	if kind := n.Kind(); (kind == yamlnode.Int || kind == yamlnode.Float) && !u.holds(v) {
		n.Fail("out-of-range", fmt.Sprintf("%s is %g", n.Name(), v), "give "+u.String())
	}
	return v
}
