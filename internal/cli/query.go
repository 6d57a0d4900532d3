package cli

import (
	"github.com/spf13/cobra"

	"tidemark/internal/engine"
)

func (a *app) queryCommand() *cobra.Command {
	format := formatTable
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Read the mart with one SELECT",
		Args:  cobra.ExactArgs(1),
		RunE: a.inSession(func(s *session, args []string) error {
			return a.printRows(format, func(rows engine.Rows, asJSON bool) error {
				return list(s, engine.QueryOp, engine.QueryRequest{SQL: args[0], NestedAsJSON: asJSON}, rows)
			})
		}),
	}
	addFormatFlag(command, &format)
	return command
}
