// Package cli is the command line. Results go to standard output, progress
// and messages to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/project"
)

// The exit codes other than 0.
const (
	exitFailed  = 1
	exitUsage   = 2 // wrong usage or project
	exitDiffers = 3 // verify found a difference
)

// exitCode ends a command that has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// app is what the commands share.
type app struct {
	backends       engine.Backends
	stdout, stderr io.Writer
	dir            string
	json           bool
	started        bool // the arguments were accepted
}

// Main runs one command and returns its exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer, backends engine.Backends) int {
	a := &app{backends: backends, stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(append([]string{}, args...))
	command, err := root.ExecuteContextC(ctx)
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if !a.started {
		a.say("error: %v\nRun `%s --help` for its usage.", project.WithoutPasswords(err.Error()), command.CommandPath())
		return exitUsage
	}
	if problems, mendable := errors.AsType[project.Problems](err); mendable {
		for _, problem := range problems {
			a.say("error: %s", problem)
		}
		return exitUsage
	}
	if ctx.Err() != nil {
		a.say("interrupted; the mart is as its last batch left it")
	} else {
		a.say("error: %v", err)
	}
	return exitFailed
}

const overview = `Tidemark keeps a data mart equal to its sources by moving only what changed.

A project is a folder with a tidemark.yaml. To begin, run "tidemark init --source"
with a database's URL, a file or a folder, and then "tidemark refresh".

Results go to standard output, progress and messages to standard error. The exit
code is 0 when done, 1 on a failure, 2 for wrong usage or a wrong project, and 3
when verify finds a difference.`

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:              "tidemark",
		Short:            "Keep a data mart equal to its sources by moving only what changed",
		Long:             overview,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVarP(&a.dir, "project", "p", ".", "the project's folder")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "report as JSON")
	root.AddCommand(a.initCommand(), a.checkCommand(), a.refreshCommand(), a.statusCommand(), a.explainCommand(), a.logCommand(), a.queryCommand(), a.cubeCommand(), a.archiveCommand(),
		a.verifyCommand(), a.backfillCommand(), a.pruneCommand(), a.resetCommand(), a.renameCommand(), a.dropCommand(), a.captureCommand(), a.publishCommand(), a.serveCommand(),
		a.backupCommand(), a.moveCommand(), a.versionCommand())
	a.addCompletions(root)
	return root
}

// Commands returns the tree of commands, for the manual to describe.
func Commands() *cobra.Command {
	root := new(app).root()
	root.InitDefaultCompletionCmd()
	return root
}

// say writes a message for the user.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, printableLines(fmt.Sprintf(format, args...)))
}

// userName is who the log says ran a batch.
func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		return project.Problemf("`%s` needs a subcommand; see its --help", command.CommandPath())
	}}
	command.AddCommand(commands...)
	return command
}
