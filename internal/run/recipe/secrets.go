package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

const (
	ruleSecret = "secret-in-recipe"
	// clientKeyVariable holds the key that requests to the engine carry.
	clientKeyVariable = "OPENAI_API_KEY"
)

// secretReference matches ${secrets.NAME}. It stays in a launch as it is, and
// becomes the variable's value only inside the process that it is for.
var secretReference = regexp.MustCompile(`\$\{secrets\.([A-Za-z_]\w*)\}`)

// SecretReference returns what a recipe writes in place of the value of this variable.
func SecretReference(variable string) string { return placeholder("secrets", variable) }

// SecretVariable suggests the variable that should hold the credential of a flag
// or variable with this name. An engine's own API key gets the variable whose
// value requests carry, since the engine would refuse them otherwise.
func SecretVariable(name string) string {
	for _, p := range presets() {
		if slices.Contains(p.preset.apiKey, cmp.Or(p.preset.Flag(name), name)) {
			return clientKeyVariable
		}
	}
	variable := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(strings.TrimLeft(name, "-")))
	if !IsVariableName(variable) {
		return "ENGINE_SECRET"
	}
	return variable
}

// A section is a part of a recipe, by what can be done there with a credential.
type section int

const (
	inLaunch section = iota
	inEnv
	inOptions
	inRequests
	inEvalTask
	inOther
)

// of returns the section of a field's value. Keys in options and in a
// request's body are the engine's, and no fields of ours.
func (s section) of(field string) section {
	if s == inEnv || s == inOptions || s == inRequests {
		return s
	}
	switch field {
	case "engine", "command", "args", "roles":
		return inLaunch
	case "env":
		return inEnv
	case "options":
		return inOptions
	case "endpoint", "extra-body", "routes":
		return inRequests
	case "task":
		return inEvalTask
	}
	return inOther
}

// fix says how a credential with this name, which may be empty, gets there instead.
func (s section) fix(name string) string {
	variable := SecretVariable(name)
	switch {
	case s == inEnv && variable == name:
		return fmt.Sprintf("export %s in your shell, remove it from env, and list it as in secrets: [%[1]s]", name)
	case s == inEnv, s == inLaunch:
		return fmt.Sprintf("export %s in your shell, and write %s in place of the value; within [...] or {...}, put that word in quotes", variable, SecretReference(variable))
	case s == inRequests:
		return "remove it, and export " + clientKeyVariable + " in your shell: each request then carries that key"
	case s == inEvalTask:
		return "remove it, and have the task read it from a variable that you export in your shell and list under secrets"
	case s == inOptions:
		return "remove it, since options are written to a file of the run; give it to the engine in a variable that you export in your shell and list under secrets"
	}
	return "remove it; export it in your shell, and list only the variable's name under secrets"
}

// secretMessage does not show the value. name may be empty.
func secretMessage(name string) string {
	return cmp.Or(name, "this") + " holds a credential, and a recipe's values are stored with every result"
}

// A secretScan finds the credentials that a recipe's text states.
type secretScan struct{ values []string }

func (c *secretScan) node(node *yamlnode.Node, in section, key string) {
	switch node.Kind() {
	case yamlnode.Mapping:
		for _, pair := range node.Pairs() {
			c.node(pair.Value, in.of(pair.Key.Scalar()), secret.FieldName(key, pair.Key.Scalar()))
		}
	case yamlnode.List:
		c.list(node.Items(), in, key)
	case yamlnode.Null:
	default:
		c.scalar(node, in, key)
	}
}

func (c *secretScan) list(items []*yamlnode.Node, in section, key string) {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = "-" // a nested item is no value of the flag before it
		if kind := item.Kind(); kind != yamlnode.Mapping && kind != yamlnode.List && kind != yamlnode.Null {
			words[i] = item.Scalar()
		}
	}
	found := secret.FindInWords(words)
	for i, item := range items {
		if j := slices.IndexFunc(found, func(f secret.Found) bool { return f.Word == i }); j >= 0 {
			c.refuse(item, in, found[j].Name, found[j].Value)
		} else {
			c.node(item, in, key)
		}
	}
}

func (c *secretScan) scalar(node *yamlnode.Node, in section, key string) {
	text := node.Scalar()
	switch {
	case secret.Is(key, text) && (in == inEnv || secret.IsName(key)):
		c.refuse(node, in, key, text)
	case secret.Is("", text):
		found := secret.Find(text)[0]
		c.refuse(node, in, found.Name, found.Value)
	case in != inLaunch && in != inEnv && secretReference.MatchString(text):
		node.Fail("misplaced-secret", "${secrets.NAME} is filled in only in command, args and env", in.fix(""))
	}
}

func (c *secretScan) refuse(node *yamlnode.Node, in section, name, value string) {
	c.values = append(c.values, value)
	node.Fail(ruleSecret, secretMessage(name), in.fix(name))
}

// hide takes the credentials out of a recipe's faults. A line that has one is
// not shown, and other faults about that very word are dropped.
func (c *secretScan) hide(faults diag.List) (hidden diag.List) {
	known := new(secret.Set).With(c.values...)
	for _, f := range faults {
		sameLine := func(s diag.Fault) bool { return s.Rule == ruleSecret && s.Line == f.Line }
		if f.Rule != ruleSecret && slices.ContainsFunc(faults, func(s diag.Fault) bool { return sameLine(s) && s.Column == f.Column }) {
			continue
		}
		if slices.ContainsFunc(faults, sameLine) || secret.Is("", f.Source) || known.Hide(f.Source) != f.Source {
			f.Source = ""
		}
		if f.Rule != ruleSecret {
			f.Message = known.Hide(f.Message)
		}
		hidden = append(hidden, f)
	}
	return hidden
}

// checkSecrets reports the credentials that no scan of a recipe's text has seen:
// those that an expression makes, and those in upstream's files.
func checkSecrets(t Target, r Resolved, faults *diag.List) {
	parts := []any{r.Launch.Endpoint, r.Launch.Processes, r.Launch.SRT, r.Bench.ExtraBody, r.Eval, r.Label}
	if r.Replay != nil {
		parts = append(parts, r.Replay.ExtraBody)
	}
	data := []byte(engineargs.JSON(parts))
	if len(secret.FindInJSON(data)) == 0 {
		return
	}
	at, name := diag.Place{File: cmp.Or(r.File, t.Row.Config.Place.File)}, ""
	if found := secret.Find(string(data)); len(found) > 0 {
		name = found[0].Name
	}
	faults.Add(at, ruleSecret, "in the launch of "+t.Row.Key+", "+secretMessage(cmp.Or(name, "a value")), "remove it, export it in your shell, and name that variable under secrets in "+Dir+"/"+t.Row.Key+".yaml")
}

// referencedSecrets returns the variables that the processes name as ${secrets.NAME}.
func referencedSecrets(processes []model.Process) (names []string) {
	for _, p := range processes {
		for _, text := range slices.AppendSeq(slices.Clone(p.Command), maps.Values(p.Env)) {
			for _, m := range secretReference.FindAllStringSubmatch(text, -1) {
				names = append(names, m[1])
			}
		}
	}
	return names
}
