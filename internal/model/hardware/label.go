package hardware

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

//go:embed names.json
var namesJSON []byte

type nameTables struct {
	// PoolPrefix and PoolWords name a cluster or a pool in upstream's runner
	// labels, and say nothing of the accelerator.
	PoolPrefix  string   `json:"pool_prefix"`
	PoolWords   []string `json:"pool_words"`
	VendorWords []string `json:"vendor_words"`
	Chips       map[string]struct {
		// Usual words describe the card that the chip's bare name stands for.
		Usual []string `json:"usual"`
		// Spelled is another way in which its maker writes the chip's name.
		Spelled string `json:"spelled"`
	} `json:"chips"`
	// CardWords name a card other than the usual one of a chip.
	CardWords []string `json:"card_words"`
}

var names = sync.OnceValue(func() (n nameTables) {
	if err := json.Unmarshal(namesJSON, &n); err != nil {
		panic("hardware: names.json: " + err.Error())
	}
	return n
})

var (
	runnerIndex = regexp.MustCompile(`_[0-9]+$`)
	// A longer number after the chip may be its memory, as in a100_80.
	chipAndIndex = regexp.MustCompile(`^([a-z]+[0-9][a-z0-9]*)_0*[0-9]$`)
	memorySize   = regexp.MustCompile(`^[0-9]+gb?$`)
)

// OfLabel reduces a runner label to its accelerator. It drops only what is known
// to name a pool or a runner: cluster:b200-dgxc and b200-nv_1 are both b200, while
// h100-pcie and a100-80gb stay as they are.
func OfLabel(label string) string {
	label = strings.ToLower(strings.TrimSpace(label))
	label = strings.TrimSpace(strings.TrimPrefix(label, names().PoolPrefix))
	for {
		at := strings.LastIndex(label, "-")
		if at < 0 || !strings.ContainsFunc(label[:at], unicode.IsDigit) {
			break
		}
		if !slices.Contains(names().PoolWords, runnerIndex.ReplaceAllString(label[at+1:], "")) {
			break
		}
		label = label[:at]
	}
	return chipAndIndex.ReplaceAllString(label, "$1")
}

// splitName returns the known chip that a label or a device's name mentions, and
// its other words but for the vendor's.
func splitName(name string) (chip string, rest []string) {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	text := strings.Replace(" "+strings.Join(words, " ")+" ", " max q ", " maxq ", 1)
	for key, c := range names().Chips {
		if c.Spelled != "" {
			text = strings.Replace(text, " "+c.Spelled+" ", " "+key+" ", 1)
		}
	}
	for word := range strings.FieldsSeq(text) {
		if _, known := names().Chips[word]; known && chip == "" {
			chip = word
		} else if !slices.Contains(names().VendorWords, word) {
			rest = append(rest, word)
		}
	}
	return chip, rest
}

// Family returns the chip of a runner label, whatever card it is on: h100 for
// h100-pcie. For a chip that is not known, it is [OfLabel].
func Family(label string) string {
	if chip, _ := splitName(label); chip != "" {
		return chip
	}
	return OfLabel(label)
}

// usualCard returns the chip's name if an accelerator is the usual card of that
// chip, as h100-sxm and "GB200 NVL72" are, and otherwise "".
func usualCard(accelerator string) string {
	chip, rest := splitName(accelerator)
	for _, word := range rest {
		if !slices.Contains(names().Chips[chip].Usual, word) {
			return ""
		}
	}
	return chip
}

// A card is what a name says of an accelerator. What it does not say is empty.
type card struct {
	chip, form, memory string
	// unusual are the words, other than the form's, that the chip's usual card does not have.
	unusual []string
}

func cardOf(name string) card {
	chip, rest := splitName(name)
	c := card{chip: chip}
	var form []string
	for _, word := range rest {
		if memorySize.MatchString(word) {
			word = strings.TrimRight(word, "gb") + "gb"
			c.memory = word
		}
		switch {
		case slices.Contains(names().CardWords, word):
			form = append(form, word)
		case !slices.Contains(names().Chips[chip].Usual, word):
			c.unusual = append(c.unusual, word)
		}
	}
	slices.Sort(form)
	c.form = strings.Join(form, "-")
	return c
}

// OfDevice returns the runner label for a GPU as its driver names it: h100-pcie for
// "NVIDIA H100 PCIe". It keeps every word but the vendor's and those of the chip's
// usual card. It is empty if the chip is not known.
func OfDevice(name string) string {
	c := cardOf(name)
	if c.chip == "" {
		return ""
	}
	words := []string{c.chip}
	if c.form != "" {
		words = append(words, c.form)
	}
	return strings.Join(append(words, c.unusual...), "-")
}

// Contradicts reports whether a runner label names another accelerator than the
// GPU that the driver calls device.
func Contradicts(label, device string) bool {
	named, found := cardOf(label), cardOf(device)
	switch {
	case named.chip == "" || device == "":
		return false
	case named.chip != found.chip:
		return true
	case named.memory != "" && found.memory != "" && named.memory != found.memory:
		return true
	case named.form != "":
		return found.form != named.form && (found.form != "" || len(names().Chips[named.chip].Usual) > 0)
	}
	// A label that names no form claims the usual card if it says so, or takes its price.
	_, priced := Default().Accelerators[usualCard(OfLabel(label))]
	if found.form == "" {
		return priced && found.unusual != nil
	}
	return priced || strings.Contains(strings.ToLower(label), "sxm")
}

// Mislabels is [Contradicts] for a pool that the user has declared, which is believed
// if the device is not one that we know.
func Mislabels(label, device string) bool {
	return OfDevice(device) != "" && Contradicts(label, device)
}

// Known reports whether a runner label names a chip that we know to be a GPU.
func Known(label string) bool {
	chip, _ := splitName(label)
	return chip != ""
}
