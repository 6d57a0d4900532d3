package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/project"
)

// addCompletions lets a shell complete the names of the project's objects, and the formats.
func (a *app) addCompletions(command *cobra.Command) {
	if strings.Contains(command.Use, "NAME") {
		command.ValidArgsFunction = func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			p, err := project.Load(a.dir)
			if err != nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return p.ObjectNames(), cobra.ShellCompDirectiveNoFileComp
		}
	}
	if flag := command.Flags().Lookup("format"); flag != nil {
		formats := []cobra.Completion{string(formatTable), string(formatCSV), string(formatJSON)}
		_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	}
	for _, child := range command.Commands() {
		a.addCompletions(child)
	}
}
