package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
)

func (a *app) moveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "move [FILE]",
		Short: "Copy an embedded mart, by default mart.duckdb, to the Trino cluster that the project now names",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.inSession(func(s *session, args []string) (err error) {
			request := engine.MoveRequest{Copied: func(table string, rows int64) { a.say("%s: %d rows", table, rows) }}
			if len(args) > 0 {
				if request.From, err = filepath.Abs(args[0]); err != nil {
					return err
				}
			}
			moved, err := s.engine.Move(s.ctx, request)
			if err != nil {
				return err
			}
			return report(a, moved, func(p *page) {
				p.linef("copied %s to %s; the file is no longer used", moved.From, moved.To)
				if moved.CaptureName != "" {
					p.linef("added `capture_name: %s` to the project file, so that the installed capture goes on", moved.CaptureName)
				}
			})
		}),
	}
}
