package checks

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

const (
	askTemplate = "Does the client send its prompts in the chat template?"
	ruleRaw     = "no-chat-template"
	rawPrompts  = "a speculative engine is sent raw prompts, after which drafts are accepted at an unreal rate"
)

var templateFlags = []string{"--use-chat-template", "--dsv4"}

// checkChatTemplate asks that a speculative engine be sent chats.
func checkChatTemplate(c *checker, f *findings) {
	f.skip("no engine is speculative")
	if !c.Policy.ChatTemplate {
		f.skip("the policy does not ask for it")
		return
	}
	for _, item := range c.Items {
		if !item.Speculative() {
			// A script that is there and cannot be read may speculate unseen.
			if item.HasFile() && !item.Agentic() && item.MentionsSpeculation() {
				f.askIfUnread(item, askTemplate)
			}
			continue
		}
		f.passByDefault("every speculative engine is sent chats")
		if f.askIfUnread(item, askTemplate) {
			continue
		}
		for _, l := range item.Launches() {
			judgeTemplate(f, l)
		}
	}
}

func judgeTemplate(f *findings, l *change.Launch) {
	switch item := l.Item; {
	case item.Agentic():
		f.pass(item.LaunchPlace(), "chat-template", "the replay uses the chat endpoint").forConfig(item.Key)
	case l.Resolved != nil:
		if b := l.Resolved.Bench; b.Prompts.ChatTemplate || strings.HasSuffix(b.Backend, "chat") {
			f.pass(item.LaunchPlace(), "chat-template", "the prompts are sent as chats").forConfig(item.Key)
		} else {
			f.fail(l.Locate(nowhere, "use-chat-template"), ruleRaw, rawPrompts, "write `use-chat-template: true` under `bench`").forConfig(item.Key)
		}
	case item.Kind == recipe.SRTRecipe:
		judgeRecipeTemplate(f, l).forConfig(item.Key)
	case item.Kind == recipe.MultiNodeScript:
		judgeHelperTemplate(f, item).forConfig(item.Key)
	default:
		calls := slices.DeleteFunc(slices.Clone(l.Commands), func(c shellscan.Command) bool { return !isClient(c) })
		if len(calls) == 0 {
			f.ask(item.LaunchPlace(), "no-client", "the script has no call of the client that can be followed", askTemplate).forConfig(item.Key)
		}
		for _, call := range calls {
			judgeCall(f, l, call)
		}
	}
}

func isClient(c shellscan.Command) bool {
	return !shellscan.OnlyMentions(c.Words) && slices.ContainsFunc(c.Words, func(w shellscan.Word) bool {
		return w.Text == "run_benchmark_serving" || strings.HasSuffix(w.Text, "benchmark_serving.py") || strings.HasSuffix(w.Text, ".bench_serving")
	})
}

func judgeCall(f *findings, l *change.Launch, call shellscan.Command) {
	needed, given, hidden, at := call.When, shellscan.Never, false, l.CallPlace(call)
	if !l.Item.DeclaresSpeculation() {
		needed = needed.And(l.Speculates())
	}
	var values []shellscan.Word // of the last flag
	for i, w := range call.Words {
		follows := call.Words[max(0, i-1)].Text
		if slices.Contains(templateFlags, w.Text) || strings.HasSuffix(w.Text, "-chat") && (follows == "--backend" || strings.HasPrefix(w.Text, "--backend=")) {
			given, at = given.Or(w.When), l.Locate(w.Place(), w.Text)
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
		f.pass(at, "chat-template", "the client is given the chat template").forConfig(l.Item.Key)
	case needed.And(given).Possible() || hidden:
		f.ask(at, "unread-chat-template", "whether the client is given the chat template depends on what only a run can tell", askTemplate).forConfig(l.Item.Key)
	default:
		f.fail(l.CallPlace(call), ruleRaw, rawPrompts, "add `--use-chat-template` to this call").forConfig(l.Item.Key)
	}
}

func judgeRecipeTemplate(f *findings, l *change.Launch) *finding {
	s, client := l.First("benchmark.use-chat-template", "benchmark.env.use-chat-template"), l.First("benchmark.type")
	switch {
	case l.Item.CompletedByLauncher() && (s.Name == "" || !l.Item.MultiNode()):
		return f.pass(l.Item.LaunchPlace(), "chat-template", "the launcher turns the chat template on")
	case s.Name != "" && s.Off():
		return f.fail(s.At, ruleRaw, rawPrompts, "set it to true")
	case s.Name != "":
		return f.pass(s.At, "chat-template", "the recipe asks for the chat template")
	case client.Value == "sa-bench":
		return f.note(client.At, "default-chat-template", "the recipe leaves out `use_chat_template`, which is true by default")
	}
	return f.ask(l.Item.LaunchPlace(), "no-client", "the recipe has a client of its own", askTemplate)
}

func judgeHelperTemplate(f *findings, item *change.Item) *finding {
	own, shared := item.Side.Recipes().Helpers(item.File)
	for _, file := range slices.Concat([]string{item.File}, own, shared) {
		for _, flag := range templateFlags {
			if at := item.Side.Find(file, 0, flag); at.Line != 0 {
				return f.pass(at, "chat-template", "the script's helper passes "+review.Quote(flag))
			}
		}
	}
	return f.ask(item.LaunchPlace(), "no-client", "no helper of the script passes a flag for the chat template", askTemplate)
}
