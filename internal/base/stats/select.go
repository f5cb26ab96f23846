package stats

import (
	"math"
	"slices"
)

// digitBits is how many bits of a value one pass of selectRanks settles. Five
// passes cover a float64.
const digitBits = 13

// selectRanks returns the values that would stand at the wanted positions if
// all parts were sorted as one. The bits of a non-negative float sort as the
// float does, so each pass counts one more digit of the values that agree with
// an answer so far.
func selectRanks[T Number](parts [][]T, wanted []int) []float64 {
	if len(wanted) == 0 {
		return nil
	}
	left := slices.Clone(wanted)
	found := make([]uint64, len(wanted))
	counts := make([][1 << digitBits]uint32, len(wanted))
	for shift := uint(4 * digitBits); ; shift -= digitBits {
		prefixes := slices.Compact(slices.Sorted(slices.Values(found)))
		clear(counts[:len(prefixes)])
		for _, part := range parts {
			countDigits(part, prefixes, shift, counts)
		}
		for i := range found {
			row, digit := &counts[slices.Index(prefixes, found[i])], 0
			for ; left[i] >= int(row[digit]); digit++ {
				left[i] -= int(row[digit])
			}
			found[i] = found[i]<<digitBits | uint64(digit)
		}
		if shift == 0 {
			break
		}
	}
	values := make([]float64, len(found))
	for i, bits := range found {
		values[i] = math.Float64frombits(bits)
	}
	return values
}

func countDigits[T Number](values []T, prefixes []uint64, shift uint, counts [][1 << digitBits]uint32) {
	for _, v := range values {
		bits := math.Float64bits(math.Abs(float64(v))) >> shift
		for i, prefix := range prefixes {
			if bits>>digitBits == prefix {
				counts[i][bits&(1<<digitBits-1)]++
				break
			}
		}
	}
}
