package review

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A lane is one search-space item of a config, or a script that no config uses.
type lane struct {
	side *side
	// Row is the first of rows. A stray script's has no key and no config.
	matrix.Row
	rows []matrix.Row
	recipe.Source

	read     bool
	launches []*launch
	// unread says why the launches are not all known.
	unread *diag.Fault
}

func (s *side) lanesOf(config *catalog.Config) []*lane {
	if lanes, known := s.lanes[config.Key]; known {
		return lanes
	}
	var lanes []*lane
	for _, rows := range matrix.ItemRows(config) {
		lanes = append(lanes, &lane{side: s, Row: rows[0], rows: rows, Source: s.book().Locate(rows[0])})
	}
	if len(lanes) == 0 && config.Faulty() {
		unread := &diag.Fault{Place: config.Place, Message: "the config cannot be read"}
		lanes = []*lane{{side: s, Row: matrix.Row{Key: config.Key, Place: config.Place, Config: config}, read: true, unread: unread}}
	}
	s.lanes[config.Key] = lanes
	return lanes
}

// hasPoint reports whether the catalog has a row of another side, at a concurrency.
func (s *side) hasPoint(row matrix.Row, conc int) bool {
	config, setup := s.catalog().Config(row.Key), setupOf(row)
	return config != nil && slices.ContainsFunc(s.lanesOf(config), func(l *lane) bool {
		return slices.ContainsFunc(l.rows, func(r matrix.Row) bool { return slices.Contains(r.Conc, conc) && setupOf(r) == setup })
	})
}

func (s *side) strayLane(file string) *lane {
	row := matrix.Row{Place: diag.Place{File: file}, Scenario: catalog.Fixed, Conc: []int{0}}
	row.ModelPrefix, _, _ = strings.Cut(path.Base(file), "_")
	if row.SpecDecoding = "none"; path.Base(path.Dir(file)) == "agentic" {
		row.Scenario = catalog.Agentic
	}
	return &lane{side: s, Row: row, rows: []matrix.Row{row}, Source: recipe.Source{Kind: recipe.SingleNodeScript, File: file}}
}

// exists reports whether the lane's launch file is in the project.
func (l *lane) exists() bool {
	return l.Kind != recipe.Missing && l.Kind != recipe.External && l.Kind != recipe.BarePreset
}

// files returns the launch file and its own helpers.
func (l *lane) files() []string {
	if !l.exists() {
		return nil
	}
	own, _ := l.side.book().Helpers(l.File)
	return append([]string{l.File}, own...)
}

// at returns the launch file, or else the config.
func (l *lane) at() diag.Place {
	if l.exists() {
		return diag.Place{File: l.File}
	}
	return l.Config.Place
}

// later reports whether upstream's later launcher completes the lane's recipe.
func (l *lane) later() bool {
	return l.Kind == recipe.SRTRecipe && (l.SRTRecipe != "" || l.Config.Dialect != catalog.Pinned)
}

func (l *lane) declaresSpeculation() bool { return l.SpecDecoding != "none" && l.SpecDecoding != "" }

// speculative reports whether the catalog or the launch says so.
func (l *lane) speculative() bool {
	return l.declaresSpeculation() || slices.ContainsFunc(l.all(), func(p *launch) bool { return p.speculates().Possible() })
}

// all returns the lane's launches: one for each point, where they may differ.
func (l *lane) all() []*launch {
	if l.read {
		return l.launches
	}
	l.read = true
	var err error
	switch l.Kind {
	case recipe.Missing:
		l.unread = &diag.Fault{Place: l.Config.Place, Message: "the launch file " + q(l.File) + " does not exist"}
	case recipe.External:
		l.unread = &diag.Fault{Place: l.Config.Place, Message: "a recipe of this config is in another repository"}
	case recipe.SRTRecipe:
		err = l.readVariants()
	case recipe.OwnRecipe, recipe.BarePreset:
		err = l.readResolved()
	default:
		err = l.readScript()
	}
	if faults, ok := errors.AsType[diag.List](err); ok && len(faults) > 0 {
		l.unread = &faults[0]
		l.unread.Message = "the launch cannot be read: " + l.unread.Message
	} else if err != nil {
		l.unread = &diag.Fault{Place: l.at(), Message: fmt.Sprintf("the launch cannot be read: %v", err)}
	}
	return l.launches
}

// doubt asks a question if the lane's launches are not all known, and reports whether it did.
func (l *lane) doubt(f *findings, question string) bool {
	if l.all(); l.unread == nil {
		return false
	}
	f.ask(l.unread.Place, "unread-launch", l.unread.Message, question).of(l.Key).basis = strings.Join(l.side.soughtBy(l.Config), " ")
	return true
}

// soughtBy returns the launch files that a config names and the project lacks.
func (s *side) soughtBy(config *catalog.Config) (files []string) {
	if config == nil {
		return nil
	}
	for _, l := range s.lanesOf(config) {
		if !l.exists() {
			files = append(files, l.File+l.Selector)
		}
	}
	return files
}

// number returns a whole number, or 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// ofOurs reports whether a launch is a recipe or a preset of ours.
func ofOurs(s recipe.Source) bool { return s.Kind == recipe.OwnRecipe || s.Kind == recipe.BarePreset }
