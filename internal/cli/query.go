package cli

import (
	"errors"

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
	command.Flags().Var(&format, "format", "table, csv or json")
	return command
}

// format is how rows are printed.
type format string

const (
	formatTable format = "table"
	formatCSV   format = "csv"
	formatJSON  format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(value string) error {
	switch *f = format(value); *f {
	case formatTable, formatCSV, formatJSON:
		return nil
	}
	return errors.New("choose table, csv or json")
}
