// Command openapi prints the description that the server gives at
// /api/openapi.json. "go generate ./web" makes the page's types from it.
package main

import (
	"log"
	"os"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/report/server"
)

func main() {
	description, err := server.Describe(server.DescribeFindings[experiment.Summary, explain.Report]())
	if err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.Write(description); err != nil {
		log.Fatal(err)
	}
}
