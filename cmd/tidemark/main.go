// Command tidemark keeps a data mart equal to its sources by moving only what changed.
package main

import (
	"os"

	"tidemark/internal/backends"
	"tidemark/internal/cli"
)

func main() { os.Exit(cli.RunProcess(backends.All())) }
