package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/publish"
)

func (a *app) publishCommand() *cobra.Command {
	var request engine.PublishRequest
	command := &cobra.Command{
		Use:   "publish [NAME...]",
		Short: "Bring these outputs, or those of these objects, up to date (default: all)",
		RunE: a.inSession(func(s *session, names []string) error {
			request.Names = names
			reports, err := do(s, engine.PublishOp, request)
			if err != nil {
				return err
			}
			if err := report(a, map[string][]publish.Report{"outputs": reports}, func(p *page) { p.outputs(reports) }); err != nil {
				return err
			}
			return a.sayFailedOutputs(reports)
		}),
	}
	command.Flags().BoolVar(&request.Full, "full", false, "send the objects whole")
	return command
}

func (p *page) outputs(reports []publish.Report) {
	if len(reports) == 0 {
		return
	}
	if p.Len() > 0 {
		p.linef("")
	}
	rows := [][]string{{"OUTPUT", "OBJECT", "METHOD", "INSERTED", "UPDATED", "DELETED", "SECONDS"}}
	for _, r := range reports {
		if r.Status != mart.Succeeded {
			rows = append(rows, []string{r.Name, "", strings.ToUpper(string(r.Status))})
		}
		for i, s := range r.Objects {
			row := []string{r.Name, s.Name, string(s.Method), number(s.Inserted), number(s.Updated), number(s.Deleted)}
			if i == 0 { // the time is the output's
				row = append(row, seconds(r.Seconds))
			}
			rows = append(rows, row)
		}
	}
	p.table("lllrrrr", rows)
}

// sayFailedOutputs fails if any output did.
func (a *app) sayFailedOutputs(reports []publish.Report) (failure error) {
	for _, r := range reports {
		if r.Status != mart.Succeeded {
			a.say("error: publish %s: %s", r.Name, r.Error)
			failure = exitCode(exitFailed)
		}
	}
	return failure
}
