// Extras writes what a release holds besides the program: man pages, shell
// completions, and the licences of all that is linked or bundled into it.
//
// Run it in the repository's root: go run ./packaging/extras DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/infersweep/infersweep/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./packaging/extras DIR")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	if err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	notices, err := gatherNotices()
	root := cli.Root()
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "THIRD-PARTY-NOTICES.txt"), notices, 0o644),
		root.GenBashCompletionFileV2(filepath.Join(completions, "infersweep.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_infersweep")),
		root.GenFishCompletionFile(filepath.Join(completions, "infersweep.fish"), true),
		writeMan(root, man),
	)
}

func writeMan(cmd *cobra.Command, dir string) error {
	var page bytes.Buffer
	packed := gzip.NewWriter(&page)
	// The help is plain text with aligned columns, and the pages are made from Markdown.
	cmd.DisableAutoGenTag = true
	if cmd.Long != "" {
		cmd.Long = "```\n" + cmd.Long + "\n```"
	}
	err := errors.Join(doc.GenMan(cmd, &doc.GenManHeader{Source: "infersweep", Manual: "infersweep manual"}, packed), packed.Close())
	name := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1.gz"
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), page.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			err = errors.Join(err, writeMan(sub, dir))
		}
	}
	return err
}
