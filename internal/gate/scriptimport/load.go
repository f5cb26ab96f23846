package scriptimport

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// A load holds the flags of upstream's client, less those that change no request.
// A flag with no value has "true".
type load map[string]shellscan.Word

// reportFlags only say how the client reports. A model's own Python is never run here.
var reportFlags = []string{"--save-result", "--percentile-metrics", "--result-dir", "--result-filename", "--trust-remote-code"}

func isClient(c *shellscan.Command) bool {
	return !c.Function && len(c.Words) > 1 && c.Words[0].Text == "python3" &&
		path.Join(c.Words[1].Text) == path.Join(workspace, benchscript.ClientDir, "benchmark_serving.py")
}

func (r *scriptRun) readLoad(c *shellscan.Command) (load, error) {
	l, words := load{}, c.Words[2:]
	for _, g := range (model.Spelling{}).Groups(texts(words)) {
		own := words[:len(g.Words)]
		words = words[len(g.Words):]
		if len(own) == 0 || slices.Contains(reportFlags, g.Flag) {
			continue
		}
		value := own[len(own)-1]
		switch {
		case g.Flag == "" || len(own) > 2 || own[0].Text != g.Flag:
			return nil, refuse(r.lineOf(c), "the client's arguments %q are not a flag and its value", shellscan.Show(shellscan.Join(own)))
		case !own[0].When.Always() || !value.When.Always() || !shellscan.Known(value.Text):
			return nil, refuse(r.lineOf(c), "the client's %s depends on the machine or the image, and not on the row alone", g.Flag)
		case len(own) == 1:
			value = shellscan.Word{Text: "true"}
		}
		l[g.Flag] = value
	}
	if url := l["--base-url"].Text; url != "http://0.0.0.0:"+r.engine.port {
		return nil, refuse(r.lineOf(c), "the client measures %s, which is not the engine's port", url)
	}
	delete(l, "--base-url")
	return l, nil
}

// values returns the load with the client's defaults filled in.
func (l load) values() map[string]string {
	all := map[string]string{"--use-chat-template": "false", "--dsv4": "false", "--ignore-eos": "false", "--tokenizer": l["--model"].Text}
	for flag, w := range l {
		all[flag] = w.Text
	}
	if all["--backend"] == "openai" { // one client has both names
		all["--backend"] = completionsBackend
	}
	if ratio, err := strconv.ParseFloat(all["--random-range-ratio"], 64); err == nil {
		all["--random-range-ratio"] = fmt.Sprint(ratio)
	}
	all["--endpoint"] = cmp.Or(all["--endpoint"], completionsRoute)
	return all
}

// The backends of upstream's client, and their routes.
const (
	completionsBackend, completionsRoute = "vllm", "/v1/completions"
	chatBackend, chatRoute               = "openai-chat", "/v1/chat/completions"
)

// flagsOf returns a recipe's load in the form of [load.values].
func flagsOf(r recipe.Resolved) map[string]string {
	s := r.Bench
	route := completionsRoute
	if s.Backend == chatBackend {
		route = chatRoute
	}
	p := s.Prompts
	return map[string]string{
		"--model": cmp.Or(s.ServedModel, s.Model), "--tokenizer": cmp.Or(p.Tokenizer, s.Model),
		"--backend": cmp.Or(s.Backend, completionsBackend), "--endpoint": route, "--dataset-name": "random", "--request-rate": "inf",
		"--random-input-len": strconv.Itoa(p.InputLen), "--random-output-len": strconv.Itoa(p.OutputLen), "--random-range-ratio": fmt.Sprint(p.RangeRatio),
		"--num-prompts": strconv.Itoa(s.Count), "--num-warmups": strconv.Itoa(s.Warmups), "--max-concurrency": strconv.Itoa(s.Concurrency),
		"--use-chat-template": strconv.FormatBool(p.ChatTemplate), "--dsv4": strconv.FormatBool(p.DSV4), "--ignore-eos": strconv.FormatBool(s.IgnoreEOS),
	}
}

// checkEval refuses an eval that is not upstream's usual one, which is built in.
func (r *scriptRun) checkEval(c *shellscan.Command) error {
	args := strings.Replace(shellscan.Join(c.Words[1:]), "--framework lm-eval ", "", 1)
	if args != "--port "+r.engine.port {
		return refuse(c.Place(), "this is not upstream's usual eval")
	}
	usual := map[string]string{"EVAL_MAX_MODEL_LEN": r.given["MAX_MODEL_LEN"], "EVAL_CONCURRENT_REQUESTS": r.given["CONC"]}
	for _, v := range slices.Concat(r.trace.Assigned, r.added(c)) {
		if evalSetting.MatchString(v.Name) && usual[v.Name] != v.Text {
			return refuse(r.script.Find(v.Name+"="), "%s changes the eval", v.Name)
		}
	}
	return nil
}

var evalSetting = regexp.MustCompile(`^EVAL_(TASK\w*|FRAMEWORK|LIMIT|SUITE|MAX_\w+|CONCURRENT_REQUESTS)$`)
