package hardware

import (
	"regexp"
	"strings"
)

// A label starts with an accelerator if its first word has a letter and a
// digit. The rest is then a pool or a runner's index.
var acceleratorLabel = regexp.MustCompile(`^([a-z]+[0-9][a-z0-9]*)(-.*|_[0-9]+)$`)

// OfLabel reduces a runner label to its accelerator. A label such as rtx-4090
// is kept whole, since its first word would merge different cards.
func OfLabel(label string) string {
	label = strings.ToLower(strings.TrimSpace(label[strings.LastIndex(label, ":")+1:]))
	return acceleratorLabel.ReplaceAllString(label, "$1")
}
