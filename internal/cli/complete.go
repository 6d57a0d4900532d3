package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/project"
)

// addCompletions lets a shell complete the names of the project's objects.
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
	for _, child := range command.Commands() {
		a.addCompletions(child)
	}
}
