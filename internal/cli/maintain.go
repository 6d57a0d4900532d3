package cli

import (
	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
)

func (a *app) backfillCommand() *cobra.Command {
	var request engine.BackfillRequest
	command := &cobra.Command{
		Use:   "backfill NAME --by COLUMN --step N",
		Short: "Make a first load in pieces, each of which commits; run it again to resume",
		Args:  cobra.ExactArgs(1),
		RunE: a.inSession(func(s *session, args []string) error {
			request.Name = args[0]
			shown := a.newProgress()
			record, err := watch(s, engine.BackfillOp, request, engine.Watcher{Progress: shown.update, Batch: func(piece mart.Record) {
				shown.finish()
				if last := piece.Objects[len(piece.Objects)-1]; last.Changed() {
					a.say("batch %d: %s: %d rows", piece.Batch, last.Name, last.Inserted+last.Updated+last.Deleted)
				}
			}})
			if shown.finish(); err != nil {
				return err
			}
			return a.reportBatch(record.Record, record.Outputs...)
		}),
	}
	command.Flags().StringVar(&request.By, "by", "", "the number or time column whose ranges are the pieces")
	command.Flags().StringVar(&request.Step, "step", "", "the width of a piece: a number, or a span such as 7d, 1month or 1y")
	return command
}

func (a *app) pruneCommand() *cobra.Command {
	var request engine.ObjectRequest
	command := &cobra.Command{
		Use:   "prune NAME...",
		Short: "Remove the rows that are gone from the source, kept rows too, and archive their keys",
		Args:  cobra.MinimumNArgs(1),
		RunE: a.inSession(func(s *session, names []string) error {
			request.Names = names
			record, err := do(s, engine.PruneOp, request)
			if err != nil {
				return err
			}
			return a.reportBatch(record.Record, record.Outputs...)
		}),
	}
	command.Flags().BoolVar(&request.AllowEmpty, "allow-empty", false, "remove every row if the source reads as empty")
	return command
}

// amendCommand is a command whose one batch needs no more report than a word for each object.
func (a *app) amendCommand(use, short, done string, args cobra.PositionalArgs, work func(*session, []string) (mart.Record, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: a.inSession(func(s *session, args []string) error {
		record, err := work(s, args)
		if err != nil {
			return err
		}
		a.sayTroubles(record.Objects)
		return report(a, record, func(p *page) {
			for _, l := range record.Objects {
				p.linef("%s %s", done, l.Name)
			}
		})
	})}
}

func (a *app) resetCommand() *cobra.Command {
	return a.amendCommand("reset NAME...", "Clear an object's last error and the progress of its backfill", "reset", cobra.MinimumNArgs(1),
		func(s *session, names []string) (mart.Record, error) {
			return do(s, engine.ResetOp, engine.ObjectRequest{Names: names})
		})
}

func (a *app) renameCommand() *cobra.Command {
	return a.amendCommand("rename OLD NEW", "Rename an object, with its history and position", "renamed", cobra.ExactArgs(2),
		func(s *session, names []string) (mart.Record, error) {
			return do(s, engine.RenameOp, engine.RenameRequest{Name: names[0], To: names[1]})
		})
}

func (a *app) dropCommand() *cobra.Command {
	return a.amendCommand("drop NAME", "Delete an object's rows, history, archive and position from the mart", "dropped", cobra.ExactArgs(1),
		func(s *session, names []string) (mart.Record, error) {
			return do(s, engine.DropOp, engine.DropRequest{Name: names[0]})
		})
}
