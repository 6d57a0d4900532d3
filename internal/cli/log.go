package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
)

func (a *app) logCommand() *cobra.Command {
	var filter mart.RecordFilter
	command := &cobra.Command{
		Use:   "log [NAME]",
		Short: "Show batches and their steps, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.withEngine(func(ctx context.Context, e *engine.Engine, args []string) error {
			if len(args) > 0 {
				filter.Object = args[0]
			}
			records, err := e.Log(ctx, filter)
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
	return command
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
