package cli

import (
	"github.com/spf13/cobra"

	"tidemark/internal/engine"
)

func (a *app) initCommand() *cobra.Command {
	var request engine.InitRequest
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a project from what a source holds",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			request.Dir = a.dir
			result, err := engine.Init(command.Context(), request, a.backends)
			if err != nil {
				return err
			}
			for _, name := range result.Unset {
				a.say("The password is not in the project file. Before a refresh, set it: export %s=...", name)
			}
			return report(a, result, func(p *page) {
				noun := "tables"
				if len(result.Tables) == 1 {
					noun = "table"
				}
				p.linef("wrote %s with %d %s", result.Path, len(result.Tables), noun)
			})
		},
	}
	command.Flags().StringVar(&request.Source, "source", "", "a database URL, a file or a folder")
	return command
}
