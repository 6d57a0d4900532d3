package cli

import (
	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/project"
)

func (a *app) archiveCommand() *cobra.Command {
	return group("archive", "List or clear the keys of deleted rows", a.archiveListCommand(), a.archiveClearCommand())
}

func (a *app) archiveListCommand() *cobra.Command {
	format := formatTable
	command := &cobra.Command{
		Use:   "list [NAME...]",
		Short: "List the keys deleted from these objects (default: all), oldest first",
		RunE: a.inSession(func(s *session, names []string) error {
			return a.printRows(format, func(rows engine.Rows, _ bool) error {
				return list(s, engine.ListArchiveOp, engine.NamesRequest{Names: names}, rows)
			})
		}),
	}
	addFormatFlag(command, &format)
	return command
}

func (a *app) archiveClearCommand() *cobra.Command {
	var request engine.ClearArchiveRequest
	var all bool
	command := &cobra.Command{
		Use:   "clear [NAME...]",
		Short: "Forget deleted keys: of these objects, before a date, or all",
		RunE: a.inSession(func(s *session, names []string) error {
			if len(names) == 0 && request.Before == "" && !all {
				return project.Problemf("say what to clear: name objects, or give --before DATE or --all")
			}
			request.Names = names
			record, err := do(s, engine.ClearArchiveOp, request)
			if err != nil {
				return err
			}
			var cleared int64
			for _, load := range record.Objects {
				cleared += load.Deleted
			}
			return report(a, record, func(p *page) { p.linef("cleared %d keys", cleared) })
		}),
	}
	command.Flags().StringVar(&request.Before, "before", "", "only the keys deleted before this date or time")
	command.Flags().BoolVar(&all, "all", false, "the keys of every object")
	return command
}
