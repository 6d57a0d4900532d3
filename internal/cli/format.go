package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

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

// addFormatFlag offers --format, with its completions.
func addFormatFlag(command *cobra.Command, f *format) {
	command.Flags().Var(f, "format", "table, csv or json")
	formats := []cobra.Completion{string(formatTable), string(formatCSV), string(formatJSON)}
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}
