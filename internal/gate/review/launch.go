package review

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A launch is what a lane's launch file does at one point, in one form for
// scripts and for both kinds of recipe.
type launch struct {
	lane *lane
	// point names the first point that it launches, within its config.
	point    string
	settings []setting
	// commands are those of a script, or of a recipe's processes and helpers.
	commands []shellscan.Command
	assigned []shellscan.Variable
	// resolved is set for a recipe of ours.
	resolved *recipe.Resolved
}

// locates matches the ways in which a script finds an installed package.
const locates = `find_spec|\.__file__|\.__path__|getsourcefile|getfile|getsitepackages|get_paths?\b|locate_file|pip3? show`

// carryPattern returns what unknown values keep: that, and some names.
func carryPattern(names ...[]string) *regexp.Regexp {
	parts := []string{locates}
	for _, name := range slices.Concat(names...) {
		parts = append(parts, strings.ReplaceAll(regexp.QuoteMeta(name), "-", "[-_]"))
	}
	return regexp.MustCompile(strings.Join(parts, "|"))
}

var serverCommand = regexp.MustCompile(`vllm serve\b|vllm\.entrypoints|sglang\.launch_server|sglang serve\b|trtllm-serve|atom\.entrypoints|dynamo\.(vllm|sglang|trtllm)|llama-server`)

func isServer(words []shellscan.Word) bool {
	return len(words) > 2 && !onlyMentions(words) && serverCommand.MatchString(shellscan.Join(words[:min(len(words), 24)]))
}

// onlyMentions reports whether a command does nothing that its arguments say.
func onlyMentions(words []shellscan.Word) bool {
	return len(words) == 0 || slices.Contains([]string{"echo", "printf", "grep", "pkill", "pgrep", "[", "test", "which", "command", "ls"}, words[0].Text)
}

// trace reads a script, and the lane's helpers where it calls them.
func (l *lane) trace(f *shellscan.File, env map[string]string) (*launch, error) {
	var broken error
	helpers := l.files()
	t, err := f.Read(shellscan.Options{Env: env, Carry: l.side.carry, Watch: isServer, Include: func(word string) *shellscan.File {
		i := slices.IndexFunc(helpers, func(name string) bool { return path.Base(name) == path.Base(word) })
		if i < 0 {
			return nil
		}
		helper, err := l.side.script(helpers[i])
		if err != nil {
			broken = err
		}
		return helper
	}})
	p := &launch{lane: l, point: pointName(l.Row, l.Conc[0])}
	l.launches = append(l.launches, p)
	if err != nil {
		return p, err
	}
	p.take(t)
	return p, broken
}

func (l *lane) readScript() error {
	f, err := l.side.script(l.File)
	if err != nil {
		return err
	}
	rows := l.rows
	if l.MultiNode() {
		rows = rows[:1]
	}
	for _, row := range rows {
		p, err := l.trace(f, scriptEnv(row))
		if err != nil {
			return err
		}
		p.point = pointName(row, row.Conc[0])
		p.takeAdditional()
	}
	return nil
}

// scriptEnv returns what is known of a script's variables in a throughput job.
func scriptEnv(row matrix.Row) map[string]string {
	switch {
	case row.Config == nil:
		return map[string]string{"EVAL_ONLY": "false"}
	case row.MultiNode():
		env := map[string]string{
			"EVAL_ONLY": "false", "MODEL_PREFIX": row.ModelPrefix, "FRAMEWORK": row.Framework, "PRECISION": row.Precision,
			"SPEC_DECODING": row.SpecDecoding, "ISL": strconv.Itoa(row.ISL), "OSL": strconv.Itoa(row.OSL),
		}
		for _, text := range additional(row) {
			name, value, _ := strings.Cut(text, "=")
			env[name] = value
		}
		return env
	}
	env := recipe.ScriptEnv(recipe.Target{Row: row, Conc: row.Conc[0]})
	maps.DeleteFunc(env, func(name, _ string) bool {
		// A launcher chooses these; and what an older catalog gave is not known.
		return slices.Contains([]string{"PORT", "RUN_EVAL", "RUNNER_NAME", "TOTAL_CPU_DRAM_GB"}, name) || row.Config.Faulty() && strings.HasPrefix(name, "KV_")
	})
	return env
}

func additional(row matrix.Row) []string {
	if !row.MultiNode() {
		return nil
	}
	return slices.Concat(row.Prefill.AdditionalSettings, row.Decode.AdditionalSettings)
}

// traceLines reads commands that no file holds as they are.
func (l *lane) traceLines(lines []string) (*launch, error) {
	f, err := shellscan.Parse("", []byte(strings.Join(lines, "\n")))
	if err != nil {
		return nil, fmt.Errorf("its command: %w", err)
	}
	return l.trace(f, map[string]string{"EVAL_ONLY": "false"})
}

func (l *lane) readVariants() error {
	var seen []string
	for _, row := range l.rows {
		variants, err := l.side.book().Variants(recipe.Target{Row: row, Conc: row.Conc[0]}, l.Source)
		if err != nil {
			return err
		}
		for _, v := range variants {
			if slices.Contains(seen, v.Name) {
				continue
			}
			seen = append(seen, v.Name)
			if err := l.readVariant(v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lane) readVariant(v recipe.Variant) error {
	text, _ := l.side.text(l.File)
	var lines []string
	for _, helper := range l.files()[1:] {
		if strings.Contains(text, path.Base(helper)) {
			lines = append(lines, shell.Line(nil, []string{"run", helper}))
		}
	}
	p, err := l.traceLines(lines)
	if p == nil {
		return err
	}
	root := l.side.yaml(l.File)
	block, _, _ := strings.Cut(v.Name, "[")
	p.takeValue(setting{at: l.at(), engine: true}, v.Recipe, []*yamlnode.Node{root.Lookup(block), root.Lookup("base"), root})
	p.takeAdditional()
	return err
}

func (l *lane) readResolved() error {
	for _, row := range l.rows {
		for _, conc := range row.Conc {
			resolved, err := l.side.resolve(row, conc)
			if err != nil {
				return err
			}
			var lines []string
			for _, process := range resolved.Launch.Processes {
				lines = append(lines, shell.Line(process.Env, process.Command))
			}
			p, err := l.traceLines(lines)
			if err != nil {
				return err
			}
			p.resolved, p.point = &resolved, pointName(row, conc)
			for i := range p.settings {
				p.settings[i].engine = true
			}
			for _, process := range resolved.Launch.Processes {
				p.takeValue(setting{engine: true}, process.Options, nil)
			}
		}
	}
	return nil
}

// resolve returns how a point is launched. The error is a [diag.List].
func (s *side) resolve(row matrix.Row, conc int) (recipe.Resolved, error) {
	return s.resolveOn(row, conc, s.catalog().Runners.GPUsPerNode(row.Config.Runner))
}

func (s *side) resolveOn(row matrix.Row, conc, gpusPerNode int) (recipe.Resolved, error) {
	t := recipe.Target{Row: row, Conc: conc, MaxConc: s.maxConc(row), GPUsPerNode: gpusPerNode}
	var faults diag.List
	resolved, ok := s.book().Resolve(t, &faults)
	if ok {
		return resolved, nil
	}
	file := s.book().Locate(row).File
	faults = append(faults, slices.DeleteFunc(slices.Clone(s.bookFaults), func(f diag.Fault) bool { return f.File != file })...)
	return resolved, slices.DeleteFunc(faults, func(f diag.Fault) bool { return f.Severity != diag.Error })
}

// maxConc returns the highest concurrency that the catalog gives a row's setup.
func (s *side) maxConc(row matrix.Row) int {
	key, most := row.Key+"\x00", slices.Max(row.Conc)
	if _, known := s.maxConcs[key]; !known {
		s.maxConcs[key] = 0
		for _, l := range s.lanesOf(row.Config) {
			for _, r := range l.rows {
				setup := key + setupOf(r)
				s.maxConcs[setup] = max(s.maxConcs[setup], slices.Max(r.Conc))
			}
		}
	}
	return max(most, s.maxConcs[key+setupOf(row)])
}

// setupOf returns upstream's fingerprint of a row, which leaves out its concurrency.
func setupOf(row matrix.Row) string {
	row.Eval = matrix.Eval{}
	return row.Fingerprint()
}

// launchesOf returns, for a config with a recipe of ours, all that decides each
// point besides its row.
func (s *side) launchesOf(config *catalog.Config) map[pointKey]string {
	all := map[pointKey]string{}
	for _, l := range s.lanesOf(config) {
		for _, row := range l.rows {
			for _, conc := range row.Conc {
				r, err := s.resolve(row, conc)
				all[pointKey{setupOf(row), conc, false}] = asJSON(r.Launch, r.Bench, r.Replay, r.Label, err == nil)
			}
		}
	}
	return all
}

// A pointKey names a point, or an eval, by its row.
type pointKey struct {
	setup string
	conc  int
	eval  bool
}

// pointName names a point for people, within its config.
func pointName(row matrix.Row, conc int) string {
	return fmt.Sprintf("%s %s conc %d", row.Workload(), row.Layout(), conc)
}

func asJSON(values ...any) string {
	data, _ := json.Marshal(values) // plain data
	return string(data)
}
