// Command infersweep benchmarks LLM inference engines. See README.md.
package main

import (
	"os"

	"github.com/infersweep/infersweep/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
