package hardware

import (
	"os"
	"testing"
)

func TestOnlyPoolNamesAreDroppedFromALabel(t *testing.T) {
	for label, want := range map[string]string{
		"cluster:b300-nv": "b300", "B200-TRT": "b200", "h200-dgxc-slurm_12": "h200", "mi355x_0": "mi355x", "rtx6000pro-lat": "rtx6000pro",
		"h100-pcie": "h100-pcie", "h100-sxm": "h100-sxm", "cluster:h100-pcie-cw_1": "h100-pcie", "h200-nvl": "h200-nvl",
		"a100-40gb": "a100-40gb", "a100_80": "a100_80", "a100:80gb": "a100:80gb", "h100-350w": "h100-350w",
		"rtx-4090": "rtx-4090", "laptop-new": "laptop-new", "": "",
	} {
		if got := OfLabel(label); got != want {
			t.Errorf("OfLabel(%q) = %q, want %q", label, got, want)
		}
	}
}

func TestLabelsAreHeldAgainstDevices(t *testing.T) {
	for _, tc := range []struct {
		device, label string
		fit, misfit   []string
	}{
		{"NVIDIA H100 80GB HBM3", "h100", []string{"h100-sxm", "cluster:h100-cw", "box"}, []string{"h100-pcie", "h200", "a100-80gb"}},
		{"NVIDIA H100 PCIe", "h100-pcie", []string{"h100-pcie-80gb"}, []string{"h100", "h100-sxm", "h100-nvl"}},
		{"NVIDIA A100-SXM4-40GB", "a100-40gb", []string{"a100", "a100-40g"}, []string{"a100-80gb", "a100-pcie"}},
		{"NVIDIA A100 80GB PCIe", "a100-pcie-80gb", []string{"a100", "a100-80gb"}, []string{"a100-sxm"}},
		{"NVIDIA L40S", "l40s", []string{"l40s-pcie"}, []string{"l40", "l4"}},
		{"AMD Instinct MI355X", "mi355x", []string{"mi355x-amds"}, []string{"mi300x"}},
		{"AMD Instinct MI355 OAM", "mi355x", nil, []string{"mi325x"}},
		{"NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx6000pro", []string{"rtx6000pro-lat"}, []string{"b200"}},
		{"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "rtx6000pro-maxq-workstation", nil, []string{"rtx6000pro", "rtx6000pro-server", "rtx6000pro-workstation"}},
		{"NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "rtx6000pro-workstation", nil, []string{"rtx6000pro-lat", "rtx6000pro-maxq-workstation"}},
		{"NVIDIA B300 SXM6 AC", "b300", []string{"b300-nv"}, nil},
		{"NVIDIA H20-3e", "h20-3e", nil, nil},
		{"NVIDIA A10-24Q", "a10-24q", nil, nil},
		{"NVIDIA H200 Novel", "h200-novel", []string{"h200-east"}, []string{"h200"}},
		{"NVIDIA GeForce RTX 4090", "", []string{"rtx-4090"}, []string{"h100"}},
	} {
		if got := OfDevice(tc.device); got != tc.label {
			t.Errorf("OfDevice(%q) = %q, want %q", tc.device, got, tc.label)
		}
		for _, label := range append(tc.fit, tc.label) {
			if Contradicts(label, tc.device) {
				t.Errorf("%q is refused on %q", label, tc.device)
			}
		}
		for _, label := range tc.misfit {
			if !Contradicts(label, tc.device) {
				t.Errorf("%q passes on %q", label, tc.device)
			}
		}
	}
}

func TestOwnPricesAreReadAsMeant(t *testing.T) {
	own, err := ParseOwn("h100-pcie=1,cluster:B200-dgxc=2,GB200 NVL72=3", "")
	if err != nil {
		t.Fatal(err)
	}
	for label, want := range map[string]float64{"h100-pcie": 1, "b200": 2, "gb200": 3, "h100": 1.78} {
		if got := Default().With(own).Find(label).USDPerHour[Rental]; got != want {
			t.Errorf("%s costs %v, want %v", label, got, want)
		}
	}
}

func TestTheProjectsTableMayEndInYml(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("prices.yml", []byte("as-of: 2026-01-01\naccelerators: {box: {usd-per-hour: 9}}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if table, err := Load(""); err != nil || table.Find("box").USDPerHour[Rental] != 9 {
		t.Errorf("got %+v and %v", table, err)
	}
}
