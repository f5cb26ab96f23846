package change

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// An Item is one search-space item of a config, or a script that no config uses.
type Item struct {
	Side *Side
	// Row is the first of Rows. That of an unused script has no key and no config.
	matrix.Row
	// Rows is empty for a config that cannot be read.
	Rows []matrix.Row
	recipe.Source

	read     bool
	launches []*Launch
	unread   *diag.Fault
}

// Items returns the items of one of the side's configs.
func (s *Side) Items(config *catalog.Config) []*Item {
	if items, known := s.items[config.Key]; known {
		return items
	}
	var items []*Item
	for _, rows := range matrix.ItemRows(config) {
		items = append(items, &Item{Side: s, Row: rows[0], Rows: rows, Source: s.Recipes().Locate(rows[0])})
	}
	if len(items) == 0 && config.Faulty() {
		unread := &diag.Fault{Place: config.Place, Message: "the config cannot be read"}
		items = []*Item{{Side: s, Row: matrix.Row{Key: config.Key, Place: config.Place, Config: config}, read: true, unread: unread}}
	}
	s.items[config.Key] = items
	return items
}

// ItemOf returns an item that holds one row, with the launch file that this side gives it.
func (s *Side) ItemOf(row matrix.Row) *Item {
	return &Item{Side: s, Row: row, Rows: []matrix.Row{row}, Source: s.Recipes().Locate(row)}
}

// unusedScript returns the item of a script that no config uses. Its path gives the model and scenario.
func (s *Side) unusedScript(file string) *Item {
	row := matrix.Row{Place: diag.Place{File: file}, Scenario: catalog.Fixed, Conc: []int{0}}
	row.ModelPrefix, _, _ = strings.Cut(path.Base(file), "_")
	row.SpecDecoding = "none"
	if path.Base(path.Dir(file)) == "agentic" {
		row.Scenario = catalog.Agentic
	}
	return &Item{Side: s, Row: row, Rows: []matrix.Row{row}, Source: recipe.Source{Kind: recipe.SingleNodeScript, File: file}}
}

// HasFile reports whether the item's launch file is in the project.
func (it *Item) HasFile() bool {
	return it.Kind != recipe.Missing && it.Kind != recipe.External && it.Kind != recipe.BarePreset
}

// IsScript reports whether one of upstream's scripts launches the item.
func (it *Item) IsScript() bool {
	return it.Kind == recipe.SingleNodeScript || it.Kind == recipe.MultiNodeScript
}

// IsOwnRecipe reports whether a recipe in infersweep's own format, or a preset, launches the item.
func (it *Item) IsOwnRecipe() bool {
	return it.Kind == recipe.OwnRecipe || it.Kind == recipe.BarePreset
}

// Files returns the launch file and its own helpers.
func (it *Item) Files() []string {
	if !it.HasFile() {
		return nil
	}
	own, _ := it.Side.Recipes().Helpers(it.File)
	return append([]string{it.File}, own...)
}

// LaunchPlace returns the launch file, or else the config.
func (it *Item) LaunchPlace() diag.Place {
	if it.HasFile() {
		return diag.Place{File: it.File}
	}
	return it.Config.Place
}

// CompletedByLauncher reports whether upstream's later launcher adds the image, the
// chat template and the acceptance length to the item's recipe.
func (it *Item) CompletedByLauncher() bool {
	return it.Kind == recipe.SRTRecipe && (it.SRTRecipe != "" || it.Config.Dialect != catalog.Pinned)
}

// DeclaresSpeculation reports whether the catalog says that the item speculates.
func (it *Item) DeclaresSpeculation() bool { return it.SpecDecoding != "none" && it.SpecDecoding != "" }

// Speculative reports whether the catalog or a launch says that the item speculates.
func (it *Item) Speculative() bool {
	return it.DeclaresSpeculation() || slices.ContainsFunc(it.Launches(), func(l *Launch) bool { return l.Speculates().Possible() })
}

// MentionsSpeculation reports whether the launch file's text has a setting of speculation.
func (it *Item) MentionsSpeculation() bool {
	text, _ := it.Side.Text(it.File)
	text = Canonical(WithoutComments(text))
	return strings.Contains(text, "speculative-config") || strings.Contains(text, "speculative-algo") || strings.Contains(text, "num-speculative-tokens")
}

// Launches returns one launch for each point at which they may differ.
func (it *Item) Launches() []*Launch {
	it.readOnce()
	return it.launches
}

// Unread says why the launches are not all known. It is nil if they are.
func (it *Item) Unread() *diag.Fault {
	it.readOnce()
	return it.unread
}

func (it *Item) readOnce() {
	if it.read {
		return
	}
	it.read = true
	var err error
	switch it.Kind {
	case recipe.Missing:
		it.unread = &diag.Fault{Place: it.Config.Place, Message: "the launch file `" + it.File + "` does not exist"}
	case recipe.External:
		it.unread = &diag.Fault{Place: it.Config.Place, Message: "a recipe of this config is in another repository"}
	case recipe.SRTRecipe:
		err = it.readVariants()
	case recipe.OwnRecipe, recipe.BarePreset:
		err = it.readResolved()
	default:
		err = it.readScript()
	}
	if faults, ok := errors.AsType[diag.List](err); ok && len(faults) > 0 {
		it.unread = &faults[0]
		it.unread.Message = "the launch cannot be read: " + it.unread.Message
	} else if err != nil {
		it.unread = &diag.Fault{Place: it.LaunchPlace(), Message: fmt.Sprintf("the launch cannot be read: %v", err)}
	}
}

// PointName names a point for people, within its config.
func PointName(row matrix.Row, conc int) string {
	return fmt.Sprintf("%s %s conc %d", row.Workload(), row.Layout(), conc)
}
