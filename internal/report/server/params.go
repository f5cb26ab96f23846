package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/report/summary"
)

// This file has the parameters that several routes share. The groups are
// exported because huma does not look into an embedded type that is not.

// DateParam asks for the results as they stood on a day.
type DateParam struct {
	Date day `query:"date" doc:"A day. Results are given as they stood at its end."`
}

// TimeParams choose a time in history.
type TimeParams struct {
	DateParam
	Exact    looseBool `query:"exact" doc:"Only the curves measured on that date."`
	RunID    looseInt  `query:"runId" doc:"The id of a run. Curves are given as it left them."`
	ExactRun looseBool `query:"exactRun" doc:"Only the curves of that run, whatever its standing."`
}

func (p DateParam) query() (store.Query, error) {
	if p.Date == "" {
		return store.Query{}, nil
	}
	return store.Query{Date: string(p.Date)}, p.Date.check()
}

func (p TimeParams) query() (store.Query, error) {
	q, err := p.DateParam.query()
	q.OnlyDate = p.Exact == "true"
	q.OnlyRun = p.ExactRun == "true"
	if id, err := strconv.ParseUint(string(p.RunID), 10, 63); err == nil {
		q.RunID = int64(id)
	}
	return q, err
}

// SubjectParams choose a model and a workload.
type SubjectParams struct {
	Model    string `query:"model" doc:"A model's key or display name."`
	Sequence string `query:"sequence" doc:"A workload: lengths such as 8k/1k, a name such as agentic-traces or sharegpt, or any of the sequences that an answer lists."`
}

// FilterParams choose among the curves of a model.
type FilterParams struct {
	Vendors     []string `query:"vendor" doc:"Makers of accelerators, such as AMD."`
	Hardware    []string `query:"hardware" doc:"Keys of accelerators, such as b200."`
	Frameworks  []string `query:"framework" doc:"Keys of frameworks, such as sglang."`
	Precisions  []string `query:"precision" doc:"Precisions, such as fp8."`
	Serving     []string `query:"serving" doc:"agg, disagg, single-node or multi-node."`
	Speculation []string `query:"speculation" doc:"mtp for any method of speculation, or stp for none."`
}

func (p FilterParams) scope() answer.Scope {
	return answer.Scope{
		Vendors: p.Vendors, Hardware: p.Hardware, Frameworks: p.Frameworks, Precisions: p.Precisions,
		Serving: p.Serving, Speculation: p.Speculation,
	}
}

// ScopeParams choose the curves of an answer, and its prices.
type ScopeParams struct {
	SubjectParams
	FilterParams
	PriceParams
}

// A timeChoice is a [DateParam] or [TimeParams].
type timeChoice interface{ query() (store.Query, error) }

func (p ScopeParams) scopeAt(ctx context.Context, when timeChoice) (answer.Scope, hardware.Table, error) {
	query, err := when.query()
	if err != nil {
		return answer.Scope{}, hardware.Table{}, err
	}
	scope := p.scope()
	scope.Model, scope.Sequence, scope.When = p.Model, p.Sequence, query
	prices, err := p.table(ctx)
	return scope, prices, err
}

// PercentileParam chooses the statistic of a latency.
type PercentileParam struct {
	Percentile percentile `query:"percentile" doc:"The statistic of latency: the median unless set, or p90 for agentic traces."`
}

// MetricParams choose the figure on a chart's y axis, and the statistic on its x axis.
type MetricParams struct {
	Metric metricKey `query:"metric" doc:"The key of a metric: tpPerGpu unless set, or the usual one of a workload by rate or of another API."`
	PercentileParam
}

// LimitParam bounds a page of a list.
type LimitParam struct {
	Limit looseInt `query:"limit" doc:"The most items to give: 200 unless set, and at most 500."`
}

func (p LimitParam) limit() int { return p.Limit.clamped(200, 1, 500) }

// RawRequest is for a route that needs more of a request than its parameters.
type RawRequest struct {
	request *http.Request
	writer  http.ResponseWriter
}

// Resolve implements [huma.Resolver].
func (r *RawRequest) Resolve(ctx huma.Context) []error {
	r.request, r.writer = humago.Unwrap(ctx)
	return nil
}

type noParams struct{}

// repeatedParam names a parameter to which a request to the API gives several
// values, or returns "". A route would read only the first.
func repeatedParam(r *http.Request) string {
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		return ""
	}
	given := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if len(slices.Compact(given[name])) > 1 {
			return name
		}
	}
	return ""
}

// unchecked returns a schema that huma publishes and does not enforce. It is for
// a parameter whose text we read ourselves, or whose rule lies in the package
// that answers, where the command line shares it.
func unchecked(keywords map[string]any) *huma.Schema { return &huma.Schema{Extensions: keywords} }

func ofType(name string) *huma.Schema { return unchecked(map[string]any{"type": name}) }

func oneOf(words ...string) *huma.Schema {
	return unchecked(map[string]any{"type": huma.TypeString, "enum": words})
}

func listOf(itemType string) *huma.Schema {
	return unchecked(map[string]any{"type": huma.TypeArray, "items": ofType(itemType)})
}

// Upstream takes a wrong value of these for an absent one, so they keep their text.
type (
	looseBool string
	looseInt  string
)

func (looseBool) Schema(huma.Registry) *huma.Schema { return ofType(huma.TypeBoolean) }
func (looseInt) Schema(huma.Registry) *huma.Schema  { return ofType(huma.TypeInteger) }

func (text looseInt) clamped(usual, least, most int) int {
	n, err := numeral.Plain.Int(string(text))
	if err != nil {
		return usual
	}
	return min(max(n, least), most)
}

type day string

func (day) Schema(huma.Registry) *huma.Schema {
	return unchecked(map[string]any{"type": huma.TypeString, "format": "date"})
}

func (d day) check() error {
	if _, err := time.Parse(time.DateOnly, string(d)); err != nil {
		return badRequest("date must be a day, as YYYY-MM-DD")
	}
	return nil
}

// These are lists whose items a route reads itself.
type (
	idList     []string
	numberList []string
)

func (idList) Schema(huma.Registry) *huma.Schema     { return listOf(huma.TypeInteger) }
func (numberList) Schema(huma.Registry) *huma.Schema { return listOf(huma.TypeNumber) }

// Each of these is one word of a list.
type (
	rankBy       string
	tokenKind    string
	priceTier    string
	percentile   string
	xMode        string
	metricKey    string
	period       string
	workloadKind string
	rowView      string
)

func (rankBy) Schema(huma.Registry) *huma.Schema     { return oneOf(answer.Orders...) }
func (tokenKind) Schema(huma.Registry) *huma.Schema  { return oneOf(answer.TokenKinds...) }
func (priceTier) Schema(huma.Registry) *huma.Schema  { return oneOf(hardware.Tiers...) }
func (percentile) Schema(huma.Registry) *huma.Schema { return oneOf(metric.Percentiles...) }
func (period) Schema(huma.Registry) *huma.Schema     { return oneOf(summary.Ranges...) }
func (rowView) Schema(huma.Registry) *huma.Schema    { return oneOf(viewCalculator) }

func (workloadKind) Schema(huma.Registry) *huma.Schema {
	return oneOf(string(model.FixedLength), string(model.Replay))
}

func (xMode) Schema(huma.Registry) *huma.Schema {
	return oneOf(metric.Modes...)
}

func (metricKey) Schema(huma.Registry) *huma.Schema {
	return oneOf(metric.Keys()...)
}

// A number may be written as in a flag: 2,000, or 500ms. It is 0 if absent.
type number struct {
	value float64
	given bool
}

func (number) Schema(huma.Registry) *huma.Schema { return ofType(huma.TypeNumber) }

func (n *number) parse(unit numeral.Unit, text []byte) (err error) {
	n.given = true
	n.value, err = unit.Float(string(text))
	return err
}

type (
	plainNumber struct{ number }
	tokenRate   struct{ number }
	seconds     struct{ number }
	dollars     struct{ number }
	count       struct{ number }
	megawatts   struct{ number }
)

func (n *plainNumber) UnmarshalText(text []byte) error { return n.parse(numeral.Plain, text) }
func (n *tokenRate) UnmarshalText(text []byte) error   { return n.parse(numeral.TokenRate, text) }
func (n *seconds) UnmarshalText(text []byte) error     { return n.parse(numeral.Time, text) }
func (n *dollars) UnmarshalText(text []byte) error     { return n.parse(numeral.Dollars, text) }
func (n *count) UnmarshalText(text []byte) error       { return n.parse(numeral.Count, text) }
func (n *megawatts) UnmarshalText(text []byte) error   { return n.parse(numeral.Megawatts, text) }

// A toggle may be written as in a flag: true, or yes.
type toggle struct{ on bool }

func (toggle) Schema(huma.Registry) *huma.Schema { return ofType(huma.TypeBoolean) }

func (t *toggle) UnmarshalText(text []byte) (err error) {
	t.on, err = numeral.Switch(string(text))
	return err
}
