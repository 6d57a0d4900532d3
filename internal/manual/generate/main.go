// Command generate writes the generated files of docs/, or the man pages. It runs in the repository's root.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"

	"tidemark/internal/manual"
)

func main() {
	man := flag.String("man", "", "write the man pages into this folder instead")
	version := flag.String("version", "", "the version that they name")
	flag.Parse()
	log.SetFlags(0)
	if err := generate(*man, *version); err != nil {
		log.Fatal(err)
	}
}

func generate(man, version string) error {
	if man != "" {
		return manual.WriteMan(man, version)
	}
	files, err := manual.Generated("docs")
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join("docs", name), content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
