package review

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

const (
	askTemplate = "Does the client send its prompts in the chat template?"
	ruleRaw     = "no-chat-template"
	rawPrompts  = "a speculative lane is sent raw prompts, after which drafts are accepted at an unreal rate"
)

var templateFlags = []string{"--use-chat-template", "--dsv4"}

// checkChatTemplate asks that a speculative engine be sent chats.
func checkChatTemplate(c *change, f *findings) {
	if f.skip("no lane is speculative"); !c.policy.ChatTemplate {
		f.skip("the policy does not ask for it")
		return
	}
	for _, l := range c.lanes {
		if !l.speculative() {
			// A script that is there and cannot be read may speculate unseen.
			if l.exists() && !l.Agentic() && l.mentionsSpeculation() {
				l.doubt(f, askTemplate)
			}
			continue
		}
		f.judged("every speculative lane is sent chats")
		if l.doubt(f, askTemplate) {
			continue
		}
		for _, p := range l.all() {
			judgeTemplate(f, p)
		}
	}
}

func (l *lane) mentionsSpeculation() bool {
	text, _ := l.side.text(l.File)
	text = canonical(code(text))
	return strings.Contains(text, "speculative-config") || strings.Contains(text, "speculative-algo") || strings.Contains(text, "num-speculative-tokens")
}

func judgeTemplate(f *findings, p *launch) {
	switch l := p.lane; {
	case l.Agentic():
		f.pass(l.at(), "chat-template", "the replay uses the chat endpoint").of(l.Key)
	case p.resolved != nil:
		if b := p.resolved.Bench; b.Prompts.ChatTemplate || strings.HasSuffix(b.Backend, "chat") {
			f.pass(l.at(), "chat-template", "the prompts are sent as chats").of(l.Key)
		} else {
			f.fail(p.place(nowhere, "use-chat-template"), ruleRaw, rawPrompts, "write `use-chat-template: true` under `bench`").of(l.Key)
		}
	case l.Kind == recipe.SRTRecipe:
		judgeRecipeTemplate(f, p).of(l.Key)
	case l.Kind == recipe.MultiNodeScript:
		judgeHelperTemplate(f, l).of(l.Key)
	default:
		calls := slices.DeleteFunc(slices.Clone(p.commands), func(c shellscan.Command) bool { return !isClient(c) })
		if len(calls) == 0 {
			f.ask(l.at(), "no-client", "the script has no call of the client that can be followed", askTemplate).of(l.Key)
		}
		for _, call := range calls {
			judgeCall(f, p, call)
		}
	}
}

func isClient(c shellscan.Command) bool {
	return !onlyMentions(c.Words) && slices.ContainsFunc(c.Words, func(w shellscan.Word) bool {
		return w.Text == "run_benchmark_serving" || strings.HasSuffix(w.Text, "benchmark_serving.py") || strings.HasSuffix(w.Text, ".bench_serving")
	})
}

func judgeCall(f *findings, p *launch, call shellscan.Command) {
	needed, given, hidden, at := call.When, shellscan.Never, false, p.root(call)
	if !p.lane.declaresSpeculation() {
		needed = needed.And(p.speculates())
	}
	var values []shellscan.Word // of the last flag
	for i, w := range call.Words {
		follows := call.Words[max(0, i-1)].Text
		if slices.Contains(templateFlags, w.Text) || strings.HasSuffix(w.Text, "-chat") && (follows == "--backend" || strings.HasPrefix(w.Text, "--backend=")) {
			given, at = given.Or(w.When), p.place(w.Place(), w.Text)
		}
		// An unknown word that is no flag's value may be the flag.
		hidden = hidden || shellscan.Show(w.Text) == shellscan.Unknown && !slices.ContainsFunc(values, func(v shellscan.Word) bool { return v.Text == w.Text })
		if strings.HasPrefix(w.Text, "--") && w.Text != "--trust-remote-code" {
			values = shellscan.After(call.Words, i)
		}
	}
	switch {
	case !needed.Possible():
	case !needed.Unless(given).Possible():
		f.pass(at, "chat-template", "the client is given the chat template").of(p.lane.Key)
	case needed.And(given).Possible() || hidden:
		f.ask(at, "unread-chat-template", "whether the client is given the chat template depends on what only a run can tell", askTemplate).of(p.lane.Key)
	default:
		f.fail(p.root(call), ruleRaw, rawPrompts, "add `--use-chat-template` to this call").of(p.lane.Key)
	}
}

func judgeRecipeTemplate(f *findings, p *launch) *Finding {
	s, client := p.value("benchmark.use-chat-template", "benchmark.env.use-chat-template"), p.value("benchmark.type")
	switch {
	case p.lane.later() && (s.name == "" || !p.lane.MultiNode()):
		return f.pass(p.lane.at(), "chat-template", "the launcher turns the chat template on")
	case s.name != "" && s.off():
		return f.fail(s.at, ruleRaw, rawPrompts, "set it to true")
	case s.name != "":
		return f.pass(s.at, "chat-template", "the recipe asks for the chat template")
	case client.value == "sa-bench":
		return f.note(client.at, "default-chat-template", "the recipe leaves out `use_chat_template`, which is true by default")
	}
	return f.ask(p.lane.at(), "no-client", "the recipe has a client of its own", askTemplate)
}

func judgeHelperTemplate(f *findings, l *lane) *Finding {
	own, shared := l.side.book().Helpers(l.File)
	for _, file := range slices.Concat([]string{l.File}, own, shared) {
		for _, flag := range templateFlags {
			if at := l.side.find(file, 0, flag); at.Line != 0 {
				return f.pass(at, "chat-template", "the script's helper passes "+q(flag))
			}
		}
	}
	return f.ask(l.at(), "no-client", "no helper of the script passes a flag for the chat template", askTemplate)
}
