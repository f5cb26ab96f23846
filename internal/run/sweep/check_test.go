package sweep

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestAnImageMustHaveAPartInItsPoints(t *testing.T) {
	const image = "org/engine:1"
	for _, tc := range []struct {
		name, image, runsIn string
		command             []string
		simulated, unused   bool
	}{
		{name: "an installed engine is not the image", image: image, command: []string{"engine"}, unused: true},
		{name: "nor is another image around us", image: image, runsIn: "org/engine:2", command: []string{"engine"}, unused: true},
		{name: "we run in the image", image: image, runsIn: image, command: []string{"engine"}},
		{name: "the recipe starts the container", image: image, command: []string{"docker", "run", image}},
		{name: "no image is named", image: "none", command: []string{"engine"}},
		{name: "a rehearsal says that it is simulated", image: image, command: []string{"sim"}, simulated: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv(ownImageVariable, tc.runsIn)
			var job Planned
			job.ImageName, job.Simulated = tc.image, tc.simulated
			job.Launch.Processes = []model.Process{{Command: tc.command}}
			if got := job.imageUnused(); got != tc.unused {
				t.Errorf("imageUnused is %v", got)
			}
		})
	}
}
