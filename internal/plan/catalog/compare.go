package catalog

import (
	"slices"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

const scenariosField = "scenarios"

// Equal reports whether two configs hold the same data. Comments, layout and
// the order of fields do not count; a default that is written out does.
func (c *Config) Equal(other *Config) bool { return yamlnode.Equal(c.node, other.node) }

// EqualOutsideScenarios is [Config.Equal] for all fields but "scenarios".
func (c *Config) EqualOutsideScenarios(other *Config) bool {
	return within(c.node, other.node) && within(other.node, c.node)
}

func within(a, b *yamlnode.Node) bool {
	return !slices.ContainsFunc(a.Pairs(), func(p yamlnode.Pair) bool {
		name := p.Key.Scalar()
		return name != scenariosField && !yamlnode.Equal(p.Value, b.Lookup(name))
	})
}

// EqualScenario is [Config.Equal] for the blocks of one scenario.
func (c *Config) EqualScenario(other *Config, s Scenario) bool {
	blocks := func(c *Config) *yamlnode.Node { return c.node.Lookup(scenariosField).Lookup(string(s)) }
	return yamlnode.Equal(blocks(c), blocks(other))
}

// Scenarios returns the names written under "scenarios", sorted. One with an
// empty list counts.
func (c *Config) Scenarios() []Scenario {
	var names []Scenario
	for _, p := range c.node.Lookup(scenariosField).Pairs() {
		names = append(names, Scenario(p.Key.Scalar()))
	}
	slices.Sort(names)
	return names
}
