package cli

import (
	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/load"
)

func (a *app) verifyCommand() *cobra.Command {
	var request engine.VerifyRequest
	command := &cobra.Command{
		Use:   "verify [NAME...]",
		Short: "Compare objects (default: all) with their sources, or with a recomputation",
		RunE: a.inSession(func(s *session, names []string) error {
			request.Names = names
			verdicts, err := do(s, engine.VerifyOp, request)
			if err != nil {
				return err
			}
			if err := report(a, verdicts, func(p *page) { p.verdicts(verdicts) }); err != nil {
				return err
			}
			return a.judge(verdicts)
		}),
	}
	command.Flags().BoolVar(&request.Repair, "repair", false, "put right the rows that differ, and what is computed from them")
	command.Flags().StringVar(&request.Group, "group", "", "the objects that this group lists under verify")
	return command
}

// verifyGroup follows a group's refresh, whose report has taken standard output.
func (s *session) verifyGroup(group string) error {
	verdicts, err := do(s, engine.VerifyOp, engine.VerifyRequest{Group: group})
	if err != nil || len(verdicts) == 0 {
		return err
	}
	var p page
	p.verdicts(verdicts)
	s.say("%s", p.String())
	return s.judge(verdicts)
}

func (p *page) verdicts(verdicts []load.Verdict) {
	rows := [][]string{{"NAME", "RESULT", "MISSING", "DIFFERENT", "EXTRA", "WAITING"}}
	for _, v := range verdicts {
		result := "equal"
		switch {
		case v.Error != "":
			result = "FAILED"
		case v.Repaired:
			result = "repaired"
		case v.Damaged():
			result = "DIFFERS"
		case v.Waiting > 0:
			result = "waiting"
		}
		rows = append(rows, []string{v.Name, result, number(v.Missing), number(v.Different), number(v.Extra), number(v.Waiting)})
	}
	p.table("llrrrr", rows)
	for _, v := range verdicts {
		for _, sample := range v.Samples {
			p.linef("%s, %s", v.Name, printable(sample))
		}
	}
}

// judge gives the exit code. A difference outranks an object that could not be compared.
func (a *app) judge(verdicts []load.Verdict) (outcome error) {
	for _, v := range verdicts {
		if v.Error != "" {
			if a.say("error: %s: %s", v.Name, v.Error); outcome == nil {
				outcome = exitCode(exitFailed)
			}
		}
		if v.Damaged() && !v.Repaired {
			a.say("%s differs in ways that a refresh would not mend; run `tidemark verify %[1]s --repair`", v.Name)
			outcome = exitCode(exitDiffers)
		}
	}
	return outcome
}
