package cli

import (
	"github.com/spf13/cobra"

	"tidemark/internal/engine"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Validate the project, its connections and its privileges",
		Args:  cobra.NoArgs,
		RunE: a.inSession(func(s *session, _ []string) error {
			checked, failure := do(s, engine.CheckOp, engine.Nothing{})
			if failure != nil {
				return failure
			}
			if checked.Problems != nil {
				failure = checked.Problems
			}
			var rows [][]string
			for _, f := range checked.Findings {
				if f.OK {
					rows = append(rows, []string{"ok", f.Kind, f.Name, f.Message})
					continue
				}
				rows = append(rows, []string{"FAILED", f.Kind, f.Name})
				if f.Kind != "entity" && f.Kind != "cube" { // those are among the problems, with their lines
					a.say("error: %s: %s", f.Name, f.Message)
				}
				if failure == nil {
					failure = exitCode(exitFailed)
				}
			}
			if err := report(a, checked.Findings, func(p *page) { p.table("", rows) }); err != nil {
				return err
			}
			return failure
		}),
	}
}
