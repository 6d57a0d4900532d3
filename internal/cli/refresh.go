package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/publish"
)

func (a *app) refreshCommand() *cobra.Command {
	var request engine.RefreshRequest
	command := &cobra.Command{
		Use:   "refresh [NAME...]",
		Short: "Refresh these objects and what they read (default: all)",
		RunE: a.inSession(func(s *session, names []string) error {
			request.Names = names
			record, err := do(s, engine.RefreshOp, request)
			if err != nil {
				return err
			}
			if err := a.reportBatch(record.Record, record.Outputs...); err != nil || request.Group == "" || request.DryRun {
				return err
			}
			return s.verifyGroup(request.Group)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&request.Full, "full", false, "read or recompute the named objects whole; kept rows and history stay")
	flags.StringVar(&request.Group, "group", "", "refresh this group's objects, then verify those that it lists for that")
	flags.StringVar(&request.Criteria, "criteria", "", "refresh only the rows that meet this criteria")
	flags.StringVar(&request.Where, "where", "", "refresh only the rows that meet this SQL condition")
	flags.BoolVar(&request.AllowEmpty, "allow-empty", false, "let a mirror follow a source that reads as empty")
	flags.BoolVar(&request.DryRun, "dry-run", false, "show what would change, and change nothing")
	return command
}

// reportBatch shows what a batch did, and fails if any object or output did.
func (a *app) reportBatch(record mart.Record, outputs ...publish.Report) error {
	if record.Objects == nil {
		record.Objects = []mart.Load{}
	}
	rows := [][]string{{"NAME", "METHOD", "READ", "INSERTED", "UPDATED", "DELETED", "SECONDS"}}
	for _, l := range record.Objects {
		if l.Status != mart.Succeeded {
			rows = append(rows, []string{l.Name, strings.ToUpper(string(l.Status))})
			continue
		}
		rows = append(rows, []string{l.Name, l.Method, number(l.RowsRead), number(l.Inserted), number(l.Updated), number(l.Deleted), seconds(l.Seconds)})
	}
	err := report(a, engine.Refreshed{Record: record, Outputs: outputs}, func(p *page) {
		p.table("llrrrrr", rows)
		p.outputs(outputs)
	})
	if err != nil {
		return err
	}
	a.sayTroubles(record.Objects)
	if a.sayFailedOutputs(outputs) != nil || record.Status != mart.Succeeded {
		return exitCode(exitFailed)
	}
	return nil
}

// sayTroubles gives each note, and each error once however many objects share it.
func (a *app) sayTroubles(loads []mart.Load) {
	var messages []string
	affected := map[string][]string{}
	for _, l := range loads {
		for _, note := range l.Notes {
			a.say("note: %s: %s", l.Name, note)
		}
		if l.Error != "" {
			if affected[l.Error] == nil {
				messages = append(messages, l.Error)
			}
			affected[l.Error] = append(affected[l.Error], l.Name)
		}
	}
	for _, message := range messages {
		label := "error"
		if strings.HasPrefix(message, "held back") {
			label = "note"
		}
		a.say("%s: %s: %s", label, strings.Join(affected[message], ", "), message)
	}
}
