package stats

import (
	"encoding/binary"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/mathext/prng"
)

// A Rand gives the same draws as NumPy's legacy generator, RandomState. It is
// for one goroutine.
type Rand struct {
	source   prng.MT19937
	spare    float64 // normal draws come in pairs
	hasSpare bool
}

// NewRand returns the generator RandomState(seed).
func NewRand(seed uint32) *Rand {
	r := new(Rand)
	r.source.Seed(uint64(seed))
	return r
}

// Fork returns a generator seeded by the first four words of r's state, and
// leaves r as it is. Upstream's sampler pads prompts from such a one.
func (r *Rand) Fork() *Rand {
	state, _ := r.source.MarshalBinary() // it cannot fail
	keys := make([]uint32, 4)
	for i := range keys {
		keys[i] = binary.BigEndian.Uint32(state[4*i:])
	}
	fork := new(Rand)
	fork.source.SeedFromKeys(keys)
	return fork
}

// Between draws an integer from low to high, both included. They must be less
// than 2^32 apart.
func (r *Rand) Between(low, high int) int {
	span := uint32(high - low)
	if span == 0 {
		return low
	}
	mask := uint32(1<<bits.Len32(span) - 1)
	for {
		if v := r.source.Uint32() & mask; v <= span {
			return low + int(v)
		}
	}
}

// Gamma draws from the gamma distribution with this positive shape and scale.
func (r *Rand) Gamma(shape, scale float64) float64 {
	switch {
	case shape == 1:
		return scale * r.exponential()
	case shape < 1:
		return scale * r.smallGamma(shape)
	}
	return scale * r.largeGamma(shape)
}

func (r *Rand) uniform() float64 {
	high, low := r.source.Uint32()>>5, r.source.Uint32()>>6
	return float64(uint64(high)<<26|uint64(low)) / (1 << 53)
}

func (r *Rand) exponential() float64 { return -math.Log(1 - r.uniform()) }

// smallGamma draws by rejection, for a shape below 1.
func (r *Rand) smallGamma(shape float64) float64 {
	for {
		u, limit := r.uniform(), r.exponential()
		if u > 1-shape {
			y := -math.Log((1 - u) / shape)
			u, limit = 1-shape+float64(shape*y), limit+y
		}
		if x := math.Pow(u, 1/shape); x <= limit {
			return x
		}
	}
}

// largeGamma is the method of Marsaglia and Tsang, for a shape above 1.
func (r *Rand) largeGamma(shape float64) float64 {
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		x := r.normal()
		v := 1 + float64(c*x)
		if v <= 0 {
			continue
		}
		v = v * v * v
		u, square := r.uniform(), x*x
		if u < 1-0.0331*square*square || math.Log(u) < square/2+d*(1-v+math.Log(v)) {
			return d * v
		}
	}
}

// normal is Marsaglia's polar method.
func (r *Rand) normal() float64 {
	if r.hasSpare {
		r.hasSpare = false
		return r.spare
	}
	for {
		x, y := 2*r.uniform()-1, 2*r.uniform()-1
		if s := float64(x*x) + float64(y*y); s < 1 && s != 0 {
			f := math.Sqrt(-2 * math.Log(s) / s)
			r.spare, r.hasSpare = f*x, true
			return f * y
		}
	}
}
