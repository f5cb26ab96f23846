package endpoint

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Naming is the name that requests ask for, beside the server's own names.
type Naming struct {
	Asked string
	// Listed is empty if the server lists nothing, or lists other things than
	// the names that requests may ask for.
	Listed []string
	// Deployment says that the name is one of Azure's deployments, which may be any word.
	Deployment bool
	// Mocked says that Dynamo's mocker answers to the name.
	Mocked bool
}

// Naming asks the server for its models, beside a route where "" means the usual ones.
func (s Server) Naming(ctx context.Context, route, asked string) *Naming {
	n := &Naming{Asked: asked, Deployment: s.isAzure(route)}
	if n.Deployment {
		return n
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	models, _ := s.Models(ctx, route) // a server need not list any
	for _, m := range models {
		n.Listed = append(n.Listed, m.ID)
		n.Mocked = n.Mocked || m.ID == asked && s.isMocker(ctx, m)
	}
	return n
}

var azureAddress = regexp.MustCompile(`^[^/]*\.azure(-api)?\.(com|net|us|cn)/|/openai/deployments/|[?&]api-version=`)

func (s Server) isAzure(route string) bool {
	a, err := s.address()
	return err == nil && azureAddress.MatchString(a.given.Hostname()+a.given.RequestURI()+route)
}

var (
	// packaging matches what says how a model is stored, tuned or dated, and not which it is.
	packaging = regexp.MustCompile(`\b(` + strings.Join([]string{
		`i?q\d(-[ksmlx01]+)*`, `(nv|mx)?(fp|bf|f|int)\d+`, `w\d+a\d+`, `\d+-?bits?`, `\d{5}-of-\d{5}`,
		`gguf|ggml|safetensors|bin|awq|gptq|bnb|mlx|ud|hf|quantized|dynamic|latest|instruct|chat|it|meta`,
		`[0-9a-f]{32,}|sha256|checkpoint-\d+`,
	}, "|") + `)\b`)
	separators = regexp.MustCompile(`[^\pL\d]+`)
	nameParts  = regexp.MustCompile(`\pL+|\d+`)
	// commonParts stand in paths and default names, and tell no model from another.
	commonParts = strings.Fields(`model models default unknown ensemble tgi local llm weights snapshots blobs main
		checkpoint checkpoints final merged repository data mnt opt ml var lib tmp srv app root workspace cache v p`)
	// variantWords make another model of a name.
	variantWords = strings.Fields("mini nano lite air flash pro distill coder math vl")
)

// MayBeSame reports whether two names can be those of one model: as an id, a
// path, a file, a tag or a dated snapshot. It is false only where they plainly
// differ, so a name such as "/model" may be any.
func MayBeSame(a, b string) bool {
	x, y := parseName(a), parseName(b)
	return x.within(y) || y.within(x)
}

// A modelName is the words and the numbers of a name.
type modelName struct {
	words []string
	// numbers has a space before and after each.
	numbers string
}

// parseName reads the last element of a path that says anything.
func parseName(name string) modelName {
	for _, element := range slices.Backward(strings.Split(strings.ReplaceAll(name, `\`, "/"), "/")) {
		element = packaging.ReplaceAllString(separators.ReplaceAllString(strings.ToLower(element), "-"), "")
		n := modelName{numbers: " "}
		for _, part := range nameParts.FindAllString(element, -1) {
			if part[0] <= '9' {
				n.numbers += part + " "
			} else if !slices.Contains(commonParts, part) {
				n.words = append(n.words, part)
			}
		}
		if len(n.words) > 0 {
			return n
		}
	}
	return modelName{}
}

// within reports whether other has all the words of n, and its numbers in a row,
// and is no variant of it.
func (n modelName) within(other modelName) bool {
	if len(n.words) == 0 {
		return true
	}
	varies := func(word string) bool { return slices.Contains(variantWords, word) && !slices.Contains(n.words, word) }
	missing := func(word string) bool { return !slices.Contains(other.words, word) }
	return !slices.ContainsFunc(n.words, missing) && !slices.ContainsFunc(other.words, varies) && strings.Contains(other.numbers, n.numbers)
}
