package command

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// reference matches what [recipe.SecretReference] writes.
var reference = regexp.MustCompile(`\$\{secrets\.([A-Za-z_]\w*)\}`)

// holdsSecret reports whether words state a credential or refer to one.
func holdsSecret(words ...string) bool {
	return slices.ContainsFunc(words, reference.MatchString) || len(secret.FindInWords(words)) > 0
}

// misplacedSecret is the error for a credential where a recipe cannot refer to one.
func misplacedSecret(where string) error {
	return diag.WithFix(fmt.Errorf("%s holds a credential, and only the engine's flags and variables can get one without its being stored", where),
		"leave it out, or pass it in a variable")
}

// isAPIKey reports whether a flag or variable sets the key that requests must carry.
func isAPIKey(name string) bool {
	return name != "OPENAI_API_KEY" && recipe.SecretVariable(name) == "OPENAI_API_KEY"
}

// setOrMove gives the engine a variable, by name alone if it holds a credential.
func (r *launchBuilder) setOrMove(name, value string) {
	delete(r.Env, name)
	switch {
	case isAPIKey(name) && !reference.MatchString(value) && !secret.Is(name, value):
		r.left = append(r.left, name) // a stand-in, which would only keep the client out
	case isAPIKey(name):
		r.Env[name] = r.useAPIKey(name)
	case value == recipe.SecretReference(name), secret.Is(name, value):
		r.Secrets = append(r.Secrets, name)
		r.moved[name] = value
	default:
		r.Env[name] = value
		r.declare(value)
	}
}

// useAPIKey returns the reference to the key that the client sends.
func (r *launchBuilder) useAPIKey(name string) string {
	variable := recipe.SecretVariable(name)
	r.Secrets = append(r.Secrets, variable)
	r.note("%s is taken from %s, since requests must carry the same key.", name, variable)
	return recipe.SecretReference(variable)
}

// declare lists the variables that text refers to.
func (r *launchBuilder) declare(text string) {
	for _, m := range reference.FindAllStringSubmatch(text, -1) {
		r.Secrets = append(r.Secrets, m[1])
	}
}

// moveSecrets returns a flag and its values with a reference in place of each
// credential. It returns nil for an API key that is a mere stand-in.
func (r *launchBuilder) moveSecrets(group []string) []string {
	flag, _, _ := strings.Cut(group[0], "=")
	if isAPIKey(flag) {
		if !holdsSecret(group...) {
			r.left = append(r.left, flag)
			return nil
		}
		return []string{flag, r.useAPIKey(flag)}
	}
	group = slices.Clone(group)
	for _, found := range slices.Backward(secret.FindInWords(group)) {
		variable := r.variableFor(cmp.Or(found.Name, flag+"-secret"), found.Value)
		word := group[found.Word]
		group[found.Word] = word[:found.Start] + recipe.SecretReference(variable) + word[found.Start+len(found.Value):]
		r.note("The credential in %s is taken from %s.", flag, variable)
	}
	r.declare(strings.Join(group, " "))
	return group
}

// variableFor names the variable for a credential. Two values never share one.
func (r *launchBuilder) variableFor(name, value string) string {
	usual := recipe.SecretVariable(name)
	variable := usual
	for n := 2; r.moved[variable] != value && (r.moved[variable] != "" || slices.Contains(r.Secrets, variable)); n++ {
		variable = fmt.Sprint(usual, "_", n)
	}
	r.moved[variable] = value
	return variable
}
