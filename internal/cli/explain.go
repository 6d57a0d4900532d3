package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
)

func (a *app) explainCommand() *cobra.Command {
	var question engine.Question
	command := &cobra.Command{
		Use:   "explain NAME",
		Short: "Show how an object is refreshed: the method, the reason and the statements",
		Long:  "Show how an object is refreshed: the method, the reason and the statements.\nFor a cube, the flags of `cube` ask which stored aggregate would answer that query.",
		Args:  cobra.ExactArgs(1),
		RunE: a.inSession(func(s *session, args []string) error {
			x, err := do(s, engine.ExplainOp, engine.CubeRequest{Name: args[0], Question: question})
			if err != nil {
				return err
			}
			err = report(a, x, func(p *page) {
				p.linef("%s %s", x.Kind, x.Name)
				p.fields("key", strings.Join(x.Key, ", "), "inputs", strings.Join(x.Inputs, ", "))
				if x.Answer != nil {
					p.linef("")
					p.answer(*x.Answer)
				}
				p.method("Next refresh", x.Method)
				p.method("Last refresh with work to do", x.Last)
			})
			if err == nil && x.Error != "" {
				err = fmt.Errorf("%s: %s", x.Name, x.Error)
			}
			return err
		}),
	}
	questionFlags(command.Flags(), &question)
	return command
}

func (p *page) method(title string, m mart.Method) {
	if m.Name == "" {
		return
	}
	p.linef("\n%s: %s\n  %s", title, m.Name, m.Reason)
	for _, statement := range m.Statements {
		p.linef("\n    %s;", strings.ReplaceAll(strings.TrimRight(statement, "; \n"), "\n", "\n    "))
	}
}
