package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An amdNumber is a number as amd-smi writes one: bare, with its unit, or as
// "N/A", which reads as 0.
type amdNumber float64

func (n *amdNumber) UnmarshalJSON(data []byte) error {
	var withUnit struct{ Value float64 }
	if json.Unmarshal(data, &withUnit.Value) == nil || json.Unmarshal(data, &withUnit) == nil {
		*n = amdNumber(withUnit.Value)
	}
	return nil
}

// amdGPU is what we read of the answers to list, static and process.
type amdGPU struct {
	GPU     int
	UUID    string
	HIPUUID string    `json:"hip_uuid"`
	Node    amdNumber `json:"node_id"`
	ASIC    struct {
		Name   string `json:"market_name"`
		Device string `json:"device_id"`
	}
	Driver    struct{ Version string }
	VRAM      struct{ Size amdNumber }
	Processes []struct {
		Info struct {
			PID    int
			Memory struct {
				VRAM amdNumber `json:"vram_mem"`
			} `json:"memory_usage"`
		} `json:"process_info"`
	} `json:"process_list"`
}

var jsonStart = regexp.MustCompile(`(?m)^(\{|\[\s*[{\]])`)

// queryAMD reads a list of GPUs, bare or under gpu_data, after any warnings.
func queryAMD(ctx context.Context, args ...string) ([]amdGPU, error) {
	out, err := runTool(ctx, "amd-smi", append(args, "--json")...)
	if err != nil {
		return nil, err
	}
	var answer struct {
		GPUs []amdGPU `json:"gpu_data"`
	}
	if at := jsonStart.FindIndex(out); at != nil {
		var into any = &answer.GPUs
		if out[at[0]] == '{' {
			into = &answer
		}
		// Any object may be a sentence instead, which leaves the rest readable.
		err := json.NewDecoder(bytes.NewReader(out[at[0]:])).Decode(into)
		if answer.GPUs != nil && (err == nil || errors.As(err, new(*json.UnmarshalTypeError))) {
			return answer.GPUs, nil
		}
	}
	return nil, fmt.Errorf("amd-smi %s listed no GPU: %s", args[0], words(string(out)))
}

// amdModels holds the models by PCI device id. The second of each is a virtual machine's.
var amdModels = map[string]string{
	"0x74a1": "MI300X", "0x74b5": "MI300X",
	"0x74a5": "MI325X", "0x74b9": "MI325X",
	"0x75a0": "MI350X", "0x75b0": "MI350X",
	"0x75a3": "MI355X", "0x75b3": "MI355X",
}

var moduleName = regexp.MustCompile(`\b(MI3\d\d) OAM\b`)

// amdName returns a name that has the model as it is sold. The same card may call
// itself "AMD Instinct MI355 OAM" or "AMD Radeon Graphics", by its firmware and driver.
func amdName(market, device string) string {
	name := moduleName.ReplaceAllString(market, "${1}X")
	if model := amdModels[strings.ToLower(device)]; !strings.Contains(name, model) {
		return "AMD Instinct " + model
	}
	return name
}

func discoverAMD(ctx context.Context) ([]GPU, error) {
	list, limited := os.LookupEnv(ROCrVariable)
	if limited && list == "" {
		return nil, nil
	}
	cards, err := queryAMD(ctx, "list", "-e")
	if errors.As(err, new(*exec.ExitError)) { // older releases lack -e
		cards, err = queryAMD(ctx, "list")
	}
	if len(cards) == 0 {
		return nil, err
	}
	facts, err := queryAMD(ctx, "static", "--asic", "--driver", "--vram")
	if err != nil {
		return nil, err
	}
	// The runtime counts cards by their KFD node, and the tool by their bus.
	slices.SortStableFunc(cards, func(a, b amdGPU) int { return cmp.Compare(a.Node, b.Node) })
	var gpus []GPU
	runtimeUUIDs := map[int]string{}
	for position, card := range cards {
		g := GPU{Vendor: AMD, Index: card.GPU, UUID: card.UUID, Selector: strconv.Itoa(position)}
		if g.UUID == "" || g.UUID == "N/A" {
			g.UUID = "gpu" + strconv.Itoa(card.GPU)
		}
		if i := slices.IndexFunc(facts, func(f amdGPU) bool { return f.GPU == card.GPU }); i >= 0 {
			g.Name, g.Driver, g.MemoryMiB = amdName(facts[i].ASIC.Name, facts[i].ASIC.Device), facts[i].Driver.Version, int(facts[i].VRAM.Size)
		}
		gpus, runtimeUUIDs[g.Index] = append(gpus, g), card.HIPUUID
	}
	uuid := func(g GPU) string { return runtimeUUIDs[g.Index] }
	if limited {
		gpus = visible(gpus, list, uuid)
	}
	if list := hipList(); list != "" {
		gpus = visible(gpus, list, uuid)
	}
	return gpus, nil
}

// amd reads the GPUs that uuids holds by their index.
type amd struct {
	uuids map[string]string
	// throttleFlags are the spellings of one flag that have not been refused yet.
	throttleFlags []string
}

var csvStart = regexp.MustCompile(`(?m)^(\w+,)*gpu,`)

// metric returns the cells of each of our GPUs, by UUID and column.
func (a *amd) metric(ctx context.Context, flags ...string) (map[string]map[string]string, error) {
	out, err := runTool(ctx, "amd-smi", slices.Concat([]string{"metric"}, flags, []string{"--csv"})...)
	if err != nil {
		return nil, err
	}
	at := csvStart.FindIndex(out)
	if at == nil {
		return nil, fmt.Errorf("amd-smi metric printed no table: %s", words(string(out)))
	}
	reader := csv.NewReader(bytes.NewReader(out[at[0]:]))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	rows, err := reader.ReadAll()
	byUUID := map[string]map[string]string{}
	for _, row := range rows {
		cells := map[string]string{}
		for i := range min(len(row), len(rows[0])) {
			cells[strings.TrimSpace(rows[0][i])] = strings.TrimSpace(row[i])
		}
		if uuid, ours := a.uuids[cells["gpu"]]; ours && len(row) == len(rows[0]) {
			byUUID[uuid] = cells
		}
	}
	return byUUID, err
}

func (a *amd) read(ctx context.Context) (map[string]reading, error) {
	table, err := a.metric(ctx, "-p", "-c", "-t", "-m")
	readings := map[string]reading{}
	for uuid, c := range table {
		readings[uuid] = reading{
			watts: number(c["socket_power"]), coreMHz: number(c["gfx_0_clk"]), memoryMHz: number(c["mem_0_clk"]),
			celsius: cmp.Or(number(c["hotspot"]), number(c["edge"])), usedMiB: number(c["used_vram"]),
		}
	}
	return readings, err
}

func (a *amd) survey(ctx context.Context) (map[string]occupancy, error) {
	found := a.throttles(ctx)
	cards, err := queryAMD(ctx, "process")
	for _, card := range cards {
		uuid := a.uuids[strconv.Itoa(card.GPU)]
		o := found[uuid]
		for _, p := range card.Processes {
			// Whatever has opened the driver may be listed, amd-smi itself too.
			if p.Info.PID > 0 && p.Info.Memory.VRAM > 0 {
				o.pids = append(o.pids, p.Info.PID)
			}
		}
		found[uuid] = o
	}
	return found, err
}

// throttles is part of the survey since the tool takes a while over each card.
// Cards and releases that do not report it have none.
func (a *amd) throttles(ctx context.Context) map[string]occupancy {
	var table map[string]map[string]string
	for i, flag := range a.throttleFlags {
		var err error
		if table, err = a.metric(ctx, flag); err == nil {
			a.throttleFlags = a.throttleFlags[i : i+1]
			break
		}
	}
	found := map[string]occupancy{}
	for uuid, cells := range table {
		active := func(cause string) bool { return cells[cause+"_violation_status"] == "ACTIVE" }
		var o occupancy
		if slices.ContainsFunc([]string{"prochot", "socket_thermal", "vr_thermal", "hbm_thermal"}, active) {
			o.throttles = append(o.throttles, throttleThermal)
		}
		if active("ppt") {
			o.throttles = append(o.throttles, throttlePower)
		}
		found[uuid] = o
	}
	return found
}
