package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show whether objects are up to date; with names, in detail",
		RunE: a.inSession(func(s *session, names []string) error {
			statuses, err := do(s, engine.StatusOp, engine.NamesRequest{Names: names})
			if err != nil {
				return err
			}
			return report(a, statuses, func(p *page) {
				if len(names) == 0 {
					p.overview(statuses)
					p.captures(statuses)
					return
				}
				for i, s := range statuses {
					if i > 0 {
						p.linef("")
					}
					p.detail(s)
				}
			})
		}),
	}
}

func (p *page) overview(statuses []engine.Status) {
	rows := [][]string{{"NAME", "KIND", "MODE", "STATUS", "ROWS", "LAST REFRESH"}}
	for _, s := range statuses {
		rows = append(rows, []string{s.Name, string(s.Kind), string(s.Mode) + string(s.Role), string(s.Status), number(s.Rows), moment(s.LastRefresh), s.Reason})
	}
	p.table("llllr", rows)
}

func (p *page) detail(s engine.Status) {
	p.fields("name", s.Name, "kind", strings.TrimSpace(string(s.Kind)+" "+string(s.Role)), "status", string(s.Status), "reason", s.Reason, "rows", number(s.Rows),
		"mode", string(s.Mode), "refresh", string(s.Refresh), "key", strings.Join(s.Key, ", "), "cursor", s.Cursor, "capture", describeCapture(s.Capture),
		"loaded until", s.LoadedUntil, "last refresh", moment(s.LastRefresh), "last change", moment(s.LastChange),
		"last error", s.LastError, "read by", strings.Join(s.Readers, ", "), "groups", strings.Join(s.Groups, ", "),
		"active", yesOrNo(s.Active), "in progress", yesOrNo(s.InProgress), "follows deletes", yesOrNo(s.FollowsDeletes),
		"storage", strings.Join(s.Storage, ", "), "loaded at", s.LoadedAt, "criteria", s.Criteria, "method", s.Method,
		"statement", strings.Join(strings.Fields(s.Statement), " "), "notes", strings.TrimSpace(s.Notes))
	if len(s.Inputs) == 0 {
		return
	}
	rows := [][]string{{}, {"INPUT", "STATUS", "LAST CHANGE"}}
	for _, input := range s.Inputs {
		row := []string{input.Name, string(input.Status), moment(input.LastChange)}
		if input.Waiting {
			row = append(row, "changes waiting")
		}
		rows = append(rows, row)
	}
	p.table("", rows)
}
