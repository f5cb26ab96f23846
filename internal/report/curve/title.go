package curve

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// ID tells the curve from the others of its model and workload, in a link. It
// holds no comma.
func (k Key) ID() string {
	id := url.QueryEscape(k.Series()) + "~" + url.QueryEscape(k.Precision)
	if k.Disagg {
		id += "~disagg"
	}
	if k.OffloadMode == "on" {
		id += "~offload"
	}
	if k.PaidByToken {
		id += "~hosted"
	}
	if k.Simulated {
		id += "~simulated"
	}
	if k.Label != "" {
		id += "~label." + url.QueryEscape(k.Label)
	}
	return id
}

// Name tells the curve from the others of its model and workload, in words for
// people: "B200 SGLang FP8 MTP". A simulated curve's ends in "(simulated)".
// It holds users' text as they gave it.
func (k Key) Name() string {
	words, remarks := k.knownWords()
	add := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	add(k.SpecMethod != noSpeculation, strings.ToUpper(k.SpecMethod))
	add(k.Disagg, "disagg")
	add(k.OffloadMode == "on", "offload")
	add(len(remarks) > 0, "("+strings.Join(remarks, ", ")+")")
	add(k.Label != "", "· "+k.Label)
	add(k.Simulated, "(simulated)")
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// knownWords names the accelerator, the framework and the precision. Where a
// record has only a placeholder for one, a remark says so, or nothing does.
func (k Key) knownWords() (words, remarks []string) {
	switch k.Hardware {
	case "":
	case model.HostedRunner:
		words = append(words, "API")
	case "gpu":
		remarks = append(remarks, "unnamed GPU")
	case "unknown":
		remarks = append(remarks, "unnamed hardware")
	default:
		words = append(words, names().Hardware.display(k.Hardware))
	}
	if k.Framework != "" && k.Framework != "unknown" {
		words = append(words, names().Frameworks.display(k.Framework))
	}
	switch {
	case k.Precision == "auto":
		remarks = append(remarks, "default precision")
	case k.Precision != "" && k.Precision != "unknown":
		words = append(words, strings.ToUpper(names().Precisions.display(k.Precision)))
	}
	if len(words) > 0 {
		return words, remarks
	}
	alone := cmp.Or(strings.Join(remarks, ", "), "not stated")
	return []string{strings.ToUpper(alone[:1]) + alone[1:]}, nil
}

// FullName is [Key.Name] with the model and the workload, for a list that spans several.
func (k Key) FullName() string { return k.Model + " " + k.Sequence() + " " + k.Name() }

// A Title is how an answer refers to a curve.
type Title struct {
	// ID is unique in an answer, and holds no comma.
	ID     string `json:"id"`
	Series string `json:"series"`
	Name   string `json:"name"`
	Key
}

// Title names the curve. Among curves of several models, it must name its own.
func (k Key) Title(withModel bool) Title {
	t := Title{k.ID(), k.Series(), k.Name(), k}
	if withModel {
		t.ID += "~model." + url.QueryEscape(k.Model)
		t.Name = k.Model + " " + t.Name
	}
	return t
}

// FullTitle names the curve among those of several models and workloads.
func (k Key) FullTitle() Title {
	t := k.Title(true)
	t.ID += "~" + strings.ReplaceAll(k.Sequence(), ",", "%2C")
	t.Name = k.FullName()
	return t
}

// OfRun returns the title of the curve as one run left it. People know that run as runName.
func (t Title) OfRun(runID int64, runName string) Title {
	t.ID += fmt.Sprintf("~r%d", runID)
	t.Name += " · " + runName
	return t
}
