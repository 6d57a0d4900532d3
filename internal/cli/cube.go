package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tidemark/internal/engine"
	"tidemark/internal/schema"
)

func questionFlags(flags *pflag.FlagSet, q *engine.Question) {
	flags.StringSliceVar(&q.By, "by", nil, "the levels to group by")
	flags.StringSliceVar(&q.Measures, "measures", nil, "the measures to show (default: all)")
	flags.StringArrayVar(&q.Where, "where", nil, "LEVEL=VALUE, LEVEL=A,B or LEVEL=LOW..HIGH; also !=, <, <=, > and >=; may be repeated")
	flags.StringVar(&q.Pivot, "pivot", "", "a level whose members become columns")
	flags.BoolVar(&q.Totals, "totals", false, "add subtotals and the grand total")
	flags.StringSliceVar(&q.Sort, "sort", nil, "levels (rising) or measures (falling) to sort by; add :asc or :desc to choose")
	flags.IntVar(&q.Top, "top", 0, "only the first rows; by the first measure unless --sort says otherwise")
	flags.StringVar(&q.Members, "members", "", "list the members of this level")
	flags.BoolVar(&q.Drill, "drill", false, "show the facts behind the cells that --where chooses")
}

func (a *app) cubeCommand() *cobra.Command {
	var question engine.Question
	var explain bool
	format := formatTable
	command := &cobra.Command{
		Use:   "cube NAME",
		Short: "Query a cube",
		Args:  cobra.ExactArgs(1),
		RunE: a.inSession(func(s *session, args []string) error {
			if explain {
				x, err := do(s, engine.ExplainCubeOp, engine.CubeRequest{Name: args[0], Question: question})
				if err != nil {
					return err
				}
				return report(a, x, func(p *page) { p.answer(x) })
			}
			return a.printRows(format, func(rows engine.Rows, asJSON bool) error {
				return list(s, engine.CubeOp, engine.CubeRequest{Name: args[0], Question: question, NestedAsJSON: asJSON}, &cubeRows{Rows: rows, labelled: format == formatTable && !asJSON, totals: question.Totals})
			})
		}),
	}
	questionFlags(command.Flags(), &question)
	command.Flags().BoolVar(&explain, "explain", false, "show which stored aggregate would answer, and the statement")
	addFormatFlag(command, &format)
	return command
}

func (p *page) answer(x engine.CubeExplanation) {
	p.linef("Stored aggregates:")
	for _, store := range x.Stores {
		p.linef("  %s", store)
	}
	p.linef("\nThe query is answered from:")
	for _, source := range x.Reads {
		p.linef("  %s", source)
	}
	p.linef("\n    %s;", x.Statement)
}

// cubeRows labels totals and the unknown member, for people. Programs get NULLs and the column that tells them apart.
type cubeRows struct {
	engine.Rows
	labelled, totals bool
	levels           int
}

func (c *cubeRows) Levels(count int) { c.levels = count }

func (c *cubeRows) Columns(columns schema.Columns) error {
	if c.labelled {
		columns = slices.Clone(columns)
		for i := range c.levels {
			columns[i].Type = schema.Of(schema.Text)
		}
		if c.totals {
			columns = columns[:len(columns)-1]
		}
	}
	return c.Rows.Columns(columns)
}

func (c *cubeRows) Row(cells []engine.Cell) error {
	if !c.labelled {
		return c.Rows.Row(cells)
	}
	summed := 0
	if c.totals {
		summed, _ = strconv.Atoi(cells[len(cells)-1].Text)
		cells = cells[:len(cells)-1]
	}
	for i := range cells {
		switch shown := c.levels - summed; {
		case i == shown && summed > 0:
			cells[i] = engine.Cell{Text: "Total"}
		case i < shown && cells[i].Null:
			cells[i] = engine.Cell{Text: engine.UnknownMember}
		default:
			cells[i].Null = false
		}
	}
	return c.Rows.Row(cells)
}
