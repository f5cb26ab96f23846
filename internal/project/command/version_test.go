package command

import (
	"errors"
	"os"
	"testing"
)

func TestAProgramsVersionIsThatOfItsPackage(t *testing.T) {
	t.Chdir(t.TempDir())
	const packages = "lib/python3.12/site-packages/"
	err := errors.Join(os.Mkdir("bin", 0o755), os.WriteFile("bin/vllm", nil, 0o755),
		os.MkdirAll(packages+"vllm-0.27.1+cpu.dist-info", 0o755), os.MkdirAll(packages+"vllm_router-0.1.dist-info", 0o755),
		os.Symlink("python3.12", "lib/python3.1"))
	if got := installedVersion("bin/vllm"); err != nil || got != "0.27.1+cpu" {
		t.Errorf("got %q and %v", got, err)
	}
}
