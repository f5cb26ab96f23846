package sim

import (
	"testing"
	"time"
)

func TestPlant(t *testing.T) {
	env := map[string]string{"A": "1", "IMAGE": "engine:v2"}
	for effect, want := range map[string]time.Duration{
		"-50%": 16, "+100%": 4, "A=1:-50%": 16, "A=2:-50%": 8, "A=1,IMAGE=engine:v2:-50%": 16, "A=1,B=1:-50%": 8, "B=:-50%": 16,
		"": 0, "10": 0, "-100%": 0, "A:-5%": 0, ":5%": 0, "NaN%": 0,
	} {
		c := Defaults()
		if err := c.ApplyEffect(effect, func(name string) string { return env[name] }); (err != nil) != (want == 0) || err == nil && c.WeightTime != want*time.Millisecond {
			t.Errorf("%q gave a step of %v and the error %v", effect, c.WeightTime, err)
		}
	}
}
