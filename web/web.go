// Package web holds the dashboard's files. They are built from src by
// "go generate", which needs npm, and committed, so that Go alone builds the
// program. "go generate" also writes src/openapi.ts, the types of the API's
// answers, from the server's description.
package web

import (
	"embed"
	"io/fs"
)

//go:generate npm ci --ignore-scripts --loglevel=error
//go:generate npm run --silent types
//go:generate npm run --silent build

//go:embed dist
var dist embed.FS

// Files returns index.html and what it loads.
func Files() fs.FS {
	files, _ := fs.Sub(dist, "dist") // fails only for a malformed name
	return files
}
