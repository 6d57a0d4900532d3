package cli

import (
	"context"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Validate the project, its connections and its privileges",
		Args:  cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, _ []string) error {
			findings, failure := e.Check(ctx)
			if findings == nil {
				return failure
			}
			var rows [][]string
			for _, f := range findings {
				if f.OK {
					rows = append(rows, []string{"ok", f.Kind, f.Name, f.Message})
					continue
				}
				rows = append(rows, []string{"FAILED", f.Kind, f.Name})
				if f.Kind == "table" || f.Kind == "source" || f.Kind == "mart" || f.Kind == "capture" || f.Kind == "output" { // the others are in failure, with their lines
					a.say("error: %s: %s", f.Name, f.Message)
				}
				if failure == nil {
					failure = exitCode(exitFailed)
				}
			}
			if err := report(a, findings, func(p *page) { p.table("", rows) }); err != nil {
				return err
			}
			return failure
		}),
	}
}
