package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/project"
)

func (a *app) logCommand() *cobra.Command {
	var filter mart.RecordFilter
	var forget bool
	command := &cobra.Command{
		Use:   "log [NAME]",
		Short: "Show batches and their steps, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.inSession(func(s *session, args []string) error {
			if len(args) > 0 {
				filter.Object = args[0]
			}
			if forget {
				return s.clearLog(filter)
			}
			records, err := do(s, engine.LogOp, filter)
			if err != nil {
				return err
			}
			return report(a, records, func(p *page) {
				for _, record := range records {
					p.record(record)
				}
			})
		}),
	}
	command.Flags().Int64Var(&filter.Batch, "batch", 0, "only this batch")
	command.Flags().BoolVar(&filter.Failed, "failed", false, "only what did not succeed")
	command.Flags().IntVar(&filter.Limit, "limit", 20, "the most batches to show; 0 for all")
	command.Flags().StringVar(&filter.Object, "object", "", "only this object, as NAME does")
	command.Flags().BoolVar(&forget, "clear", false, "forget the batch that --batch names, or all")
	return command
}

func (s *session) clearLog(filter mart.RecordFilter) error {
	if filter.Object != "" || filter.Failed {
		return project.Problemf("--clear forgets whole batches, so it goes with --batch only")
	}
	cleared, err := do(s, engine.ClearLogOp, engine.ClearLogRequest{Batch: filter.Batch})
	if err != nil {
		return err
	}
	return report(s.app, cleared, func(p *page) { p.linef("cleared %d batches", cleared.Batches) })
}

func (p *page) record(r mart.Record) {
	p.linef("batch %d  %s  %s  %s  %s", r.Batch, r.Status, moment(r.StartedAt), r.User, r.Command)
	for _, l := range r.Objects {
		if l.Error != "" {
			p.linef("  %s  %s: %s", l.Name, l.Status, l.Error)
		} else {
			p.linef("  %s  %s  +%d ~%d -%d  loaded until %s", l.Name, l.Method, l.Inserted, l.Updated, l.Deleted, l.LoadedUntil)
		}
		var rows [][]string
		for _, s := range l.Steps {
			rows = append(rows, []string{"  ", s.Label, fmt.Sprint(s.Rows, " rows"), seconds(s.Seconds) + " s"})
		}
		p.table("llrr", rows)
		for _, note := range l.Notes {
			p.linef("    note: %s", note)
		}
	}
}
