package entity

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/tree"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// totals is what an aggregate stores besides its results so as to take in a change.
type totals struct {
	rows   tree.Col              // of the group, which ends at none
	values map[tree.Col]tree.Col // for each sum, how many values it has; it is NULL at none
}

// addsUp reports whether a node is an aggregate that can take in a change
// exactly. A sum of floats cannot: it would drift. Nor can avg, which DuckDB
// divides at a higher precision than SQL can.
func (s *splitter) addsUp(node tree.Node) bool {
	aggregate, ok := node.(*tree.Aggregate)
	if !ok || len(tree.Subqueries(node)) > 0 || slices.ContainsFunc(aggregate.Defs, func(d tree.Def) bool {
		return !d.Expr.Aggregate.Plain || !slices.Contains([]string{"count_star", "count", "sum", "min", "max"}, d.Expr.Op)
	}) {
		return false
	}
	typed := slices.DeleteFunc(slices.Clone(aggregate.Defs), func(d tree.Def) bool { return strings.HasPrefix(d.Expr.Op, "count") })
	if len(typed) == 0 {
		return true
	}
	for i, c := range s.describe(aggregate, tree.DefCols(typed)) {
		if typed[i].Expr.Op == "sum" && !c.Type.IsExactNumber() || c.Type.IsNested() || c.Type.Kind == schema.Other {
			return false
		}
	}
	return s.err == nil
}

func (s *splitter) withTotals(aggregate *tree.Aggregate) (*tree.Aggregate, *totals) {
	stored := &tree.Aggregate{In: aggregate.In, Groups: aggregate.Groups}
	for _, d := range aggregate.Defs { // spelled alike, so that a count is stored once
		stored.Defs = append(stored.Defs, tree.Def{Col: d.Col, Expr: tree.Call(d.Expr.Op, d.Expr.Aggregate.Arg, d.Expr.Aggregate.Filter)})
	}
	count := func(call *tree.Expr) tree.Col {
		if at := slices.IndexFunc(stored.Defs, func(d tree.Def) bool { return d.Expr.String() == call.String() }); at >= 0 {
			return stored.Defs[at].Col
		}
		stored.Defs = append(stored.Defs, tree.Def{Col: s.names.Fresh("count"), Expr: call})
		return stored.Defs[len(stored.Defs)-1].Col
	}
	t := &totals{rows: count(tree.Call("count_star", nil, nil)), values: map[tree.Col]tree.Col{}}
	for _, d := range aggregate.Defs {
		if d.Expr.Op == "sum" {
			t.values[d.Col] = count(tree.Call("count", d.Expr.Aggregate.Arg, d.Expr.Aggregate.Filter))
		}
	}
	return stored, t
}

// doubtful marks a group whose least or greatest value may have been removed.
const doubtful = mart.Reserved + "_doubtful"

// addUp returns signed queries for the change of a part that stores totals.
func (f *follower) addUp(p *part, stored string, columns schema.Columns) []string {
	aggregate := p.anchor.(*tree.Aggregate)
	d := f.delta(aggregate.In)
	if d == nil {
		return nil
	}
	summed := &tree.Aggregate{In: d.Node, Groups: aggregate.Groups}
	merged := tree.Map(aggregate.Groups, func(col tree.Col) string { return fmt.Sprintf("coalesce(t.%s, s.%[1]s) AS %[1]s", col) })
	var doubts []string
	for _, def := range aggregate.Defs {
		typ := columns.Pick(string(def.Col))[0].Type
		defs, value, doubt := f.takeIn(def, typ, tree.Ref(d.weight), p.totals)
		summed.Defs = append(summed.Defs, defs...)
		if merged = append(merged, sqltext.Cast(value, typ)+" AS "+string(def.Col)); doubt != "" {
			doubts = append(doubts, doubt)
		}
	}
	change := f.compute(tree.Select(summed, summed.Columns()))
	if change.Rows == 0 {
		return nil
	}
	key := columns.Pick(colNames(p.key)...)
	on := f.match(change, key).On("t", "s")
	old := f.compute(fmt.Sprintf("SELECT t.* FROM %s AS t SEMI JOIN %s AS s ON %s", stored, change.Name, on))
	groups := fmt.Sprintf("(SELECT %s, coalesce(%s, FALSE) AS %s FROM %s AS s LEFT JOIN %s AS t ON %s) AS t",
		strings.Join(merged, ", "), strings.Join(append(doubts, "FALSE"), " OR "), doubtful, change.Name, old.Name, on)
	lives := fmt.Sprintf("t.%s > 0", p.totals.rows)
	if len(key) == 0 {
		lives = "TRUE"
	}
	signedRows := []string{mart.Signed(columns, "-1", "t", old.Name+" AS t"), mart.Signed(columns, "1", "t", groups+" WHERE "+lives+" AND NOT "+doubtful)}
	if len(doubts) == 0 {
		return signedRows
	}
	if unsure := f.compute(fmt.Sprintf("SELECT * FROM %s WHERE %s AND %s", groups, lives, doubtful)); unsure.Rows > 0 {
		if fresh, _ := f.within(p.body, p.key, unsure, key, stored); fresh != nil {
			signedRows = append(signedRows, mart.Signed(columns, "1", "t", "("+tree.Select(fresh, aggregate.Columns())+") AS t"))
		}
	}
	return signedRows
}

// takeIn plans one aggregate call: what to compute over the change, called s; its
// new value, given the stored one in t; and when that value cannot be trusted.
func (f *follower) takeIn(def tree.Def, typ schema.Type, weight *tree.Expr, t *totals) (defs []tree.Def, value, doubt string) {
	arg, op := def.Expr.Aggregate.Arg, def.Expr.Op
	where := func(cond *tree.Expr) *tree.Expr {
		if filter := def.Expr.Aggregate.Filter; filter != nil {
			return tree.Format("(CAST(? AS BOOLEAN) AND ?)", filter, cond)
		}
		return cond
	}
	plus := func(col tree.Col) string { return fmt.Sprintf("(coalesce(t.%s, 0) + coalesce(s.%[1]s, 0))", col) }
	switch op {
	case "min", "max":
		removed := f.names.Fresh("removed")
		pick, worse := "least", "<="
		if op == "max" {
			pick, worse = "greatest", ">="
		}
		value = fmt.Sprintf("%s(t.%s, s.%[2]s)", pick, def.Col)
		return []tree.Def{
			{Col: def.Col, Expr: tree.Call(op, arg, where(tree.Format("(? > 0)", weight)))},
			{Col: removed, Expr: tree.Call(op, arg, where(tree.Format("(? < 0)", weight)))},
		}, value, fmt.Sprintf("s.%s %s %s", removed, worse, value)
	case "sum":
		term := tree.Format("(? * ?)", tree.Joined("CAST(", []*tree.Expr{arg}, "", " AS "+typ.String()+")"), weight)
		return []tree.Def{{Col: def.Col, Expr: tree.Call("sum", term, def.Expr.Aggregate.Filter)}},
			fmt.Sprintf("CASE WHEN %s > 0 THEN %s END", plus(t.values[def.Col]), plus(def.Col)), ""
	}
	counted := tree.Raw("TRUE")
	if arg != nil {
		counted = tree.Format("(? IS NOT NULL)", arg)
	}
	return []tree.Def{{Col: def.Col, Expr: tree.Call("sum", weight, where(counted))}}, plus(def.Col), ""
}
