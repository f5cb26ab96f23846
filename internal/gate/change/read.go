package change

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// FindsPackage is a pattern for the ways in which a script finds an installed Python package.
const FindsPackage = `find_spec|\.__file__|\.__path__|getsourcefile|getfile|getsitepackages|get_paths?\b|locate_file|pip3? show`

// carryPattern returns what the unknown values of a script keep of their origin:
// [FindsPackage], and these names.
func carryPattern(names ...[]string) *regexp.Regexp {
	parts := []string{FindsPackage}
	for _, name := range slices.Concat(names...) {
		parts = append(parts, strings.ReplaceAll(regexp.QuoteMeta(name), "-", "[-_]"))
	}
	return regexp.MustCompile(strings.Join(parts, "|"))
}

var serverCommand = regexp.MustCompile(`vllm serve\b|vllm\.entrypoints|sglang\.launch_server|sglang serve\b|trtllm-serve|atom\.entrypoints|dynamo\.(vllm|sglang|trtllm)|llama-server`)

func isServer(words []shellscan.Word) bool {
	return len(words) > 2 && !shellscan.OnlyMentions(words) && serverCommand.MatchString(shellscan.Join(words[:min(len(words), 24)]))
}

// addLaunch adds the launch of a point, from what scan reads. It lets scan follow
// the item's helpers. With an error, the launch holds what could be read.
func (it *Item) addLaunch(point string, env map[string]string, scan func(shellscan.Options) (*shellscan.Trace, error)) (*Launch, error) {
	l := &Launch{Item: it, point: point}
	it.launches = append(it.launches, l)
	var helperErr error
	helpers := it.Files()
	include := func(word string) *shellscan.File {
		i := slices.IndexFunc(helpers, func(name string) bool { return path.Base(name) == path.Base(word) })
		if i < 0 {
			return nil
		}
		helper, err := it.Side.script(helpers[i])
		if err != nil {
			helperErr = err
		}
		return helper
	}
	trace, err := scan(shellscan.Options{Env: env, Carry: it.Side.carry, Watch: isServer, Include: include})
	if err != nil {
		return l, err
	}
	l.addTrace(trace)
	return l, helperErr
}

// addPrograms is addLaunch for commands that no script holds.
func (it *Item) addPrograms(point string, programs []shellscan.Program) (*Launch, error) {
	scan := func(o shellscan.Options) (*shellscan.Trace, error) { return shellscan.ReadPrograms(programs, o) }
	return it.addLaunch(point, throughputEnv(), scan)
}

func (it *Item) readScript() error {
	f, err := it.Side.script(it.File)
	if err != nil {
		return err
	}
	rows := it.Rows
	if it.MultiNode() {
		rows = rows[:1]
	}
	for _, row := range rows {
		l, err := it.addLaunch(PointName(row, row.Conc[0]), scriptEnv(row), f.Read)
		if err != nil {
			return err
		}
		l.addCatalogSettings()
	}
	return nil
}

// throughputEnv returns what every job that is no eval has in its environment.
func throughputEnv() map[string]string { return map[string]string{"EVAL_ONLY": "false"} }

// scriptEnv returns what is known of a script's variables in a throughput job.
func scriptEnv(row matrix.Row) map[string]string {
	switch {
	case row.Config == nil:
		return throughputEnv()
	case row.MultiNode():
		env := throughputEnv()
		maps.Copy(env, map[string]string{
			"MODEL_PREFIX": row.ModelPrefix, "FRAMEWORK": row.Framework, "PRECISION": row.Precision,
			"SPEC_DECODING": row.SpecDecoding, "ISL": strconv.Itoa(row.ISL), "OSL": strconv.Itoa(row.OSL),
		})
		for _, text := range row.Settings() {
			name, value, _ := strings.Cut(text, "=") // a script gets the value with its quotes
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

// readVariants reads each recipe of srt-slurm that a row of the item selects.
func (it *Item) readVariants() error {
	var seen []string
	for _, row := range it.Rows {
		variants, err := it.Side.Recipes().Variants(recipe.Target{Row: row, Conc: row.Conc[0]}, it.Source)
		if err != nil {
			return err
		}
		for _, v := range variants {
			if slices.Contains(seen, v.Name) {
				continue
			}
			seen = append(seen, v.Name)
			if err := it.readVariant(v); err != nil {
				return err
			}
		}
	}
	return nil
}

// runHelper stands for whatever runs a helper that a recipe of srt-slurm names.
const runHelper = "run"

func (it *Item) readVariant(v recipe.Variant) error {
	text, _ := it.Side.Text(it.File)
	var programs []shellscan.Program
	for _, helper := range it.Files()[1:] {
		if strings.Contains(text, path.Base(helper)) {
			programs = append(programs, shellscan.Program{Args: []string{runHelper, helper}})
		}
	}
	l, err := it.addPrograms(PointName(it.Row, it.Conc[0]), programs)
	root := it.Side.yaml(it.File)
	block, _, _ := strings.Cut(v.Name, "[")
	l.addValue(Setting{At: it.LaunchPlace(), ForEngine: true}, v.Recipe, []*yamlnode.Node{root.Lookup(block), root.Lookup("base"), root})
	l.addCatalogSettings()
	return err
}

func (it *Item) readResolved() error {
	for _, row := range it.Rows {
		for _, conc := range row.Conc {
			if err := it.readResolvedPoint(row, conc); err != nil {
				return err
			}
		}
	}
	return nil
}

func (it *Item) readResolvedPoint(row matrix.Row, conc int) error {
	resolved, err := it.Side.Resolve(row, conc)
	if err != nil {
		return err
	}
	var programs []shellscan.Program
	for _, p := range resolved.Launch.Processes {
		programs = append(programs, shellscan.Program{Env: p.Env, Args: p.Command})
	}
	l, err := it.addPrograms(PointName(row, conc), programs)
	if err != nil {
		return err
	}
	l.Resolved = &resolved
	for i := range l.Settings {
		l.Settings[i].ForEngine = true
	}
	for _, p := range resolved.Launch.Processes {
		l.AddMapping(diag.Place{}, p.Options)
	}
	return nil
}

// CatalogLaunch returns a launch with only the variables that the catalog gives a
// multi-node item. These are known even if its launch file cannot be read.
func (it *Item) CatalogLaunch() *Launch {
	l := &Launch{Item: it}
	l.addCatalogSettings()
	return l
}
