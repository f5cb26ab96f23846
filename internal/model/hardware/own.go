package hardware

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/numeral"
)

// Own holds a user's figures for single accelerators.
type Own struct {
	USDPerHour map[string]float64 `json:"usd_per_hour,omitempty"`
	KW         map[string]float64 `json:"kw,omitempty"`
}

// ParseOwn reads two lists such as "h200=2.5,b200=4": dollars a GPU-hour, and
// kilowatts a GPU. Either may be empty, and a colon may stand for the =.
func ParseOwn(prices, power string) (own Own, err error) {
	if own.USDPerHour, err = parseList(prices, usdPerHour); err != nil {
		return Own{}, fmt.Errorf("own price: %w", err)
	}
	if own.KW, err = parseList(power, kilowatts); err != nil {
		return Own{}, fmt.Errorf("own power: %w", err)
	}
	return own, nil
}

// A unit has a range wide enough for any accelerator, and narrow enough to
// catch watts given for kilowatts.
type unit struct {
	name      string
	low, high float64
	typed     numeral.Unit
}

var (
	usdPerHour = unit{"dollars a GPU-hour", 0.0001, 1000, numeral.Dollars}
	kilowatts  = unit{"kilowatts a GPU", 0.001, 50, numeral.Plain}
)

func (u unit) holds(v float64) bool { return v >= u.low && v <= u.high }
func (u unit) String() string       { return fmt.Sprintf("%s, from %g to %g", u.name, u.low, u.high) }

func parseList(list string, u unit) (map[string]float64, error) {
	if list == "" {
		return nil, nil
	}
	figures := map[string]float64{}
	for item := range strings.SplitSeq(list, ",") {
		at := strings.LastIndexAny(item, "=:")
		name := entryName(item[:max(at, 0)])
		v, err := u.typed.Float(strings.TrimSpace(item[at+1:]))
		if name == "" || err != nil || !u.holds(v) {
			return nil, fmt.Errorf("%q is not ACCELERATOR=NUMBER in %v", item, u)
		}
		if earlier, ok := figures[name]; ok && earlier != v {
			return nil, fmt.Errorf("%s is given twice, as %g and as %g", name, earlier, v)
		}
		figures[name] = v
	}
	return figures, nil
}

// Names returns the accelerators that have an own figure, in order.
func (o Own) Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(o.USDPerHour)), maps.Keys(o.KW))
	slices.Sort(names)
	return slices.Compact(names)
}

// String lists the figures, as "h200 $2.5/h, h200 1.2 kW".
func (o Own) String() string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(o.USDPerHour)) {
		items = append(items, fmt.Sprintf("%s $%g/h", name, o.USDPerHour[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(o.KW)) {
		items = append(items, fmt.Sprintf("%s %g kW", name, o.KW[name]))
	}
	return strings.Join(items, ", ")
}
