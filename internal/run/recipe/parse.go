package recipe

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/expr-lang/expr"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

// parseRecipe reads a project's recipe. engines are the names of the presets.
func parseRecipe(file string, data []byte, engines []string, faults *diag.List) *recipe {
	var own diag.List
	var scan secretScan
	defer func() { *faults = append(*faults, scan.hide(own)...) }()
	r := &recipe{place: diag.Place{File: file}}
	root := yamlnode.Parse(file, data, &own)
	if root.Kind() == yamlnode.Null { // an empty recipe asks for the bare preset
		return r
	}
	scan.node(root, inOther, "")
	f := root.Fields()
	r.read(f)
	switch engine := f.Get("engine"); {
	case engine.Kind() == yamlnode.List:
		r.own, r.common.command = true, parseWords(engine)
	case engine != nil:
		r.place, r.engine = engine.Place(), engine.OneOf(engines...)
	}
	r.label, r.eval = parseTemplate(f.Get("label")), parseEval(f.Get("eval"))
	r.version = readVersion(f.Get("engine-version"))
	r.readReplay(f.Get("replay"))
	endpoint := f.Get("endpoint")
	r.endpoint = parseTemplate(endpoint)
	if endpoint != nil && len(r.common.command)+len(r.common.steps)+len(r.roles) > 0 {
		endpoint.Fail("endpoint-with-launch", "an endpoint is running already, so nothing can be launched for it", "remove the command, args, env, options and roles, or the endpoint")
	}
	r.billing = parseBilling(f, endpoint != nil)
	r.handles = parseHandles(f.Get("handles"))
	f.Done()
	return r
}

func parseHandles(node *yamlnode.Node) (variables []string) {
	for _, item := range node.Items() {
		variables = append(variables, strings.ReplaceAll(item.OneOf(settingNames()...), "-", "_"))
	}
	return variables
}

func parsePreset(name string, data []byte, faults *diag.List) *recipe {
	r := &recipe{place: diag.Place{File: "preset " + name}}
	f := yamlnode.Parse(r.place.File, data, faults).Fields()
	r.read(f)
	p := f.Need("preset").Fields()
	r.preset = Preset{
		Name:         name,
		Frameworks:   p.Need("frameworks").Strings(),
		Image:        p.Get("image").Text(),
		Frontend:     p.Get("frontend").Text(),
		Wraps:        p.Get("wraps").Text(),
		Builds:       parseBuilds(p),
		Program:      r.common.command[0].texts[0],
		Install:      p.Get("install").Text(),
		GPUs:         GPUUse(p.Need("gpus").OneOf(string(GPUsRequired), string(GPUsOptional), string(GPUsUnused))),
		Simulated:    p.Get("simulated").Bool(),
		Spelling:     model.ParseSpelling(p),
		Profiler:     parseProfiler(p.Get("profile")),
		routerFlags:  p.Get("router-flags").Strings(),
		apiKey:       p.Get("api-key").Strings(),
		imageShell:   p.Get("image-shell").Bool(),
		sizeOptions:  map[string]string{},
		optionFlags:  map[string]string{},
		setOption:    p.Get("set-option").Text(),
		optionPrefix: p.Get("option-prefix").Text(),
	}
	if r.preset.Frontend != "" {
		r.addFrontend(faults)
	}
	r.preset.flagQuery = r.parseFlagQuery(p.Get("ask-flags"))
	r.handles, r.mpiCommand = parseHandles(p.Get("handles")), parseWords(p.Get("mpi-command"))
	r.renames = map[string]string{}
	for _, pair := range p.Get("renames").Pairs() {
		r.renames[pair.Key.Scalar()] = pair.Value.Text()
	}
	for _, pair := range p.Get("option-flags").Pairs() {
		r.preset.optionFlags[pair.Key.Scalar()] = pair.Value.Text()
	}
	for _, pair := range p.Get("size-options").Pairs() {
		r.preset.sizeOptions[pair.Key.Scalar()] = pair.Value.OneOf(settingNames()...)
	}
	r.served = servedSlots{slot(p.Get("weights").Text()), slot(p.Get("model-name").Text()), slot(p.Get("context").Text())}
	r.forcing = parseForcing(p.Get("acceptance"))
	p.Get("limits") // package bottleneck reads it
	p.Done()
	f.Done()
	return r
}

// read takes the fields that recipes and presets share.
func (r *recipe) read(f *yamlnode.Fields) {
	r.common = parseLayer(f)
	roles := f.Get("roles").Fields()
	for _, role := range []string{model.RoleWorker, model.RolePrefill, model.RoleDecode, model.RoleRouter, model.RoleDiscovery} {
		if node := roles.Get(role); node != nil {
			fields := node.Fields()
			if r.roles == nil {
				r.roles = map[string]layer{}
			}
			r.roles[role] = parseLayer(fields)
			fields.Done()
		}
	}
	roles.Done()

	routes := f.Get("routes").Fields()
	r.routes = model.Routes{
		Health:  route(routes.Get("health")),
		Metrics: route(routes.Get("metrics")),
		Reset:   route(routes.Get("reset")),
		Version: route(routes.Get("version")),
	}
	routes.Done()
	timeouts := f.Get("timeouts").Fields()
	r.timeouts = Timeouts{duration(timeouts.Get("fetch")), duration(timeouts.Get("boot")), duration(timeouts.Get("point")), duration(timeouts.Get("idle"))}
	timeouts.Done()
	r.bench = parseBench(f.Get("bench"))
	for _, item := range f.Get("secrets").Items() {
		r.secrets = append(r.secrets, variableName(item))
	}
}

func parseLayer(f *yamlnode.Fields) layer {
	l := layer{command: parseWords(f.Get("command")), drop: f.Get("drop").Strings()}
	if body := parseBody(f); len(body.steps)+len(body.env) > 0 || body.options != nil {
		l.steps = []step{body}
	}
	return l
}

// parseBody reads the args, env and options of a layer, a condition or a loop.
func parseBody(f *yamlnode.Fields) step {
	s := step{options: parseMapping(f.Get("options"))}
	for _, pair := range f.Get("env").Pairs() {
		name := variableName(pair.Key)
		s.env = append(s.env, setting{name, parseTemplate(pair.Value)})
	}
	open := false // whether the last item was a flag that a value may follow
	for _, item := range f.Get("args").Items() {
		switch item.Kind() {
		case yamlnode.Mapping:
			s.steps, open = append(s.steps, parseBlock(item)), false
		case yamlnode.List:
			s.steps, open = append(s.steps, step{words: parseWords(item)}), false
		default:
			if word := parseWord(item); open && !model.IsFlag(item.Scalar()) {
				last := &s.steps[len(s.steps)-1]
				last.words = append(last.words, word)
			} else {
				s.steps, open = append(s.steps, step{words: []template{word}}), model.IsFlag(item.Scalar())
			}
		}
	}
	return s
}

func parseBlock(node *yamlnode.Node) step {
	f := node.Fields()
	condition, each := f.Get("if"), f.Get("each")
	s := parseBody(f)
	if condition != nil {
		s.when = compile(condition, condition.Scalar(), expr.AsBool())
	}
	s.each = each.OneOf(model.RoleWorker, model.RolePrefill, model.RoleDecode, model.RoleDiscovery)
	if condition == nil && each == nil {
		node.Fail("bad-argument", "a mapping among args needs if or each", "write {if: conc >= 32, args: [...]}, or quote an argument that holds a colon")
		return s
	}
	f.Done()
	return s
}

func parseWords(node *yamlnode.Node) []template {
	var words []template
	for _, item := range node.Items() {
		words = append(words, parseWord(item))
	}
	if node.Kind() == yamlnode.List && len(words) == 0 {
		node.Fail("bad-argument", node.Name()+" is an empty list", "give it a word, or remove it")
	}
	return words
}

var (
	twoWordsPattern = regexp.MustCompile(`^(--?[A-Za-z][\w.-]*) +(.+)$`)
	namePattern     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func parseWord(node *yamlnode.Node) template {
	if m := twoWordsPattern.FindStringSubmatch(node.Scalar()); m != nil {
		node.Fail("bad-argument", "a flag and its value are one argument here, since no shell splits them", fmt.Sprintf("write %s=VALUE, or the list [%[1]s, VALUE]", m[1]))
	}
	return parseTemplate(node)
}

func variableName(node *yamlnode.Node) string {
	name := node.Scalar()
	if !namePattern.MatchString(name) {
		node.Fail("bad-variable", "this is not the name of an environment variable", "use letters, digits and _")
	}
	return name
}

func route(node *yamlnode.Node) string {
	path := node.Text()
	if path != "" && (path[0] != '/' || strings.ContainsAny(path, " \t\r\n")) {
		node.Fail("bad-route", fmt.Sprintf("%q is not a path", path), "start it with /, as in /health")
	}
	return path
}

func duration(node *yamlnode.Node) time.Duration {
	if node == nil {
		return 0
	}
	d, err := time.ParseDuration(node.Scalar())
	if err != nil || d <= 0 {
		node.Fail("bad-duration", node.Name()+" is not a length of time", "write a number and a unit, as in 90s, 20m or 2h")
	}
	return d
}
