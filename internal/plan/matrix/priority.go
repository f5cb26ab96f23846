package matrix

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/matrixjson"
)

// A Trigger is what is known of the event that asks for a sweep.
type Trigger struct {
	Event  string
	Labels []string // of the pull request
	// Criteria, unless nil, limits a row's own adjustments to those named. The
	// criteria "patchwork" and "checklist-complete" act as their labels do.
	Criteria []string
	// These two are used by [Policy.Annotate] only.
	QueueNamespace string
	PRNumber       *int
}

const priorityDecimals = 3

// Priority returns a row's score, to three decimals. Higher runs sooner.
func (p *Policy) Priority(r Row, t Trigger) float64 {
	score, _ := strconv.ParseFloat(p.score(r.JSON(), t), 64)
	return score
}

func (p *Policy) score(row ordered.Object, t Trigger) string {
	if (t.labelled(p.patchworkLabels) || slices.Contains(t.Criteria, "patchwork")) && !t.labelled(p.waiverLabels) {
		return p.patchwork.FloatString(priorityDecimals)
	}
	sum := new(big.Rat).Set(p.base)
	add := func(earned bool, score *big.Rat) {
		if earned {
			sum.Add(sum, score)
		}
	}
	field := func(key string) any {
		v, _ := row.Get(key)
		return v
	}
	precision, _ := field("precision").(string)
	spec, _ := field("spec-decoding").(string)
	framework, _ := field("framework").(string)
	model, _ := field("model-prefix").(string)

	add(true, p.event.exact(t.Event))
	add(t.allows("multi-node") && field("prefill") != nil, p.multiNode)
	add(t.allows("agentic") && field("scenario-type") == string(catalog.Agentic), p.agentic)
	add(t.allows("eval-only") && field("eval-only") == true, p.evalOnly)
	add(t.allows(precision), p.precision.exact(precision))
	add(t.allows(spec), p.specDecoding.exact(spec))
	add(t.allowsPrefix(p.frameworkPrefix, framework), p.frameworkPrefix.first(func(name string) bool { return isPrefix(name, framework) }))
	add(t.allowsPrefix(p.modelPrefix, model), p.modelPrefix.exact(model))
	add(t.labelled(p.checklistLabels) || slices.Contains(t.Criteria, "checklist-complete"), p.checklist)
	return sum.FloatString(priorityDecimals) // halves round away from zero
}

func (t Trigger) labelled(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(t.Labels, name) })
}

func (t Trigger) allows(criterion string) bool {
	return t.Criteria == nil || slices.Contains(t.Criteria, criterion)
}

func (t Trigger) allowsPrefix(list adjustments, value string) bool {
	return slices.ContainsFunc(list, func(a adjustment) bool { return t.allows(a.name) && isPrefix(a.name, value) })
}

func isPrefix(prefix, value string) bool { return strings.HasPrefix(value+"-", prefix+"-") }

func (list adjustments) exact(value string) *big.Rat {
	return list.first(func(name string) bool { return name == value })
}

func (list adjustments) first(match func(name string) bool) *big.Rat {
	for _, a := range list {
		if match(a.name) {
			return a.score
		}
	}
	return new(big.Rat)
}

// Annotate returns a copy of a matrix or a plan, as pyjson decodes it, in which
// every object that has a runner and a framework also has its priority and its
// queue token. A criterion that the policy does not know is an error.
func (p *Policy) Annotate(payload any, t Trigger) (any, error) {
	known := []string{"multi-node", "agentic", "eval-only", "checklist-complete", "patchwork"}
	for _, a := range slices.Concat(p.precision, p.specDecoding, p.frameworkPrefix, p.modelPrefix) {
		known = append(known, a.name)
	}
	for _, criterion := range t.Criteria {
		if !slices.Contains(known, criterion) {
			return nil, diag.WithFix(fmt.Errorf("the policy has no criterion %q", criterion), "%s", diag.Suggest(criterion, known))
		}
	}
	return p.annotate(payload, t, nil), nil
}

func (p *Policy) annotate(value any, t Trigger, path []string) any {
	switch value := value.(type) {
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = p.annotate(item, t, append(path, strconv.Itoa(i)))
		}
		return out
	case ordered.Object:
		out := slices.Clone(value)
		for i, m := range value {
			out[i].Value = p.annotate(m.Value, t, append(path, m.Key))
		}
		_, hasRunner := value.Get("runner")
		if _, hasFramework := value.Get("framework"); !hasRunner || !hasFramework {
			return out
		}
		out.Set("priority", p.score(value, t))
		out.Set("queue-token", matrixjson.QueueToken(t.QueueNamespace, path, value))
		if t.PRNumber != nil && p.skipQueueLabel != "" && slices.Contains(t.Labels, p.skipQueueLabel) {
			out.Set("skip-queue-pr", *t.PRNumber)
		}
		return out
	}
	return value
}
