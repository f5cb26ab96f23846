package model

import (
	"testing"
)

func TestParseLengths(t *testing.T) {
	for want, names := range map[[2]int][]string{
		{8192, 1024}: {"8k1k", "8K1K", "8k/1k", " 8K / 1K ", "8k-1k", "8192_1024", "8192/1024", "8,192x1,024", "8k:1024"},
		{1024, 128}:  {"1k128", "1k/128"},
		{128, 32}:    {"128_32"},
		{}:           {"", "8k", "81921024", "0/5", "8k/1k/1k", "agentic", "-1/5", "1.5k/1k", "8192,1024"},
	} {
		for _, name := range names {
			if isl, osl, ok := ParseLengths(name); [2]int{isl, osl} != want || ok != (want[0] > 0) {
				t.Errorf("ParseLengths(%q) = %d, %d, %t; want %v", name, isl, osl, ok, want)
			}
		}
	}
}

func FuzzParseLengths(f *testing.F) {
	f.Add("8K / 1K")
	f.Fuzz(func(t *testing.T, name string) {
		if isl, osl, ok := ParseLengths(name); ok && (isl < 1 || osl < 1) {
			t.Errorf("ParseLengths(%q) = %d, %d", name, isl, osl)
		}
	})
}
