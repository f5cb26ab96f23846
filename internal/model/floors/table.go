package floors

// DefaultMinScore is upstream's floor for a task that has no threshold.
const DefaultMinScore = 0.85

// MinScoreRule is the rule that [Floors.Of] gives for a task that no entry names.
const MinScoreRule = "min-score"

// A Table holds the floors of a project, by task. The zero value has no entries,
// so every floor is [DefaultMinScore].
type Table struct {
	Default map[string]float64
	// Models is by model prefix.
	Models map[string]map[string]float64
}
