package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

func launchOf(engine, command string) Launch {
	return Launch{Engine: engine, Processes: []Process{{Command: strings.Fields(command)}}}
}

func differences(before, after Launch) (lines []string) {
	for _, d := range before.Diff(after) {
		lines = append(lines, fmt.Sprintf("%s: %s > %s", d.Setting, d.Before, d.After))
	}
	return lines
}

func TestDiffOfCommands(t *testing.T) {
	for _, tc := range []struct {
		name, engine, before, after string
		want                        []string
	}{
		{"a short flag is its long one", "vllm", "serve -tp 2", "serve --tensor-parallel-size 2", nil},
		{"a value may be attached", "vllm", "serve --seed=1", "serve --seed 1", nil},
		{"underscores are dashes", "vllm", "serve --max_num_seqs 8", "serve --max-num-seqs 8", nil},
		{"a size may be abbreviated", "vllm", "serve --tensor-par 2", "serve -tp 2", nil},
		{"order is no difference", "vllm", "serve --a 1 --b", "serve --b --a 1", nil},
		{"nor is an address", "vllm", "serve --host a --port 1 --kv-port 2", "serve --host b --port 3 --kv-port 4", nil},
		{"a framework means its engine", "llamacpp", "serve --ctx_size 8", "serve --ctx-size 8", nil},
		{"a change has the usual name", "vllm", "serve -tp 2", "serve --tensor-parallel-size=4", []string{"arg --tensor-parallel-size: 2 > 4"}},
		{"an unknown engine has no aliases", "other", "serve -tp 2", "serve --tp 2", []string{"arg --tp:  > 2", "arg -tp: 2 > "}},
		{"a flag and its opposite are one", "vllm", "serve --enable-prefix-caching", "serve --no-enable-prefix-caching", []string{"arg --enable-prefix-caching: set > off"}},
		{"an empty value is not a missing flag", "vllm", "serve", "serve --name=", []string{`arg --name:  > ""`}},
		{"a repeated flag keeps each value", "vllm", "serve --x 1 --x 2", "serve --x 2", []string{"arg --x: 1 2 > 2"}},
		{"a negative number is a value", "vllm", "serve --x -1", "serve --x -2", []string{"arg --x: -1 > -2"}},
		{"the program", "vllm", "serve a", "serve b", []string{"program: serve a > serve b"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, differences(launchOf(tc.engine, tc.before), launchOf(tc.engine, tc.after))); diff != "" {
				t.Errorf("Diff (-want +got):\n%s", diff)
			}
		})
	}
}

func TestDiffOfVariablesAndOptions(t *testing.T) {
	a, b := ordered.Member{Key: "a", Value: 1}, ordered.Member{Key: "b", Value: 2}
	before := Launch{Processes: []Process{{
		Env:     map[string]string{"GONE": "", "LEVEL": "1", "CUDA_VISIBLE_DEVICES": "0", "PORT": "1"},
		Options: ordered.Object{{Key: "reordered", Value: ordered.Object{a, b}}, {Key: "fraction", Value: 0.8}},
	}}}
	after := Launch{Processes: []Process{{
		Env:     map[string]string{"LEVEL": "2", "CUDA_VISIBLE_DEVICES": "4", "PORT": "2"},
		Options: ordered.Object{{Key: "fraction", Value: 0.9}, {Key: "reordered", Value: ordered.Object{b, a}}},
	}}}
	want := []string{`env GONE: "" > `, "env LEVEL: 1 > 2", "option fraction: 0.8 > 0.9"}
	if diff := cmp.Diff(want, differences(before, after)); diff != "" {
		t.Errorf("Diff (-want +got):\n%s", diff)
	}
}

func TestDiffNamesEachRolesSettingOnce(t *testing.T) {
	roles := func(firstDecode, secondDecode string) Launch {
		return Launch{Processes: []Process{
			{Role: RolePrefill, Command: []string{"serve", "--batch", "1"}},
			{Role: RoleDecode, Command: []string{"serve", "--batch", firstDecode}},
			{Role: RoleDecode, Index: 1, Command: []string{"serve", "--batch", secondDecode}},
		}}
	}
	for _, after := range []Launch{roles("2", "2"), roles("1", "2")} {
		if got, want := differences(roles("1", "1"), after), []string{"decode arg --batch: 1 > 2"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSwitchedUsesTheEnginesOwnWayToSayNo(t *testing.T) {
	for _, tc := range []struct {
		engine, flag string
		on           bool
		want         string
	}{
		{"vllm", "--enforce-eager", true, "--enforce-eager"},
		{"vllm", "--enforce-eager", false, "--no-enforce-eager"},
		{"vllm", "--no-enforce-eager", false, "--enforce-eager"},
		{"vllm", "--headless", false, ""},
		{"vllm", "-cc.use_inductor", true, "-cc.use_inductor true"},
		{"vllm", "-cc.use_inductor", false, "-cc.use_inductor false"},
		{"llama.cpp", "--flash-attn", true, "--flash-attn on"},
		{"llama.cpp", "--flash-attn", false, "--flash-attn off"},
		{"llama.cpp", "--mmap", false, "--no-mmap"},
		{"llama.cpp", "--no-mmap", false, "--mmap"},
		{"other", "--fast", false, ""},
	} {
		got := SpellingOf(tc.engine).Switched(tc.flag, tc.on, func(Opposite) bool { return true })
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s %s set to %v gives %q, want %q", tc.engine, tc.flag, tc.on, got, tc.want)
		}
	}
}

func TestWithoutDropsAFlagInEverySpelling(t *testing.T) {
	got := SpellingOf("vllm").Without(strings.Fields("serve -tp 2 --a --tensor_parallel_size=4 m --fast --b 1"), []string{"--tensor-parallel-size", "--fast"})
	if want := strings.Fields("serve --a m --b 1"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
