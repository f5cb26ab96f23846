package curve

import "net/url"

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
	if k.Simulated {
		id += "~simulated"
	}
	if k.Label != "" {
		id += "~label." + url.QueryEscape(k.Label)
	}
	return id
}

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
