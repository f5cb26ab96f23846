package matrix

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// A shape is equal for rows whose JSON differs only in concurrency, name and
// eval marks. It is much cheaper to make than that JSON.
type shape struct {
	deployment                evalGroup
	image, modelPrefix, video string
	isl, osl                  int
	disagg                    bool
	setup                     catalog.Setup // less its pointers, whose contents follow
	prefill, decode           workerShape
	router, backend           [2]string
}

type workerShape struct {
	catalog.Sizes
	count              int
	hardware, settings string
	settingsCount      int // -1 if absent, which upstream tells from empty
}

func (r *Row) shape() shape {
	s := shape{
		deployment: r.deployment(), image: r.Image, modelPrefix: r.ModelPrefix, isl: r.ISL, osl: r.OSL, disagg: r.Disagg, setup: r.Setup,
		prefill: shapeOfWorker(r.Prefill), decode: shapeOfWorker(r.Decode),
		router: shapeOfComponent(r.Router), backend: shapeOfComponent(r.KVOffloadBackend),
	}
	s.setup.Prefill, s.setup.Decode, s.setup.Router, s.setup.KVOffloadBackend = nil, nil, nil, nil
	if r.Scenario == catalog.Video {
		s.video = fmt.Sprintf("%q %#v", r.VideoSpec, r.VideoSet)
	}
	return s
}

func shapeOfWorker(w *catalog.Worker) workerShape {
	if w == nil {
		return workerShape{}
	}
	s := workerShape{w.Sizes, w.NumWorker, w.Hardware, strings.Join(w.AdditionalSettings, "\x00"), len(w.AdditionalSettings)}
	if w.AdditionalSettings == nil {
		s.settingsCount = -1
	}
	return s
}

func shapeOfComponent(c *catalog.Component) [2]string {
	if c == nil {
		return [2]string{}
	}
	return [2]string{c.Name, c.Version}
}
