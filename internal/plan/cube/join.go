package cube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/history"
	"tidemark/internal/project"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// join is how one dimension reaches the fact.
type join struct {
	dimension, alias, relation, on string
	factColumns                    schema.Columns // that decide its member
}

func (c *Compiled) addJoin(d *project.Dimension, fact, dimension mart.State, alias, computed string) error {
	j := join{dimension: d.Name, alias: alias}
	var conditions []string
	byVersion := false
	for _, pair := range d.Join {
		left, right, differ := strings.Cut(pair, "=")
		if left, right = strings.TrimSpace(left), strings.TrimSpace(right); !differ {
			right = left
		}
		if !fact.Columns.Has(left) {
			return noColumn(fact, left)
		}
		if !dimension.Columns.Has(right) {
			return noColumn(dimension, right)
		}
		byVersion = byVersion || strings.EqualFold(right, history.SurrogateKey)
		j.factColumns, conditions = append(j.factColumns, fact.Columns.Pick(left)...), append(conditions, sqltext.Column("f", left)+" = "+sqltext.Column(j.alias, right))
	}
	j.relation = "(SELECT *" + computed + " FROM " + c.reader.Name(mart.Table{Object: d.From})
	switch asOf := sqltext.Column("f", d.AsOf); {
	case d.AsOf != "" && dimension.History == nil:
		return fmt.Errorf("`as_of` chooses among versions, and %s has no history", d.From)
	case d.AsOf != "" && !fact.Columns.Has(d.AsOf):
		return noColumn(fact, d.AsOf)
	case d.AsOf != "":
		j.factColumns = append(j.factColumns, fact.Columns.Pick(d.AsOf)...)
		conditions = append(conditions, fmt.Sprintf("%s >= %s.%s AND (%[1]s < %[2]s.%[4]s OR %[2]s.%[4]s IS NULL)", asOf, j.alias, history.ValidFrom, history.ValidTo))
	case dimension.History != nil && !byVersion:
		j.relation += " WHERE " + history.IsCurrent
	}
	j.relation, j.on = j.relation+") AS "+j.alias, strings.Join(conditions, " AND ")
	c.joins = append(c.joins, j)
	return nil
}

// CheckJoins fails if the cells count more facts than there are.
func (c *Compiled) CheckJoins(ctx context.Context, facts int64) error {
	if len(c.joins) == 0 {
		return nil
	}
	counted, err := mart.Counts(ctx, c.reader, c.reader.Name(mart.Table{Object: c.Stores[0].Name}), "sum("+sqltext.Name(rowsColumn)+")")
	if err != nil || counted[0] == facts {
		return err
	}
	for _, j := range c.joins {
		columns := j.factColumns
		key, err := mart.Text(ctx, c.reader, fmt.Sprintf("SELECT %s FROM (SELECT DISTINCT %s FROM %s AS f) AS f JOIN %s ON %s GROUP BY %[2]s HAVING count(*) > 1 LIMIT 1",
			sqltext.Described("f", columns), sqltext.Columns("f", columns), c.fact, j.relation, j.on))
		if key != "" {
			return fmt.Errorf("dimension %s has several rows for (%s), which would multiply those facts; remove the extra rows, or add columns to its `join`", j.dimension, key)
		} else if err != nil {
			return err
		}
	}
	return errors.New("its cells do not add up to its facts; rebuild it with --full")
}
