//go:build unix

// Command with runs a command, such as go test, while a Trino cluster runs for it.
package main

import (
	"fmt"
	"os"
	"os/exec"

	"tidemark/internal/testkit/trinotest"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	cluster, err := trinotest.Launch(trinotest.SmallStatements)
	if err != nil {
		return err
	}
	defer cluster.Close()
	setting := trinotest.Variable + "=" + cluster.Dir
	fmt.Fprintln(os.Stderr, "Trino is at", cluster.Address(), "with", setting)
	command := exec.Command(args[0], args[1:]...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = append(os.Environ(), setting), os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}
