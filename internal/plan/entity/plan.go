// Package entity keeps the result of a SELECT equal to its recomputation while
// touching only what a change can reach.
//
// Filters, expressions, joins and UNION ALL are linear: the signed change of
// their result follows exactly from the signed changes of their inputs. The
// other operators are cut out as parts, each stored in a hidden table and read
// by the rest like any input. A part of sums and counts adds up the change. Any
// other part recomputes the groups, partitions or rows that the change touches
// and compares them with what it stored, so nothing relies on an operator
// giving the same result twice.
package entity

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/tree"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// Plan is how one entity is computed and maintained.
type Plan struct {
	Columns schema.Columns
	// Declined says why the entity can only be recomputed, or is "".
	Declined string

	query *bind.Query
	names *tree.Namer
	parts []*part // each after those that it reads
	root  *part   // the entity itself
}

// part is a subtree whose result is stored.
type part struct {
	table mart.Table
	body  tree.Node
	cols  []tree.Col
	key   []tree.Col // of a part that has one row for each group

	// anchor is the one operator of body that is not linear, if there is one.
	// It never relates rows that differ in scope.
	anchor tree.Node
	scope  []tree.Col
	totals *totals // set where the anchor adds up changes
}

// PartTable is the n-th hidden table of an entity, from 1.
func PartTable(entity string, n int) mart.Table {
	return mart.Table{Object: entity, Part: fmt.Sprint("part", n)}
}

// Describe returns the columns that a query gives.
func Describe(ctx context.Context, r mart.Reader, q *bind.Query) (schema.Columns, error) {
	columns, err := r.Describe(ctx, q.SQL)
	for i, c := range columns {
		if columns.Index(c.Name) < i {
			return nil, fmt.Errorf("its SQL gives two columns named %q; rename one with AS, or leave it out", c.Name)
		}
		if strings.Contains(c.Type.Name, "TUPLE(") {
			return nil, fmt.Errorf("its column %q is a row whose fields have no names, which a table cannot hold; write {'a': x, 'b': y} for (x, y)", c.Name)
		}
	}
	return columns, err
}

// New plans an entity whose query gives these columns.
func New(ctx context.Context, r mart.Reader, name string, q *bind.Query, columns schema.Columns, inputs []bind.Table) (*Plan, error) {
	if q.Volatile != "" {
		return Unplanned(q, columns, "its SQL has "+q.Volatile+", whose result may change while its inputs do not"), nil
	}
	p := &Plan{Columns: columns, query: q, names: &tree.Namer{}}
	bound, err := bind.Bind(q, inputs, p.names)
	if err == nil && !sameNames(bound.Names, columns) {
		err = bind.Declined{Construct: "columns that the planner cannot follow"}
	}
	if declined, ok := errors.AsType[bind.Declined](err); ok {
		return Unplanned(q, columns, declined.Error()), nil
	}
	s := &splitter{Plan: p, ctx: ctx, reader: r, entity: name, shared: map[*tree.Shared]*tree.Shared{}}
	p.root = s.root(bound.Branch)
	return p, s.err
}

// Unplanned is the plan of an entity that is only ever recomputed, for this reason.
func Unplanned(q *bind.Query, columns schema.Columns, reason string) *Plan {
	return &Plan{Columns: columns, Declined: reason, query: q}
}

func sameNames(bound []string, columns schema.Columns) bool {
	return slices.EqualFunc(bound, columns, func(name string, c schema.Column) bool {
		// DuckDB numbers a name that a subquery gives twice.
		return strings.HasPrefix(strings.ToLower(c.Name), strings.ToLower(name))
	})
}

// Parts returns how many hidden tables the plan keeps.
func (p *Plan) Parts() int { return len(p.parts) }

// Digest changes whenever hidden tables built by another plan would not suit this one.
func (p *Plan) Digest() string {
	if p.Declined != "" {
		return ""
	}
	digest := sha256.New()
	for _, part := range append(slices.Clip(p.parts), p.root) {
		_, _ = fmt.Fprintln(digest, tree.Select(part.body, part.cols))
	}
	return fmt.Sprintf("%.12x", digest.Sum(nil))
}

// Summary says in words how changes are followed.
func (p *Plan) Summary() string {
	var ways []string
	for _, part := range append(slices.Clip(p.parts), p.root) {
		way := "changed rows are carried through its filters and joins"
		switch part.anchor.(type) {
		case *tree.Aggregate:
			if way = "the groups touched are recomputed"; part.totals != nil {
				way = "stored totals take in the change"
			}
		case *tree.Window:
			way = "the window partitions touched are recomputed"
		case *tree.Limit:
			way = "a subquery with LIMIT is recomputed"
		case *tree.Filter, *tree.Extend:
			way = "the rows whose subqueries may have changed are recomputed"
		}
		if !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
	}
	return strings.Join(ways, "; ")
}

// Whole reports whether following any change means recomputing everything.
func (p *Plan) Whole() bool {
	return p.root.anchor != nil && p.root.totals == nil && len(p.root.scope) == 0 && len(p.parts) == 0
}

// AsWritten selects the entity's rows by the user's own SQL.
func (p *Plan) AsWritten() string {
	return "SELECT " + p.outputs(func(i int) string { return fmt.Sprint("#", i+1) }) + " FROM " + p.query.Relation()
}

// outputs lists the entity's columns, each with just its declared type.
func (p *Plan) outputs(value func(i int) string) string {
	list := make([]string, len(p.Columns))
	for i, c := range p.Columns {
		if list[i] = sqltext.Cast(value(i), c.Type); p.query.Collates && c.Type == schema.Of(schema.Text) {
			list[i] += ` COLLATE "binary"` // else a stored 'a' would pass for 'A'
		}
		list[i] += " AS " + sqltext.Name(c.Name)
	}
	return strings.Join(list, ", ")
}

// named selects a node's rows as the entity's, followed by any extra columns.
func (p *Plan) named(node tree.Node, extra string) string {
	return fmt.Sprintf("SELECT %s%s FROM (%s)", p.outputs(func(i int) string { return string(p.root.cols[i]) }), extra, tree.Select(node, node.Columns()))
}

// Rebuild makes the hidden tables anew, and returns a SELECT of the entity's rows.
func (p *Plan) Rebuild(ctx context.Context, batch mart.Batch) (string, error) {
	if p.Declined != "" {
		return p.AsWritten(), nil
	}
	for _, part := range p.parts {
		if _, err := batch.Replace(ctx, part.table, tree.Select(part.body, part.cols)); err != nil {
			return "", err
		}
	}
	columns, err := batch.Describe(ctx, tree.Select(p.root.body, p.root.cols))
	if err != nil {
		return "", err
	}
	if !slices.EqualFunc(columns, p.Columns, func(a, b schema.Column) bool { return a.Type == b.Type }) {
		return "", errors.New("the plan gives other types than the SQL")
	}
	if len(p.parts) == 0 {
		return p.AsWritten(), nil
	}
	return p.named(p.root.body, ""), nil
}
