package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/project"
)

func (a *app) captureCommand() *cobra.Command {
	return group("capture", "Install or remove change capture at the sources",
		a.captureSubcommand("install", "Create what the tables with `capture` need, and drop what they no longer do", false),
		a.captureSubcommand("remove", "Drop all that this project has installed", true))
}

func (a *app) captureSubcommand(use, short string, remove bool) *cobra.Command {
	request := engine.CaptureRequest{Remove: remove}
	command := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: a.inSession(func(s *session, _ []string) error {
			changes, err := do(s, engine.CaptureOp, request)
			if err != nil {
				return err
			}
			if len(changes) == 0 && !remove {
				a.say("no table sets `capture`; give one `capture: log` or `capture: trigger`")
			}
			err = report(a, changes, func(p *page) {
				for _, change := range changes {
					p.script(change)
				}
			})
			for _, change := range changes {
				if change.Error != "" {
					a.say("error: %s: %s", change.Source, change.Error)
					err = exitCode(exitFailed)
				}
			}
			return err
		}),
	}
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "print the SQL for an administrator to run, and change nothing")
	return command
}

// script is SQL that the source's own client can run.
func (p *page) script(change engine.CaptureChange) {
	if len(change.Statements) > 0 {
		p.linef("-- source %s\n%s;", printable(change.Source), strings.Join(change.Statements, ";\n"))
	} else if change.Error == "" {
		p.linef("-- source %s: nothing to do", printable(change.Source))
	}
}

func describeCapture(c *engine.CaptureState) string {
	switch {
	case c == nil:
		return ""
	case c.Problems != nil:
		return fmt.Sprintf("%s, not working: %s", c.Method, strings.Join(c.Problems, ". Also, "))
	case c.Method == project.ByLog:
		return fmt.Sprintf("log, lag %s, retained %s", megabytes(c.LagBytes), megabytes(c.RetainedBytes))
	case c.RetainedBytes == 0: // SQLite does not tell
		return fmt.Sprintf("trigger, lag %d changes", c.LagChanges)
	}
	return fmt.Sprintf("trigger, lag %d changes, retained %s", c.LagChanges, megabytes(c.RetainedBytes))
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

// captures lists the captured tables below an overview.
func (p *page) captures(statuses []engine.Status) {
	rows := [][]string{{}, {"NAME", "CAPTURE"}}
	for _, s := range statuses {
		if s.Capture != nil {
			rows = append(rows, []string{s.Name, describeCapture(s.Capture)})
		}
	}
	if len(rows) > 2 {
		p.table("", rows)
	}
}
