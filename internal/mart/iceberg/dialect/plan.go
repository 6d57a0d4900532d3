// Package dialect prints a query that DuckDB has bound as Trino SQL with the
// same result, or refuses it. It starts from DuckDB's plan, in which every
// name is resolved and every implicit cast is spelled out.
package dialect

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"tidemark/internal/sqltext"
)

// Explain returns the DuckDB query whose one cell is the input of Parse.
func Explain(query string) string {
	return "SELECT CAST(json_serialize_plan(" + sqltext.String(query) + ", optimize := false, skip_null := true, skip_empty := true) AS VARCHAR)"
}

// Plan is a bound query.
type Plan struct{ root *operator }

// Table names a stored table as DuckDB knows it.
type Table struct{ Catalog, Schema, Name string }

// Unsupported is the refusal of something that Trino would not compute as DuckDB does.
type Unsupported struct{ Construct string }

func (u Unsupported) Error() string { return "a Trino mart does not support " + u.Construct }

// nonFinite finds the numbers that DuckDB writes although JSON has none such.
// It cannot match within a string, where quotes are escaped.
var nonFinite = regexp.MustCompile(`,"value":(-?Infinity|-?NaN)`)

// Parse reads a serialized plan. Where the query did not bind, the error is DuckDB's.
func Parse(serialized string) (*Plan, error) {
	var answer struct {
		Error   bool
		Message string `json:"error_message"`
		Plans   []*operator
	}
	if err := json.Unmarshal([]byte(nonFinite.ReplaceAllString(serialized, `,"value":"$1"`)), &answer); err != nil {
		return nil, fmt.Errorf("read the query's plan: %w", err)
	}
	if answer.Error {
		return nil, errors.New(answer.Message)
	}
	if len(answer.Plans) != 1 {
		return nil, fmt.Errorf("expected one query, found %d", len(answer.Plans))
	}
	return &Plan{answer.Plans[0]}, nil
}

// Tables lists, once each, the stored tables that the plan scans.
func (p *Plan) Tables() []Table {
	var tables []Table
	p.root.walk(func(o *operator) {
		if t, ok := o.table(); ok && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	})
	return tables
}

// Inexact reports whether the two engines may differ in the result's last
// digits, or in something as arbitrary, such as a hash.
func (p *Plan) Inexact(timeZone string) bool {
	printer, _ := p.dryRun(timeZone)
	return printer.inexact
}

// Types returns the types of the result, even where Print would refuse how
// it is computed. It refuses a type that cannot be stored.
func (p *Plan) Types() ([]Type, error) {
	printer, r := p.dryRun("UTC")
	if len(r.columns) == 0 {
		return nil, printer.err
	}
	types := r.types()
	for _, t := range types {
		if _, err := t.Trino(); err != nil {
			return nil, err
		}
	}
	return types, nil
}

func (p *Plan) dryRun(timeZone string) (*printer, relation) {
	printer := newPrinter(p, Options{TimeZone: timeZone, Relation: func(Table) string { return "t" }})
	return printer, printer.relation(p.root)
}

// Options say how to print.
type Options struct {
	// Relation gives a FROM item whose columns have the table's names and stored types.
	Relation func(Table) string
	// TimeZone is that of both engines' sessions.
	TimeZone string
	// Strict also refuses what is right only for the purposes of Tidemark's own queries.
	Strict bool
}

// Query is a Trino SELECT whose columns are named c0, c1 and so on.
type Query struct {
	SQL   string
	Types []Type
}

// Print gives each column its stored type. A refusal is an Unsupported.
func (p *Plan) Print(o Options) (Query, error) {
	return newPrinter(p, o).query(p.root, func(p *printer, v value) string { return p.as(v.sql, v.typ) })
}

// PrintAsText gives each column as text, which Type.FromText reads back without loss.
func (p *Plan) PrintAsText(o Options) (Query, error) {
	return newPrinter(p, o).query(p.root, func(p *printer, v value) string { return p.encode(v.sql, v.typ, false) })
}
