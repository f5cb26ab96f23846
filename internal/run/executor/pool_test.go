package executor

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestAPoolKeepsTheFormOfReleasedJobFiles(t *testing.T) {
	for _, file := range []string{
		`{"name":"a","executor":"local"}`,
		`{"name":"a","executor":"slurm","max_time_ns":60000000000,"share":{"cpus":4,"of_gpus":8},"other_nodes":["n9"],"slurm":{"partition":"p","raw":["--mem=0"]}}`,
	} {
		var indented bytes.Buffer
		var pool Pool
		if err := errors.Join(json.Indent(&indented, []byte(file), "", "  "), json.Unmarshal(indented.Bytes(), &pool)); err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(pool); string(got) != file || err != nil {
			t.Errorf("got  %s, %v\nwant %s", got, err, file)
		}
	}
}

func TestOptionsAreReadBack(t *testing.T) {
	type options struct {
		Host string `json:"host,omitempty"`
	}
	for _, want := range []options{{}, {Host: "gpu1"}} {
		var got options
		if err := (Pool{}).WithOptions(want).ReadOptions(&got); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	damaged := Pool{Name: "a", Options: []byte(`{"host": 1}`)}
	if err := damaged.ReadOptions(new(options)); err == nil || !strings.Contains(err.Error(), `pool "a"`) {
		t.Errorf("damaged options gave %v", err)
	}
}

func FuzzPool(f *testing.F) {
	f.Add(`{"name":"a","executor":"slurm","slurm":{"qos":"q"}}`)
	f.Fuzz(func(t *testing.T, file string) {
		var pool Pool
		if json.Unmarshal([]byte(file), &pool) != nil {
			return
		}
		if _, err := json.Marshal(pool); err != nil {
			t.Errorf("%s was read, and cannot be written: %v", file, err)
		}
	})
}
